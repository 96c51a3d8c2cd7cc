"""Locks that the system releases when their process ends, however it ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Long enough to outlast `holder`, which takes the lock for a moment to test it.
_PATIENCE = 0.05


class BusyError(Exception):
    pass


@contextmanager
def held(path: Path, *, wait: bool = False, anonymous: bool = False) -> Iterator[None]:
    if not path.exists():
        create(path)
    with path.open("a+") as file:
        deadline = time.monotonic() + _PATIENCE
        while not _try(file.fileno(), fcntl.LOCK_EX, wait=wait):
            if time.monotonic() > deadline:
                raise BusyError
            time.sleep(0.005)
        os.truncate(file.fileno(), 0)
        os.write(file.fileno(), b"" if anonymous else str(os.getpid()).encode())
        yield


def create(path: Path) -> None:
    """With the permissions of the folder above its own, so that those who share a repository can lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    mode = path.parent.parent.stat().st_mode
    with suppress(PermissionError):
        path.chmod(mode & 0o666)
        path.parent.chmod(mode)


def holder(path: Path) -> int | None:
    """The id of the process that holds the lock; 0 if it is anonymous, or has yet to write that down."""
    try:
        with path.open() as file:
            return None if _try(file.fileno(), fcntl.LOCK_SH, wait=False) else int(file.read() or 0)
    except FileNotFoundError:
        return None


def _try(descriptor: int, mode: int, *, wait: bool) -> bool:
    try:
        fcntl.flock(descriptor, mode if wait else mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
