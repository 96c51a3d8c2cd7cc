"""Claude Code, as `claude --print` with a stream of JSON events."""

import json
import os
import shlex
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from typing import Any

from git_agent.config import ProviderSettings, cache_home
from git_agent.evidence.usage import Usage
from git_agent.providers import program
from git_agent.providers.protocol import Reply, Request, SessionLostError
from git_agent.providers.turn import Turn, as_task, open_state, state_folder
from git_agent.workspace.sandbox import Access

# Bash is the only one that runs anything, so its calls are a complete record.
TOOLS = ["Bash", "Read", "Grep", "Glob"]
EDIT_TOOLS = ["Edit", "Write", "NotebookEdit"]
LOGIN = ".credentials.json"
# What Claude Code obeys, if it finds it in its folder.
SETTINGS = [
    *("settings.json", "settings.local.json", ".config.json", "CLAUDE.md"),
    *("agents", "commands", "hooks", "output-styles", "rules", "skills", "workflows"),
]
RETRIES = 4  # About 8 s; the default of 10 takes three minutes.


class Claude:
    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings
        self.folder = state_folder(settings, "CLAUDE_CONFIG_DIR", ".claude")

    def access(self) -> Access:
        if not self._renews_login():
            return open_state(self.folder, ["projects"], [])
        # The user's own sessions run what is in these, and a missing one is only cleared away afterwards.
        open_state(self.folder, ["plugins", "session-env", "shell-snapshots"], [])
        if not os.path.lexists(self.folder / "settings.json"):
            (self.folder / "settings.json").write_text("{}\n")
        entries = open_state(self.folder, ["projects"], [LOGIN]).readonly
        protected = {*entries, *(self.folder / name for name in SETTINGS)}
        return Access((self.folder,), tuple(sorted(path for path in protected if ".lock" not in path.name)))

    def logged_in(self) -> bool | None:
        said = program.query(self.settings, "auth", "status")
        return said.code == 0 if said and "loggedIn" in said.output else None

    def _renews_login(self) -> bool:
        """Renewing a stored login takes locks in the folder itself. On macOS it is in the keychain."""
        return (self.folder / LOGIN).exists() or sys.platform == "darwin"

    def ask(self, request: Request) -> Reply:
        turn = _Turn(self.settings, "claude auth login", replace(request, prompt=as_task(request)))
        tools = ",".join(TOOLS if request.read_only else TOOLS + EDIT_TOOLS)
        argv = [
            *(self.settings.argv or ["claude"]),
            *("--print", "--output-format=stream-json", "--verbose"),
            *("--setting-sources=user", "--strict-mcp-config", "--disable-slash-commands"),
            f"--tools={tools}",
            f"--allowedTools={','.join(TOOLS)}",
            f"--permission-mode={'dontAsk' if request.read_only else 'acceptEdits'}",
        ]
        deny = [f"Bash({pattern})" for pattern in request.permissions.refused()]
        own_sandbox = {} if request.sandbox.isolation == "none" else {"sandbox": {"enabled": False}}
        argv.append(f"--settings={json.dumps({'permissions': {'deny': deny}, **own_sandbox})}")
        if model := request.model or self.settings.model:
            argv.append(f"--model={model}")
        if turn.resumed:
            argv.append(f"--resume={turn.resumed.id}")
        env = {
            "CLAUDE_CODE_MAX_RETRIES": str(RETRIES),
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        if request.sandbox.isolation != "container":  # An image has a PATH of its own.
            env["CLAUDE_ENV_FILE"] = self._path_script(request)
        if request.sandbox.isolation == "landlock" and self._renews_login():
            env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = self._frozen_login()
        finished = turn.run(argv, env | self.settings.env, turn.read)
        if turn.resumed and not turn.session and "No conversation found" in finished.output + turn.failure:
            raise SessionLostError(f"claude no longer has the conversation {turn.resumed.id}.")
        return turn.reply(finished)

    def _frozen_login(self) -> str:
        """The login, in a folder where it cannot take the lock for a renewal.

        Under Landlock it could renew the login but not save the result, which would log the user out.
        """
        folder = cache_home() / "claude-login" / sha256(bytes(self.folder)).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (folder / LOGIN).symlink_to(self.folder / LOGIN)
        return str(folder)

    def _path_script(self, request: Request) -> str:
        """Without a shell snapshot it uses a login shell, whose profile drops the project's PATH."""
        path = {**os.environ, **self.settings.env, **request.env}.get("PATH", os.defpath)
        with tempfile.NamedTemporaryFile(dir=request.sandbox.temp, suffix=".sh", delete=False) as script:
            script.write(os.fsencode(f"export PATH={shlex.quote(path)}\n"))
        return script.name


class _Turn(Turn):
    def read(self, event: Any) -> None:
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session), "model": str(model)}:
                self.session, self.model = session, model
            case {"type": "system", "subtype": "api_retry", "retry_delay_ms": int(delay) | float(delay)}:
                status = event.get("error_status")
                self.retrying(f"{event.get('error')} ({status or 'no response'})", delay / 1000, status)
            case {"type": "assistant", "error": "authentication_failed" | "billing_error" as kind}:
                self.status = 402 if kind == "billing_error" else 401
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                self.patience.renew()
                for block in blocks:
                    self._block(block)
            case {"type": "result"}:
                self._result(event)

    def _block(self, block: Any) -> None:
        match block:
            case {"type": "tool_use", "name": "Bash", "id": str(call), "input": {"command": str(command)}}:
                self.ran(call, command)
            case {"type": "tool_use", "name": str(tool), "input": dict(given)}:
                self.note(f"{tool} {given.get('file_path') or given.get('pattern') or ''}")

    def _result(self, event: dict[str, Any]) -> None:
        # `subtype` is "success" even when the API refused the request.
        self.text = event.get("result") or ""
        self.answered = not event.get("is_error")
        if not self.answered:
            self.failure = self.text or "; ".join(event.get("errors", [])) or str(event.get("subtype"))
            self.status = self.status or event.get("api_error_status")
        for denial in event.get("permission_denials", []):
            self.refused(denial.get("tool_use_id"))
        usage: Any = event.get("usage")
        match usage:
            case {"input_tokens": int(fresh), "output_tokens": int(output)}:
                cached = sum(usage.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
                self.usage += Usage(fresh + cached, output)
        # Tokens are this turn's, but the cost is the whole conversation's.
        if total := event.get("total_cost_usd"):
            before = self.before.cost_usd or 0
            self.total = Usage(cost_usd=total)
            # For a model that it has no price for, it makes the cost up from another's.
            guessed = any(used.get("costBasis") == "unknown" for used in event.get("modelUsage", {}).values())
            cost = total - before if total > before and not guessed else None
            self.usage = Usage(self.usage.input_tokens, self.usage.output_tokens, cost)
