"""Reading and writing git objects.

Git reads them, which works in every kind of repository and spares `show` and `list` the import of
pygit2. pygit2 writes them, without a process each, except in SHA-256 and shared repositories.
"""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from subprocess import Popen
from typing import Any, Literal, NamedTuple

lazy import pygit2
lazy from pygit2.enums import ObjectType

from git_agent.errors import UserError
from git_agent.store.git import Git
from git_agent.threads import threads

TREE = "40000"
_MOST_RECENT = 256
Kind = Literal["blob", "tree", "commit"]


class Entry(NamedTuple):
    mode: str
    id: str


class Commit(NamedTuple):
    tree: str
    parents: list[str]
    message: str


class MissingObjectError(UserError):
    pass


class Objects:
    def __init__(self, git: Git, folder: Path, algorithm: str) -> None:
        self._git, self.folder, self.algorithm = git, folder, algorithm
        self._id_size = 32 if algorithm == "sha256" else 20
        self._lock = threading.Lock()
        self._unsynced: list[str] = []
        self._recent: dict[str, bytes] = {}
        """Trees and commits that were just written, which the next step builds on."""

    @cached_property
    def _reader(self) -> Popen[bytes]:
        return self._git.start(["cat-file", "--batch"])

    @cached_property
    def _is_plain(self) -> bool:
        # In a shared repository, git gives new folders and objects the rights that the group needs.
        shared = self._git.maybe("config", "core.sharedRepository") not in (None, "false", "umask", "0")
        return self.algorithm == "sha1" and not shared

    @cached_property
    def _odb(self) -> Any:
        return pygit2.Odb(str(self.folder))

    def close(self) -> None:
        if reader := self.__dict__.pop("_reader", None):
            reader.kill()
            reader.communicate()

    def find(self, name: str) -> bytes | None:
        """The content of the object that an id or `REV:PATH` names, if there is one."""
        with self._lock:
            try:
                return self._ask(name)
            except BaseException:
                self.close()  # an interrupted answer would be taken for the next one
                raise

    def _ask(self, name: str) -> bytes | None:
        reader = self._reader
        assert reader.stdin and reader.stdout and reader.stderr and "\n" not in name
        reader.stdin.write(os.fsencode(name) + b"\n")
        reader.stdin.flush()
        header = reader.stdout.readline()
        if not header:
            raise MissingObjectError(f"Cannot read {name}: {os.fsdecode(reader.stderr.read()).strip()}")
        if header.endswith((b" missing\n", b" ambiguous\n", b" submodule\n")):
            return None
        content: bytes = reader.stdout.read(int(header.split()[2]) + 1)
        return content[:-1]

    def read(self, name: str) -> bytes:
        if (content := self._recent.get(name) or self.find(name)) is None:
            raise MissingObjectError(f"The object {name} is missing from this repository. Fetch it.")
        return content

    def read_many(self, ids: Sequence[str]) -> list[bytes]:
        """Like `read`, without waiting for each answer in turn."""
        out = self._git.raw("cat-file", "--batch", "--buffer", stdin="".join(f"{i}\n" for i in ids).encode())
        contents, at = [], 0
        for name in ids:
            start = out.index(b"\n", at) + 1
            if not (size := out[at:start].split()[-1]).isdigit():
                raise MissingObjectError(f"The object {name} is missing from this repository. Fetch it.")
            contents.append(out[start : start + int(size)])
            at = start + int(size) + 1
        return contents

    def write(self, content: bytes, kind: Kind = "blob") -> str:
        if not self._is_plain:
            return self._git("hash-object", "-w", "-t", kind, "--stdin", stdin=content)

        id = str(self._odb.write(ObjectType[kind.upper()], content))
        self._unsynced.append(id)
        if kind != "blob":
            if len(self._recent) >= _MOST_RECENT:
                self._recent.clear()
            self._recent[id] = content
        return id

    def sync(self) -> None:
        """Put what was written on the disk, before a ref names it. Side by side, the flushes overlap."""
        ids, self._unsynced = self._unsynced, []
        if files := {self.folder / id[:2] / id[2:] for id in ids}:
            list(threads().map(_flush, {*files, *(file.parent for file in files), self.folder}))

    def entries(self, tree: str | None) -> dict[str, Entry]:
        raw, at, found = self.read(tree) if tree else b"", 0, {}
        while at < len(raw):
            end = raw.index(b"\0", at)
            mode, _, name = os.fsdecode(raw[at:end]).partition(" ")
            at = end + 1 + self._id_size
            # Some old programs wrote a folder's mode with a leading zero.
            found[name] = Entry(mode.lstrip("0"), raw[end + 1 : at].hex())
        return found

    def edit_tree(self, tree: str | None, edits: Mapping[str, Entry | None]) -> str:
        """The tree with these paths set, or removed where the entry is None."""
        return self._edited(tree, edits) or self.write(b"", "tree")

    def _edited(self, tree: str | None, edits: Mapping[str, Entry | None]) -> str | None:
        entries: dict[str, Entry | None] = {**self.entries(tree)}
        nested: dict[str, dict[str, Entry | None]] = {}
        for path, entry in edits.items():
            name, _, rest = path.partition("/")
            if rest:
                nested.setdefault(name, {})[rest] = entry
            elif entry or not _is_tree(entries.get(name)):
                entries[name] = entry
        for name, inner in nested.items():
            old = entries.get(name)
            if subtree := self._edited(old.id if old and _is_tree(old) else None, inner):
                entries[name] = Entry(TREE, subtree)
            elif _is_tree(old):
                entries[name] = None
        # Git sorts a folder as if its name ended in a slash.
        rows = sorted((os.fsencode(n + "/" * _is_tree(e)), e) for n, e in entries.items() if e)
        raw = b"".join(b"%s %s\0%s" % (e.mode.encode(), n.rstrip(b"/"), bytes.fromhex(e.id)) for n, e in rows)
        return self.write(raw, "tree") if raw else None

    def commit(self, name: str) -> Commit:
        head, _, message = self.read(name).decode(errors="replace").partition("\n\n")
        lines = head.split("\n")
        parents = [line.removeprefix("parent ") for line in lines if line.startswith("parent ")]
        return Commit(lines[0].removeprefix("tree "), parents, message)

    def write_commit(self, tree: str, parents: Iterable[str], message: str, ident: str) -> str:
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in dict.fromkeys(parents))]
        lines += [f"author {ident}", f"committer {ident}", "", message.rstrip("\n"), ""]
        return self.write("\n".join(lines).encode(errors="replace"), "commit")


def _is_tree(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == TREE


def _flush(path: Path) -> None:
    with suppress(FileNotFoundError):  # The object was in a pack already.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
