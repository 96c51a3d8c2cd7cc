"""One path that differs between two trees."""

from collections.abc import Callable
from typing import Literal, NamedTuple

ABSENT = "000000"
FILE = "100644"
EXECUTABLE = "100755"
SYMLINK = "120000"
SUBMODULE = "160000"

PathClass = Literal["tests", "test-config", "spec", "handoff", "memory", "policy", "source"]
Read = Callable[[str], bytes]
"""Gives the content of a blob."""


class Change(NamedTuple):
    """A move is two of these: a deletion and an addition."""

    path: str
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str

    def old(self, read: Read) -> bytes | None:
        """The file's content before; None where it was no regular file."""
        return read(self.old_id) if self.old_mode in (FILE, EXECUTABLE) else None

    def new(self, read: Read) -> bytes | None:
        return read(self.new_id) if self.new_mode in (FILE, EXECUTABLE) else None
