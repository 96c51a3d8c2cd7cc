"""What `list` shows of a run. Each journal commit carries one, so that listing reads no events."""

from msgspec import Struct

from git_agent.state.run import State
from git_agent.text import one_line


class Summary(Struct):
    id: str
    workflow: str
    state: str
    verdict: str | None
    task: str
    started: int
    pending: str = ""
    """The kind of what it waits for."""


def summarize(state: State, started: int) -> Summary:
    start, pending = state.start, state.pending.kind if state.pending else ""
    return Summary(
        start.run, start.workflow.name, state.name, state.verdict, one_line(start.task), started, pending
    )
