name: refactor
description: Pin the present behaviour with tests, restructure the code, and have a reviewer confirm that it behaves the same.
roles:
  author:
    goal: Make sure that tests would notice if this refactoring changed any behaviour.
    procedure: |
      1. Find the code that the task will restructure, and the tests that cover it.
      2. Where behaviour is uncovered, add tests of what the code does today, oddities included. Go through
         interfaces that the refactoring will keep. They must pass now.
      3. If the coverage is enough already, add nothing.
      4. If you are told that tests name something that has moved, update those names and imports, but no
         expected value.
    output: Which behaviour is covered, which is not, and the command that runs the tests.
    writes: [tests, test-config]
    max_visits: 3
  developer:
    goal: Restructure the code as the task asks, without changing what it does.
    procedure: |
      1. Find every use of what you will move or rename, also in strings, configuration and docs.
      2. Work in small steps, and run the tests after each.
      3. Keep results, errors, side effects and public interfaces as they are, unless the task names them.
         Mention a bug that you find, and leave it.
      4. Delete what has become unused.
      5. If tests must follow a rename or a move, reply `tests_wrong` and list the old and new names.
    output: What moved where, and anything that you left undone.
    writes: [source]
    max_visits: 3
  test: { check: test }
  reviewer:
    goal: Decide whether this refactoring does the task and keeps all behaviour.
    procedure: |
      1. Compare the old and new code path by path: results, errors, defaults, and the order of side effects.
      2. Search for uses of what was moved or renamed.
      3. Check that no test lost an assertion or got another expected value.
      4. Reply `rejected` for changed behaviour or for a task left undone. Taste is no reason.
    output: Your decision, then each fault with its file and line, and an input that shows it.
    writes: []
    reviews: developer
  security: !include roles/security.yaml
graph:
  $START:
    new: { role: author, prompt: Pin the present behaviour. }
    resume: { role: developer, prompt: The earlier work is in place. Do what is asked for now. }
  author:
    done: { role: developer, prompt: "Do the refactoring, and keep the tests passing." }
  developer:
    done: { role: test }
    tests_wrong: { role: author, prompt: The developer asks you to update the tests. }
  test:
    passed: { role: [reviewer, security], join: $END, prompt: Review the change. }
    failed: { role: developer, prompt: The engine ran the tests. Mend what its report shows. }
  reviewer:
    approved: { role: $END }
    rejected: { role: developer, prompt: Deal with the review. }
  security:
    approved: { role: $END }
    rejected: { role: developer, prompt: Deal with the security review. }
