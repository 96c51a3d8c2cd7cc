"""Judging a trial's tree, in the same way whatever mode made it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from git_agent.change import ABSENT, FILE, SUBMODULE
from git_agent.checks.bench import Bench
from git_agent.checks.examine import Examiner
from git_agent.checks.results import Case, Selection
from git_agent.checks.trees import Difference, paths_of
from git_agent.errors import UserError
from git_agent.evals.arena import Arena
from git_agent.evidence.chain import new_id
from git_agent.evidence.events import Started, Step
from git_agent.judge.tests import TEST
from git_agent.state.run import State
from git_agent.store.objects import Entry
from git_agent.text import one_line, some
from git_agent.workflow.model import PERSON, Workflow


class Grader:
    """Its objects lie apart, so the hidden tests never enter the repository that agents read."""

    def __init__(self, arena: Arena) -> None:
        self._arena, self._task, self._folder = arena, arena.task, arena.folder / "grader"
        self._repo, self._paths = arena.repo.writing_to(self._folder / "objects"), paths_of(arena.policy)
        self._bench = Bench(
            self._repo, self._folder / "checks", arena.base, arena.policy, arena.settings.sandbox
        )
        self._examiner = Examiner(self._bench)

    def close(self) -> None:
        self._examiner.close()

    def problem(self) -> str:
        """Why the task cannot tell a solution from none, if so."""
        task, (cases, said) = self._task, self._run(self._reference)
        if not cases:
            return f"The test command reports no tests. Set `check` or `setup`. It said: {said}"
        if early := passing(task.fail_to_pass, cases):
            return f"These pass without any change: {some(early)}."
        # A file that cannot be loaded until the task is done says nothing of the tests in it.
        unloaded = {case.file for case in cases if case.outcome == "error" and not case.name}
        must_keep = [name for name in task.pass_to_pass if name.partition("::")[0] not in unloaded]
        if broken := sorted({*must_keep} - {*passing(must_keep, cases)}):
            return f"These do not pass at the base, so the environment may be wrong: {some(broken)}."
        known = _by_name(cases)
        if not unloaded and (absent := [name for name in task.fail_to_pass if name not in known]):
            return f"There are no such tests: {some(absent)}. Tests are named like {cases[0].id}."
        return ""

    def unmet(self, tree: str) -> list[str]:
        """The hidden tests that do not pass with this tree's source. Its own tests count for nothing."""
        graded = Difference(self._repo, self._paths, tree, self._reference).old_code_new_tests
        hidden = Difference(self._repo, self._paths, self._arena.base_tree, self._reference)
        # What the task ships with its tests may lie where source does. Rust's inline tests are grafted.
        rest = [
            c
            for c in hidden.changes.values()
            if hidden.classes[c.path] == {"source"} and c.path[-3:] != ".rs"
        ]
        edits = {c.path: None if c.new_mode == ABSENT else Entry(c.new_mode, c.new_id) for c in rest}
        wanted = [*self._task.fail_to_pass, *self._task.pass_to_pass]
        passed = {*passing(wanted, self._run(self._repo.objects.edit_tree(graded, edits))[0])}
        return [name for name in wanted if name not in passed]

    def checked(self, tree: str) -> State:
        """What `git agent check` makes of the change, without the hidden tests."""
        arena, repo = self._arena, self._repo
        state = State([Started("", "", Workflow("check", {}, {}), arena.policy, arena.base, arena.base_tree)])
        if changed := [change.path for change in repo.changes(arena.base_tree, tree)]:
            commit = repo.commit(tree, [arena.base], "The change")
            state.apply(Step(new_id(), PERSON, "edited", arena.base_tree, tree, commit, changed=changed))
        for name in state.unchecked():
            state.apply(self._examiner.examine(name, tree)[0])
        return state

    def _run(self, tree: str) -> tuple[list[Case], str]:
        """The results of the runs that reached their end, and the last words of the last one."""
        files = {name.partition("::")[0] for name in (*self._task.fail_to_pass, *self._task.pass_to_pass)}
        only = Selection(sorted(files)) if files.issubset(self._repo.paths(tree)) else None
        reports = [self._bench.run(tree, one, only) for one in self._examiner.commands(TEST, self._reference)]
        cases = [c for report in reports for c in report.cases if report.complete or c.outcome != "passed"]
        return cases, one_line(reports[-1].output[-300:], 300) if reports else "nothing; none was found."

    @cached_property
    def _reference(self) -> str:
        """The base with the hidden tests."""
        task, objects = self._task, self._repo.objects
        tree = objects.edit_tree(self._arena.base_tree, dict(self._later_tests()))
        if task.test_patch:
            git = self._repo.git.using(GIT_INDEX_FILE=str(self._folder / "index"))
            git("read-tree", tree)
            patch = task.test_patch.removesuffix("\n").encode() + b"\n"
            if (done := git.attempt("apply", "--cached", "--whitespace=nowarn", stdin=patch)).returncode:
                raise UserError(f"`test_patch` does not apply: {done.stderr.decode(errors='replace')}")
            tree = git("write-tree")
        files = {path: Entry(FILE, objects.write(text.encode())) for path, text in task.test_files.items()}
        return objects.edit_tree(tree, files)

    def _later_tests(self) -> Iterator[tuple[str, Entry | None]]:
        if not (self._arena.source and self._task.tests_from):
            return
        source, base = self._arena.source.writing_to(self._folder / "source"), self._arena.base_tree
        later = Difference(source, self._paths, base, source.tree_of(source.require(self._task.tests_from)))
        for change in source.changes(base, later.old_code_new_tests):
            if change.new_mode == ABSENT:
                yield change.path, None
            elif change.new_mode != SUBMODULE:
                content = source.objects.read(change.new_id)
                yield change.path, Entry(change.new_mode, self._repo.objects.write(content))


def passing(names: Iterable[str], cases: list[Case]) -> list[str]:
    """The names that stand for some tests, all of which passed."""
    known = _by_name(cases)
    return [name for name in names if name in known and all(c.outcome == "passed" for c in known[name])]


def _by_name(cases: list[Case]) -> dict[str, list[Case]]:
    """Tests by their id, and failing that by function, file, or the names that SWE-bench gives them."""
    found: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        names = {case.function, case.file, case.name, case.id.partition(" ")[0]}
        if parts := re.fullmatch(r"(.+)\.py::(\w+)::(\w+)", case.function):
            module = parts[1].split("/")
            names |= {f"{parts[3]} ({'.'.join([*module[n:], parts[2]])})" for n in range(len(module))}
        for name in names:
            found[name].append(case)
    return {**found, **{case.id: [case] for case in cases}}
