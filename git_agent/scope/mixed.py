"""Files with several purposes: which part changed, and one version's part put into another."""

from typing import Any, Protocol

from git_agent.change import PathClass
from git_agent.scope.names import fold
from git_agent.scope.spans import TEXT_FORMATS
from git_agent.scope.tables import TABLE_FORMATS


class Format(Protocol):
    def split(self, text: str) -> tuple[Any, Any]:
        """The part that configures tests, and the rest. Raises ValueError for a broken file."""

    def graft(self, source: str, tests: str) -> str: ...


def _format(path: str) -> Format:
    name = fold(path).rpartition("/")[2]
    return TABLE_FORMATS.get(name) or TEXT_FORMATS.get(name) or TEXT_FORMATS[name.rpartition(".")[0]]


def _text(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", "surrogateescape")


def changed_parts(path: str, old: bytes | None, new: bytes | None) -> set[PathClass]:
    try:
        (old_tests, old_rest), (new_tests, new_rest) = (_format(path).split(_text(c)) for c in (old, new))
    except ValueError, RecursionError:
        return {"source", "test-config"}
    if old_tests == new_tests:
        return {"source"}
    return {"test-config"} if old_rest == new_rest else {"source", "test-config"}


def graft(path: str, source: bytes | None, tests: bytes | None) -> bytes | None:
    parts = changed_parts(path, source, tests)
    if "test-config" not in parts:
        return source
    if "source" not in parts:
        return tests
    try:
        return _format(path).graft(_text(source), _text(tests)).encode(errors="surrogateescape")
    except ValueError, RecursionError:
        # The parts cannot be told apart, and the test configuration is the one that must be right.
        return tests
