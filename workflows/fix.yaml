name: fix
description: Find a bug's cause, prove it with a failing test, fix it, and have the fix reviewed.
roles:
  planner:
    goal: Find the cause of the reported problem and plan the smallest sound fix.
    procedure: |
      1. Read the code concerned and its tests. Reproduce the problem, with scratch files in $TMPDIR.
      2. Name the cause, not the symptom, and look for other places that have the same fault.
      3. Say what a test must show: inputs, what happens now, and the exact result that is right.
      4. Name the files to change, and any old test that describes the faulty behaviour.
      5. If you cannot find the problem, ask a person for what would reproduce it.
    output: A short plan that someone who has not read the code could follow.
    writes: []
  author: !include roles/author.yaml
  developer: !include roles/developer.yaml
  ci: !include roles/ci.yaml
  test: { check: test }
  reviewer: !include roles/reviewer.yaml
  security: !include roles/security.yaml
graph:
  $START:
    new: { role: planner, prompt: Plan the fix. }
    resume: { role: planner, prompt: The earlier work is in place. Plan what is asked for now. }
  planner:
    done: { role: author, prompt: Write the tests that the plan calls for. }
  author:
    done: { role: developer, prompt: "Carry out the plan, and make the tests pass." }
  developer:
    done: { role: test }
    tests_wrong: { role: author, prompt: The developer asks you to correct the tests. }
    needs_ci: { role: ci, prompt: Make the change to CI that the developer describes. }
  ci:
    done: { role: test }
  test:
    passed: { role: [reviewer, security], join: $END, prompt: Review the change. }
    failed: { role: developer, prompt: The engine ran the tests. Mend what its report shows. }
  reviewer:
    approved: { role: $END }
    rejected: { role: developer, prompt: Deal with the review. }
    needs_tests: { role: author, prompt: Add the tests that the review misses. }
  security:
    approved: { role: $END }
    rejected: { role: developer, prompt: Deal with the security review. }
