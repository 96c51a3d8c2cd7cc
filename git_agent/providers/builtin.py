"""Our own small agent: a loop of tool calls on any OpenAI-compatible API."""

import json
import os
import time
import uuid
from typing import Any

import msgspec
lazy import httpx

from git_agent.config import ProviderSettings
from git_agent.evidence.usage import Usage
from git_agent.providers import program, trouble
from git_agent.providers.builtin_tools import Tools
from git_agent.providers.protocol import NeedsApprovalError, ProviderError, Reply, Request, SessionLostError
from git_agent.providers.turn import Record
from git_agent.secrets import MASK
from git_agent.workspace.sandbox import Access

MOST_REQUESTS = 200
MOST_RESULTS = 200_000
"""Characters of tool results that a request carries; older ones are left out."""
SYSTEM = (
    "You are a coding agent in a project's folder. Do the task with the tools. "
    "When you have finished, answer without a tool call, in the reply format that the task gives."
)


class Function(msgspec.Struct):
    name: str
    arguments: str = "{}"


class Call(msgspec.Struct):
    id: str
    function: Function


class Message(msgspec.Struct):
    content: str | None = None
    tool_calls: list[Call] | None = None


class Builtin:
    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings

    def access(self) -> Access:
        return Access()

    def logged_in(self) -> bool | None:
        return bool(os.environ.get(self.settings.key_env)) if self.settings.key_env else None

    def ask(self, request: Request) -> Reply:
        turn = _Turn(self.settings, request)
        try:
            with httpx.Client(headers={"Authorization": f"Bearer {turn.key}"} if turn.key else {}) as client:
                return turn.take(client)
        except NeedsApprovalError as error:
            turn.save()
            raise turn.ending(error) from None
        except httpx.ReadTimeout:
            raise turn.ending(turn.too_slow() or trouble.silent(self.settings.url, turn.silence)) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = f"Cannot reach {self.settings.url}: {turn.hidden(str(error))}."
            raise turn.ending(ProviderError(f"{cause} Start the server, or correct `url`.")) from None
        except ProviderError as error:
            raise turn.ending(error) from None


class _Turn(Record):
    def __init__(self, settings: ProviderSettings, request: Request) -> None:
        super().__init__(request)
        self.settings, self.silence = settings, settings.silence or program.SILENCE
        self.key = os.environ.get(settings.key_env, "").strip()
        self.login = (
            f"Put a valid key in the variable {settings.key_env}."
            if settings.key_env
            else "Name the variable that holds its key as the provider's `key_env`."
        )
        if settings.key_env and not (self.key and self.key.isascii() and self.key.isprintable()):
            raise ProviderError(f"There is no usable key for {settings.url}. {self.login}")
        self.deadline = time.monotonic() + request.timeout
        self.tools = Tools(self, self.key, self.deadline)
        self.model = self.wanted = request.model or settings.model
        # Beside the temp folder, where no command can write.
        self.folder = request.sandbox.temp.parent / "conversations"
        self.messages: list[Any] = [{"role": "system", "content": SYSTEM}]
        if request.session:
            try:
                self.messages = json.loads((self.folder / uuid.UUID(request.session).hex).read_bytes())
            except (OSError, ValueError) as error:
                raise SessionLostError(f"The conversation {request.session} is gone.") from error

    def hidden(self, text: str) -> str:
        # Local servers take any word as a key, and such a word may be all over the project.
        return text.replace(self.key, MASK) if len(self.key) >= 8 else text

    def take(self, client: httpx.Client) -> Reply:
        # A conversation that stopped for an approval goes on with the call that waited.
        if not self._unanswered():
            self._add({"role": "user", "content": self.request.prompt})
        for _ in range(MOST_REQUESTS):
            for call in self._unanswered():
                id = f"{len(self.messages)}"
                result = self.tools.use(id, call.function.name, call.function.arguments)
                self._add({"role": "tool", "tool_call_id": call.id, "content": result})
            message = self._complete(client)
            if not message.tool_calls:
                self.text = message.content or ""
                self.save()
                return self.whole()
        raise ProviderError(
            f"{self.model} had not finished after {MOST_REQUESTS} requests. "
            "Split the task, or use another model."
        )

    def _unanswered(self) -> list[Call]:
        answered = next(n for n, message in enumerate(reversed(self.messages)) if message["role"] != "tool")
        return (msgspec.convert(self.messages[-1 - answered], Message).tool_calls or [])[answered:]

    def _add(self, message: dict[str, Any]) -> None:
        line = self.hidden(json.dumps(message, ensure_ascii=False)).encode(errors="replace").decode()
        self.messages.append(json.loads(line))
        self.log(line + "\n")

    def save(self) -> None:
        self.session = uuid.uuid4().hex
        self.folder.mkdir(exist_ok=True)
        (self.folder / self.session).write_text(json.dumps(self.messages))

    def _complete(self, client: httpx.Client) -> Message:
        response = self._post(client)
        try:
            body = response.json()
            given = body["choices"][0]["message"]
            msgspec.convert(given, Message)
        except ValueError, LookupError, TypeError:
            said = program.last_words(self.hidden(response.text))
            raise ProviderError(
                f"{self.settings.url} sent no chat completion{said}. Check that `url` is the API's base."
            ) from None
        self.model = str(body.get("model") or self.wanted)
        match body.get("usage"):
            case {"prompt_tokens": int(read), "completion_tokens": int(written), **rest} if read:
                cost = rest.get("cost")
                self.usage += Usage(read, written, cost if isinstance(cost, float) else None)
        # Whole, since some models need their reasoning sent back.
        self._add(
            {**{key: value for key, value in given.items() if value not in (None, [])}, "role": "assistant"}
        )
        self.messages[-1].setdefault("content", "")
        return msgspec.convert(self.messages[-1], Message)

    def _post(self, client: httpx.Client) -> httpx.Response:
        url, patience, delay = f"{self.settings.url.rstrip('/')}/chat/completions", trouble.Patience(), 0.5
        body = {"model": self.wanted, "messages": _recent(self.messages), "tools": self.tools.declared()}
        while True:
            if late := self.too_slow():
                raise late
            wait = min(self.silence, self.deadline - time.monotonic())
            response = client.post(url, json=body, timeout=(min(wait, trouble.PATIENCE), wait, wait, wait))
            if response.is_success:
                return response
            status, asked = response.status_code, response.headers.get("Retry-After", "")
            message = f"HTTP {status}{program.last_words(self.hidden(response.text))}"
            status = 402 if status == 429 and trouble.status_in(message) == 402 else status
            delay = max(delay * 2, int(asked) if asked.isdecimal() else 0)
            if not ((status == 429 or status >= 500) and patience.lasts(delay)):
                raise trouble.refusal(self.settings.url, self.login, message, status)
            self.note(f"HTTP {status}, next try in {delay:.0f} s")
            time.sleep(delay)

    def too_slow(self) -> ProviderError | None:
        message = f"{self.model} timed out after {self.request.timeout:g} s. Raise the role's `timeout`."
        return ProviderError(message) if time.monotonic() >= self.deadline else None


def _recent(messages: list[Any]) -> list[Any]:
    room, kept = MOST_RESULTS, []
    for message in reversed(messages):
        room -= len(message["content"]) if message["role"] == "tool" else 0
        is_old = message["role"] == "tool" and room < 0
        kept.append({**message, "content": "(left out to save room)"} if is_old else message)
    return kept[::-1]
