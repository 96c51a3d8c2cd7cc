"""Confinement by bubblewrap: the system read-only, in mount, process and IPC namespaces of its own."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from git_agent.workspace.process import Launch, Process
from git_agent.workspace.sandbox import kernel
from git_agent.workspace.sandbox.backend import Backend, Job
from git_agent.workspace.sandbox.layout import NAME_SERVICES, Layout, inside, parents

_BASE = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"),
)
# Root still acts as root on files, which gets past no read-only mount.
_ROOTS_CAPABILITIES = ("CAP_DAC_OVERRIDE", "CAP_CHOWN", "CAP_FOWNER")
# Root needs no capability to write these, and through them the kernel would run a program for it.
_KERNEL_SETTINGS = ("/proc/sys", "/proc/sysrq-trigger")
# Replaced by empty, writable folders: programs expect to write there, and session sockets live there.
_PRIVATE = ("/tmp", "/var/tmp", "/run")
_IN_TEMP = re.compile(r"(?:/var)?/tmp/[^/:;,\s'\"]+")
_SYSTEM_IN_RUN = (*NAME_SERVICES, "/run/current-system", "/run/opengl-driver", "/run/media")
# A socket's path has about 100 bytes, and programs make sockets a folder or two below TMPDIR.
_LONGEST_TMPDIR = 50
_SHORT_TMPDIR = "/run/tmp"


class Bubblewrap(Backend):
    name = "bubblewrap"
    airtight = stops_writes = True

    def problem(self) -> str:
        self._program = shutil.which("bwrap") or ""
        return _trial(self._program) if self._program else "bwrap is not on PATH; install bubblewrap"

    def launch(self, job: Job) -> Launch:
        private = [path for path in _PRIVATE if os.path.realpath(path) == path and Path(path).is_dir()]
        shown = _shown(job, private)
        argv = [*_base(self._program), *(word for path in private for word in ("--tmpfs", path))]
        for path in shown:
            real = os.path.realpath(path)
            argv += (
                ("--ro-bind-try", path, path)
                if inside(real, "/run") or real == path
                else ("--symlink", real, path)
            )
        argv += _mounts(job.layout)
        for path in sorted(_sockets()):
            veiled = any(inside(path, folder) for folder in private)
            seen = not veiled or job.layout.of(path) or any(inside(path, folder) for folder in shown)
            if seen and _foreign(path, job.layout):
                argv += ("--ro-bind", os.devnull, path)
        if len(job.env["TMPDIR"]) > _LONGEST_TMPDIR and "/run" in private:
            temp = os.path.realpath(job.env["TMPDIR"])
            if job.layout.rules.get(temp) == "write" and not job.layout.of("/run"):
                argv += ("--bind", temp, _SHORT_TMPDIR, "--setenv", "TMPDIR", _SHORT_TMPDIR)
        return Launch([*argv, "--chdir", str(job.cwd), "--", *job.argv], job.env, _scoped)

    def unguarded(self, job: Job) -> list[str]:
        return job.layout.loose()


def _base(program: str) -> list[str]:
    argv = [program, *_BASE]
    if os.geteuid() == 0:
        argv += (word for name in _ROOTS_CAPABILITIES for word in ("--cap-add", name))
        argv += (word for path in _KERNEL_SETTINGS for word in ("--ro-bind-try", path, path))
    return argv


def _scoped(start: Callable[[], Process]) -> Process:
    """Abstract sockets belong to the network, which is shared. Only Landlock can close them."""
    if kernel.landlock_version() < kernel.SCOPES_SINCE:
        return start()
    return kernel.start_from_thread(partial(kernel.restrict_thread, 0, ()), start)


@cache
def _trial(program: str) -> str:
    argv = [*_base(program), "/bin/sh", "-c", ":"]
    try:
        with _scoped(lambda: _start_trial(argv)) as process:
            said = process.communicate()[1].decode(errors="replace").strip()
    except OSError as error:
        return str(error)
    return f"{said or 'bwrap failed'}; it needs user namespaces" if process.returncode else ""


def _start_trial(argv: list[str]) -> Process:
    # The thread that starts it ends at once, which must not count as the parent's death.
    argv = [word for word in argv if word != "--die-with-parent"]
    return subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def _shown(job: Job, private: list[str]) -> list[str]:
    """What stays readable in the private folders: whatever the job names there."""
    search = job.env.get("PATH", "")
    program = shutil.which(job.argv[0], path=search) or job.argv[0]
    files = [program, str(job.cwd), str(Path.home()), sys.prefix, __file__, *search.split(":")]
    words = [*job.argv, *job.env.values()]
    named = {*files, *map(os.path.realpath, files[:3]), *words}
    named.update(job.layout.paths("read"), job.layout.paths("write"))
    named.update(_IN_TEMP.findall(" ".join(words)))
    found = {os.path.realpath("/etc/resolv.conf"), *_SYSTEM_IN_RUN, *search.split(":"), *files[1:3]}
    found = {path.rstrip("/") for path in found if path.startswith("/run/")}
    for folder in ("/tmp/", "/var/tmp/"):
        found |= {folder + path[len(folder) :].split("/")[0] for path in named if path.startswith(folder)}
    return sorted(
        path
        for path in found
        if not path.endswith(("/", "/.", "/.."))
        and any(inside(path, folder) for folder in private)
        and found.isdisjoint(parents(path))
        and os.access(path, os.F_OK)
    )


def _mounts(layout: Layout) -> Iterator[str]:
    emptied = []
    for path, mode in layout.pinned().items():
        if mode == "write":
            yield from ("--dev-bind" if inside(path, "/dev") else "--bind", path, path)
        elif mode == "read":
            # Each mount costs time, and most paths are read-only already.
            if layout.around(path) in ("write", "hide") or path in _PRIVATE or inside(path, "/run"):
                yield from ("--ro-bind-try", path, path)
        elif layout.around(path) == "hide":
            continue
        elif Path(path).is_dir():
            emptied.append(path)
            yield from ("--tmpfs", path)
        else:
            yield from ("--ro-bind", os.devnull, path)
    for path in emptied:
        yield from ("--remount-ro", path)


def _sockets() -> set[str]:
    """The paths of the sockets that are open now. A read-only mount does not stop a connection."""
    table = os.fsdecode(Path("/proc/net/unix").read_bytes())
    return {os.path.realpath(path) for path in set(re.findall(r"^\S+(?: +\w+){6} (/.*)$", table, re.M))}


def _foreign(path: str, layout: Layout) -> bool:
    if layout.of(path) in ("write", "hide") or any(
        inside(path, folder) for folder in ("/dev", *NAME_SERVICES)
    ):
        return False
    return os.access(path, os.W_OK) and Path(path).is_socket()
