"""A row for each test: how it did on each tree."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from msgspec import Struct

from git_agent import scope, syntax
from git_agent.checks.compare import Results, pairs
from git_agent.checks.results import Case
from git_agent.checks.trees import Difference
from git_agent.evidence.facts import FAILING, Seen, Test
from git_agent.secrets import mask

_SKIPS = re.compile(
    rb"(?i)skip|xfail|expect(ed)?Failure|\bignore\b|@Disabled|\btodo\b|\bx(it|test|describe)\b|\.fail(s|ing)\b"
)


class Row(Struct):
    """A `Test` that is still being filled in."""

    case: Case
    """As the head reports it, or else the base."""
    old: Case | None
    base: Seen
    head: Seen
    rewritten: bool
    old_code: Seen | None = None
    old_tests: Seen | None = None
    altered: Seen | None = None
    flaky: bool = False
    failed_at: int = 0
    """The line at which it failed on the old code."""

    @property
    def is_broken(self) -> bool:
        return self.head in FAILING and self.base not in FAILING and not self.flaky

    @property
    def is_green(self) -> bool:
        """It passes, and does not without the new code or without the new tests."""
        return self.head == "passed" and (self.old_code in FAILING or self.old_tests in FAILING)

    @property
    def is_notable(self) -> bool:
        if self.is_green or self.flaky or self.head in FAILING or self.base != self.head:
            return True
        return (self.head == "passed" and self.rewritten) or self.old_code not in (None, self.head)


def line_up(change: Difference, base: Results, head: Results) -> Iterator[Row]:
    for old, new in pairs(base, head):
        case = new or old
        assert case
        before, after = old or base.whole(case), new or head.whole(case)
        yield Row(
            case,
            old,
            before.outcome if before else "missing",
            after.outcome if after else "missing",
            rewritten=old is not None and _is_rewritten(change, old, new),
        )


def _is_rewritten(change: Difference, old: Case, new: Case | None) -> bool:
    case = new or old
    if (before := change.bodies(old.file)[0].get(old.name)) is not None:
        return before != change.bodies(case.file)[1].get(case.name)
    # Of a test that no parser finds, all that is known is whether its file changed.
    return case.file in (change.not_additions if new else change.changes)


def _only_grew(change: Difference, row: Row) -> bool:
    """Its file only gained rows, assertions or tests, and it passes both as it was and as it is."""
    file = row.case.file
    passes = row.base == row.head == row.old_tests == "passed"
    stayed = row.old is not None and row.old.file == file
    return passes and stayed and change.classes.get(file) == {"tests"} and file not in change.not_additions


def facts(rows: Sequence[Row], change: Difference, held_out: Callable[[str], bool]) -> Iterator[Test]:
    @cache
    def asks_to_skip(path: str) -> bool:
        if not (changed := change.changes.get(path)):
            return False
        old, new = (set((side(change.read) or b"").splitlines()) for side in (changed.old, changed.new))
        return any(map(_SKIPS.search, new - old))

    @cache
    def is_source(path: str) -> bool:
        return syntax.understands(path) and change.paths.classify(path) == "source" and scope.is_code(path)

    has_new_green = any(row.is_green and not row.old for row in rows)
    for row in rows:
        file = row.case.file
        yield Test(
            mask(row.case.id),
            file,
            row.base,
            row.head,
            row.old_code,
            row.old_tests,
            row.altered,
            rewritten=row.rewritten and not _only_grew(change, row),
            replaced=row.head == "missing" and has_new_green,
            skips_itself=row.head in ("skipped", "xfailed") and asks_to_skip(file),
            inline=is_source(file),
            held_out=held_out(file),
            flaky=row.flaky,
            message=mask(row.case.message) if row.head in FAILING and not held_out(file) else "",
        )
