"""What the engine asks of an agent back end."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from git_agent.evidence.usage import Usage
from git_agent.providers.permissions import Permissions
from git_agent.workspace.sandbox import Access, Sandbox

MAX_REPLY = 1024 * 1024
MAX_TRANSCRIPT = 16 * 1024 * 1024


@dataclass(frozen=True)
class Request:
    """One turn of a conversation."""

    prompt: str
    cwd: Path
    sandbox: Sandbox
    env: Mapping[str, str]
    """GIT_AGENT_RUN, _ROLE, _VISIT and _ATTEMPT, and the project's environment."""
    read_only: bool
    timeout: float
    progress: Callable[[str], None]
    """Takes a short note of what the agent is doing."""
    model: str = ""
    session: str = ""
    """The conversation to go on with, exactly as an earlier `Reply` named it."""
    permissions: Permissions = field(default_factory=Permissions)
    outages: int = 0
    """How often a provider could not answer in this visit. That spends no attempt."""


@dataclass(frozen=True)
class Reply:
    text: str
    session: str = ""
    """Empty where the provider keeps no conversation; the engine then repeats the context."""
    model: str = ""
    usage: Usage = field(default_factory=Usage)
    """Of this turn alone."""
    commands: list[str] | None = None
    """The shell commands that it ran; None where the provider has no complete record."""
    transcript: str = ""
    saw_worktree: bool = True
    """False where a remote agent has given no proof that it works on our files."""


class ProviderError(Exception):
    """The agent could not answer: not logged in, rate limited, crashed. Says what to do."""

    partial: Reply | None = None
    """What it had done and spent by then."""


class NeedsApprovalError(ProviderError):
    """The agent has stopped at commands that a person must approve."""

    def __init__(self, commands: list[str]) -> None:
        super().__init__(commands)
        self.commands = commands

    def __str__(self) -> str:
        return "The agent asks for approval to run these commands."


class SessionLostError(ProviderError):
    """The conversation cannot be resumed; the engine starts a new one."""


class Provider(Protocol):
    def access(self) -> Access:
        """What its program needs beyond the worktree, such as its login and conversation state."""

    def ask(self, request: Request) -> Reply: ...
