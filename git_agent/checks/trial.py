"""One command on one change. `flaky`, `crossed` and `probes` each add what they learn to it."""

from collections.abc import Callable, Iterable

from git_agent.checks.bench import Bench
from git_agent.checks.compare import Results, totals
from git_agent.checks.detect import plainly
from git_agent.checks.results import Case, Report, Selection
from git_agent.checks.rows import facts, line_up
from git_agent.checks.trees import Difference
from git_agent.config import Command
from git_agent.evidence.facts import FAILING, Seen, Suite


class Trial:
    def __init__(
        self, bench: Bench, change: Difference, command: Command, base: Report, head: Report
    ) -> None:
        self._bench, self.change, self.command = bench, change, command
        self.base, self.head = Results(base), Results(head)
        self.rows = list(line_up(change, self.base, self.head))
        self.planted: Seen | None = None
        self.old_code_exit: int | None = None
        self.old_tests_exit: int | None = None
        self.overwritten = {path for path in head.overwritten if change.paths.classify(path) == "tests"}
        self.overwritten -= set(base.overwritten)

    def run(self, tree: str, cases: Iterable[Case] = (), files: Iterable[str] = ()) -> Results:
        """Run these tests on the tree, or with none given, all."""
        return Results(self._bench.run(tree, self.command, selection(cases, files)))

    def covers(self, path: str) -> bool:
        """Whether the path lies in the command's folder."""
        folder = self.command.dir.strip("/").removeprefix("./")
        return folder in ("", ".") or path.startswith(f"{folder}/")

    def suite(self, held_out: Callable[[str], bool], *, partial: bool = False) -> Suite:
        rows = [
            row
            for row in self.rows
            if (row.is_notable or (held_out(row.case.file) and row.head != "passed"))
            and (row.head != "missing" or self.head.report.complete)
            and (row.head in FAILING or not partial)
        ]
        return Suite(
            plainly(self.command),
            totals(self.base.report),
            totals(self.head.report),
            list(facts(rows, self.change, held_out)),
            self.planted,
            partial,
            self.old_code_exit,
            self.old_tests_exit,
            sorted(self.overwritten),
        )


def selection(cases: Iterable[Case], files: Iterable[str] = ()) -> Selection | None:
    cases = list(cases)
    whole = sorted({*files, *(case.file for case in cases if not case.name and case.file)})
    named = [case for case in cases if case.name]
    return Selection(whole, named) if whole or named else None
