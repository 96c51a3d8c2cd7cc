"""Approving and denying what waits at a gate. A decision holds only for the content that was shown."""

from typing import cast

from git_agent.engine.driver import Driver
from git_agent.errors import RefusedError
from git_agent.evidence.events import Approved, Denied, GateKind
from git_agent.state.run import Pending
from git_agent.text import some
from git_agent.workflow.model import PERSON

SHORTEST_HASH = 8


class StaleError(RefusedError):
    """The content is no longer what the person saw."""


def open_gate(driver: Driver, shown: str | None) -> Pending:
    """The gate that a person is answering. `shown` is the hash that they saw, or its start."""
    run = driver.run
    if driver.edited:
        _recheck(driver)
        raise StaleError(
            "The worktree was edited after this was shown, so the approval is void. "
            "The edit is recorded as a step; look at the new content, then decide again."
        )
    pending = run.state.pending
    if pending is None or not pending.is_gate:
        raise RefusedError(_why_not(driver))
    if shown is not None and not (len(shown) >= SHORTEST_HASH and pending.hash.startswith(shown.lower())):
        raise StaleError(
            f"That hash is not the one of what waits now, which is {pending.hash}. Look at it again."
        )
    return pending


def _recheck(driver: Driver) -> None:
    """After a person's edit to a finished run, the checks run again and the gate opens anew."""
    if not driver.run.state.now.todo:
        driver.drive()


def _why_not(driver: Driver) -> str:
    state, id = driver.run.state, driver.run.id
    reasons = {
        "blocked": f"is blocked, so it cannot be approved or merged. `git agent show {id}` says why",
        "waiting": f"waits for an answer, not an approval. Give it with `git agent continue {id}`",
        "paused": f"has not finished. Go on with `git agent continue {id}`",
        "done": f"is proposed in {state.now.proposed.url}"
        if state.now.proposed
        else "changed nothing, so there is nothing to merge",
    }
    return f"Run {id} {reasons.get(state.name, f'is already {state.name}')}."


def approval(driver: Driver, pending: Pending, override: str = "") -> Approved:
    return Approved(driver.run.repo.user, cast(GateKind, pending.kind), pending.hash, override)


def deny(driver: Driver, why: str) -> None:
    """With a reason, the work goes back. Without one, the run ends."""
    if driver.edited:
        _recheck(driver)
    run, pending = driver.run, driver.run.state.pending
    if pending is None or not pending.is_gate:
        raise RefusedError(
            f"Run {run.id} is {run.state.name} and waits at no gate. `git agent cancel` ends it."
        )
    edits = [step for step in run.state.now.unaccepted() if step.role == PERSON]
    run.record(Denied(run.repo.user, cast(GateKind, pending.kind), pending.hash, why))
    for edit in (edit for edit in edits if edit not in run.state.now.steps):
        driver.progress.notice(
            f"Your edit to {some(edit.changed)} was made on that patch, and is dropped with it. "
            f"`git cherry-pick {(edit.commit or '')[:12]}` in the worktree brings it back."
        )
