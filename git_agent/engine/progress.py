"""How the engine tells a view what it is doing."""

from git_agent.evidence.events import Step


class Progress:
    """Says nothing. A view overrides what it shows."""

    def notice(self, text: str) -> None:
        """Something that the user should read."""

    def begin(self, what: str) -> None:
        """A stage starts."""

    def note(self, text: str) -> None:
        """What the stage is doing now. Any thread may call this."""

    def finish(self, step: Step | None) -> None:
        """The stage has ended, with this step if it came to one."""
