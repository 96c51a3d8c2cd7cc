"""Each piece of work gets a process, so that it can fail, or be stopped, alone."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import msgspec

from git_agent.errors import UserError
from git_agent.evals.work import Outcome, Spend, Work
from git_agent.evidence.chain import canonical
from git_agent.text import one_line
lazy from git_agent.engine import home
lazy from git_agent.evals import remote


class Order(msgspec.Struct, frozen=True):
    module: str
    kind: str
    work: msgspec.Raw
    share: Spend
    folder: bytes = b""
    """The repository, on this machine."""
    remote: str = ""
    """The repository's URL, on a cluster."""


def order(work: Work, share: Spend, *, folder: bytes = b"", remote: str = "") -> bytes:
    kind, content = type(work), msgspec.Raw(canonical(work))
    return msgspec.json.encode(Order(kind.__module__, kind.__name__, content, share, folder, remote))


def start() -> subprocess.Popen[bytes]:
    """A process that waits for an order. It stops when its stdin closes, as it does when we die."""
    # -P keeps the user's folder off the import path.
    argv = [sys.executable, "-P", "-m", __name__]
    pipe = subprocess.PIPE
    return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, start_new_session=True)


def carry_out(content: bytes, process: subprocess.Popen[bytes] | None = None) -> Outcome:
    with process or start() as child:
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError, ValueError):
            child.stdin.write(content + b"\n")
            child.stdin.flush()
        last = child.stdout.read().strip().rpartition(b"\n")[2]
    try:
        return msgspec.json.decode(last, type=Outcome)
    except msgspec.DecodeError, UnicodeDecodeError:
        said = one_line(last.decode(errors="replace"), 500)
        return Outcome(error=f"Its process ended with status {child.returncode}. {said}".strip())


def _interrupt_at_end_of_input() -> None:
    while os.read(0, 1024):
        pass
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _perform(given: Order) -> Outcome:
    work: Work = msgspec.json.decode(given.work, type=getattr(import_module(given.module), given.kind))
    if given.remote:
        return remote.perform(given.remote, work, given.share)

    return work.perform(home.locate(Path(os.fsdecode(given.folder))).repo, given.share)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if not (line := sys.stdin.buffer.readline()).endswith(b"\n"):
            return
        threading.Thread(target=_interrupt_at_end_of_input, daemon=True).start()
        outcome = _perform(msgspec.json.decode(line, type=Order))
    except (UserError, OSError) as error:
        outcome = Outcome(error=str(error).encode(errors="replace").decode())
    except KeyboardInterrupt:
        outcome = Outcome(error="It was stopped.")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(b"\n" + msgspec.json.encode(outcome))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
