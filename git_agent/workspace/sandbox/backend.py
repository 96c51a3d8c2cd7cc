"""What a way of confining programs has to provide."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from git_agent.config import SandboxSettings
from git_agent.workspace.process import Launch
from git_agent.workspace.sandbox.layout import Layout


@dataclass(frozen=True)
class Job:
    argv: Sequence[str]
    cwd: Path
    env: dict[str, str]
    layout: Layout


class Backend:
    """As it stands, this confines nothing."""

    name = "none"
    airtight = False
    """It prevents every change outside the writable places."""
    stops_writes = False
    """It prevents all of them except changes of mode, owner and time."""
    on_host = True
    """Programs come from the user's system, and see their environment."""

    def __init__(self, settings: SandboxSettings) -> None:
        self.settings = settings

    def problem(self) -> str:
        """Why it cannot work here and what to do about that, or nothing."""
        return ""

    def launch(self, job: Job) -> Launch:
        return Launch(job.argv, job.env)

    def unguarded(self, job: Job) -> list[str]:
        """Protected paths that it cannot keep a program from changing."""
        return []

    def movable(self, job: Job) -> list[str]:
        """Protected folders that it cannot keep a program from renaming."""
        return []
