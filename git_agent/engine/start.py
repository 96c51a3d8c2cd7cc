"""Turning a task and its options into the event that starts a run."""

from collections.abc import Sequence
from typing import NamedTuple

from git_agent.config import POLICY_FILE, Budget, Policy, UserSettings, parse_policy
from git_agent.engine.cast import cast
from git_agent.errors import UserError
from git_agent.evidence.chain import new_id
from git_agent.evidence.events import GateKind, Started
from git_agent.judge.tests import TEST
from git_agent.store.repo import Repo
from git_agent.workflow import load
from git_agent.workflow.model import Workflow
from git_agent.yamlfile import read_bounded

MAX_TASK = 1024 * 1024


class Options(NamedTuple):
    workflow: str | None = None
    providers: Sequence[str] = ()
    gates: Sequence[GateKind] = ()
    allow: Sequence[str] = ()
    base: str | None = None
    budget: Budget = Budget()


class Plan(NamedTuple):
    start: Started
    notices: list[str]
    """What the user should know before the agents begin."""
    briefing: str = ""


def checkout_policy(repo: Repo) -> Policy:
    path = repo.top / POLICY_FILE
    # A sparse checkout may leave the file out.
    return parse_policy(read_bounded(path) if path.exists() else repo.file("HEAD", POLICY_FILE))


def plan(repo: Repo, task: str, options: Options, settings: UserSettings) -> Plan:
    """Check everything that can be checked before anything is made."""
    if repo.bare:
        raise UserError("A run needs a checkout to merge into. Go to the repository's working tree.")
    if not task.strip():
        raise UserError(
            'The task is empty. Say what to do, as in `git agent run "total() ignores its discount"`.'
        )
    if len(task) > MAX_TASK:
        raise UserError("The task is over the limit of 1 MiB. Put the detail in a file and name that file.")
    base = repo.require(options.base or "HEAD")
    policy = checkout_policy(repo)
    workflow, notices = _workflow(repo, options.workflow or "fix", policy)
    start = Started(
        new_id(),
        task.strip(),
        workflow,
        policy,
        base,
        repo.tree_of(base),
        target=_target(repo, options.base),
        cast=cast(workflow, options.providers, policy, settings),
        allow=list(options.allow),
        budget=settings.budget | policy.budget | options.budget,
        gates=sorted(set(options.gates)),
    )
    if repo.is_dirty():
        notices.append(
            f"You have uncommitted changes. The agents start from {base[:12]} and will not see them."
        )
    return Plan(start, notices)


def _workflow(repo: Repo, name: str, policy: Policy) -> tuple[Workflow, list[str]]:
    workflow, mistakes = load.load(load.locate(name, repo.top))
    if workflow is None:
        raise UserError("\n".join(mistakes))
    for role, check in ((name, role.check) for name, role in workflow.roles.items()):
        if check not in ("", TEST, *policy.checks):
            raise UserError(
                f"Role '{role}' runs the check '{check}'. Define it under `checks` in {POLICY_FILE}."
            )
    return workflow, mistakes


def _target(repo: Repo, base: str | None) -> str:
    """The branch named as the base, or else the one checked out."""
    named = f"refs/heads/{base}"
    return named if base and named in repo.refs(named) and not base.startswith("agent/") else repo.branch()
