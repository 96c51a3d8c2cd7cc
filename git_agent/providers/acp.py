"""Any agent that speaks the Agent Client Protocol. Presets for known ones build on this."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from git_agent.config import ProviderSettings
from git_agent.providers.protocol import Reply, Request
from git_agent.workspace.sandbox import Access
lazy from git_agent.providers.acp_turn import AcpTurn


class Acp:
    words: ClassVar[list[str]] = []
    """What makes a known CLI speak the protocol."""
    login = ""
    """The command that logs in."""
    retry = ""
    """A pattern for the line on stderr that announces a retry, with any delay in seconds as `s`."""
    retry_thought = ""
    """The same, for an agent that announces it as a thought."""
    blocked = ""
    """What a command's result says when a rule that we passed on has stopped it."""
    titles_are_commands = False
    answers_have_usage = False
    """It reports a failure as an ordinary answer, which only the lack of usage gives away."""
    usage_is_whole = True

    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings
        self.argv = [*(settings.argv or [settings.kind]), *self.words]

    def access(self) -> Access:
        return Access()

    @contextmanager
    def prepared(self, request: Request) -> Iterator[dict[str, str]]:
        """The variables to add for this turn."""
        yield {}

    def ask(self, request: Request) -> Reply:
        turn = AcpTurn(self, request)
        with self.prepared(request) as env:
            return turn.take(self.settings.env | env)
