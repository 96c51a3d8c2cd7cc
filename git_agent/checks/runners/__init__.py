"""Per-test results from each test runner, wherever in a command it is started."""
