"""Undoing changes to the protected paths that a back end cannot guard, such as missing ones."""

import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from git_agent.config import data_home
from git_agent.errors import UserError
from git_agent.text import some
from git_agent.workspace.sandbox.layout import Layout

_KEPT_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True)
class _Entry:
    mode: int
    stamp: tuple[int, ...]
    content: bytes | None
    """Of a file or link; None where it did not fit in memory."""


class Restorer:
    """Made before a run."""

    def __init__(self, layout: Layout, paths: list[str], movable: list[str]) -> None:
        self._folders = {path: _identity(path) for path in movable}
        self._roots = [Path(path) for path in paths]
        above = sorted({Path(folder) for path in paths for folder in layout.writable_parents(path)})
        self._above = [folder for folder in above if folder.is_dir() or not os.path.lexists(folder)]
        self._before: dict[Path, _Entry] = {}
        room = _KEPT_BYTES
        for path, status in self._entries():
            content = _content(path, status) if status.st_size <= room else None
            room -= len(content or b"")
            self._before[path] = _Entry(status.st_mode, _stamp(status), content)

    def restore(self) -> str:
        """Put things back, and say so. What was there is moved aside, as it may be the user's own edit."""
        aside = data_home() / "refused" / os.urandom(6).hex()
        # A link in place of a folder would lead the rest of this elsewhere.
        changed = [path for path in self._above if path.is_symlink() and _move(path, aside)]
        for path, status in self._entries():
            if not self._same(path, status):
                changed.append(_move(path, aside))
        missing = [path for path in self._before if not os.path.lexists(path)]
        lost = [str(path) for path in missing if not _recreate(path, self._before[path])]
        if moved := [path for path, identity in self._folders.items() if _identity(path) != identity]:
            raise UserError(f"{some(moved)} was moved or replaced while a program ran. Check what it holds.")
        if lost:
            raise UserError(f"A program changed {some(lost)}, which is read-only. Restore it; see {aside}.")
        if names := sorted({str(path) for path in changed + missing}):
            return f"\nThe sandbox undid changes to the read-only {some(names)}; they are kept in {aside}.\n"
        return ""

    def _entries(self) -> Iterator[tuple[Path, os.stat_result]]:
        pending = list(self._roots)
        while pending:
            path = pending.pop()
            if os.path.lexists(path):
                yield path, (status := path.lstat())
                if stat.S_ISDIR(status.st_mode) and os.access(path, os.R_OK):
                    pending.extend(path.iterdir())

    def _same(self, path: Path, status: os.stat_result) -> bool:
        before = self._before.get(path)
        if before is None or stat.S_IFMT(before.mode) != stat.S_IFMT(status.st_mode):
            return False
        if before.mode != status.st_mode:
            path.chmod(stat.S_IMODE(before.mode))
        if stat.S_ISDIR(status.st_mode) or before.stamp == _stamp(status):
            return True
        kept = before.content
        return kept is not None and len(kept) == status.st_size and kept == _content(path, status)


def _identity(path: str) -> int | None:
    return os.lstat(path).st_ino if os.path.lexists(path) else None


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_ctime_ns


def _content(path: Path, status: os.stat_result) -> bytes | None:
    if stat.S_ISLNK(status.st_mode):
        return os.fsencode(path.readlink())
    return path.read_bytes() if stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK) else None


def _move(path: Path, aside: Path) -> Path:
    aside.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.chmod(path.parent.stat().st_mode | stat.S_IRWXU)
    shutil.move(path, aside / f"{os.urandom(3).hex()}-{path.name[:200]}")
    return path


def _recreate(path: Path, entry: _Entry) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISDIR(entry.mode):
        path.mkdir(stat.S_IMODE(entry.mode) | stat.S_IRWXU)
    elif entry.content is None:
        return False
    elif stat.S_ISLNK(entry.mode):
        path.symlink_to(os.fsdecode(entry.content))
    else:
        path.touch(0o600)
        path.write_bytes(entry.content)
        path.chmod(stat.S_IMODE(entry.mode))
    return True
