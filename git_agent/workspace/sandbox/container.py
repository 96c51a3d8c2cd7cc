"""Confinement in a Docker or Podman container that sees only the paths it is given."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from git_agent.config import config_home
from git_agent.workspace import marks
from git_agent.workspace.process import Launch, StartError, records
from git_agent.workspace.sandbox.backend import Backend, Job
from git_agent.workspace.sandbox.layout import Layout, inside

_OPTIONS = (
    "--interactive",
    "--pull=never",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--security-opt=label=disable",  # Else SELinux would need the user's files relabelled.
    "--stop-timeout=0",
    "--log-driver=none",
)
# They would change where the engine's own client looks, so they go on its command line.
_PLACES = re.compile(r"HOME|TMPDIR|XDG_\w+|DOCKER_\w+|CONTAINERS?_\w+")


class Container(Backend):
    name = "container"
    airtight = stops_writes = True
    on_host = False

    def problem(self) -> str:
        if not self.settings.image:
            return "it needs `sandbox.image`"
        wanted = ("podman", "docker") if self.settings.engine == "auto" else (self.settings.engine,)
        self._engine = next(filter(shutil.which, wanted), "")
        return (
            _trial(self._engine, self.settings.image)
            if self._engine
            else f"{' or '.join(wanted)} is not on PATH"
        )

    def launch(self, job: Job) -> Launch:
        number = marks.new_number()
        name = marks.container_name(number)
        env = {"HOME": str(Path.home()), **job.env}
        env.pop("PATH", None)  # The image has its own programs.
        # Other values stay off the command line, which every user can read.
        values = {key: value for key, value in env.items() if not _PLACES.fullmatch(key)}
        create = [
            *(self._engine, "create", f"--name={name}", f"--workdir={job.cwd.resolve()}", *_OPTIONS),
            *self._user(),
            *(f"--env={key}" if key in values else f"--env={key}={env[key]}" for key in env),
            *_mounts(job.layout),
            *self.settings.options,
            # The shell reports a missing program as 127, and reaps orphans.
            *("--entrypoint=/bin/sh", "--", self.settings.image, "-c", '"$@"; exit', "git-agent", *job.argv),
        ]
        done = subprocess.run(create, env=os.environ | values, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            raise StartError(done.stderr.decode(errors="replace").strip())
        attach = [self._engine, "start", "--attach", "--interactive", name]
        return Launch(attach, os.environ, container=(self._engine, number))

    def unguarded(self, job: Job) -> list[str]:
        return job.layout.loose()

    def _user(self) -> list[str]:
        """Files that the program makes must belong to the user."""
        if self._engine == "podman" and os.geteuid():
            return ["--userns=keep-id"]
        return [f"--user={os.geteuid()}:{os.getegid()}"]


@cache
def _trial(engine: str, image: str) -> str:
    inspect = [engine, "image", "inspect", "--", image]
    done = subprocess.run(inspect, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return f"{done.stderr.strip()}; try `{engine} pull {image}`" if done.returncode else ""


def _mounts(layout: Layout) -> Iterator[str]:
    if (home := str(Path.home())) != "/" and home not in layout.rules:
        yield f"--tmpfs={home}:exec,mode=1777"
    config = os.path.realpath(config_home())
    for path, mode in layout.pinned().items():
        if mode != "hide":
            if mode == "write" or not inside(path, config):  # The user's settings are of no use in there.
                readonly = ["readonly"] if mode == "read" else []
                yield _mount("type=bind", f"source={path}", f"target={path}", *readonly)
        elif layout.around(path) in ("read", "write"):
            # Not a tmpfs: Podman would copy the folder's contents into it.
            source = _empty_folder() if Path(path).is_dir() else os.devnull
            yield _mount("type=bind", f"source={source}", f"target={path}", "readonly")


def _empty_folder() -> Path:
    (records() / "empty").mkdir(exist_ok=True)
    return records() / "empty"


def _mount(*fields: str) -> str:
    """The fields are CSV."""
    quoted = (
        '"' + field.replace('"', '""') + '"' if re.search('[,"\n]', field) else field for field in fields
    )
    return "--mount=" + ",".join(quoted)
