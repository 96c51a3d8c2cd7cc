"""Going back to just before a stage. It is an event like any other, and deletes nothing."""

from msgspec.structs import replace

from git_agent.engine import landing
from git_agent.engine.driver import Driver
from git_agent.engine.run import Run, lock_file
from git_agent.engine.runs import has_prefix
from git_agent.errors import RefusedError, UserError, suggestion
from git_agent.evidence.chain import new_id
from git_agent.evidence.events import Checked, Merged, RolledBack, Step
from git_agent.state.run import State
from git_agent.text import one_line, some
from git_agent.workspace import lock


def rollback(driver: Driver, name: str) -> RolledBack:
    run, merged = driver.run, driver.run.state.now.merged
    driver.places.require_branch()
    event = RolledBack(new_id(), run.repo.user, _last_kept(run.state, _find(run, name)))
    if merged is None:
        run.record(event)
        return event
    with lock.held(lock_file(run.repo, "merge"), wait=True):
        onto = landing.target(run.repo, "" if merged.target == "HEAD" else merged.target)
        if revert := _revert(run, merged, onto):
            landing.land(run, onto, revert, event := replace(event, revert=revert))
        else:
            run.record(event)
    return event


def _find(run: Run, name: str) -> int:
    """The number of the event that a role's name, a step's id or a rollback's id means."""
    events = run.state.events
    steps = [(seq, step) for seq in run.state.in_force() if isinstance(step := events[seq], Step)]
    if own := [seq for seq, step in steps if step.role in (name, f"${name.upper()}")]:
        return own[-1]
    if name in run.start.workflow.roles:
        raise UserError(f"'{name}' has no step in force. `git agent log {run.id}` shows the run's steps.")
    found = [n for n, e in enumerate(events) if isinstance(e, Step | RolledBack) and has_prefix(e.id, name)]
    if len(found) > 1:
        raise UserError(f"'{name}' matches several steps. Type more of the id.")
    if not found:
        hint = suggestion(name, {step.role for _, step in steps})
        raise UserError(f"Run {run.id} has no role or step '{name}'. {hint}")
    return found[0]


def _last_kept(state: State, seq: int) -> int:
    target, path = state.events[seq], state.in_force(state.before[seq])
    if isinstance(target, RolledBack):
        # Undoing a rollback does not merge again: that is a new decision.
        return path[-3] if isinstance(state.events[path[-1]], Merged) else path[-1]
    assert isinstance(target, Step)
    # The stage began with its first attempt, and with the checks made for that.
    for index, event in enumerate(state.events[number] for number in path):
        if (
            isinstance(event, Step)
            and target.visit
            and (event.role, event.visit) == (target.role, target.visit)
        ):
            del path[index:]
            break
    while target.visit and isinstance(state.events[path[-1]], Checked):
        path.pop()
    return path[-1]


def _revert(run: Run, merged: Merged, onto: landing.Target) -> str | None:
    """The commit that takes the merge back; None if the target no longer has the change."""
    repo, ours = run.repo, run.repo.tree_of(onto.commit)
    tree, conflicts = repo.merge_trees(merged.tree, ours, repo.tree_of(merged.onto))
    if conflicts:
        raise RefusedError(
            f"Later commits on '{onto.name}' changed the same lines in {some(conflicts)}, so nothing was "
            f"changed. Revert {merged.commit[:12]} by hand, then roll back again."
        )
    if tree == ours:
        return None
    subject = one_line(f'Revert "{repo.objects.commit(merged.commit).message.splitlines()[0]}"', 110)
    message = f"{subject}\n\nThis reverts commit {merged.commit}.\n\nAgent-Run: {run.id}\n"
    return landing.commit(repo, tree, [onto.commit], message)
