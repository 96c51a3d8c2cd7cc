"""What `list` shows of a run. Each journal commit carries one, so that listing reads no events."""

from msgspec import Struct

from git_agent.evidence.events import Step
from git_agent.state.run import State
from git_agent.text import one_line

_MOST_STEPS = 50


class Summary(Struct):
    id: str
    workflow: str
    state: str
    verdict: str | None
    task: str
    started: int
    pending: str = ""
    """The kind of what it waits for."""
    step_ids: list[str] | None = None
    """None for a run with too many to repeat in every commit."""
    proposes: bool = True
    """False when no step has a `memory` field, so that a search for proposals can pass the run over."""


def summarize(state: State, started: int) -> Summary:
    start, pending = state.start, state.pending.kind if state.pending else ""
    steps = [event for event in state.events if isinstance(event, Step)]
    facts = start.run, start.workflow.name, state.name, state.verdict, one_line(start.task), started, pending
    ids = [step.id for step in steps] if len(steps) <= _MOST_STEPS else None
    return Summary(*facts, ids, any("memory" in step.output for step in steps))
