"""Folders for work that belongs to no run."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path

from git_agent.config import data_home
from git_agent.workspace import lock
from git_agent.workspace.files import remove

_LOCK = "lock"
_SECONDS_TO_LOCK = 3600
_MANY_FILES = 10_000


def top() -> Path:
    # Not in the temp folder, which the sandbox replaces.
    return data_home().resolve() / "scratch"


def _new() -> Path:
    top().mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=top()))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = _new()
    try:
        with lock.held(folder / _LOCK):
            yield folder
    finally:
        discard(folder)


def discard(path: Path) -> None:
    """Like `remove`, but a large folder is moved here and deleted by a process that nobody waits for."""
    sizes = (len(folders) + len(files) for _, folders, files in path.walk())
    if any(size > _MANY_FILES for size in accumulate(sizes)):
        with suppress(OSError):  # It may be on another disk.
            path.rename((folder := _new()) / "discarded")
            deleter = subprocess.Popen(
                [sys.executable, "-m", __name__, folder],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=Path(__file__).parents[2],  # Where `-m` finds this very copy of the package.
                start_new_session=True,
            )
            threading.Thread(target=deleter.wait, daemon=True).start()
    remove(path)


def _delete(folder: Path) -> None:
    os.nice(10)
    with lock.held(folder / _LOCK):
        remove(folder / "discarded")
        remove(folder)


def abandoned() -> Iterator[Path]:
    """The folders whose process was killed."""
    for folder in top().glob("*"):
        with suppress(FileNotFoundError):
            is_begun = (folder / _LOCK).exists() or time.time() - folder.stat().st_mtime > _SECONDS_TO_LOCK
            if is_begun and lock.holder(folder / _LOCK) is None:
                yield folder


if __name__ == "__main__":
    _delete(Path(sys.argv[1]))
