"""Gemini CLI, over ACP."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from git_agent.config import ProviderSettings
from git_agent.providers import program
from git_agent.providers.acp import Acp
from git_agent.providers.home import Home
from git_agent.providers.protocol import Request
from git_agent.providers.turn import state_folder
from git_agent.workspace.sandbox import Access


class Gemini(Acp):
    words: ClassVar = ["--acp"]
    login = "gemini"
    retry_thought = r"(?s)^\[Retry \d+/\d+\] .* Retrying in (?P<s>\d+)s"
    titles_are_commands = True

    def __init__(self, settings: ProviderSettings) -> None:
        super().__init__(settings)
        self.home = Home(
            state_folder(settings, "GEMINI_CLI_HOME", "") / ".gemini",
            settings=("settings.json", ".env", "GEMINI.md", "policies", "installation_id"),
            logins=("oauth_creds.json", "gemini-credentials.json", "google_accounts.json"),
            conversations=("tmp", "history", "projects.json"),
        )

    def access(self) -> Access:
        return self.home.access()

    def logged_in(self) -> bool | None:
        if self.home.has("oauth_creds.json") or program.environment(self.settings).get("GEMINI_API_KEY"):
            return True
        return None if self.home.has("settings.json", ".env") else False

    @contextmanager
    def prepared(self, request: Request) -> Iterator[dict[str, str]]:
        with self.home.lent(request, ".gemini") as home:
            # In a folder that it does not trust, it loads no settings and asks before every edit and command.
            env = {"GEMINI_CLI_HOME": str(home.parent), "GEMINI_CLI_TRUST_WORKSPACE": "false"}
            env["GEMINI_PTY_INFO"] = "child_process"  # Landlock lets no command have a terminal.
            yield env | ({} if request.sandbox.isolation == "none" else {"GEMINI_SANDBOX": "false"})
