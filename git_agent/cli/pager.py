"""Paging long output as git does."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
lazy from shutil import which

from git_agent.store.git import Git

IN_USE = "GIT_PAGER_IN_USE"
_DEFAULTS = {"LESS": "FRX", "LV": "-c"}


@contextmanager
def paged() -> Iterator[None]:
    """Send stdout to the user's pager, if it is a terminal."""
    chosen = {name: os.environ[name] for name in ("GIT_PAGER",) if name in os.environ}
    command = Git(Path.cwd(), env=chosen).maybe("var", "GIT_PAGER") if sys.stdout.isatty() else None
    if not command or command == "cat" or not _exists(command):
        yield
        return
    with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, env=_DEFAULTS | os.environ) as pager:
        assert pager.stdin
        os.environ[IN_USE] = "true"
        os.dup2(pager.stdin.fileno(), 1)
        try:
            yield
        finally:
            drop_stdout()  # The pager ends when the pipe closes.


def drop_stdout() -> None:
    """Let go of its pipe. What the reader did not take goes nowhere."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _exists(command: str) -> bool:
    # Git names `less` whether or not it is installed.
    return command not in ("less", "pager") or which(command) is not None
