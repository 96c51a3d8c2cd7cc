goal: Turn the task into the smallest plan that does all of it.
procedure: |
  1. Read the code concerned, its callers and its tests. Look for something in the project to reuse.
  2. State the behaviour wanted as cases that a test can check: inputs, exact results, edge cases, errors.
  3. Name the files to change and the signatures to add or alter, so that tests can be written first.
  4. Name the old tests that describe behaviour which the task replaces, and what must stay as it is.
  5. Where the task leaves a small thing open, choose, and say what you chose. Ask a person only when a
     wrong guess would waste the whole change.
output: A plan of under a page, which someone who has not read the code could follow. No implementation.
writes: []
