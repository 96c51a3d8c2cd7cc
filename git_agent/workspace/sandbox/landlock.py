"""Confinement by Linux's Landlock, which needs nothing installed.

Landlock can only allow, and a right to a folder covers all that is in it. So a path is protected by
splitting the folders above it: rights go to each of their other entries, and not to them.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from git_agent.config import SandboxSettings
from git_agent.workspace.process import Launch
from git_agent.workspace.sandbox import kernel
from git_agent.workspace.sandbox.backend import Backend, Job
from git_agent.workspace.sandbox.layout import NAME_SERVICES, Layout, inside, parents

# No /dev/pts: a right to new terminals would be a right to the user's too.
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "shm")


class Landlock(Backend):
    name = "landlock"

    def __init__(self, settings: SandboxSettings) -> None:
        super().__init__(settings)
        self.stops_writes = bool(kernel.known_rights() & kernel.TRUNCATE)

    def problem(self) -> str:
        # Version 1 forbids moving a file to another folder, which too many programs do.
        return "" if kernel.landlock_version() >= 2 else "it needs Linux 5.19 or later with Landlock enabled"

    def launch(self, job: Job) -> Launch:
        grants = list(_grants(job))

        def confine() -> None:
            kernel.restrict_thread(kernel.known_rights(), grants)
            kernel.drop_thread_capabilities()

        # Java ignores TMPDIR, and /tmp is closed.
        java = f'"-Djava.io.tmpdir={job.env["TMPDIR"]}" {job.env.get("JAVA_TOOL_OPTIONS", "")}'
        env = job.env | {"JAVA_TOOL_OPTIONS": java}
        return Launch(job.argv, env, partial(kernel.start_from_thread, confine))

    def unguarded(self, job: Job) -> list[str]:
        return _protected(job)[0] + job.layout.loose()

    def movable(self, job: Job) -> list[str]:
        paths = _protected(job)[1]
        above = {folder for path in paths for folder in job.layout.writable_parents(path)}
        return sorted(path for path in {*paths, *above} if Path(path).is_dir())


def _protected(job: Job) -> tuple[list[str], list[str]]:
    """The protected paths in writable folders: those in the work folder, and the others.

    No file can be made in a split folder, so the work folder is not split but restored afterwards.
    """
    layout, cwd = job.layout, os.path.realpath(job.cwd)
    work = [path for path in layout.paths("write") if inside(cwd, path)][-1:]
    found = [
        path for path, mode in layout.rules.items() if mode != "write" and layout.around(path) == "write"
    ]
    own = [path for path in found if any(inside(path, folder) for folder in work)]
    return own, [path for path in found if path not in own]


def _grants(job: Job) -> Iterator[tuple[str, int]]:
    change = kernel.known_rights() & ~(kernel.READ_FILE | kernel.MAKE_DEVICE)
    yield "/", kernel.READ_DIR
    yield from ((f"/dev/{name}", change | kernel.READ_FILE) for name in _DEVICES)
    yield from ((path, kernel.CONNECT) for path in NAME_SERVICES)

    layout = job.layout
    split = {
        folder for path in _protected(job)[1] for folder in parents(path) if layout.of(folder) == "write"
    }
    yield from ((folder, kernel.MAKE_DIR | kernel.REMOVE_DIR) for folder in split)  # Agent CLIs lock so.
    yield from ((path, change) for path in _parts(layout, split) if layout.of(path) == "write")

    layout = Layout({"/dev": "hide", **layout.rules}, [])
    hidden = set(layout.paths("hide"))
    split = {folder for path in hidden for folder in parents(path)}
    yield from ((path, kernel.READ_FILE) for path in _parts(layout, split) - hidden)


def _parts(layout: Layout, split: set[str]) -> set[str]:
    """The paths that have rules and the entries of the split folders, without those folders."""
    parts = set(layout.rules)
    for folder in split:
        if layout.of(folder) != "hide":
            with suppress(OSError):
                parts.update(entry.path for entry in os.scandir(folder) if not entry.is_symlink())
    return parts - split
