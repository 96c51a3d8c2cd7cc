"""Marking a program so that all it starts can be found and ended, also by another process.

A mark is `KIND-NUMBER`, and its kind says where the number is:

- `limit`: in the soft limit on file locks. Linux no longer enforces that limit, and every descendant
  inherits it, whatever it does to its session, parent or environment.
- `variable`: in the environment, on systems without such a limit.
- `podman`, `docker`: in the name of a container.

Run as a script, this ends the mark whose record is named.
"""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

lazy import psutil

from git_agent.errors import UserError

VARIABLE = "GIT_AGENT_MARK"
_RLIMIT_LOCKS = 10
_PATIENCE = 30


def new_number() -> int:
    return int.from_bytes(os.urandom(7)) | 1 << 56


def container_name(number: int) -> str:
    return f"git-agent-{number}"


def put_on(pid: int, number: int) -> str:
    """Mark a process that has `VARIABLE` set and has started nothing yet. Returns the kind."""
    with suppress(AttributeError, OSError, ValueError):
        resource.prlimit(pid, _RLIMIT_LOCKS, (number, resource.prlimit(pid, _RLIMIT_LOCKS)[1]))
        return "limit"
    return "variable"


def end(record: Path) -> None:
    """End whatever bears the mark that names this file, wait until it is gone, and remove the file."""
    kind, digits = record.name.split("-")
    number = int(digits)
    if kind == "limit":
        _sweep(_listed, lambda pid: _has_limit(pid, number))
    elif kind == "variable":
        _sweep(psutil.pids, lambda pid: _has_variable(pid, number))
    elif kind in ("podman", "docker"):
        _remove_container(kind, container_name(number))
    record.unlink(missing_ok=True)


def _sweep(listed: Callable[[], Iterable[int]], marked: Callable[[int], bool]) -> None:
    # A process may fork and exit while we look, so list again until nothing is new.
    seen = {os.getpid()}
    while fresh := set(listed()) - seen:
        seen |= fresh
        dying = [process for pid in fresh if marked(pid) and (process := _killed(pid, marked))]
        for process in dying:
            _await_end(process)


def _killed(pid: int, marked: Callable[[int], bool]) -> psutil.Process | None:
    # Not by pidfd: many builds of Python lack it. psutil checks the start time before it signals.
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        if marked(pid):  # Else the pid was reused before psutil pinned it.
            with suppress(psutil.AccessDenied):
                process.kill()
            return process
    return None


def _await_end(process: psutil.Process) -> None:
    deadline = time.monotonic() + _PATIENCE
    with suppress(psutil.NoSuchProcess):
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() >= deadline:
                raise UserError(
                    f"Process {process.pid} was started by a stage and will not end. End it, then retry."
                )
            time.sleep(0.0005)


def _listed() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208 (five times as fast)


def _has_limit(pid: int, number: int) -> bool:
    with suppress(OSError):
        try:
            return resource.prlimit(pid, _RLIMIT_LOCKS)[0] == number
        except PermissionError:
            # Root's children can change user, and root in a container may not ask for their limits.
            return os.geteuid() == 0 and f" {number} " in Path(f"/proc/{pid}/limits").read_text()
    return False


def _has_variable(pid: int, number: int) -> bool:
    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ().get(VARIABLE) == str(number)
    return False


def _remove_container(engine: str, name: str) -> None:
    def ask(*args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([engine, *args], stdin=subprocess.DEVNULL, capture_output=True, text=True)

    # Removal also fails when another process got there first.
    if (removal := ask("rm", "--force", "--volumes", name)).returncode:
        running = ask("ps", "--quiet", "--filter", f"name={name}")
        if running.returncode or running.stdout:
            raise UserError(f"Cannot end container {name}: {removal.stderr.strip()}")


if __name__ == "__main__":
    end(Path(sys.argv[1]))
