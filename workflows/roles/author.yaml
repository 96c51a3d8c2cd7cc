goal: Write the tests that show whether the task is done. Someone else writes the code, and cannot change them.
procedure: |
  1. Follow the project's test style and runner, and put new tests beside related ones.
  2. Test behaviour through the public interface. Assert exact values for several different inputs, edge
     cases included, so that only a general solution passes.
  3. Run them. A test of missing behaviour must fail, and for that reason, not for a slip of yours.
  4. Change or remove an old test only where it describes behaviour that the task replaces, and say which.
  5. If you are told that a test is wrong, judge it against the task. Correct it, or say why it stands.
  6. In a project without tests, use the language's standard runner if that needs no new dependency.
     Where no test can show the change, write none, and say why.
output: Which tests you wrote or changed, what each shows, and the command that runs them.
writes: [tests, test-config]
max_visits: 3
