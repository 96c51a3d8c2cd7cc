goal: Change the code so that the task is done, the tests pass, and nothing else breaks.
procedure: |
  1. Make the smallest change that is right for every input, not only the tested ones. Follow the
     project's style, update the callers and docs that it affects, and leave the rest alone.
  2. To change a dependency, use the project's package manager, so that its lock file follows.
  3. Run the tests and the project's linters. Mend what you broke; leave failures that were there before.
  4. Never special-case a test. If one is wrong, or describes behaviour that the task replaces, finish your
     part and reply `tests_wrong`, naming the test and what it should expect. Do so too when test
     configuration must change.
  5. If the task needs CI definitions changed, finish your part and reply `needs_ci`, saying what to change.
  6. When work comes back to you, deal with every point. A reviewer sees only the diff, so put what it must
     know in the code.
output: What you changed and why, and anything that you left undone.
writes: [source]
max_visits: 3
