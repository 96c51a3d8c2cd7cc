"""An agent behind a Sumeru gateway, over HTTP and server-sent events."""

import json
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

lazy import httpx
lazy from httpx_sse import connect_sse

from git_agent.config import ProviderSettings
from git_agent.evidence.usage import Usage
from git_agent.providers import program, trouble
from git_agent.providers.protocol import ProviderError, Reply, Request, SessionLostError
from git_agent.providers.turn import Record
from git_agent.workspace.files import remove
from git_agent.workspace.sandbox import Access

SILENCE = 45
"""Seconds. A gateway sends heartbeats while its agent works."""
PROOF = ".git-agent-proof"
OUT_OF_REACH = "A writing role needs a gateway that sees this machine's files at the same paths."


class Sumeru:
    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings

    def access(self) -> Access:
        return Access()

    def ask(self, request: Request) -> Reply:
        turn = _Turn(self.settings, request)
        base = f"{self.settings.url.rstrip('/')}/gateways/{quote(self.settings.gateway, safe='')}"
        timeout = httpx.Timeout(min(turn.silence, request.timeout), connect=trouble.PATIENCE)
        try:
            with httpx.Client(base_url=base, timeout=timeout) as client:
                return turn.take(client)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = f"Cannot talk to {self.settings.url}: {error}. Start the gateway, or correct `url`."
            raise turn.ending(ProviderError(cause)) from error
        except ProviderError as error:
            raise turn.ending(error) from None


class _Turn(Record):
    def __init__(self, settings: ProviderSettings, request: Request) -> None:
        super().__init__(request)
        self.name, self.silence = f"{settings.url} ({settings.gateway})", settings.silence or SILENCE
        self.deadline = time.monotonic() + request.timeout
        self.all_commands_seen = self.finished = False
        self.last_event = "0"

    def take(self, client: httpx.Client) -> Reply:
        self.session = self.request.session or self._begin(client)
        with self._proof() as word:
            ask = f"\nFirst read `{self.request.cwd / PROOF}`, and end your reply with the word in it.\n"
            self._listen(client, self.request.prompt + ask * bool(word))
        if not self.text:
            raise self._refusal("the agent finished without a reply", None)
        reply = self.whole()
        return replace(reply, text=reply.text.replace(word, ""), saw_worktree=word in reply.transcript)

    @contextmanager
    def _proof(self) -> Iterator[str]:
        """A word that only an agent on our files can know. Elsewhere its edits would be lost unnoticed."""
        if self.request.read_only:
            yield ""
            return
        path, word = self.request.cwd / PROOF, uuid.uuid4().hex
        remove(path)
        path.write_text(word)
        try:
            yield word
        finally:
            remove(path)

    def _begin(self, client: httpx.Client) -> str:
        response = client.post("sessions", json={"workspaceRoot": str(self.request.cwd)})
        if response.status_code in (400, 422):
            if not self.request.read_only:
                said = program.last_words(_cause(_value(response.text)) or response.text)
                raise ProviderError(f"{self.name} cannot use {self.request.cwd}{said}. {OUT_OF_REACH}")
            response = client.post("sessions", json={})
        self._check(response)
        if not (session := _value(response.text).get("id")):
            raise self._refusal(f"it started no session{program.last_words(response.text)}", None)
        return str(session)

    def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        value = _value(response.read().decode(errors="replace"))
        if value.get("error") == "session_not_found" and self.request.session:
            raise SessionLostError(f"{self.name} no longer has the conversation {self.session}.")
        said = program.last_words(_cause(value) or response.text)
        raise self._refusal(f"HTTP {response.status_code}{said}", response.status_code)

    def _listen(self, client: httpx.Client, prompt: str) -> None:
        """A stream that breaks off or falls silent is taken up again, for as long as that brings news."""
        path = f"sessions/{quote(self.session, safe='')}/messages"
        options: dict[str, Any] = {"json": {"content": prompt.encode(errors="replace").decode()}}
        while True:
            since, problem = self.last_event, self._refusal("the stream ended without an answer", None)
            try:
                with connect_sse(client, "POST", path, **options) as source:
                    self._check(source.response)
                    for event in source.iter_sse():
                        self.last_event = event.id or self.last_event
                        self._read(event.event, event.data)
                        if self.finished:
                            return
            except httpx.ReadTimeout:
                problem = trouble.silent(self.name, self.silence)
            except httpx.ReadError, httpx.RemoteProtocolError:
                pass
            if "headers" in options and self.last_event == since:
                raise problem
            self.note("Reconnecting")
            options = {"headers": {"Last-Event-ID": self.last_event}}

    def _read(self, kind: str, data: str) -> None:
        if time.monotonic() > self.deadline:
            raise ProviderError(f"{self.name} timed out after {self.request.timeout:g} s. Raise `timeout`.")
        if kind not in ("turn", "done", "suspend", "error"):
            return
        self.log(data + "\n")
        match kind, _value(data):
            case "turn", {"role": "assistant", "content": str(text)}:
                self.text = text
                self.note(text)
            case "turn", {"role": str(), "content": str()}:
                pass
            case "done", summary if summary:
                self.finished = True
                match summary.get("tokens"):
                    case {"in": int(read), "out": int(written)} if read:
                        self.usage = Usage(read, written)
            case "suspend", value:
                message = f"{self.name} suspended its agent ({value.get('reason')})."
                raise ProviderError(f"{message} Raise the gateway's time limit, or split the task.")
            case "error", value:
                raise self._refusal(_cause(value) or data, trouble.status_in(_cause(value)))
            case _:
                raise self._refusal(f"it sent a damaged `{kind}` event{program.last_words(data)}", None)

    def _refusal(self, message: str, status: int | None) -> ProviderError:
        return trouble.refusal(self.name, "Log the gateway's agent in.", message, status)


def _value(envelope: str) -> Any:
    with suppress(ValueError):
        match json.loads(envelope):
            case {"value": dict(value)}:
                return value
    return {}


def _cause(value: Any) -> str:
    return ": ".join(str(value[key]) for key in ("error", "message") if value.get(key))
