"""Asking an agent until its reply is valid, or the corrections run out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from git_agent.evidence.usage import Usage
from git_agent.providers.protocol import (
    MAX_TRANSCRIPT,
    Provider,
    ProviderError,
    Reply,
    Request,
    SessionLostError,
)
from git_agent.secrets import MASK
from git_agent.workflow import reply
from git_agent.workflow.model import Workflow

CORRECTIONS = 2


@dataclass
class Conversation:
    """What has been said so far. It stays readable after a failure."""

    provider: Provider
    variables: Mapping[str, str] = field(default_factory=dict)
    """Those that the provider's settings add. Masking knows only our own, so these are masked here."""
    replies: list[Reply] = field(default_factory=list)
    unfinished: list[Reply] = field(default_factory=list)
    """Turns that broke off. They count as no attempt, but what they ran and spent counts."""

    def hold(
        self, request: Request, workflow: Workflow, role: str, turns_before: int, opening: str = ""
    ) -> reply.Parsed:
        """Raises the last reply's InvalidReplyError, or the provider's error.

        `opening` is all that the request's session needs to hear, where it has had the prompt before.
        """
        prompt = opening or request.prompt
        whole = f"{request.prompt}\n{opening}" if opening else prompt
        session = request.session
        while True:
            env = {**request.env, "GIT_AGENT_ATTEMPT": str(turns_before + len(self.replies) + 1)}
            answer = self._ask(replace(request, prompt=prompt, session=session, env=env), whole)
            self.replies.append(answer)
            try:
                return reply.parse(answer.text, workflow, role)
            except reply.InvalidReplyError as error:
                if len(self.replies) > CORRECTIONS:
                    raise
                session = answer.session
                prompt = (
                    f"# Your reply needs a correction\n\n{error}\n\n"
                    "Your changes to files are still there. "
                    "Send the whole reply again, in the reply format.\n"
                )
                whole = f"{request.prompt}\n# Your earlier reply\n\n{answer.text[-8000:]}\n\n{prompt}"

    def _ask(self, request: Request, whole: str) -> Reply:
        try:
            answer = self.provider.ask(request if request.session else replace(request, prompt=whole))
            return replace(answer, text=self.hidden(answer.text))
        except ProviderError as error:
            if isinstance(error, SessionLostError) and request.session:
                return self._ask(replace(request, session=""), whole)
            self.unfinished += filter(None, [error.partial])
            raise

    def hidden(self, text: str) -> str:
        for name, value in self.variables.items():
            if len(value) >= 8 and re.search(r"(KEY|TOKEN|SECRET|PASSWORD)$", name, re.IGNORECASE):
                text = text.replace(value, MASK)
        return text

    @property
    def usage(self) -> Usage:
        return sum((answer.usage for answer in (*self.replies, *self.unfinished)), Usage())

    @property
    def commands(self) -> list[str] | None:
        turns = [*self.unfinished, *self.replies]
        if any(answer.commands is None for answer in turns):
            return None
        return [command for answer in turns for command in answer.commands or ()]

    @property
    def transcript(self) -> str:
        earlier = [answer.transcript or answer.text for answer in self.replies[:-1]]
        last = [answer.transcript for answer in (*self.replies[-1:], *self.unfinished)]
        return self.hidden("\n".join([*earlier, *last]))[-MAX_TRANSCRIPT:].strip()
