"""Running a project's checks and reading per-test results."""
