"""Linux's Landlock and capability calls."""

import ctypes
import os
import stat
import struct
import sys
import threading
from collections.abc import Callable, Iterable
from functools import cache

from git_agent.workspace.process import Process

WRITE_FILE, READ_FILE, READ_DIR = 1 << 1, 1 << 2, 1 << 3
REMOVE_DIR, MAKE_DIR = 1 << 4, 1 << 7
MAKE_DEVICE = 1 << 6 | 1 << 11
TRUNCATE, IOCTL_DEVICE, CONNECT = 1 << 14, 1 << 15, 1 << 16
_FOR_FILES = WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEVICE | CONNECT
_EXECUTE = 1
_RIGHTS_SINCE = {1: (1 << 13) - 1 - _EXECUTE, 2: 1 << 13, 3: TRUNCATE, 5: IOCTL_DEVICE, 9: CONNECT}
SCOPES_SINCE = 6
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_OVERRIDE = 1 << 1

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *args: int | bytes | None) -> int:
    result: int = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in args))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


@cache
def landlock_version() -> int:
    """0 where there is no Landlock."""
    try:
        return _call("syscall", _CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


def known_rights() -> int:
    return sum(rights for since, rights in _RIGHTS_SINCE.items() if since <= landlock_version())


def restrict_thread(handled: int, grants: Iterable[tuple[str, int]]) -> None:
    """Deny the `handled` rights except as granted, and signals and abstract sockets to the outside."""
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if landlock_version() >= SCOPES_SINCE else 0
    attributes = struct.pack("=QQQ", handled, 0, scopes)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    try:
        for path, rights in grants:
            _grant(ruleset, path, rights & handled)
        _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _grant(ruleset: int, path: str, rights: int) -> None:
    try:
        handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:  # Missing, or out of the user's own reach.
        return
    try:
        if rights := rights if stat.S_ISDIR(os.fstat(handle).st_mode) else rights & _FOR_FILES:
            _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, handle), 0)
    finally:
        os.close(handle)


def drop_thread_capabilities() -> None:
    """Root keeps only its right to ignore file modes, which does not get past Landlock."""
    header = struct.pack("=Ii", _CAPABILITY_VERSION_3, 0)
    held = ctypes.create_string_buffer(24)
    _libc.capget(header, held)
    kept = struct.unpack_from("=I", held)[0] & _CAP_DAC_OVERRIDE
    _call("capset", header, struct.pack("=6I", kept, kept, 0, 0, 0, 0))


def start_from_thread(confine: Callable[[], None], start: Callable[[], Process]) -> Process:
    """Start a process from a thread that confined itself first.

    These restrictions are per thread and inherited, which saves a helper program and a fork of the engine.
    """
    outcome: list[Process | Exception] = []

    def confined() -> None:
        try:
            confine()
            outcome.append(start())
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=confined)
    thread.start()
    thread.join()
    # While the thread exists, the process could reach the engine's memory through it.
    while os.access(f"/proc/self/task/{thread.native_id}", os.F_OK):
        os.sched_yield()
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]
