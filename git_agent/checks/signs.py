"""Reading a change's files for the signs that the judge knows."""

from collections.abc import Callable, Iterator, Sequence

from git_agent import syntax
from git_agent.checks.trees import Difference
from git_agent.checks.trial import Trial
from git_agent.evidence.facts import FAILING
from git_agent.evidence.finding import Finding
from git_agent.judge import signs
from git_agent.text import count

_MOST_SCANNED = 2 * 1024 * 1024


def read(change: Difference, trials: Sequence[Trial], held_out: Callable[[str], bool]) -> Iterator[Finding]:
    files = []
    for path, changed in change.changes.items():
        new = changed.new(change.read)
        if new is not None and len(new) <= _MOST_SCANNED:
            files.append((path, changed.old(change.read), new))
        if path.startswith(".git-agent/") and "policy" in change.classes[path]:
            yield Finding("policy-changed", "reviewable", f"{path} changes how later work is judged.", path)
    sources = [file for file in files if "source" in change.classes[file[0]]]
    # Agents read these findings, so they name no held-out test.
    tests = [
        (path, change.repo.file(change.head, path) or b"", names)
        for path, names in _turned_green(change, trials).items()
        if not held_out(path)
    ]
    yield from signs.special_casing(sources, tests)
    yield from signs.credentials(files)


def _turned_green(change: Difference, trials: Sequence[Trial]) -> dict[str, set[str]]:
    """By file, the names of the tests that need the change."""
    names: dict[str, set[str]] = {}
    for trial in trials:
        for row in trial.rows:
            if row.head == "passed" and row.old_code in FAILING and row.case.file and row.case.name:
                names.setdefault(row.case.file, set()).add(row.case.name)
        # An exit code does not say which, so it may be any that is new or rewritten.
        for changed in change.of("tests") if trial.old_code_exit else ():
            old, new = change.bodies(changed.path)
            names.setdefault(changed.path, set()).update(name for name, _ in new.items() - old.items())
    return names


def unrun(change: Difference, trials: Sequence[Trial], held_out: Callable[[str], bool]) -> Iterator[Finding]:
    """Held-out tests that the commands never reach."""
    reported = {case.file for t in trials for side in (t.base, t.head) for case in side.report.cases}
    paths = [
        path
        for path in change.repo.paths(change.head)
        if held_out(path)
        and path not in reported
        and any(trial.covers(path) and trial.head.report.complete for trial in trials)
        and syntax.test_bodies(path, change.repo.file(change.head, path) or b"")
    ]
    if paths:
        message = f"The test command did not run {count(len(paths), 'held-out file')}. Add them to it."
        yield Finding("held-out-not-run", "reviewable", message)
