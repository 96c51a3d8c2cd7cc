"""Handling what an agent left, whatever it did to the permissions."""

import os
import shutil
import stat
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

from git_agent.threads import threads

_MANY_FOLDERS = 100


def remove(path: Path) -> None:
    """Delete a file, link or folder if it is there. Links are never followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    if len(folders := tame(path)) > _MANY_FOLDERS:
        # Deleting is mostly waiting for the disk.
        leaves = {*folders} - {folder.rpartition("/")[0] for folder in folders}
        list(threads().map(shutil.rmtree, leaves))
    shutil.rmtree(path)


def tame(top: Path, skip: Container[str] = ()) -> list[str]:
    """Open every folder to its owner, and remove pipes. Returns the folders, outer ones first.

    Git passes over a folder that it cannot read, and waits for ever on a pipe named `.gitattributes`.
    """
    folders = [str(top)]
    for folder in folders:
        with suppress(OSError):  # It is another user's, or has just gone.
            folders += _tame_one(folder, skip)
    return folders[1:]


def _tame_one(folder: str, skip: Container[str]) -> Iterator[str]:
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        allow(Path(folder), stat.S_IRWXU)
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False) or entry.is_symlink() or entry.path in skip:
                continue
            if entry.is_dir():
                yield entry.path
            elif stat.S_ISFIFO(entry.stat().st_mode):
                Path(entry).unlink()


def allow(path: Path, rights: int) -> None:
    mode = path.lstat().st_mode
    if mode & rights != rights and not stat.S_ISLNK(mode):
        path.chmod(stat.S_IMODE(mode) | rights)
