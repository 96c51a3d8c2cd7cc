"""One turn with an ACP agent: the requests that we make, and those that we answer."""

import asyncio
import json
import os
import re
import shlex
from collections import deque
from hashlib import sha256
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection, StreamEvent

from git_agent.evidence.usage import Usage
from git_agent.providers import acp_link, program, trouble
from git_agent.providers.acp import Acp
from git_agent.providers.protocol import (
    MAX_REPLY,
    NeedsApprovalError,
    ProviderError,
    Reply,
    Request,
    SessionLostError,
)
from git_agent.providers.turn import Record, as_task
from git_agent.text import one_line

LOOKS = ("read", "search", "fetch")
WRITES = ("edit", "delete", "move")
CANCELLED = {"outcome": {"outcome": "cancelled"}}
AUTH_REQUIRED = -32000
GREETING = 60
"""Seconds. A program that takes longer waits for input, or does not speak the protocol."""


class AcpTurn(Record):
    def __init__(self, preset: Acp, request: Request) -> None:
        super().__init__(request)
        self.preset = preset
        self.name = preset.settings.kind if preset.words else preset.argv[0]
        self.watch, self.patience = program.Watch(request, preset.settings.silence), trouble.Patience()
        # Some agents go back to the folder in which a conversation began, so a handle holds for one.
        self.folder = sha256(os.fsencode(request.cwd)).hexdigest()[:8]
        if request.session and not request.session.startswith(f"{self.folder}:"):
            raise SessionLostError(f"{self.name} began that conversation in another folder.")
        self.calls: dict[str, dict[str, Any]] = {}
        self.declined: set[str] = set()
        self.result: dict[str, Any] | None = None
        self.interruption: ProviderError | None = None
        self.can_resume = self.prompted = False
        self.cost_before, self.cost = None if request.session else 0.0, 0.0
        self.last_lines: deque[str] = deque(maxlen=5)

    def take(self, env: dict[str, str]) -> Reply:
        try:
            finished = acp_link.connect(self, self.preset.argv, env)
            if self.interruption:
                raise self.interruption
            said = program.last_words("".join(self.last_lines) + finished.output)
            if self.result is not None:
                return self._reply(self.result)
            if self.watch.fell_silent:
                raise trouble.silent(self.name, self.watch.silence, said)
            raise self._refusal(f"exited with status {finished.code} and no answer{said}", None)
        except ProviderError as error:
            raise self.ending(error) from None

    def handle(self) -> str:
        return f"{self.folder}:{self.session}" if self.can_resume and self.session else ""

    def _reply(self, result: dict[str, Any]) -> Reply:
        reason, usage = result.get("stopReason"), result.get("usage") or {}
        if reason == "refusal" and self.request.session and not (self.text or self.calls):
            raise SessionLostError(f"{self.name} no longer has the conversation {self.session}.")
        if reason != "end_turn":
            raise self._refusal(f"stopped early ({reason}){program.last_words(self.text)}", None)
        if self.preset.answers_have_usage and not usage:
            raise self._refusal(self.text or "it failed without a word", trouble.status_in(self.text))
        known = self.preset.usage_is_whole and usage.get("inputTokens")
        tokens = Usage(usage["inputTokens"], usage.get("outputTokens")) if known else Usage()
        cost = None if self.cost_before is None else max(self.cost - self.cost_before, 0)
        self.usage = tokens + Usage(cost_usd=cost or None)
        # The protocol does not oblige an agent to report its tools; the known ones do.
        self.all_commands_seen &= bool(self.calls or self.preset.words)
        for call in self.calls.values():
            self.all_commands_seen &= call.get("kind") in LOOKS + WRITES or bool(self._command(call))
        return self.whole()

    def _refusal(self, message: str, status: int | None) -> ProviderError:
        login = trouble.log_in_with(self.preset.login) if self.preset.login else "Log in to it on its own."
        return trouble.refusal(self.name, login, message, status)

    async def talk(self, agent: Connection) -> None:
        self.agent = agent
        try:
            hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}}
            async with asyncio.timeout(self.preset.settings.silence or GREETING):
                greeting = await agent.send_request("initialize", hello) or {}
            if (version := greeting.get("protocolVersion")) != PROTOCOL_VERSION:
                raise self._refusal(f"it speaks version {version} of ACP, not {PROTOCOL_VERSION}", None)
            self.can_resume = bool((greeting.get("agentCapabilities") or {}).get("loadSession"))
            await self._choose_model(await self._open())
            self.prompted = True
            prompt = {"sessionId": self.session, "prompt": [{"type": "text", "text": as_task(self.request)}]}
            result = await agent.send_request("session/prompt", prompt)
            self.result = {"stopReason": result["stopReason"], "usage": {**(result.get("usage") or {})}}
        except RequestError as error:
            message = f"{error}{program.last_words(json.dumps(error.data) if error.data else '')}"
            status = 401 if error.code == AUTH_REQUIRED else trouble.status_in(f"{error.code} {message}")
            raise self.interruption or self._refusal(message, status) from error
        except TimeoutError:
            said = program.last_words("".join(self.last_lines))
            raise trouble.silent(self.name, self.preset.settings.silence or GREETING, said) from None
        except (AttributeError, LookupError, TypeError) as error:
            raise self._refusal(f"its answer does not follow the protocol ({error})", None) from error

    async def _open(self) -> Any:
        where = {"cwd": str(self.request.cwd), "mcpServers": []}
        if not self.request.session:
            opened = await self.agent.send_request("session/new", where) or {}
            self.session = str(opened.get("sessionId"))
            return opened
        self.session = self.request.session.partition(":")[2]
        try:
            return await self.agent.send_request("session/load", {**where, "sessionId": self.session}) or {}
        except RequestError as error:
            raise SessionLostError(f"{self.name} cannot resume {self.session}: {error}.") from error

    async def _choose_model(self, opened: Any) -> None:
        options = opened.get("configOptions") or []
        option: Any = next((one for one in options if one.get("category") == "model"), {})
        self.model = str(option.get("currentValue") or (opened.get("models") or {}).get("currentModelId", ""))
        wanted = self.request.model or self.preset.settings.model
        if wanted and wanted != self.model:
            method = "session/set_config_option" if option else "session/set_model"
            choice = {"configId": option["id"], "value": wanted} if option else {"modelId": wanted}
            await self.agent.send_request(method, {"sessionId": self.session, **choice})
            self.model = wanted

    def logged(self, line: str) -> None:
        self.last_lines.append(line[-1000:])
        self._notice_retry(self.preset.retry, line)

    def _notice_retry(self, pattern: str, text: str) -> None:
        if pattern and (retry := re.search(pattern, text)):
            self.note(retry[0])
            if not self.patience.lasts(float(retry.groupdict().get("s") or 0) or None):
                self.interruption = self._refusal(retry[0], trouble.status_in(retry[0]))
                self.watch.stop()

    def observe(self, event: StreamEvent) -> None:
        self.watch.heard()
        message: Any = event.message
        match message:
            case {"params": {"update": {"cost": {"amount": int(cost) | float(cost), "currency": "USD"}}}}:
                self.cost = cost  # The whole conversation's.
                self.cost_before = self.cost_before if self.prompted else cost
            case {"method": "session/update", "params": {"update": dict(update)}} if self.prompted:
                self._update(update)  # Before the prompt they replay earlier turns.
        if self.prompted:
            self.log(json.dumps(message, ensure_ascii=False) + "\n")

    def _update(self, update: Any) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self.patience.renew()
                self.text += text if len(self.text) <= MAX_REPLY else ""
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
                self._notice_retry(self.preset.retry_thought, text)
            case {"sessionUpdate": "tool_call" | "tool_call_update" as kind, "toolCallId": str(id)}:
                self.patience.renew()
                call = self.calls[id] = self._merged(update)
                if kind == "tool_call":
                    self.text = ""  # What it said before was a remark, not the reply.
                if self.preset.blocked and self.preset.blocked in str(update.get("content")):
                    self.refused(id)
                elif (command := self._command(call)) and id not in self.declined:
                    self.ran(id, command)
                    call["rawInput"] = {"command": command}
                elif kind == "tool_call":
                    self.note(str(call.get("title")))

    def _merged(self, news: Any) -> dict[str, Any]:
        given = {key: value for key, value in news.items() if value is not None}
        return self.calls.get(news.get("toolCallId"), {}) | given

    def _command(self, call: Any) -> str:
        match call:
            case {"kind": "execute", "rawInput": {"command": str(command)}}:
                return command
            case {"kind": "execute", "rawInput": {"command": list(words)}}:
                return shlex.join(map(str, words))
            case {"kind": "execute", "title": str(title)} if self.preset.titles_are_commands:
                return title
            case {"kind": "execute", "content": [{"content": {"text": str(text)}}]} if text[:2] == "$ ":
                return text[2:]
        return ""

    async def answer(self, method: str, params: Any, is_notification: bool) -> Any:
        if method == "session/request_permission":
            return await self._permit(self._merged(params["toolCall"]), params["options"])
        if method == "elicitation/create":
            await self._interrupt(self._question(params.get("message")))
            return {"action": "cancel"}
        if not is_notification:
            raise RequestError.method_not_found(method)
        return None

    async def _permit(self, call: dict[str, Any], options: list[Any]) -> Any:
        """Never "always": the agent would keep that for the user's own sessions."""
        once = {
            verdict: [option["optionId"] for option in options if option["kind"] == kind]
            for verdict, kind in (("allow", "allow_once"), ("deny", "reject_once"))
        }
        command = self._command(call)
        subject = command or str(call.get("title"))
        verdict = self._decide(call, subject) if len(once["allow"]) == 1 else "choose"
        if verdict != "allow":
            self.commands = {id: ran for id, ran in self.commands.items() if ran != command}
            # The request may come before the update that names its command, or under another id.
            self.declined |= {
                id for id, other in self.calls.items() if command and self._command(other) == command
            }
            self.declined.add(str(call.get("toolCallId")))
        if verdict == "ask":
            await self._interrupt(NeedsApprovalError([subject]))
        elif verdict == "choose":
            await self._interrupt(self._question(f"{subject} ({', '.join(o['name'] for o in options)})"))
        elif once[verdict] and not self.interruption:
            return {"outcome": {"outcome": "selected", "optionId": once[verdict][0]}}
        return CANCELLED

    def _decide(self, call: dict[str, Any], subject: str) -> str:
        permissions, kind = self.request.permissions, call.get("kind")
        if kind in WRITES:
            places = [*(call.get("locations") or []), *(call.get("content") or [])]
            paths = [self.request.cwd / place["path"] for place in places if place.get("path")]
            return "deny" if self.request.read_only or not all(map(permissions.may_write, paths)) else "allow"
        if kind == "execute":
            return permissions.decide(subject)
        return "allow" if kind in (*LOOKS, "think") or permissions.is_approved(subject) else "ask"

    def _question(self, text: object) -> ProviderError:
        return ProviderError(
            f"{self.name} asks: {one_line(str(text), 1000)} Answer with `git agent continue -m ANSWER`."
        )

    async def _interrupt(self, why: ProviderError) -> None:
        self.interruption = self.interruption or why
        await self.agent.send_notification("session/cancel", {"sessionId": self.session})
        self.watch.hurry()
