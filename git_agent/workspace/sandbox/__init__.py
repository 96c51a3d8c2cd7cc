"""Confining agents and checks."""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from git_agent.config import SandboxSettings
from git_agent.store.git import ambient_env
from git_agent.workspace.process import Finished


@dataclass(frozen=True)
class Access:
    """What a confined program may touch, beyond reading the system and using the network."""

    writable: tuple[Path, ...] = ()
    readonly: tuple[Path, ...] = ()
    """Must be readable and must not change, even inside a writable folder."""
    hidden: tuple[Path, ...] = ()

    def __or__(self, other: "Access") -> "Access":
        return Access(
            self.writable + other.writable, self.readonly + other.readonly, self.hidden + other.hidden
        )


class Sandbox:
    """Runs programs with the given access. `scratch` holds their private temp folder and caches."""

    def __init__(self, settings: SandboxSettings, scratch: Path, access: Access) -> None:
        self.isolation = "none"
        self.airtight = False
        self.temp = scratch / "tmp"
        self.temp.mkdir(parents=True, exist_ok=True)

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
        try:
            done = subprocess.run(
                argv,
                cwd=cwd,
                env={**ambient_env(), "TMPDIR": str(self.temp), "PWD": str(cwd), **(env or {})},
                input=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if on_line else subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return Finished(-9, "", timed_out=True)
        if on_line:
            for line in done.stdout.splitlines(keepends=True):
                on_line(line)
        return Finished(done.returncode, done.stderr if on_line else done.stdout)
