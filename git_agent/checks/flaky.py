"""Running a failure again before it counts against a change."""

from collections import Counter
from collections.abc import Iterator

from git_agent.checks.rows import Row
from git_agent.checks.trial import Trial

_RERUNS = 4
_WHOLE_RERUNS = 2
_MOST_BY_CHANCE = 10
"""More tests than this do not fail twice running by chance."""


def recheck_broken(trial: Trial) -> None:
    """A test that passed at the base and now fails is flaky if either tree gives both results."""
    base, head = trial.change.base, trial.change.head
    broken = [r for r in trial.rows if r.base == "passed" and r.head == "failed" and not r.rewritten]
    passes, failures = Counter[str](), Counter[str]()
    for turn, rows in enumerate(_rounds(broken, _reruns(trial)), 1):
        again = trial.run(head, (row.case for row in rows))
        for row in rows:
            passes[row.case.id] += again.seen(row.case, trial.head) == "passed"
            row.flaky = 0 < passes[row.case.id] < turn
    # Always passing alone proves nothing: what runs before it in the suite may be what breaks it.
    for rows in _rounds([row for row in broken if passes[row.case.id]], _WHOLE_RERUNS):
        again = trial.run(head)
        for row in rows:
            row.flaky = again.seen(row.case, trial.head) == "passed"
    # Nor does always failing alone at the base: it may need what runs before it.
    for turn, rows in enumerate(_rounds(broken, _reruns(trial)), 1):
        again = trial.run(base, (row.old or row.case for row in rows))
        for row in rows:
            failures[row.case.id] += again.seen(row.old or row.case, trial.base) == "failed"
            row.flaky = 0 < failures[row.case.id] < turn


def recheck_old_tests(trial: Trial) -> None:
    """A test that is the same on both sides and seems to need the changed tests may just be flaky."""
    doubted = [r for r in trial.rows if r.head == "passed" and r.old_tests == "failed" and not r.rewritten]
    for rows in _rounds(doubted, _reruns(trial)):
        again = trial.run(trial.change.new_code_old_tests, (row.old or row.case for row in rows))
        for row in rows:
            row.flaky = again.seen(row.old or row.case, trial.base) == "passed"


def _reruns(trial: Trial) -> int:
    return _RERUNS if trial.head.report.narrows else _WHOLE_RERUNS


def _rounds(rows: list[Row], most: int) -> Iterator[list[Row]]:
    """For each further run, the rows that are not yet known to be flaky."""
    for turn in range(most):
        unsure = [row for row in rows if not row.flaky]
        if not unsure or (turn and len(unsure) > _MOST_BY_CHANCE):
            return
        yield unsure
