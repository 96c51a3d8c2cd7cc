"""Running a back end's program for one turn."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from git_agent.config import ProviderSettings
from git_agent.providers.protocol import MAX_REPLY, ProviderError, Request
from git_agent.text import one_line
from git_agent.workspace.process import Finished, end_leftovers

SILENCE = 900
"""Seconds. A long test run or a long thought prints nothing either."""


class Watch:
    """Ends the program when it has been silent for too long, or when told to."""

    def __init__(self, request: Request, silence: float | None) -> None:
        self.silence, self.fell_silent = silence or SILENCE, False
        self._scratch = request.sandbox.temp.parent
        self._last_call = float("inf")
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._wait, daemon=True)

    def __enter__(self) -> None:
        self.heard()
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    def heard(self) -> None:
        self._deadline = time.monotonic() + self.silence

    def hurry(self) -> None:
        """The program gets a few more seconds, to stop or to say why it is stuck."""
        self._last_call = min(self._last_call, time.monotonic() + 4)

    def stop(self) -> None:
        end_leftovers(self._scratch)

    def _wait(self) -> None:
        while not self._over.wait(0.25):
            if time.monotonic() >= min(self._deadline, self._last_call):
                self.fell_silent = True
                self.stop()


def run(
    request: Request,
    argv: Sequence[str],
    env: Mapping[str, str],
    on_line: Callable[[str], None],
    name: str = "",
) -> Finished:
    """Run it in the sandbox with the prompt on stdin. The caller judges the exit status."""
    try:
        finished = request.sandbox.run(
            argv,
            cwd=request.cwd,
            timeout=request.timeout,
            env={**env, **request.env},
            stdin=request.prompt,
            on_line=on_line,
        )
    except OSError as error:
        raise ProviderError(
            f"{name or argv[0]} could not be started: {error}. Check the provider's `argv`."
        ) from error
    return in_time(name or argv[0], finished, request)


def in_time(name: str, finished: Finished, request: Request) -> Finished:
    if finished.timed_out:
        raise ProviderError(
            f"{name} timed out after {request.timeout:g} s{last_words(finished.output)}. "
            "If it needs longer, raise the role's `timeout`."
        )
    return finished


def environment(settings: ProviderSettings) -> dict[str, str]:
    return {**os.environ, **settings.env}


def query(settings: ProviderSettings, *words: str) -> Finished | None:
    """Ask a known CLI about itself, in a folder that holds no project's settings."""
    try:
        with tempfile.TemporaryDirectory() as empty:
            done = subprocess.run(
                [*(settings.argv or [settings.kind]), *words],
                cwd=empty,
                env=environment(settings),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=30,
            )
    except OSError, subprocess.TimeoutExpired:
        return None
    return Finished(done.returncode, (done.stdout or done.stderr).decode(errors="replace"))


def last_words(output: str) -> str:
    """The end of its output, where a program says why it failed, as the end of a sentence."""
    said = one_line(output.strip()[-1000:], 1000).rstrip(".")
    return f": {said}" if said else ""


def limit_reply(size: int) -> None:
    if size > MAX_REPLY:
        raise ProviderError(
            f"The agent's reply is larger than {MAX_REPLY // 1024**2} MiB. "
            "It should put long output in a file, or on stderr, and reply with a summary."
        )
