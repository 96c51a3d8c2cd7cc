"""The repository's policy and the user's settings."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from git_agent.change import PathClass
lazy from git_agent.yamlfile import Document

POLICY_FILE = ".git-agent/config.yaml"
SIGNERS_FILE = ".git-agent/allowed_signers"

Seconds = Annotated[float, Meta(gt=0, le=7 * 24 * 3600)]
Name = Annotated[str, Meta(min_length=1)]


class Settings(Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    """A mapping that people write, in which a misspelt key is an error."""


class Command(Settings, frozen=True):
    run: Name
    """A shell command."""
    dir: str = ""
    """Where it runs, from the top of the tree."""
    when: list[str] = []
    """Run it only when a changed path matches one of these patterns."""
    junit: str = ""
    """The JUnit XML files that it writes: a path or glob from `dir`."""


class CommandRules(Settings, frozen=True):
    """Patterns for whole shell commands, in which `*` stands for anything."""

    deny: list[Name] = []
    ask: list[Name] = []
    allow: list[Name] = []

    def decide(self, command: str, *, gated: bool) -> Literal["deny", "ask", "allow"]:
        """A command is held to the strictest rule that matches it or any part of it."""
        parts = [part.strip() for part in re.split(r"[;&|\n()`]", command) if part.strip()]

        def matches(patterns: list[str], text: str) -> bool:
            return any(
                fnmatchcase(text, pattern) or fnmatchcase(text, f"{pattern} *") for pattern in patterns
            )

        if any(matches(self.deny, text) for text in (command, *parts)):
            return "deny"
        if any(matches(self.ask, text) for text in (command, *parts)):
            return "ask"
        allowed = command in self.allow or all(matches(self.allow, part) for part in parts)
        return "ask" if gated and not allowed else "allow"


class VerifyRules(Settings, frozen=True):
    """What `verify BASE..HEAD` asks of a range."""

    require: Literal["reviewable", "ready"] = "reviewable"
    exempt: list[Name] = []
    """People, as `allowed_signers` names them, whose signed commits need no evidence."""


class Budget(Settings, frozen=True):
    """A run pauses when it has used this much."""

    cost_usd: Annotated[float, Meta(gt=0)] | None = None
    tokens: Annotated[int, Meta(gt=0)] | None = None
    minutes: Annotated[float, Meta(gt=0)] | None = None

    def __or__(self, other: Budget) -> Budget:
        return Budget(
            other.cost_usd or self.cost_usd, other.tokens or self.tokens, other.minutes or self.minutes
        )


class Policy(Settings, frozen=True):
    """`.git-agent/config.yaml`. A run pins the one that it started with."""

    checks: dict[str, Name | Command | list[Name | Command]] = {}
    check_timeout: Seconds = 1800
    setup: str = ""
    """A shell command that prepares a fresh checkout."""
    paths: dict[PathClass, list[str]] = {}
    held_out: list[str] = []
    sensitive: list[str] = []
    """Patterns for more risky areas, or with `!` for fewer."""
    shell: CommandRules = CommandRules()
    budget: Budget = Budget()
    verify: VerifyRules = VerifyRules()
    providers: dict[str, str] = {}
    """A provider, as NAME[:MODEL], for each role named."""
    independence: Literal["provider", "model", "conversation"] = "provider"
    """What must differ between an author and a reviewer."""

    def class_patterns(self) -> dict[PathClass, list[str]]:
        """`paths`, with the held-out tests among the tests."""
        return {**self.paths, "tests": [*self.paths.get("tests", []), *self.held_out]}

    def commands(self, check: str) -> list[Command]:
        given = self.checks.get(check, [])
        entries = given if isinstance(given, list) else [given]
        return [Command(entry) if isinstance(entry, str) else entry for entry in entries]


class ProviderSettings(Settings, frozen=True):
    kind: Name
    argv: list[str] = []
    """The program and its arguments; for a known CLI, what stands in for its name."""
    model: str = ""
    env: dict[str, str] = {}
    script: str = ""
    """The YAML file that a `mock` plays."""
    url: str = ""
    """Of an OpenAI-compatible API, or of a Sumeru host."""
    key_env: str = ""
    """The variable that holds the API key."""
    gateway: str = ""
    silence: Seconds | None = None
    """How long it may show no sign of life."""
    fallback: str = ""
    """The provider, as NAME[:MODEL], that takes over when this one cannot answer."""


class SandboxSettings(Settings, frozen=True):
    mode: Literal["auto", "bubblewrap", "landlock", "seatbelt", "container", "none"] = "auto"
    writable: list[Name] = []
    """More files, folders and sockets that confined programs may change or use."""
    readable: list[Name] = []
    """Paths that they may read although the sandbox hides them."""
    hidden: list[Name] = []
    """More paths that they may not read."""
    env: list[Name] = []
    """Variables to pass although the sandbox removes or replaces them."""
    image: str = ""
    """The image for `container` mode."""
    engine: Literal["auto", "podman", "docker"] = "auto"
    options: list[str] = []
    """More options for the engine's `create` command."""


class UserSettings(Settings, frozen=True):
    """`$XDG_CONFIG_HOME/git-agent/config.yaml`."""

    providers: dict[str, ProviderSettings] = {}
    provider: str = ""
    """The provider, as NAME[:MODEL], for roles that are given none."""
    sandbox: SandboxSettings = SandboxSettings()
    budget: Budget = Budget()
    signing_key: str = ""
    """An ed25519 SSH key to sign with: a private key, or the public half of one in ssh-agent."""


def _xdg(variable: str, default: str) -> Path:
    # The XDG specification says to ignore a relative value.
    value = Path(os.environ.get(variable, ""))
    return (value if value.is_absolute() else Path.home() / default) / "git-agent"


def config_home() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config")


def data_home() -> Path:
    return _xdg("XDG_DATA_HOME", ".local/share")


def cache_home() -> Path:
    return _xdg("XDG_CACHE_HOME", ".cache")


def shipped(folder: Literal["hooks", "workflows"]) -> Path:
    """A folder that lies inside the package in a wheel, and beside it in a source checkout."""
    package = Path(__file__).parent
    return (package / "shipped" if (package / "shipped").is_dir() else package.parent) / folder


def user_settings() -> UserSettings:
    path = config_home() / "config.yaml"
    return Document.read(path).convert(UserSettings) if path.exists() else UserSettings()


def parse_policy(content: bytes | None) -> Policy:
    if content is None:
        return Policy()

    return Document(content, POLICY_FILE).convert(Policy)
