"""Running a program with a time limit and bounded output, and ending all that it started."""

import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from git_agent.config import data_home
from git_agent.workspace import marks
from git_agent.workspace.output import Ends, Lines

Process = subprocess.Popen[bytes]
Feed = Callable[[bytes], None]

# Holds the program back until it is marked and recorded: the first line of stdin lets it go.
_GATE = ("/bin/sh", "-c", 'read -r GIT_AGENT_GATE && exec "$@"', "git-agent")
# Runs its arguments if we die before we send it a line.
_WATCHDOG = ("/bin/sh", "-c", 'read -r GIT_AGENT_GATE || exec "$@"', "git-agent")
_CHUNK = 64 * 1024
_LARGEST_PIPE = 1024 * 1024


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    """The start and end of what it printed: stderr alone when stdout went to `on_line`."""
    timed_out: bool = False


class StartError(Exception):
    """The program could not be started."""


@dataclass(frozen=True)
class Launch:
    """How to start a program."""

    argv: Sequence[str]
    env: Mapping[str, str]
    around: Callable[[Callable[[], Process]], Process] = lambda start: start()
    """Calls `start` where the new process will inherit its confinement."""
    container: tuple[str, int] | None = None
    """The engine and the mark's number, where `argv` only attaches to a container."""


def records() -> Path:
    """A link for each running program, named after its mark, to its scratch folder."""
    return data_home() / "processes"


def end_leftovers(scratch: Path) -> None:
    """End every process started by a sandbox whose scratch folder is, or lies in, this one."""
    for record in list(records().glob("*-*")):
        try:
            owner = record.readlink()
        except OSError:  # It has just ended.
            continue
        if owner.is_relative_to(scratch.resolve()):
            marks.end(record)


def run(
    launch: Launch,
    *,
    scratch: Path,
    cwd: Path,
    timeout: float,
    stdin: str = "",
    on_line: Callable[[str], None] | None = None,
) -> Finished:
    ends = Ends()
    lines = Lines(on_line) if on_line else None
    kind, number = launch.container or ("", marks.new_number())

    def start() -> Process:
        return subprocess.Popen(
            [*_GATE, *launch.argv],
            cwd=cwd,
            env={**launch.env, marks.VARIABLE: str(number)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if lines else subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )

    try:
        process = launch.around(start)
    except (OSError, ValueError) as error:
        raise StartError(str(error)) from error
    with process:
        pipes = ((process.stdout, lines or ends), (process.stderr, ends))
        feeds = {pipe.fileno(): sink.feed for pipe, sink in pipes if pipe}
        record = records() / f"{kind or marks.put_on(process.pid, number)}-{number}"
        with _ending(process, record, scratch):
            in_time = _pump(process, b"\n" + stdin.encode(errors="replace"), feeds, timeout)
        for descriptor, feed in feeds.items():
            # One read takes all that a pipe holds. A writer that got away cannot keep us here.
            os.set_blocking(descriptor, False)
            with suppress(BlockingIOError):
                feed(os.read(descriptor, _LARGEST_PIPE))
    if lines:
        lines.close()
    return Finished(process.returncode, ends.text(), timed_out=not in_time)


@contextmanager
def _ending(process: Process, record: Path, scratch: Path) -> Iterator[None]:
    """However the block is left, even by `kill -9`, the process and its descendants end."""
    record.parent.mkdir(parents=True, exist_ok=True)
    with subprocess.Popen(
        [*_WATCHDOG, sys.executable, "-m", marks.__name__, str(record)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parents[2],  # Where `-m` finds this very copy of the package.
        start_new_session=True,
    ) as watchdog:
        try:
            record.symlink_to(scratch.resolve())
            yield
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            marks.end(record)
            watchdog.communicate(b"\n")


def _pump(process: Process, prompt: bytes, feeds: Mapping[int, Feed], timeout: float) -> bool:
    """Move input and output until the process exits (True) or its time is up (False)."""
    assert process.stdin
    deadline = time.monotonic() + timeout
    unsent = memoryview(prompt)
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector, _exit_of(process) as exit_pipe:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        for descriptor, feed in feeds.items():
            selector.register(descriptor, selectors.EVENT_READ, feed)
        selector.register(exit_pipe, selectors.EVENT_READ)
        while process.returncode is None:
            if (left := deadline - time.monotonic()) <= 0:
                return False
            for key, _ in selector.select(min(left, 60)):
                if key.fileobj is process.stdin:
                    if not (unsent := _send(key.fd, unsent)):
                        selector.unregister(process.stdin)
                        process.stdin.close()
                elif key.data and (data := os.read(key.fd, _CHUNK)):
                    key.data(data)
                else:
                    selector.unregister(key.fd)
    return True


def _exit_of(process: Process) -> BinaryIO:
    """A pipe that ends when the process does. Its own pipes cannot tell: a descendant may hold them."""
    readable, writable = os.pipe()

    def wait() -> None:
        process.wait()
        os.close(writable)

    threading.Thread(target=wait, daemon=True).start()
    return os.fdopen(readable, "rb", buffering=0)


def _send(descriptor: int, data: memoryview) -> memoryview:
    """What is left to send."""
    try:
        return data[os.write(descriptor, data[:_CHUNK]) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return data[:0]
