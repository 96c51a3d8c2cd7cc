"""A role that may only add to tests and specs may still revise its own additions."""

from git_agent.change import Change
from git_agent.state.position import Position
from git_agent.store.repo import Repo


def accountable(repo: Repo, now: Position, role: str, changes: list[Change], tree: str) -> list[Change]:
    """The changes to hold to the role's scope: for a file that only it has touched, all since the base."""
    if not changes or now.workflow.roles[role].writes is not None:
        return changes
    own = {path for step in now.steps if step.role == role for path in step.changed}
    own -= {path for step in now.steps if step.role != role for path in step.changed}
    if not (again := own.intersection(change.path for change in changes)):
        return changes
    whole = [change for change in repo.changes(now.start.base_tree, tree) if change.path in again]
    return [change for change in changes if change.path not in again] + whole
