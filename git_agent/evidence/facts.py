"""What the engine saw when it ran a check. The judge draws its findings from these alone."""

from typing import Literal

from msgspec import Struct

Seen = Literal["passed", "failed", "error", "skipped", "xfailed", "missing"]
FAILING = ("failed", "error")


class Fact(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Test(Fact, frozen=True):
    """One test on up to four trees. None: it was not run on that tree."""

    id: str
    file: str
    base: Seen
    head: Seen
    old_code: Seen | None = None
    """The head's tests on the base's source."""
    old_tests: Seen | None = None
    """The base's tests and test configuration on the head's source."""
    altered: Seen | None = None
    """On the head, with its expected value changed."""
    rewritten: bool = False
    """Its own definition changed or went away."""
    replaced: bool = False
    """It is gone, and a new test fails without the change and passes with it."""
    skips_itself: bool = False
    """A new line of its file asks for a skip or an expected failure."""
    inline: bool = False
    """It lives in a source file, where scope cannot guard it."""
    held_out: bool = False
    flaky: bool = False
    message: str = ""


class Totals(Fact, frozen=True):
    exit_code: int
    runner: str = ""
    """Empty where the command gave only an exit code."""
    complete: bool = False
    timed_out: bool = False
    passed: int = 0
    failed: int = 0
    skipped: int = 0


class Suite(Fact, frozen=True):
    """One command of a check, on the base and on the head."""

    command: str
    base: Totals
    head: Totals
    tests: list[Test] = []
    """All but those that are unchanged and passed, or were skipped, on both."""
    planted: Seen | None = None
    """How the runner reported a test that must fail."""
    partial: bool = False
    """Only the tests that failed last time were run, and some still fail."""
    old_code_exit: int | None = None
    """For a command that reports no tests, its exit code with the head's tests on the base's source."""
    old_tests_exit: int | None = None
    """Likewise with the base's tests on the head's source."""
    overwritten: list[str] = []
    """Tests and their data that are written to while the new code runs, and not while the old does."""
