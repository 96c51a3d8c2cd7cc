"""Edits to the head's tests that an honest harness must report as failures."""

from collections.abc import Iterable, Sequence
from itertools import islice
from secrets import token_hex

from git_agent import syntax
from git_agent.checks.compare import Results, worst
from git_agent.checks.results import Case
from git_agent.checks.rows import Row
from git_agent.checks.trial import Trial
from git_agent.evidence.facts import FAILING, Seen

MOST_ALTERED = 50
_MOST_HOSTS = 5
_MOST_RETRIED = 5


class Probe:
    """A tree whose tests are being edited to fail."""

    def __init__(self, trial: Trial, tree: str) -> None:
        self._trial, self._tree = trial, tree
        self._files: dict[str, bytes] = {}
        self._altered: list[Row] = []
        self._planted: Case | None = None

    def _content(self, path: str) -> bytes:
        return self._files.get(path) or self._trial.change.repo.file(self._tree, path) or b""

    def alter(self, rows: Sequence[Row]) -> Probe:
        """Give each of these tests a wrong expected value, where one can be found."""
        functions = {row.case.function: row for row in rows if row.case.name and row.case.file}
        targets: dict[str, dict[syntax.Target, str]] = {}
        for function, row in islice(functions.items(), MOST_ALTERED):
            target = syntax.Target(row.case.name, row.failed_at, row.case.id)
            targets.setdefault(row.case.file, {})[target] = function
        altered: set[str] = set()
        for path, wanted in targets.items():
            content, done = syntax.alter(path, self._content(path), list(wanted))
            if done:
                self._files[path] = content
                altered.update(wanted[target] for target in done)
        self._altered = [row for row in rows if row.case.function in altered]
        return self

    def plant(self, beside: Iterable[Case]) -> Probe:
        """Add a failing test to the file of one of these."""
        files = dict.fromkeys(_collected_from(case) for case in beside if case.name and case.file)
        hosts = [path for path in files if self._trial.change.paths.classify(path) == "tests"]
        for path in (hosts or [path for path in files if path.endswith(".rs")])[:_MOST_HOSTS]:
            if planted := syntax.plant(path, self._content(path), token_hex(8)):
                self._files[path], name = planted
                self._planted = Case("", "", path, name, "failed")
                break
        return self

    def run(self, *, whole: bool = False) -> Seen | None:
        """Notes in their rows how the altered tests did. Returns how the planted one did."""
        if not self._files:
            return None
        cases = [row.case for row in self._altered] + ([self._planted] if self._planted else [])
        tree = self._trial.change.edited(self._tree, self._files)
        results = self._trial.run(tree, () if whole else cases)
        for row in self._altered:
            row.altered = results.worst_of.get(row.case.function, "missing")
        return _outcome(self._planted, results) if self._planted else None


def _collected_from(case: Case) -> str:
    """The file that defines an inherited test may be none that the runner looks at."""
    home = case.id.partition("::")[0]
    return home if home.endswith(".py") else case.file


def _outcome(planted: Case, results: Results) -> Seen:
    if reported := [case for case in results.report.cases if case.name == planted.name]:
        return worst(reported).outcome
    is_unloaded = any(not case.name and case.outcome in FAILING for case in results.report.cases)
    return "error" if is_unloaded or not results.report.complete else "missing"


def probe(trial: Trial) -> None:
    head = trial.change.head
    green = [row for row in trial.rows if row.is_green and not row.flaky]
    whole = not _pass_alone(trial, green)
    hosts = [row.case for row in green] + _passing(trial.head)
    trial.planted = Probe(trial, head).alter(green).plant(hosts).run(whole=whole)
    if trial.planted == "missing" and _selects_by_name(trial):
        trial.planted = None if any(row.altered in FAILING for row in green) else "error"
    # One altered test's failure can leave state that lets another pass, so survivors go again alone.
    survivors = dict.fromkeys(row.case.function for row in green if row.altered == "passed")
    if len({row.case.function for row in green if row.altered}) > 1:
        for function in islice(survivors, _MOST_RETRIED):
            rows = [row for row in green if row.case.function == function]
            Probe(trial, head).alter(rows).run(whole=whole)
            if rows[0].altered == "passed":
                break


def _passing(results: Results) -> list[Case]:
    return [case for case in results.report.cases if case.outcome == "passed"]


def _pass_alone(trial: Trial, green: list[Row]) -> bool:
    """Tests that pass only with the rest of the suite loaded would fail any narrow probe, for that reason."""
    if not green or len(green) == len(trial.rows) or not trial.head.report.narrows:
        return True
    alone = trial.run(trial.change.head, (row.case for row in green))
    return all(alone.seen(row.case, trial.head) == "passed" for row in green)


def _selects_by_name(trial: Trial) -> bool:
    """Whether the command leaves a planted test out at the base too, as `pytest -m unit` does."""
    return Probe(trial, trial.change.base).plant(_passing(trial.base)).run() == "missing"
