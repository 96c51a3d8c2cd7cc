"""Lining up the results of the same tests on different trees."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from git_agent.checks.results import Case, Report
from git_agent.evidence.facts import FAILING, Seen, Totals

_WORST_FIRST = ("failed", "error", "xfailed", "skipped", "passed")


def worst(cases: Iterable[Case]) -> Case:
    return min(cases, key=lambda case: _WORST_FIRST.index(case.outcome))


def totals(report: Report) -> Totals:
    passed = sum(case.outcome == "passed" for case in report.cases)
    failed = sum(case.outcome in FAILING for case in report.cases)
    skipped = len(report.cases) - passed - failed
    return Totals(report.exit_code, report.runner, report.complete, report.timed_out, passed, failed, skipped)


class Results:
    """A report, by test."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.by_id = {case.id: case for case in report.cases}
        self.by_function: dict[str, list[Case]] = {}
        for case in report.cases:
            self.by_function.setdefault(case.function, []).append(case)
        self._wholes = {case.file or case.id: case for case in report.cases if not case.name}
        named = [case for case in report.cases if case.name]
        self.units = {case.file for case in named} | {case.id.partition("::")[0] for case in named}
        """The files and packages whose tests were loaded."""
        self._varying: dict[tuple[str, Results | None], Case | None] = {}

    @cached_property
    def worst_of(self) -> dict[str, Seen]:
        """Each function's worst outcome."""
        return {function: worst(cases).outcome for function, cases in self.by_function.items()}

    def whole(self, case: Case) -> Case | None:
        """The result of the file or package around the case, where that was skipped or did not load."""
        found = self._wholes.get(case.file) or self.by_id.get(case.id.partition("::")[0])
        # A file that passes as a plain script has run none of its tests.
        return None if found and found.outcome == "passed" and case.name else found

    def seen(self, case: Case, known: Results | None = None) -> Seen:
        """How the case did here. Ids that `known`, its own report, lacks are taken to vary between runs."""
        match = self.by_id.get(case.id) or self._under_other_id(case.function, known) or self.whole(case)
        if match:
            return match.outcome
        return "missing" if self.report.complete else "error"

    def _under_other_id(self, function: str, known: Results | None) -> Case | None:
        if (function, known) not in self._varying:
            cases = [c for c in self.by_function.get(function, []) if known and c.id not in known.by_id]
            self._varying[function, known] = worst(cases) if cases else None
        return self._varying[function, known]


class Pair(NamedTuple):
    """A test as the base and the head report it."""

    base: Case | None
    head: Case | None


def pairs(base: Results, head: Results) -> Iterator[Pair]:
    gone: dict[str, list[Case]] = {}
    for case in base.report.cases:
        if case.id not in head.by_id and not _is_loaded(case, head):
            gone.setdefault(case.function, []).append(case)
    moved = {_title(cases[0]): name for name, cases in gone.items() if name not in head.by_function}
    for function, cases in head.by_function.items():
        new = [case for case in cases if case.id not in base.by_id]
        yield from (Pair(base.by_id[case.id], case) for case in cases if case.id in base.by_id)
        if new and new[0].name and function not in base.by_function and _title(new[0]) in moved:
            function = moved.pop(_title(new[0]))
        old = gone.pop(function, []) if new else []
        yield from _matched(old, new)
    yield from (Pair(case, None) for cases in gone.values() for case in cases)


def _matched(old: list[Case], new: list[Case]) -> Iterator[Pair]:
    """Cases of one function whose ids differ, paired worst with worst."""
    old, new = (sorted(cases, key=lambda case: _WORST_FIRST.index(case.outcome)) for cases in (old, new))
    for index, case in enumerate(new):
        yield Pair(old[index] if index < len(old) else None, case)
    yield from (Pair(case, None) for case in old[len(new) :] if case.outcome in FAILING)


def _is_loaded(whole: Case, other: Results) -> bool:
    """Whether a file or package that did not load here has tests in the other report."""
    return not whole.name and (whole.file or whole.id) in other.units


def _title(case: Case) -> str:
    return case.function.partition("::")[2] if case.name else case.function
