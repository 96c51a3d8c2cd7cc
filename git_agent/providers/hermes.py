"""Hermes Agent, over ACP."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

lazy import yaml

from git_agent.config import ProviderSettings
from git_agent.providers.acp import Acp
from git_agent.providers.home import Home
from git_agent.providers.protocol import ProviderError, Request
from git_agent.providers.turn import state_folder
from git_agent.workspace.sandbox import Access


class Hermes(Acp):
    words: ClassVar = ["acp"]
    login = "hermes setup"
    retry = r"(?<=agent\.conversation_loop: )Retrying API call in (?P<s>\d+(\.\d+)?)s.*"
    blocked = "BLOCKED: this command matches the user-defined deny rule"
    answers_have_usage = True

    def __init__(self, settings: ProviderSettings) -> None:
        super().__init__(settings)
        self.home = Home(
            state_folder(settings, "HERMES_HOME", ".hermes"),
            settings=("config.yaml", ".env", "SOUL.md", "plugins", "bin", "node"),
            logins=("auth.json", ".anthropic_oauth.json"),
            conversations=("state.db*", "sessions"),
        )

    def access(self) -> Access:
        return self.home.access()

    def logged_in(self) -> bool | None:
        return True if self.home.has(*self.home.logins) else None if self.home.has("config.yaml") else False

    @contextmanager
    def prepared(self, request: Request) -> Iterator[dict[str, str]]:
        with self.home.lent(request, "hermes", self._with_rules(request)) as home:
            yield {"HERMES_HOME": str(home), "HERMES_DISABLE_LAZY_INSTALLS": "1"}

    def _with_rules(self, request: Request) -> dict[str, str]:
        """It asks only about commands that look dangerous, and takes rules from its settings file alone."""
        if not (patterns := request.permissions.refused()):
            return {}

        path = self.home.folder / "config.yaml"
        try:
            config = (yaml.safe_load(path.read_bytes()) if path.exists() else None) or {}
        except (OSError, yaml.YAMLError) as error:
            raise ProviderError(f"Cannot read {path}: {error}. Check it with `hermes doctor`.") from error
        approvals = config["approvals"] = config.get("approvals") or {}
        # Its patterns are for the whole line, and ours for any command in it.
        later = [f"*[;&|(`\n]{space}{pattern}" for pattern in patterns for space in ("", " ")]
        approvals["deny"] = [*(approvals.get("deny") or []), *patterns, *later]
        return {"config.yaml": yaml.safe_dump(config)}
