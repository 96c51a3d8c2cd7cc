"""What the agent CLIs have in common: a turn reported as JSON lines, and a folder of state."""

import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import UUID

import msgspec

from git_agent.config import ProviderSettings
from git_agent.errors import UserError
from git_agent.evidence.usage import Usage
from git_agent.providers import program
from git_agent.providers.protocol import MAX_TRANSCRIPT, ProviderError, Reply, Request, SessionLostError
from git_agent.text import one_line
from git_agent.workspace.process import Finished
from git_agent.workspace.sandbox import Access


class Session(msgspec.Struct, frozen=True):
    id: UUID
    total: Usage
    """Where a CLI reports running totals, those at the end of the last turn."""


class Turn:
    """Gathers a reply from a CLI's events."""

    def __init__(self, name: str, login: str, request: Request) -> None:
        self.name, self.login, self.request = name, login, request
        try:
            self.resumed = msgspec.json.decode(request.session, type=Session) if request.session else None
        except msgspec.DecodeError as error:
            raise SessionLostError(f"{name} did not start this conversation.") from error
        self.before = self.resumed.total if self.resumed else Usage()
        self.session = self.model = self.text = self.failure = ""
        self.status: int | None = None
        """The HTTP status that the failure has, or is like."""
        self.answered = False
        self.usage = self.total = Usage()
        self.commands: dict[str, str] = {}
        """By the id of the tool call."""
        self.all_commands_seen = True
        self._transcript = bytearray()

    def run(self, argv: Sequence[str], env: Mapping[str, str], on_event: Callable[[Any], None]) -> Finished:
        def on_line(line: str) -> None:
            self._transcript += line.encode(errors="replace")[: MAX_TRANSCRIPT - len(self._transcript)]
            try:
                event = json.loads(line)
            except ValueError:
                # A wrapper's banner is harmless; a damaged event may have held a command.
                self.all_commands_seen &= not line.startswith("{")
            else:
                on_event(event)

        return program.run(self.request, argv, env, on_line)

    def note(self, doing: str) -> None:
        self.request.progress(one_line(doing))

    def ran(self, call: str, command: str) -> None:
        if call not in self.commands:
            self.note(f"$ {command}")
        self.commands[call] = _encodable(command)

    def error(self, message: str, status: int | None) -> ProviderError:
        remedy = {
            401: f"Log in with `{self.login}`, or correct its API key.",
            429: "Wait until the limit resets, or choose another provider.",
        }.get(status or 0, f"Check that `{self.name}` works on its own.")
        return ProviderError(f"{self.name}: {one_line(message, 1000).rstrip('.')}. {remedy}")

    def reply(self, finished: Finished) -> Reply:
        if self.failure:
            raise self.error(self.failure, self.status)
        if finished.code or not self.answered or not self.session:
            said = program.last_words(finished.output)
            raise self.error(f"exited with status {finished.code} and no answer{said}", None)
        text = _encodable(self.text)
        program.limit_reply(len(text.encode()))
        return Reply(
            text,
            session=msgspec.json.encode({"id": self.session, "total": self.total}).decode(),
            model=self.model,
            usage=self.usage,
            commands=list(self.commands.values()) if self.all_commands_seen else None,
            transcript=self._transcript.decode(errors="ignore"),
        )


def state_folder(settings: ProviderSettings, variable: str, default: str) -> Path:
    chosen = settings.env.get(variable, os.environ.get(variable))
    return Path(chosen or Path(settings.env.get("HOME") or Path.home()) / default).absolute()


def open_state(folder: Path, folders: Collection[str], files: Collection[str]) -> Access:
    """Opens the named entries, making the folders among them, and protects all the others."""
    try:
        for name in ("", *folders):
            (folder / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        entries = sorted(entry for entry in folder.iterdir() if entry.exists())
    except OSError as error:
        raise UserError(
            f"Cannot use {error.filename}: {error.strerror}. Make it a writable folder."
        ) from error
    opened = tuple(entry for entry in entries if entry.name in (*folders, *files))
    return Access(writable=opened, readonly=tuple(entry for entry in entries if entry not in opened))


def _encodable(text: str) -> str:
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    return text.encode(errors="replace").decode()
