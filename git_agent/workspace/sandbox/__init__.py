"""Confining agents and checks."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from git_agent.config import SandboxSettings, config_home
from git_agent.errors import UserError
from git_agent.store.git import ambient_env
from git_agent.store.repo import Repo
from git_agent.workspace import process
from git_agent.workspace.process import Finished, StartError
from git_agent.workspace.sandbox import caches
from git_agent.workspace.sandbox.backend import Backend, Job
from git_agent.workspace.sandbox.hint import refusal_hint, withheld_hint
from git_agent.workspace.sandbox.layout import Access, Layout, Planner
from git_agent.workspace.sandbox.restore import Restorer
from git_agent.workspace.sandbox.secrets import agent_logins, model_keys, without_secrets
lazy from git_agent.workspace.tripwire import Tripwire

__all__ = ["Access", "Sandbox", "choose", "refusal_hint"]

_BEST_FIRST = ("seatbelt",) if sys.platform == "darwin" else ("bubblewrap", "landlock")
_INTO_CONTAINERS = re.compile(
    r"\w+_(API_KEY|BASE_URL|AUTH_TOKEN|OAUTH_TOKEN)|(?i:\w+_proxy)|GIT_(AUTHOR|COMMITTER)_\w+|TZ"
)


def choose(settings: SandboxSettings) -> Backend:
    """The back end that the settings ask for. Under `auto`, the best one that works here."""
    wanted = {"auto": _BEST_FIRST, "none": ()}.get(settings.mode, (settings.mode,))
    for name in wanted:
        backend: Backend = getattr(import_module(f"{__name__}.{name}"), name.capitalize())(settings)
        if not (problem := backend.problem()):
            return backend
        if settings.mode != "auto":
            raise UserError(
                f"The {name} sandbox does not work here: {problem}. "
                f"Mend that, or change `sandbox.mode` in {config_home() / 'config.yaml'}."
            )
    return Backend(settings)


def _never_started(done: Finished) -> bool:
    """Bubblewrap says so with 1, and the shell that starts every program with 126."""
    said = done.output.startswith(("bwrap: ", "git-agent: ")) and done.output.count("\n") == 1
    return said and done.code in (1, 126)


class Sandbox:
    """Runs programs with the given access. `scratch` holds their private temp folder and caches.

    One that is `for_project` runs tests or `setup`, which get none of the agents' keys and logins.
    """

    def __init__(
        self, settings: SandboxSettings, scratch: Path, access: Access, *, for_project: bool = False
    ) -> None:
        self._backend = choose(settings)
        self.isolation = self._backend.name
        self.airtight = self._backend.airtight
        self.stops_writes = self._backend.stops_writes
        self.temp = scratch / "tmp"
        self.temp.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._scratch = scratch
        self._cache = scratch.resolve() / "cache"
        if not os.path.lexists(self._cache):
            self._cache.mkdir(mode=0o700, exist_ok=True)
            caches.seed(self._cache)
        logins, keys = (agent_logins(), model_keys()) if for_project else ([], [])
        self._planner = Planner(settings, access | Access((self.temp, self._cache)), logins)
        self._withheld = [name for name in keys if name not in settings.env]
        self._passed = settings.env

    def tripwire(self, repo: Repo) -> Tripwire | None:
        """Starts watching for the changes to the repository that this sandbox cannot prevent."""
        if self.airtight:
            return None

        return Tripwire(repo.git, repo.common, repo.top, modes_only=self.stops_writes)

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        timeout: float,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        on_line: Callable[[str], None] | None = None,
    ) -> Finished:
        """Run to the end, with `env` added to the user's environment. Nothing is left running.

        `on_line` gets each line of stdout, with its newline. What it raises ends the program.
        """
        start = partial(
            process.run, scratch=self._scratch, cwd=cwd, timeout=timeout, stdin=stdin, on_line=on_line
        )

        def plan() -> Job:
            layout = self._planner.layout()
            return Job(argv, cwd, {**self._environment(layout), "PWD": str(cwd), **(env or {})}, layout)

        job = plan()
        restorer = Restorer(job.layout, self._backend.unguarded(job), self._backend.movable(job))
        try:
            self._prepare(job)
            done = start(launch := self._backend.launch(job))
            # A socket or file that was to be covered can go away before bubblewrap gets to it.
            while _never_started(done) and self.isolation == "bubblewrap":
                if (again := self._backend.launch(plan())) == launch:
                    break
                done = start(launch := again)
        except StartError as error:
            done = Finished(127, f"Cannot start {argv[0]}: {error}\n")
        finally:
            undone = restorer.restore()
        said = done.output + undone + (withheld_hint(done.output, self._withheld) if done.code else "")
        return replace(done, code=127 if _never_started(done) else done.code, output=said)

    def _environment(self, layout: Layout) -> dict[str, str]:
        env = {k: v for k, v in without_secrets(ambient_env()).items() if k not in self._withheld}
        if self._backend.on_host:
            env |= caches.with_users_downloads(self._cache)
            if layout.of(os.path.realpath(Path.home() / ".netrc")) == "hide":
                env["NETRC"] = os.devnull  # So that tools find none, not an unreadable one.
        else:
            env = {name: value for name, value in env.items() if _INTO_CONTAINERS.fullmatch(name)}
            env |= caches.private_caches(self._cache)
        env |= dict.fromkeys({"TMPDIR", *env.keys() & {"TMP", "TEMP"}}, str(self.temp))
        return env | {name: os.environ[name] for name in self._passed if name in os.environ}

    def _prepare(self, job: Job) -> None:
        if not job.cwd.is_dir():
            raise StartError(f"the folder {job.cwd} does not exist.")
        if not self._backend.on_host:
            return
        program = job.argv[0]
        search = os.pathsep.join(str(job.cwd / folder) for folder in os.get_exec_path(job.env))
        if not shutil.which(job.cwd / program if "/" in program else program, path=search):
            raise StartError("it was not found, or is not executable.")
        if (job.cwd / "Cargo.toml").exists():
            caches.seed_crates(self._cache)
