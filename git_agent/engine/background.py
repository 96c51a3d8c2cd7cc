"""Runs that go on in a process of their own, and watching any run from another."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from git_agent.engine import home
from git_agent.engine.run import Run, is_driven
from git_agent.store.git import ambient_env
from git_agent.store.repo import Repo
from git_agent.text import one_line
lazy from git_agent.secrets import mask

_MOST_ACTIVITY = 4 * 1024 * 1024


def detach(run: Run, steps: int | None = None) -> Run:
    """Hand a paused run to a process of its own, and return once that has taken it."""
    # -P keeps the user's folder off the import path.
    argv = [sys.executable, "-P", "-m", "git_agent", "continue", run.id]
    with (run.folder / "background.log").open("w") as log:
        child = subprocess.Popen(
            argv if steps is None else [*argv, f"--steps={steps}"],
            cwd=run.repo.top,
            env=ambient_env(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    while child.poll() is None and not is_driven(run.repo, run.id):
        time.sleep(0.02)
    threading.Thread(target=child.wait, daemon=True).start()  # a server must reap it
    return Run(run.repo, run.id)


def failure(run: Run) -> str:
    """The error with which the run's background process ended, if it did."""
    return "" if run.state.name != "paused" or run.is_running else _error(run)


def was_killed(run: Run) -> bool:
    return run.state.name == "paused" and home.in_use_mark(run.folder).exists() and not run.is_running


def forget_failure(run: Run) -> None:
    if _error(run):
        (run.folder / "background.log").unlink()


def _error(run: Run) -> str:
    log = run.folder / "background.log"
    said = "\n" + log.read_text(errors="replace") if log.exists() else ""
    error = said.partition("\nerror: ")[2].strip()
    return "" if error.startswith("Interrupted.") else error


def activity_file(repo: Repo, run: str) -> Path:
    """What the run's agents have been doing, a line each. It is no evidence, and goes with the worktree."""
    return home.state_folder(repo, run) / "activity.log"


def note_activity(run: Run, text: str) -> None:
    with suppress(OSError), (run.folder / "activity.log").open("a", encoding="utf-8") as file:
        if os.fstat(file.fileno()).st_size < _MOST_ACTIVITY:
            file.write(one_line(mask(text[:2000]), 500) + "\n")
