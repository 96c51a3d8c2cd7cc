"""Asking an agent until its reply is valid, or the corrections run out."""

from dataclasses import dataclass, field, replace

from git_agent.evidence.usage import Usage
from git_agent.providers.protocol import MAX_TRANSCRIPT, Provider, Reply, Request, SessionLostError
from git_agent.workflow import reply
from git_agent.workflow.model import Workflow

CORRECTIONS = 2


@dataclass
class Conversation:
    """What has been said so far. It stays readable after a failure."""

    provider: Provider
    replies: list[Reply] = field(default_factory=list)

    def hold(self, request: Request, workflow: Workflow, role: str, turns_before: int) -> reply.Parsed:
        """Raises the last reply's InvalidReplyError, or the provider's error."""
        whole = prompt = request.prompt
        session = request.session
        while True:
            env = {**request.env, "GIT_AGENT_ATTEMPT": str(turns_before + len(self.replies) + 1)}
            try:
                answer = self.provider.ask(
                    replace(request, prompt=prompt if session else whole, session=session, env=env)
                )
            except SessionLostError:
                answer = self.provider.ask(replace(request, prompt=whole, session="", env=env))
            self.replies.append(answer)
            try:
                return reply.parse(answer.text, workflow, role)
            except reply.InvalidReplyError as error:
                if len(self.replies) > CORRECTIONS:
                    raise
                session = answer.session
                prompt = (
                    f"# Your reply needs a correction\n\n{error}\n\n"
                    "Your changes to files are still there. Send the whole reply again, in the reply format.\n"
                )
                whole = f"{request.prompt}\n# Your earlier reply\n\n{answer.text[-8000:]}\n\n{prompt}"

    @property
    def usage(self) -> Usage:
        return sum((answer.usage for answer in self.replies), Usage())

    @property
    def commands(self) -> list[str] | None:
        if any(answer.commands is None for answer in self.replies):
            return None
        return [command for answer in self.replies for command in answer.commands or ()]

    @property
    def transcript(self) -> str:
        earlier = [answer.transcript or answer.text for answer in self.replies[:-1]]
        return "\n".join([*earlier, *(answer.transcript for answer in self.replies[-1:])])[
            -MAX_TRANSCRIPT:
        ].strip()
