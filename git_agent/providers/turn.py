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
from git_agent.providers import program, trouble
from git_agent.providers.protocol import (
    MAX_TRANSCRIPT,
    NeedsApprovalError,
    ProviderError,
    Reply,
    Request,
    SessionLostError,
)
from git_agent.text import one_line
from git_agent.workspace.process import Finished
from git_agent.workspace.sandbox import Access


class Session(msgspec.Struct, frozen=True):
    id: UUID
    total: Usage
    """Where a CLI reports running totals, those at the end of the last turn."""


class Record:
    """What an agent has said and done in one turn."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.session = self.model = self.text = ""
        self.usage = Usage()
        self.commands: dict[str, str] = {}
        """By the id of the tool call."""
        self.all_commands_seen = True
        self._transcript = bytearray()
        self._to_approve: list[str] = []

    def log(self, line: str) -> None:
        self._transcript += line.encode(errors="replace")[: MAX_TRANSCRIPT - len(self._transcript)]

    def note(self, doing: str) -> None:
        self.request.progress(one_line(doing.replace(f"{self.request.cwd}/", "")))

    def ran(self, call: str, command: str) -> None:
        if call not in self.commands:
            self.note(f"$ {command}")
        self.commands[call] = _encodable(command)

    def refused(self, call: str) -> None:
        """The CLI did not run this call. If that was for an `ask` rule, a person decides after the turn."""
        command = self.commands.pop(call, "")
        if command and self.request.permissions.decide(command, gate=False) == "ask":
            self._to_approve.append(command)

    def so_far(self) -> Reply:
        commands = list(self.commands.values()) if self.all_commands_seen else None
        transcript = self._transcript.decode(errors="ignore")
        return Reply(_encodable(self.text), self.handle(), self.model, self.usage, commands, transcript)

    def handle(self) -> str:
        return self.session

    def ending(self, error: ProviderError) -> ProviderError:
        error.partial = self.so_far()
        return error

    def whole(self) -> Reply:
        if self._to_approve:
            raise self.ending(NeedsApprovalError(list(dict.fromkeys(self._to_approve))))
        reply = self.so_far()
        program.limit_reply(len(reply.text.encode()))
        return reply


class Turn(Record):
    """Gathers a reply from a CLI's events."""

    def __init__(self, settings: ProviderSettings, login: str, request: Request) -> None:
        super().__init__(request)
        self.name, self.login = settings.kind, login
        try:
            self.resumed = msgspec.json.decode(request.session, type=Session) if request.session else None
        except msgspec.DecodeError as error:
            raise SessionLostError(f"{self.name} did not start this conversation.") from error
        self.before = self.resumed.total if self.resumed else Usage()
        self.total = Usage()
        self.failure = ""
        self.status: int | None = None
        """The HTTP status that the failure has, or is like."""
        self.answered = False
        self.watch, self.patience = program.Watch(request, settings.silence), trouble.Patience()

    def run(self, argv: Sequence[str], env: Mapping[str, str], on_event: Callable[[Any], None]) -> Finished:
        def on_line(line: str) -> None:
            self.watch.heard()
            self.log(line)
            try:
                event = json.loads(line)
            except ValueError:
                # A wrapper's banner is harmless; a damaged event may have held a command.
                self.all_commands_seen &= not line.startswith("{")
            else:
                on_event(event)

        try:
            with self.watch:
                return program.run(self.request, argv, env, on_line)
        except ProviderError as error:
            raise self.ending(error) from None

    def retrying(self, cause: str, delay: float, status: int | None) -> None:
        message = f"{cause}, next try in {delay:.0f} s"
        if not self.patience.lasts(delay):
            raise self.error(message, status)
        self.note(message)

    def count(self, read: int, written: int) -> None:
        """From the whole conversation's tokens, which are zero when the server reports none."""
        self.total = Usage(read, written)
        read -= self.before.input_tokens or 0
        written -= self.before.output_tokens or 0
        self.usage = Usage(read, written) if read > 0 and written >= 0 else Usage()

    def handle(self) -> str:
        return self.session and msgspec.json.encode({"id": self.session, "total": self.total}).decode()

    def error(self, message: str, status: int | None) -> ProviderError:
        return self.ending(trouble.refusal(self.name, trouble.log_in_with(self.login), message, status))

    def reply(self, finished: Finished) -> Reply:
        said = program.last_words(finished.output)
        if self.failure:
            raise self.error(self.failure, self.status)
        if self.watch.fell_silent:
            raise self.ending(trouble.silent(self.name, self.watch.silence, said))
        if finished.code or not self.answered or not self.session:
            raise self.error(f"exited with status {finished.code} and no answer{said}", None)
        return self.whole()


def as_task(request: Request) -> str:
    """The prompt, so that no CLI takes it for a slash command."""
    return f"Task:\n{request.prompt}" if request.prompt.lstrip().startswith("/") else request.prompt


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
