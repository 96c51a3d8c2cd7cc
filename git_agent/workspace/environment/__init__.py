"""Giving a fresh checkout what the user's has besides its tracked files."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256

from git_agent.config import SandboxSettings
from git_agent.errors import UserError
from git_agent.evidence.finding import Finding
from git_agent.workspace.checkout import Checkout
from git_agent.workspace.sandbox import Access, Sandbox


@dataclass(frozen=True)
class Prepared:
    env: Mapping[str, str]
    access: Access
    key: str
    doubts: list[Finding]


class SetupError(UserError):
    """`setup` failed."""


class Environment:
    def __init__(
        self,
        checkout: Checkout,
        base_tree: str,
        setup: str,
        settings: SandboxSettings,
        timeout: float,
        *,
        judge: bool,
    ) -> None:
        self._checkout, self._setup, self._settings, self._timeout = checkout, setup, settings, timeout
        self.placed: list[str] = []

    def prepare(self, tree: str) -> Prepared:
        path = self._checkout.path
        if self._setup:
            sandbox = Sandbox(self._settings, self._checkout.state / "setup", Access((path,)))
            done = sandbox.run(["sh", "-c", self._setup], cwd=path, timeout=self._timeout)
            if done.code:
                raise SetupError(f"`{self._setup}` failed:\n{done.output[-2000:]}")
        return Prepared({}, Access(), sha256(self._setup.encode()).hexdigest(), [])
