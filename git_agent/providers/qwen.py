"""Qwen Code, with a stream of JSON events."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from git_agent.config import ProviderSettings
from git_agent.providers import program
from git_agent.providers.home import Home
from git_agent.providers.protocol import ProviderError, Reply, Request, SessionLostError
from git_agent.providers.trouble import status_in
from git_agent.providers.turn import Turn, as_task, state_folder
from git_agent.workspace.sandbox import Access

SHELL = "run_shell_command"
TOOLS = [SHELL, "read_file", "grep_search", "glob"]
EDIT_TOOLS = ["edit", "write_file", "notebook_edit"]
# `--core-tools` leaves these in. They start other agents, ask questions or leave the worktree.
WITHHELD = [
    *("agent", "skill", "tool_call", "tool_search", "ask_user_question", "send_message"),
    *("enter_worktree", "exit_worktree", "manage_memory", "update_goal"),
]
SYSTEM_FOLDER = "/Library/Application Support/QwenCode" if sys.platform == "darwin" else "/etc/qwen-code"
OVERRIDES = {
    # With this on and no folder trusted, it reads neither settings nor `.env` from the worktree.
    "security": {"folderTrust": {"enabled": True}},
    "memory": {"enableManagedAutoMemory": False},
    "tools": {"shell": {"enableInteractiveShell": False}},  # Landlock lets no command have a terminal.
    "general": {"enableAutoUpdate": False},
}


class Qwen:
    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings
        self.home = Home(
            state_folder(settings, "QWEN_HOME", ".qwen"),
            settings=("settings.json", ".env", "QWEN.md", "output-language.md", "installation_id"),
            logins=("oauth_creds.json",),
            conversations=("projects",),
        )

    def access(self) -> Access:
        return self.home.access()

    def logged_in(self) -> bool | None:
        if self.home.has(*self.home.logins) or program.environment(self.settings).get("OPENAI_API_KEY"):
            return True
        return None if self.home.has("settings.json", ".env") else False

    def ask(self, request: Request) -> Reply:
        turn = _Turn(self.settings, "qwen", replace(request, prompt=as_task(request)))
        tools = ",".join(TOOLS if request.read_only else TOOLS + EDIT_TOOLS)
        argv = [
            *(self.settings.argv or ["qwen"]),
            *("--output-format=stream-json", "--approval-mode=default", "--allowed-mcp-server-names=-"),
            *(f"--core-tools={tools}", f"--exclude-tools={','.join(WITHHELD)}"),
            # It holds a command that redirects or downloads to the rules for editing and fetching.
            f"--allowed-tools={','.join([*TOOLS, *EDIT_TOOLS, 'web_fetch'])}",
        ]
        if model := request.model or self.settings.model:
            argv.append(f"--model={model}")
        if turn.resumed:
            argv.append(f"--resume={turn.resumed.id}")
        files = {"system.json": json.dumps(self._system_settings(request)), "trustedFolders.json": "{}"}
        with self.home.lent(request, "qwen", files) as home:
            env = {
                "QWEN_HOME": str(home),
                "QWEN_RUNTIME_DIR": str(home),
                "QWEN_CODE_SYSTEM_SETTINGS_PATH": str(home / "system.json"),
                "QWEN_CODE_TRUSTED_FOLDERS_PATH": str(home / "trustedFolders.json"),
            }
            if request.sandbox.isolation != "none":
                env["QWEN_SANDBOX"] = "false"
            finished = turn.run(argv, self.settings.env | env, turn.read)
        if turn.resumed and not turn.session and "No saved session found" in finished.output + turn.failure:
            raise SessionLostError(f"qwen no longer has the conversation {turn.resumed.id}.")
        if turn.gave_up:  # Only its stderr says why it retries.
            said = re.findall(r"^Retrying .*", finished.output, re.MULTILINE) or ["It keeps retrying"]
            raise turn.error(said[-1], status_in(said[-1]))
        return turn.reply(finished)

    def _system_settings(self, request: Request) -> Any:
        """An administrator's settings, which rank above all others, with ours on top."""
        named = program.environment(self.settings).get("QWEN_CODE_SYSTEM_SETTINGS_PATH")
        path = Path(named or f"{SYSTEM_FOLDER}/settings.json")
        try:
            theirs = json.loads(path.read_bytes()) if path.exists() else {}
        except (OSError, ValueError) as error:
            raise ProviderError(f"Cannot read {path}: {error}. Make it plain JSON.") from error
        deny = [f"Bash({pattern})" for pattern in request.permissions.refused()]
        return _merged(theirs, {**OVERRIDES, "permissions": {"deny": deny}})


def _merged(theirs: Any, ours: Any) -> Any:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return theirs | {key: _merged(theirs.get(key), value) for key, value in ours.items()}
    return theirs + ours if isinstance(theirs, list) and isinstance(ours, list) else ours


class _Turn(Turn):
    gave_up = False

    def read(self, event: Any) -> None:
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session), "model": str(model)}:
                self.session, self.model = session, model
            case {"type": "system", "subtype": "retry", "data": {"delayMs": int(delay) | float(delay)}}:
                self._retry(delay / 1000)
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                self.patience.renew()
                for block in blocks:
                    self._block(block)
            case {"type": "result"}:
                self._result(event)

    def _retry(self, delay: float) -> None:
        self.note(f"The model refused, next try in {delay:.0f} s")
        if not self.patience.lasts(delay):
            self.gave_up = True
            self.watch.hurry()  # The reason follows on stderr.

    def _block(self, block: Any) -> None:
        match block:
            case {"type": "tool_use", "name": "run_shell_command", "id": str(call), "input": dict(given)}:
                self.ran(call, str(given.get("command", "")))
            case {"type": "tool_use", "name": str(tool), "input": dict(given)}:
                self.all_commands_seen &= not tool.startswith("mcp")
                self.note(f"{tool} {given.get('file_path') or given.get('pattern') or ''}")

    def _result(self, event: dict[str, Any]) -> None:
        self.text, self.answered = event.get("result") or "", not event.get("is_error")
        if not self.answered:
            self.failure = str((event.get("error") or {}).get("message") or event.get("subtype"))
            self.status = status_in(self.failure)
        for denial in event.get("permission_denials", []):
            self.refused(denial.get("tool_use_id"))
        usage: Any = event.get("usage")
        match usage:
            case {"input_tokens": int(read), "output_tokens": int(written)}:
                self.count(read, written)
