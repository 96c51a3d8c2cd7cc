"""The trees that a change is judged on, made by mixing one side's source with the other's tests."""

from collections.abc import Callable, Mapping
from functools import cached_property

from git_agent import scope, syntax
from git_agent.change import ABSENT, FILE, Change
from git_agent.config import Policy
from git_agent.store.objects import Entry
from git_agent.store.repo import Repo
from git_agent.syntax import doctests, renames

_TESTING = {"tests", "test-config"}
_INLINE: dict[str, Callable[[str, bytes | None, bytes | None], bytes | None]] = {
    ".rs": syntax.inline_tests,
    ".py": doctests.python_graft,
}


def paths_of(policy: Policy) -> scope.Paths:
    return scope.Paths(policy.class_patterns())


class Difference:
    """A change from one tree to another, sorted into its code and its tests."""

    def __init__(self, repo: Repo, paths: scope.Paths, base: str, head: str) -> None:
        self.repo, self.paths, self.base, self.head = repo, paths, base, head
        self.read = repo.objects.read
        self.changes = {change.path: change for change in repo.changes(base, head)}
        self.classes = {path: paths.classes(change, self.read) for path, change in self.changes.items()}
        self._bodies: dict[str, tuple[dict[str, str], dict[str, str]]] = {}

    def of(self, *classes: str) -> list[Change]:
        return [change for path, change in self.changes.items() if self.classes[path].intersection(classes)]

    @cached_property
    def changes_code(self) -> bool:
        return any(
            scope.is_code(c.path)
            for c in self.repo.changes(self.base, self.new_code_old_tests)
            if self._is_source(c)
        )

    def _is_source(self, change: Change) -> bool:
        return "source" in self.classes.get(change.path, ())

    @cached_property
    def not_additions(self) -> set[str]:
        """The test files and configuration in which something that was there has changed."""
        return {found.path for found in scope.violations(self.of(*_TESTING), None, self.paths, self.read)}

    def bodies(self, path: str) -> tuple[dict[str, str], dict[str, str]]:
        """A digest of each test that a changed file defines, before and after."""
        if path not in self._bodies:
            change = self.changes.get(path)
            sides = (change.old(self.read), change.new(self.read)) if change else (None, None)
            documented = path.endswith(".py") and self.classes.get(path) == {"source"}
            read = doctests.python_bodies if documented else syntax.test_bodies
            old, new = (read(path, content) if content else {} for content in sides)
            self._bodies[path] = old, new
        return self._bodies[path]

    @cached_property
    def old_code_new_tests(self) -> str:
        return self._mix(self.base, list(self.changes.values()))

    @cached_property
    def new_code_old_tests(self) -> str:
        backwards = [
            Change(c.path, c.new_mode, c.old_mode, c.new_id, c.old_id) for c in self.changes.values()
        ]
        tree = self._mix(self.head, backwards)
        return self.edited(tree, files) if (files := self._following_renames()) else tree

    def _following_renames(self) -> dict[str, bytes]:
        """Old tests that use a name which the source gave up, with the new name in its place."""
        edited = [c for c in self.of("tests") if c.old_mode == c.new_mode == FILE]
        sources = self.of("source") if edited else []
        before = {name for c in sources for name in renames.defined(c.path, c.old(self.read))}
        after = {name for c in sources for name in renames.defined(c.path, c.new(self.read))}
        gone, came = before - after, after - before
        files = {}
        for change in edited if gone and came else ():
            old, new = change.old(self.read) or b"", change.new(self.read) or b""
            if (content := renames.follow(change.path, old, new, gone, came)) != old:
                files[change.path] = content
        return files

    def _mix(self, tree: str, changes: list[Change]) -> str:
        """The tree with only the test side of these changes made."""
        edits: dict[str, Entry | None] = {}
        for change in changes:
            path, classes = change.path, self.classes[change.path]
            if classes <= _TESTING:
                edits[path] = None if change.new_mode == ABSENT else Entry(change.new_mode, change.new_id)
            elif graft := self.paths.graft if classes & _TESTING else _INLINE.get(path[-3:]):
                old = change.old(self.read)
                if (content := graft(path, old, change.new(self.read))) != old:
                    edits[path] = None if content is None else Entry(FILE, self.repo.objects.write(content))
        return self.repo.objects.edit_tree(tree, edits) if edits else tree

    def edited(self, tree: str, files: Mapping[str, bytes]) -> str:
        objects = self.repo.objects
        return objects.edit_tree(tree, {p: Entry(FILE, objects.write(text)) for p, text in files.items()})
