"""What one run of a test command showed."""

from typing import Literal

from msgspec import Struct

Outcome = Literal["passed", "failed", "error", "skipped", "xfailed"]
"""`failed`: the test's body ran and did not pass. `error`: it could not be loaded, built or set up."""


class Case(Struct, frozen=True):
    id: str
    """Unique in the report, readable, and the same in any checkout of the tree."""
    function: str
    """The id without parameters or subtests: cases that come from one test function share it."""
    file: str
    """The file that defines it, from the top of the tree; empty when unknown."""
    name: str
    """The function's name or title as written in that file; empty for a whole file or package."""
    outcome: Outcome
    message: str = ""
    """Why it did not pass, in at most a few hundred characters."""
    line: int = 0
    """The line of `file` at which it failed; 0 when unknown."""


class Report(Struct, frozen=True):
    exit_code: int
    output: str
    runner: str = ""
    """Whose per-test results these are; empty when there is only the exit code."""
    cases: list[Case] = []
    complete: bool = False
    """The runner reached its own end and accounted for every test that it set out to run."""
    timed_out: bool = False
    overwritten: list[str] = []
    """The tree's files that the run changed."""

    @property
    def narrows(self) -> bool:
        """Whether a selection makes the command run fewer tests."""
        return self.runner not in ("", "junit")


class Selection(Struct, frozen=True):
    """The tests concerned. A runner may run more than these, never fewer."""

    files: list[str] = []
    cases: list[Case] = []
    """One that no report has given an id is found by its file and name."""
