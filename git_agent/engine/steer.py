"""Starting, resuming, forking, stopping and cancelling runs."""

import os
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from git_agent.config import Budget, UserSettings
from git_agent.engine import cast, home
from git_agent.engine.driver import Driver, created
from git_agent.engine.progress import Progress
from git_agent.engine.run import Run, lock_file
from git_agent.engine.start import Plan
from git_agent.errors import RefusedError, UserError
from git_agent.evidence.chain import digest, new_id
from git_agent.evidence.events import Cancelled, Checked, Event, Resumed, Started, Step, Waiting
from git_agent.store.repo import Repo
from git_agent.workspace import lock, sandbox
from git_agent.workspace.process import end_leftovers

_STOP_PATIENCE = 10


def begin(repo: Repo, plan: Plan, settings: UserSettings, progress: Progress, steps: int | None) -> Run:
    sandbox.choose(settings.sandbox)
    briefing = plan.briefing.encode(errors="replace")
    start = replace(plan.start, briefing=digest(briefing)) if briefing else plan.start
    with created(repo, start, settings, progress) as driver:
        if steps != 0:
            driver.warm_up()
        if briefing:
            driver.run.private.put(briefing)
        driver.run.record()
        progress.notice(f"Run {start.run}, workflow '{start.workflow.name}', from {start.base[:12]}")
        driver.places.hand_back()
        driver.places.claim()
        driver.drive(steps)
    return driver.run


def resume(driver: Driver, hint: str, allow: Sequence[str], providers: Sequence[str], budget: Budget) -> None:
    """Record what a person says, and let the run go on if it was waiting for that."""
    run, state = driver.run, driver.run.state
    if state.name in ("merged", "cancelled"):
        raise RefusedError(
            f"Run {run.id} is {state.name}. Start a new one, or go back with `git agent rollback`."
        )
    chosen = cast.chosen(run.start.workflow, providers)
    seats = {role: cast.seat(choice, driver.settings) for role, choice in chosen.items()}
    now = state.now
    failed_checks = state.name == "blocked" and not now.halted
    is_held = now.paused or failed_checks or (now.waiting and now.waiting.kind != "shell")
    if hint or allow or seats or budget != Budget() or is_held:
        run.record(Resumed(run.repo.user, hint, list(allow), seats, budget))


def fork(parent: Run, seq: int, providers: Sequence[str], settings: UserSettings, progress: Progress) -> Run:
    """A new run with the parent's events up to this step."""
    step = parent.state.events[seq]
    assert isinstance(step, Step)
    if step.offences:
        raise UserError(f"Step {step.id} was discarded. Fork from the step before it.")
    chosen = cast.chosen(parent.start.workflow, providers)
    seats = {role: cast.seat(choice, settings) for role, choice in chosen.items()}
    start = replace(parent.start, run=new_id(), forked_from=step.id)
    events = [parent.state.events[number] for number in parent.state.in_force(seq)[1:]]
    with created(parent.repo, start, settings, progress) as driver:
        run = driver.run
        for key in _private_nodes([start, *events]):
            if content := parent.private.get(key):
                run.private.put(content)
        for discarded in (event for event in events if isinstance(event, Step) and event.offences):
            if discarded.commit and parent.repo.resolve(discarded.commit):
                run.private.keep(discarded.commit)
        # The parent's conversations hold later turns, so the fork starts its own.
        copies = [replace(event, session="") if isinstance(event, Step) else event for event in events]
        run.record(*copies, Resumed(run.repo.user, cast=seats, pause=True))
    return run


def _private_nodes(events: Sequence[Event]) -> Iterator[str]:
    for event in events:
        match event:
            case Step():
                yield from (event.prompt, event.reply, event.transcript, *event.artifacts)
            case Started(briefing=key) | Checked(output=key) | Waiting(transcript=key):
                yield key


def stop(repo: Repo, id: str) -> None:
    """End the process that drives the run, and all that it started."""
    deadline, told = time.monotonic() + _STOP_PATIENCE, 0
    while (pid := lock.holder(lock_file(repo, id))) is not None:
        overdue = time.monotonic() > deadline
        if pid and (pid != told or overdue):
            with suppress(ProcessLookupError):
                os.kill(told := pid, signal.SIGKILL if overdue else signal.SIGTERM)
        time.sleep(0.02)
    end_leftovers(home.state_folder(repo, id))


def cancel(driver: Driver) -> None:
    run = driver.run
    if run.state.name == "merged":
        raise RefusedError(f"Run {run.id} is merged. `git agent rollback` reverts it.")
    if run.state.name != "cancelled":
        run.record(Cancelled(run.repo.user))
