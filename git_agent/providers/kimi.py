"""Kimi Code, as `kimi --prompt` with a stream of chat messages."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy import tomli_w

from git_agent.config import ProviderSettings
from git_agent.providers import program
from git_agent.providers.home import Home
from git_agent.providers.protocol import ProviderError, Reply, Request, SessionLostError
from git_agent.providers.trouble import status_in
from git_agent.providers.turn import Turn, as_task, state_folder
from git_agent.workspace.sandbox import Access

# Without a terminal it approves everything, so the list of tools is the only limit.
TOOLS = ["Bash", "Read", "Grep", "Glob", "TaskOutput", "TaskStop"]
EDIT_TOOLS = ["Edit", "Write"]
PROFILE = "---\nname: git-agent\ndescription: One role\ntools: [{tools}]\n---\n${{base_prompt}}\n"


class Kimi:
    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings
        # Its record of trusted projects stays behind, so no worktree's MCP servers start.
        self.home = Home(
            state_folder(settings, "KIMI_CODE_HOME", ".kimi-code"),
            settings=("config.toml", "AGENTS.md", "device_id", "region", "bin"),
            logins=("credentials", "oauth"),
            conversations=("sessions", "session_index.jsonl", "database", "projects.json"),
        )

    def access(self) -> Access:
        return self.home.access()

    def logged_in(self) -> bool | None:
        stored = any(self.home.folder.glob("credentials/*.json"))
        if stored or program.environment(self.settings).get("KIMI_MODEL_API_KEY"):
            return True
        return None if self.home.has("config.toml") else False

    def ask(self, request: Request) -> Reply:
        turn = _Turn(self.settings, "kimi login", replace(request, prompt=as_task(request)))
        argv = [*(self.settings.argv or ["kimi"]), "--prompt", "--stdin", "--output-format=stream-json"]
        env = self.settings.env | {"KIMI_CODE_NO_AUTO_UPDATE": "1", "KIMI_CODE_TRUST_WORKSPACE": "0"}
        if model := request.model or self.settings.model:
            # A model that variables define has no alias for `--model` to name.
            if program.environment(self.settings).get("KIMI_MODEL_NAME"):
                env["KIMI_MODEL_NAME"] = model
            else:
                argv.append(f"--model={model}")
        tools = ", ".join(TOOLS if request.read_only else TOOLS + EDIT_TOOLS)
        files = {"role.md": PROFILE.format(tools=tools), **self._with_rules(request)}
        with self.home.lent(request, "kimi", files) as home:
            argv.append(f"--skills-dir={home / 'skills'}")
            if turn.resumed:
                # It would go back to the folder in which the conversation began.
                states = _records(home, str(turn.resumed.id), "state.json")
                if not any(Path(state.get("cwd", "")) == request.cwd.resolve() for state in states):
                    raise SessionLostError(f"kimi has no conversation {turn.resumed.id} in this folder.")
                argv.append(f"--session=session_{turn.resumed.id}")
            else:
                argv.append(f"--agent-file={home / 'role.md'}")
            finished = turn.run(argv, env | {"KIMI_CODE_HOME": str(home)}, turn.read)
        # Commands' output goes to stderr too, so only the end of a failed run is its own word.
        said = re.findall(r"^error: failed to run prompt: (.*)", finished.output[-2000:], re.MULTILINE)
        if finished.code and said:
            raise turn.error(said[-1], status_in(said[-1]))
        turn.add_up(_records(home, turn.session, "agents/main/wire.jsonl"))
        return turn.reply(finished)

    def _with_rules(self, request: Request) -> dict[str, str]:
        """It takes rules from its settings file alone."""
        if not (patterns := request.permissions.refused()):
            return {}

        path = self.home.folder / "config.toml"
        try:
            config = tomllib.loads(path.read_text()) if path.exists() else {}
        except (OSError, ValueError) as error:
            raise ProviderError(f"Cannot read {path}: {error}. Check it with `kimi doctor`.") from error
        permission = config.setdefault("permission", {})
        ours = [{"decision": "deny", "pattern": _rule(pattern)} for pattern in patterns]
        permission["rules"] = [*ours, *permission.get("rules", [])]
        return {"config.toml": tomli_w.dumps(config)}


def _rule(pattern: str) -> str:
    """Its patterns are path globs for the whole line, where ours are for any command in it."""
    anything = r"[\s\S]+"
    parts = (re.sub(r"[\\?[\]{}()!+@|]", r"\\\g<0>", part) for part in pattern.split("*"))
    before, after = rf"({anything}[;&\|\(`\n]( |)|)", rf"(( |)[;&\|\)`\n]({anything}|)|)"
    return f"Bash({before}{f'({anything}|)'.join(parts)}{after})"


def _records(home: Path, session: str, name: str) -> Iterator[Any]:
    for path in filter(Path.is_file, home.glob(f"sessions/*/session_{session}/{name}")):
        with suppress(OSError, ValueError), path.open("rb") as file:
            yield from map(json.loads, file) if name.endswith(".jsonl") else [json.load(file)]


class _Turn(Turn):
    def read(self, event: Any) -> None:
        match event:
            case {"role": "assistant"}:
                self.patience.renew()
                self.text = event.get("content") or ""
                for call in event.get("tool_calls") or []:
                    self._call(call)
            case {"role": "tool", "tool_call_id": str(call), "content": str(result)}:
                if result.startswith('Tool "Bash" was denied by permission'):
                    self.refused(call)
            case {"type": "turn.step.retrying", "delay_ms": int(delay) | float(delay)}:
                status = event.get("status_code")
                cause = f"{event.get('error_message')} ({status or 'no response'})"
                self.retrying(cause, delay / 1000, status)
            case {"type": "session.resume_hint", "session_id": str(session)}:
                self.session, self.answered = session.removeprefix("session_"), True

    def _call(self, call: Any) -> None:
        with suppress(ValueError):  # It runs no call whose arguments are not JSON.
            match call["function"]["name"], json.loads(call["function"]["arguments"]):
                case "Bash", {"command": str(command)}:
                    self.ran(call["id"], command)
                case tool, dict(given):
                    self.note(f"{tool} {given.get('path') or given.get('pattern') or ''}")

    def add_up(self, records: Iterator[Any]) -> None:
        """It prints neither tokens nor the model; its record of the conversation has both."""
        read = written = 0
        for record in records:
            match record:
                case {"type": "usage.record", "usage": dict(used)}:
                    read += sum(count for kind, count in used.items() if kind.startswith("input"))
                    written += used.get("output", 0)
                case {"type": "turn.ended", "replyModel": {"model": str(model)}}:
                    self.model = model
        self.count(read, written)
