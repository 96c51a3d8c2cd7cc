"""Codex, as `codex exec` with a stream of JSON events."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from git_agent.config import ProviderSettings
from git_agent.providers import program
from git_agent.providers.protocol import Reply, Request, SessionLostError
from git_agent.providers.turn import Turn, open_state, state_folder
from git_agent.workspace.sandbox import Access

# Its databases normally lie beside its settings, in a folder that stays read-only.
DATABASES = "git-agent"
OVERRIDES = [
    'approval_policy="never"',
    # A login shell's profile would drop the project's PATH.
    "allow_login_shell=false",
    "features.shell_snapshot=false",
    # What is typed into a terminal, or run by another agent, is missing from the events.
    "features.unified_exec_tty=false",
    "agents.enabled=false",
    # An unreachable server would be tried for ever.
    "features.unbounded_connection_retries=false",
]
# Any other item, such as a call to one of the user's MCP servers, may have run commands unseen.
RUNS_NOTHING = ("file_change", "reasoning", "todo_list", "web_search", "error")


class Codex:
    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings
        self.folder = state_folder(settings, "CODEX_HOME", ".codex")

    def access(self) -> Access:
        folders = ["sessions", "thread-writer-locks", DATABASES]
        open_state(self.folder, folders, [])
        # It does not start unless it can write this file, and fills an empty one in.
        (self.folder / "installation_id").touch()
        return open_state(self.folder, folders, ["auth.json", "installation_id"])

    def logged_in(self) -> bool | None:
        said = program.query(self.settings, "login", "status")
        if (said and said.code == 0) or program.environment(self.settings).get("CODEX_API_KEY"):
            return True
        # A model provider of the user's own needs no login.
        config = self.folder / "config.toml"
        return False if said and not (config.is_file() and b"model_provider" in config.read_bytes()) else None

    def ask(self, request: Request) -> Reply:
        turn = _Turn(self.settings, "codex login", request)
        overrides = [
            *OVERRIDES,
            f"sqlite_home={_toml(self.folder / DATABASES)}",
            # A worktree inherits the repository's trust, and with it would come its hooks and settings.
            f'projects={{{_toml(request.cwd.resolve())}={{trust_level="untrusted"}}}}',
        ]
        argv = [*(self.settings.argv or ["codex"]), "exec", "--json", f"--cd={request.cwd.resolve()}"]
        argv += ["--skip-git-repo-check", *(f"--config={override}" for override in overrides)]
        if request.sandbox.isolation == "none":
            argv += ["--sandbox=workspace-write", *(f"--add-dir={path}" for path in _git_dir(request.cwd))]
            # A command that its own sandbox stops leaves no event.
            turn.all_commands_seen = False
        else:
            argv.append("--sandbox=danger-full-access")
        if model := request.model or self.settings.model:
            argv.append(f"--model={model}")
        if turn.resumed:
            argv += ["resume", str(turn.resumed.id)]
        finished = turn.run([*argv, "-"], self.settings.env, turn.read)
        if turn.resumed and not turn.session and "no rollout found" in finished.output:
            raise SessionLostError(f"codex no longer has the conversation {turn.resumed.id}.")
        turn.model = model or self._recorded_model(turn.session)
        return turn.reply(finished)

    def _recorded_model(self, session: str) -> str:
        """The events name no model; its record of the conversation does."""
        model = ""
        for path in filter(Path.is_file, self.folder.glob(f"sessions/*/*/*/rollout-*-{session}.jsonl")):
            with suppress(OSError, ValueError), path.open("rb") as record:
                for line in record:
                    match json.loads(line):
                        case {"type": "turn_context", "payload": {"model": str(name)}}:
                            model = name
        return model


class _Turn(Turn):
    def read(self, event: Any) -> None:
        match event:
            case {"type": "thread.started", "thread_id": str(session)}:
                self.session = session
            case {"type": "item.started" | "item.completed", "item": item}:
                self.patience.renew()
                self._item(item)
            case {"type": "error", "message": str(message)}:
                # After a 429 it sleeps for as long as the server asks, and does not say how long.
                if _status(message) == 429:
                    raise self.error(message, 429)
                if message.startswith("Reconnecting") and not self.patience.lasts(None):
                    raise self.error(message, _status(message))
                self.note(message)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self.failure, self.status = message, _status(message)
            case {"type": "turn.completed"}:
                self.answered = True
                self._usage(event.get("usage"))

    def _item(self, item: Any) -> None:
        match item:
            case {"type": "agent_message", "text": str(text)}:
                self.text = text
            case {
                "type": "command_execution",
                "id": str(call),
                "status": "declined" | "failed",
                "exit_code": None,
            }:
                # It never started.
                self.commands.pop(call, None)
            case {"type": "command_execution", "id": str(call), "command": str(command)}:
                self.ran(call, _unwrapped(command))
            case {"type": "file_change", "status": "completed", "changes": [{"path": str(path)}, *_]}:
                self.note(f"Edit {path}")
            case {"type": kind} if kind not in RUNS_NOTHING:
                self.all_commands_seen = False

    def _usage(self, usage: Any) -> None:
        match usage:
            case {"input_tokens": int(read), "output_tokens": int(written)}:
                self.count(read, written)


def _status(message: str) -> int | None:
    if found := re.search(r"\bstatus:? (\d{3})\b", message):
        return int(found[1])
    if re.search(r"usage limit|rate limit|quota", message, re.IGNORECASE):
        return 429 if not message.startswith("Reconnecting") else None
    return 401 if re.search(r"Missing environment variable|(log|sign) in again", message) else None


def _unwrapped(command: str) -> str:
    """The agent's own words, from `/bin/bash -c '...'`."""
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-c" | "-lc", script]:
                return script
    return command


def _git_dir(cwd: Path) -> list[Path]:
    link = cwd / ".git"
    if link.is_file():
        return [cwd / link.read_text().removeprefix("gitdir:").strip()]
    return [link] if link.is_dir() else []


def _toml(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)
