"""Folders for work that belongs to no run."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from git_agent.config import data_home
from git_agent.workspace import lock
from git_agent.workspace.files import remove

_LOCK = "lock"
_SECONDS_TO_LOCK = 3600


def top() -> Path:
    # Not in the temp folder, which the sandbox replaces.
    return data_home().resolve() / "scratch"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    top().mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=top()))
    try:
        with lock.held(folder / _LOCK):
            yield folder
    finally:
        remove(folder)


def abandoned() -> Iterator[Path]:
    """The folders whose process was killed."""
    for folder in top().glob("*"):
        with suppress(FileNotFoundError):
            is_begun = (folder / _LOCK).exists() or time.time() - folder.stat().st_mtime > _SECONDS_TO_LOCK
            if is_begun and lock.holder(folder / _LOCK) is None:
                yield folder
