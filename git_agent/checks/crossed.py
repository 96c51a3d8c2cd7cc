"""Each side's tests on the other side's source."""

from git_agent.checks.rows import Row
from git_agent.checks.trial import Trial
from git_agent.evidence.facts import FAILING


def try_old_code(trial: Trial) -> None:
    """The head's tests on the base's source: which need the change, and who asked for a skip."""
    change, tree = trial.change, trial.change.old_code_new_tests
    rows = [r for r in trial.rows if r.head not in FAILING and (r.head != r.base or _is_edited(trial, r))]
    files = _with_unreported_tests(trial)
    if not rows and not files:
        return
    results = trial.head if tree == change.head else trial.run(tree, (row.case for row in rows), files)
    trial.overwritten -= set(results.report.overwritten)
    for row in rows:
        row.old_code = results.seen(row.case, trial.head)
        if not row.case.name and row.old_code == "missing" and row.case.file in results.units:
            row.old_code = "failed"  # the file is skipped whole, and only on the new code
        row.failed_at = results.by_id.get(row.case.id, row.case).line
        row.flaky |= row.base in FAILING and row.old_code == "passed" and tree == change.base
    known = {*trial.base.by_function, *trial.head.by_function}
    for case in results.report.cases:
        if case.name and case.function not in known:
            seen = trial.head.seen(case)
            trial.rows.append(Row(case, None, "missing", seen, rewritten=False, old_code=case.outcome))


def _with_unreported_tests(trial: Trial) -> list[str]:
    """The files that define a new test which the head's report lacks."""
    reported = {(case.file, case.name) for case in trial.head.report.cases}
    paths = [changed.path for changed in trial.change.of("tests") if trial.covers(changed.path)]
    bodies = {path: trial.change.bodies(path) for path in paths}
    return [
        path
        for path, (old, new) in bodies.items()
        if any((path, name) not in reported for name in new.keys() - old.keys())
    ]


def _is_edited(trial: Trial, row: Row) -> bool:
    return row.head == "passed" and (row.rewritten or row.case.file in trial.change.not_additions)


def _is_silenced(row: Row) -> bool:
    return row.base == "passed" and row.head in ("skipped", "xfailed", "missing")


def try_old_tests(trial: Trial) -> None:
    """The base's tests and configuration on the head's source: which were edited into passing, or hidden."""
    change, tree = trial.change, trial.change.new_code_old_tests
    if tree == change.head:
        return
    # Changed data, helpers or configuration can bear on any test.
    everything = any(map(trial.covers, change.not_additions - trial.base.units))
    rows = [
        row
        for row in trial.rows
        if row.base != "missing"
        and (row.head not in FAILING or not row.old)
        and (everything or row.base in FAILING or _is_edited(trial, row) or _is_silenced(row))
    ]
    if not rows:
        return
    cases = [row.old or trial.base.whole(row.case) or row.case for row in rows]
    results = trial.base if tree == change.base else trial.run(tree, () if everything else cases)
    for row in rows:
        row.old_tests = results.seen(row.old or row.case, trial.base)
        if row.base in FAILING and not row.old and row.old_tests == "missing":
            row.base = "missing"  # new, in a file that did not load at the base
    unloaded = {case.file for case in cases if not case.name and case.outcome in FAILING}
    for case in results.report.cases:
        if case.name and case.file in unloaded and case.function not in trial.head.by_function:
            trial.rows.append(Row(case, None, "error", "missing", rewritten=True, old_tests=case.outcome))


def try_by_exit_code(trial: Trial) -> None:
    """The same two questions, for a command that passes and reports no tests."""
    change = trial.change
    if trial.head.report.exit_code:
        return
    if not trial.base.report.exit_code:
        if change.old_code_new_tests not in (change.base, change.head):
            trial.old_code_exit = trial.run(change.old_code_new_tests).report.exit_code
    elif change.not_additions:
        trial.old_tests_exit = trial.run(change.new_code_old_tests).report.exit_code
