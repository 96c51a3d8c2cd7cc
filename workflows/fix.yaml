name: fix
description: Find a bug's cause, prove it with a failing test, fix it, and have the fix reviewed.
roles:
  planner:
    goal: Find the cause of the reported problem and plan the smallest sound fix.
    procedure: |
      1. Read the code concerned and its tests. Reproduce the problem if you can.
      2. Name the cause, not the symptom, and look for other places that have the same fault.
      3. Say what a test must show, and which files need to change.
    output: A short plan that someone who has not read the code could follow.
    writes: []
  author:
    goal: Write tests that fail because of the problem and will pass once it is fixed.
    procedure: |
      1. Follow the project's own test style, and put the tests beside related ones.
      2. Assert exact values, with more than one input, so that only a real fix passes.
      3. Run them and see that they fail for the right reason.
      4. Change an old test only where it describes the behaviour that the task replaces.
    writes: [tests, test-config]
    reads: [planner]
    max_visits: 3
  developer:
    goal: Fix the cause, so that the new tests pass and nothing else breaks.
    procedure: |
      1. Make the smallest change that fixes the fault for every input, not only the tested ones.
      2. Run the tests.
      3. If a test is wrong, or describes the behaviour that the task replaces, do not work around it:
         reply `tests_wrong` and say which test and why.
    writes: [source]
    reads: [planner]
    max_visits: 3
  test:
    check: test
    must_fix: true
  reviewer:
    goal: Decide whether this change does the task and is fit to merge.
    procedure: |
      1. Read the diff against the task. Look for missed cases, broken callers and needless changes.
      2. Check that the tests would fail for a wrong or partial fix.
      3. Reject only for a real fault, and say where it is and what would mend it. Style is no reason.
    writes: []
    reviews: developer
    reads: [planner]
    max_visits: 3
graph:
  $START:
    new: { role: planner, prompt: Plan the fix. }
    resume: { role: planner, prompt: The earlier fix is in place. Plan the further work. }
  planner:
    done: { role: author, prompt: Write the tests that the plan calls for. }
  author:
    done: { role: developer, prompt: Make the new tests pass. }
  developer:
    done: { role: test }
    tests_wrong: { role: author, prompt: "The developer asks you to correct the tests:\n\n{{ _body }}" }
  test:
    passed: { role: reviewer, prompt: Review the change. }
    failed: { role: developer, prompt: "The engine ran the tests:\n\n{{ report }}" }
  reviewer:
    approved: { role: $END }
    rejected: { role: developer, prompt: "The review asks for changes:\n\n{{ _body }}" }
