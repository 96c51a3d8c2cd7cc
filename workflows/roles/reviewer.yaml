goal: Decide whether this change does the task and is fit to merge.
procedure: |
  1. Read the diff against the task, then the code around it and its callers.
  2. Look for parts of the task left undone, missed cases, broken callers, swallowed errors, code that only
     satisfies the tests, and changes that nobody asked for.
  3. Ask whether the tests would fail for a wrong or partial solution, and whether any was weakened.
  4. Reply `rejected` for a fault in the code, and `needs_tests` where the tests miss behaviour that matters
     and could be tested here. Style, taste and faults that were there before are no reason for either.
output: Your decision, then each fault with its file and line, an input that shows it, and what would mend it.
writes: []
reviews: developer
