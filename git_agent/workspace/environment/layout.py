"""Files described as data, so that one function can create them and undo any change to them."""

import os
import shutil
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from git_agent.workspace.files import remove

CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".git"}
)


class Link(NamedTuple):
    target: str


class Copy:
    """A private copy of a file or folder, made again when either side has changed."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self._made = ""

    def is_at(self, path: Path) -> bool:
        return self._made == self._stamps(path)

    def sync(self, path: Path) -> None:
        if not self.is_at(path):
            remove(path)
            if self.source.is_dir() and not self.source.is_symlink():
                shutil.copytree(self.source, path, symlinks=True, ignore=_special)
            elif self.source.is_symlink() or self.source.is_file():
                shutil.copy2(self.source, path, follow_symlinks=False)
            self._made = self._stamps(path)

    def _stamps(self, path: Path) -> str:
        return digest(stamp(self.source), stamp(path, skip=frozenset()))


type Layout = Link | Copy | bytes | Mapping[str, Layout]
"""A link, a copy, the content of an executable file, or all the entries of a folder."""


def sync(path: Path, layout: Layout) -> None:
    """Make the path hold this and nothing more. No link is followed."""
    if isinstance(layout, Copy):
        layout.sync(path)
    elif isinstance(layout, Link):
        if not (path.is_symlink() and os.readlink(path) == layout.target):  # noqa: PTH115
            remove(path)
            path.symlink_to(layout.target)
    elif isinstance(layout, bytes):
        if not _holds(path, layout):
            remove(path)
            path.write_bytes(layout)
            path.chmod(0o755)
    else:
        _sync_folder(path, layout)


def _holds(path: Path, content: bytes) -> bool:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return False
    return (status.st_mode, status.st_size) == (0o100755, len(content)) and path.read_bytes() == content


def _sync_folder(path: Path, layout: Mapping[str, Layout]) -> None:
    if path.is_symlink() or not path.is_dir():
        remove(path)
        path.mkdir(parents=True)
    elif not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        path.chmod(0o755)
    missing = dict(layout)
    for entry in entries(path):
        if entry.name not in layout:
            remove(path / entry.name)
        # Folders hold thousands of links, too many to make a `Path` of each.
        elif entry.is_symlink() and layout[entry.name] == (os.readlink(entry.path),):  # noqa: PTH115
            del missing[entry.name]
    for name, inner in missing.items():
        sync(path / name, inner)


def _special(folder: str, names: list[str]) -> list[str]:
    """Pipes and sockets, which cannot be copied."""
    return [e.name for e in entries(folder) if not (e.is_symlink() or e.is_file() or e.is_dir())]


def entries(folder: Path | str) -> list[os.DirEntry[str]]:
    """A folder's entries in order of name; none if it cannot be listed."""
    try:
        with os.scandir(folder) as found:
            return sorted(found, key=lambda entry: entry.name)
    except OSError:
        return []


def names(folder: str) -> list[str]:
    """Like `entries`, unordered and several times as fast."""
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []


def content(file: Path) -> bytes:
    """Empty unless it is a regular file that can be read."""
    return file.read_bytes() if os.access(file, os.R_OK) and file.is_file() else b""


def text(file: Path) -> str:
    return os.fsdecode(content(file))


def digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()


def stamp(path: Path, *, deep: bool = True, skip: frozenset[str] = CACHES) -> str:
    """A digest that changes when the file, or anything in the folder, is written."""
    if path.is_dir() and not path.is_symlink():
        return digest(*_statuses(str(path), deep, skip))
    return digest(_status(path.lstat())) if os.path.lexists(path) else ""


def _statuses(folder: str, deep: bool, skip: frozenset[str]) -> Iterator[object]:
    for entry in entries(folder):
        if entry.name in skip:
            continue
        if not entry.is_dir(follow_symlinks=False):
            try:
                yield entry.name, _status(entry.stat(follow_symlinks=False))
            except FileNotFoundError:
                continue
        else:
            # Not the folder's time, which moves when a cache appears in it.
            yield entry.name, entry.inode(), deep and list(_statuses(entry.path, deep, skip))


def _status(status: os.stat_result) -> tuple[int, ...]:
    # uv and pnpm hard-link packages, so an install elsewhere moves a shared file's ctime.
    changed = status.st_ctime_ns if status.st_nlink == 1 else 0
    return status.st_mode, status.st_size, status.st_mtime_ns, changed
