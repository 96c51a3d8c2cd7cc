"""One test command, tried on the base, the head and the trees between them."""

import re
from collections.abc import Callable, Iterable

from msgspec import Struct

from git_agent import scope, syntax
from git_agent.checks import compare, probes
from git_agent.checks.bench import Bench
from git_agent.checks.compare import Results
from git_agent.checks.results import Case, Report, Selection
from git_agent.checks.trees import Difference
from git_agent.config import Command
from git_agent.evidence.facts import FAILING, Seen, Suite, Test
from git_agent.secrets import mask

_RERUNS = 4
_SKIPS = re.compile(
    rb"(?i)skip|xfail|expectedFailure|\bignore\b|\btodo\b|\bx(it|test|describe)\b|\.fail(s|ing)\b"
)


class Row(Struct):
    """A test worth a closer look, and what is known of it so far."""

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


class Trial:
    def __init__(
        self, bench: Bench, change: Difference, command: Command, base: Report, head: Report
    ) -> None:
        self._bench, self._change, self._command = bench, change, command
        self._base, self._head = Results(base), Results(head)
        self.rows = [self._row(*pair) for pair in compare.pairs(self._base, self._head)]
        self._planted: Seen | None = None

    def _row(self, old: Case | None, new: Case | None) -> Row:
        case = new or old
        assert case
        before = self._change.bodies(old.file)[0].get(old.name) if old else None
        rewritten = before != self._change.bodies(case.file)[1].get(case.name) and before is not None
        # A file that no parser reads, or that is gone, leaves only the fact that it changed.
        unread = case.file in self._change.changes and (not new or case.file in self._change.not_additions)
        rewritten = rewritten or (bool(old) and before is None and unread)
        whole = self._base.whole(case)
        base = old.outcome if old else whole.outcome if whole else "missing"
        head = new.outcome if new else whole.outcome if (whole := self._head.whole(case)) else "missing"
        return Row(case, old, base, head, rewritten)

    def _run(self, tree: str, cases: Iterable[Case] = (), files: Iterable[str] = ()) -> Results:
        cases = list(cases)
        whole = sorted({*files, *(case.file for case in cases if not case.name and case.file)})
        return Results(self._bench.run(tree, self._command, Selection(whole, [c for c in cases if c.name])))

    def look_closer(self, *, probe: bool) -> None:
        if not self._head.report.complete:
            return
        self._tell_flaky()
        self._try_old_code()
        self._try_old_tests()
        if probe and not any(
            row.head in FAILING and row.base not in FAILING and not row.flaky for row in self.rows
        ):
            self._probe()

    def _tell_flaky(self) -> None:
        """A test that passed at the base and now fails is flaky if it also passes here, or fails there."""
        broken = [
            row for row in self.rows if row.base == "passed" and row.head == "failed" and not row.rewritten
        ]
        passes: dict[str, int] = {}
        for _ in range(_RERUNS if broken else 0):
            again = self._run(self._change.head, (row.case for row in broken))
            for row in broken:
                passes[row.case.id] = passes.get(row.case.id, 0) + (
                    again.seen(row.case, self._head) == "passed"
                )
        # One that always passes alone may be broken by what runs before it.
        alone = [row for row in broken if passes[row.case.id] == _RERUNS]
        for row in broken:
            row.flaky = 0 < passes[row.case.id] < _RERUNS
        for _ in range(_RERUNS // 2):
            if unsure := [row for row in alone if not row.flaky]:
                again = self._run(self._change.head)
                for row in unsure:
                    row.flaky = again.seen(row.case, self._head) == "passed"
        if unsure := [row for row in broken if not row.flaky and row.old]:
            again = self._run(self._change.base, (row.old for row in unsure if row.old))
            for row in unsure:
                row.flaky = again.seen(row.old or row.case, self._base) == "failed"

    def _try_old_code(self) -> None:
        """The head's tests on the base's source: which need the change, and who asked for a skip."""
        change = self._change
        rows = [r for r in self.rows if r.head not in FAILING and (r.head != r.base or self._is_edited(r))]
        # A new test that the head's report lacks shows only when its whole file is run.
        reported = {(case.file, case.name) for case in self._head.report.cases}
        files = [
            path
            for path in (c.path for c in change.of("tests") if self._is_ours(c.path))
            if any(
                (path, name) not in reported
                for name in change.bodies(path)[1].keys() - change.bodies(path)[0]
            )
        ]
        if change.old_code_new_tests == change.head:
            results = self._head
        elif rows or files:
            results = self._run(change.old_code_new_tests, (row.case for row in rows), files)
        else:
            return
        for row in rows:
            row.old_code = results.seen(row.case, self._head)
            if not row.case.name and row.old_code == "missing" and row.case.file in results.units:
                row.old_code = "failed"
            row.failed_at = results.by_id.get(row.case.id, row.case).line
            row.flaky |= (
                row.base in FAILING and row.old_code == "passed" and change.old_code_new_tests == change.base
            )
        known = {*self._base.by_function, *self._head.by_function}
        for case in results.report.cases:
            if case.name and case.function not in known:
                seen = self._head.seen(case)
                self.rows.append(Row(case, None, "missing", seen, rewritten=False, old_code=case.outcome))

    def _is_ours(self, path: str) -> bool:
        return not self._command.dir or path.startswith(self._command.dir.strip("/") + "/")

    def _is_edited(self, row: Row) -> bool:
        return row.head == "passed" and (row.rewritten or row.case.file in self._change.not_additions)

    def _try_old_tests(self) -> None:
        """The base's tests and configuration on the head's source: which were edited into passing."""
        change = self._change
        if change.new_code_old_tests == change.head or not self._base.report.cases:
            return
        # Changed data, helpers or configuration can bear on any test.
        everything = any(self._is_ours(p) for p in change.not_additions - self._base.units)
        rows = [
            r
            for r in self.rows
            if r.base != "missing" and (everything or r.base in FAILING or self._is_edited(r))
        ]
        rows = [row for row in rows if row.head not in FAILING or not row.old]
        if not rows:
            return
        cases = [row.old or self._base.whole(row.case) or row.case for row in rows]
        results = self._run(change.new_code_old_tests, () if everything else cases)
        for row in rows:
            row.old_tests = results.seen(row.old or row.case, self._base)
            if row.base in FAILING and not row.old and row.old_tests == "missing":
                row.base = "missing"  # new, in a file that did not load at the base
        unloaded = {case.file for case in cases if not case.name and case.outcome in FAILING}
        for case in results.report.cases:
            if case.name and case.file in unloaded and case.function not in self._head.by_function:
                self.rows.append(Row(case, None, "error", "missing", rewritten=True, old_tests=case.outcome))

    def _probe(self) -> None:
        green = [
            r for r in self.rows if r.head == "passed" and (r.old_code in FAILING or r.old_tests in FAILING)
        ]
        passing = [row.case for row in green] or [
            case for case in self._head.report.cases if case.outcome == "passed"
        ]
        self._planted = self._alter(green, passing)
        # One altered test's failure can leave state that lets another pass, so survivors go again alone.
        survivors = {row.case.function: row for row in green if row.altered == "passed"}
        for function in survivors if len({row.case.function for row in green}) > 1 else ():
            self._alter(rows := [row for row in green if row.case.function == function], [])
            if rows[0].altered == "passed":
                break

    def _alter(self, green: list[Row], hosts: list[Case]) -> Seen | None:
        """Run a probe. Notes how the altered tests did, and returns how the planted one did."""
        probe = probes.build(self._change, [(row.case, row.failed_at) for row in green], hosts)
        if not probe.files:
            return None
        planted = [probe.planted] if probe.planted else []
        results = self._run(self._change.head_with(probe.files), [*probe.altered, *planted])
        altered = {case.function for case in probe.altered}
        for row in (row for row in green if row.case.function in altered):
            cases = results.by_function.get(row.case.function)
            row.altered = compare.worst(cases).outcome if cases else "missing"
        return probe.planted_outcome(results)

    def green(self) -> list[Case]:
        return [row.case for row in self.rows if row.head == "passed" and row.old_code in FAILING]

    def suite(self, held_out: Callable[[str], bool], *, partial: bool = False) -> Suite:
        shown = [
            row
            for row in self.rows
            if self._is_notable(row) or (held_out(row.case.file) and row.head != "passed")
        ]
        tests = [
            self._test(row, held_out(row.case.file)) for row in shown if not partial or row.head in FAILING
        ]
        base, head = compare.totals(self._base.report), compare.totals(self._head.report)
        return Suite(self._command.run, base, head, tests, self._planted, partial)

    def _is_notable(self, row: Row) -> bool:
        if row.head == "missing" and not self._head.report.complete:
            return False
        changed = row.head == "passed" and (
            row.rewritten or row.old_tests in FAILING or row.old_code in FAILING
        )
        return changed or row.base != row.head or row.head in FAILING or row.old_code not in (None, row.head)

    def _test(self, row: Row, held_out: bool) -> Test:
        case, change = row.case, self._change
        silent = row.head in ("skipped", "xfailed") and case.file in change.changes
        skips = silent and bool(_SKIPS.search(change.changes[case.file].new(change.read) or b""))
        inline = bool(case.file) and change.paths.classify(case.file) == "source" and scope.is_code(case.file)
        return Test(
            mask(case.id),
            case.file,
            row.base,
            row.head,
            row.old_code,
            row.old_tests,
            row.altered,
            rewritten=row.rewritten,
            skips_itself=skips,
            inline=inline and syntax.understands(case.file),
            held_out=held_out,
            flaky=row.flaky,
            message=mask(case.message) if row.head in FAILING and not held_out else "",
        )
