"""The class of a path, and of a change to it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from git_agent.change import SUBMODULE, SYMLINK, Change, PathClass, Read
from git_agent.scope.names import CLASSES, default_class, fold
from git_agent.scope.patterns import matcher
lazy from git_agent.scope.mixed import changed_parts, graft

_MIXED = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.cfg|tox\.ini|package\.json|deno\.json|cargo\.toml|pom\.xml"
    r"|\.cargo/config\.toml|vite\.config\.[cm]?[jt]s|(?:gnu)?makefile|justfile|rakefile"
    r"|build\.gradle(?:\.kts)?)\Z"
)


class Paths:
    """The default classes, with the policy's `paths` on top."""

    def __init__(self, extra: Mapping[Any, Sequence[str]] | None = None) -> None:
        self._extra = [
            (name, matcher(extra[name], ignore_case=name != "source"))
            for name in CLASSES
            if extra and name in extra
        ]

    def classify(self, path: str) -> PathClass:
        """The class by name. A file with several purposes is `source`."""
        default = default_class(path)
        for name, matches in self._extra:
            # A folder given to a class keeps the instruction files and settings in it guarded.
            if matches(path) and not (default in CLASSES[:2] and name in ("tests", "spec", "source")):
                return default if (name, default) == ("tests", "test-config") else name
        return default

    def mixed(self, path: str) -> bool:
        """Whether the file may hold both test configuration and other things."""
        return bool(_MIXED.search(fold(path))) and self.classify(path) == "source"

    def classes(self, change: Change, read: Read) -> set[PathClass]:
        """The classes in which something really changed."""
        by_name = self.classify(change.path)
        if {change.old_mode, change.new_mode} & {SYMLINK, SUBMODULE}:
            if self.mixed(change.path):
                return {"source", "test-config"}
            # It can stand for a folder.
            return {self.classify(change.path + "/-") if by_name == "source" else by_name}
        if not self.mixed(change.path):
            return {by_name}

        return changed_parts(change.path, change.old(read), change.new(read))

    def graft(self, path: str, source: bytes | None, tests: bytes | None) -> bytes | None:
        """The file with everything from `source` but its test configuration, which is from `tests`."""
        if not self.mixed(path):
            return source

        return graft(path, source, tests)
