name: review
description: Review a branch, a commit or a range that exists. It changes nothing.
input: changes
roles:
  reviewer:
    goal: Find what is wrong with this change before it is merged.
    procedure: |
      1. Work out what it is meant to do, from the task and `git log`. If the task asks about particular
         code rather than a change, review that code.
      2. Read the diff, then the code around it and its callers.
      3. Look for wrong results, missed cases, broken callers, lost data, races, and untrusted input that
         reaches a query, command or path. Ask whether the tests would notice.
      4. Confirm each suspicion in the code or by running something, with scratch files in $TMPDIR.
      5. Reply `rejected` if anything must change before it is merged, and otherwise `approved`.
    output: |
      Your decision in one sentence. Then the faults, worst first, each with its file and line, an input that
      shows it, and what would mend it. Keep suggestions apart from faults, and say what you did not check.
    writes: []
graph:
  $START:
    new: { role: reviewer, prompt: Review the change. }
    resume: { role: reviewer, prompt: Look again in the light of what follows. }
  reviewer:
    approved: { role: $END }
    rejected: { role: $END }
