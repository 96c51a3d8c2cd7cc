"""OpenCode, over ACP."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from git_agent.config import ProviderSettings
from git_agent.providers import program
from git_agent.providers.acp import Acp
from git_agent.providers.protocol import Request
from git_agent.providers.turn import open_state, state_folder
from git_agent.workspace.sandbox import Access

# Left alone it asks about nothing. A sub-agent's commands would be missing from the record.
PERMISSIONS = {"edit": "ask", "bash": "ask", "task": "deny", "external_directory": "allow"}


class Opencode(Acp):
    words: ClassVar = ["acp", "--print-logs", "--log-level=ERROR"]
    login = "opencode auth login"
    retry = r'message="stream error".*'
    usage_is_whole = False  # It reports the last model request alone.

    def __init__(self, settings: ProviderSettings) -> None:
        super().__init__(settings)
        self.data = state_folder(settings, "XDG_DATA_HOME", ".local/share") / "opencode"
        self.config = state_folder(settings, "XDG_CONFIG_HOME", ".config") / "opencode"

    def access(self) -> Access:
        folders = ["log", "repos", "snapshot", "storage", "tool-output"]
        open_state(self.config, [], [])
        if not os.path.lexists(ignore := self.config / ".gitignore"):  # It does not start without one.
            ignore.write_text("node_modules\n")
        return open_state(self.data, folders, ["auth.json"]) | open_state(self.config, [], [])

    def logged_in(self) -> bool | None:
        return (self.data / "auth.json").exists() or None

    @contextmanager
    def prepared(self, request: Request) -> Iterator[dict[str, str]]:
        # Or a refusal would end its turn with no reply. Settings that the user gives this way stay.
        go_on = json.dumps({"experimental": {"continue_loop_on_deny": True}})
        yield {
            "OPENCODE_CONFIG_CONTENT": program.environment(self.settings).get(
                "OPENCODE_CONFIG_CONTENT", go_on
            ),
            "OPENCODE_PERMISSION": json.dumps(PERMISSIONS),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DB": str(request.sandbox.temp / "opencode.db"),
            "XDG_STATE_HOME": str(request.sandbox.temp / "state"),
        }
