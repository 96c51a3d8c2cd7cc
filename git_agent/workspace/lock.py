"""Locks that the system releases when their process ends, however it ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Long enough to outlast `holder`, which takes the lock for a moment to test it.
_PATIENCE = 0.05


class BusyError(Exception):
    pass


@contextmanager
def held(path: Path, *, wait: bool = False) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as file:
        deadline = time.monotonic() + _PATIENCE
        while not _try(file.fileno(), fcntl.LOCK_EX, wait=wait):
            if time.monotonic() > deadline:
                raise BusyError
            time.sleep(0.005)
        os.truncate(file.fileno(), 0)
        os.write(file.fileno(), str(os.getpid()).encode())
        yield


def holder(path: Path) -> int | None:
    """The id of the process that holds the lock; 0 while it has yet to write that down."""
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
