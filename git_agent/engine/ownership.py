"""A role that may only add to tests and specs may still revise its own additions."""

from git_agent.change import Change
from git_agent.state.position import Position
from git_agent.store.repo import Repo


def own_changes(repo: Repo, now: Position, role: str, tree: str) -> list[Change]:
    """From the base to this tree, for the files that only this role has changed so far."""
    own = _own(now, role)
    return [change for change in repo.changes(now.start.base_tree, tree) if change.path in own] if own else []


def accountable(repo: Repo, now: Position, role: str, changes: list[Change], tree: str) -> list[Change]:
    """The changes to hold to the role's scope: for a file of its own, all since the base."""
    again = _own(now, role).intersection(change.path for change in changes) if changes else set()
    whole = [change for change in own_changes(repo, now, role, tree) if change.path in again] if again else []
    return [change for change in changes if change.path not in again] + whole


def _own(now: Position, role: str) -> set[str]:
    if now.workflow.roles[role].writes is not None:
        return set()
    own = {path for step in now.steps if step.role == role for path in step.changed}
    return own - {path for step in now.steps if step.role != role for path in step.changed}
