"""Turning a task and its options into the event that starts a run."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from git_agent import scope
from git_agent.config import POLICY_FILE, Budget, Policy, UserSettings, parse_policy
from git_agent.engine import briefing, memory, scorecard
from git_agent.engine.cast import cast
from git_agent.engine.selection import Selector
from git_agent.errors import UserError
from git_agent.evidence.chain import new_id
from git_agent.evidence.events import GateKind, Seat, Started
from git_agent.judge.tests import TEST
from git_agent.secrets import mask
from git_agent.store.repo import Repo
from git_agent.text import one_line, some
from git_agent.workflow import load
from git_agent.workflow.model import Workflow
from git_agent.yamlfile import read_bounded
lazy from git_agent.engine.forge import Forge

MAX_TASK = 1024 * 1024


class Options(NamedTuple):
    workflow: str | None = None
    providers: Sequence[str] = ()
    gates: Sequence[GateKind] = ()
    allow: Sequence[str] = ()
    base: str | None = None
    budget: Budget = Budget()
    scorecards: Callable[[], scorecard.Cards] = dict
    earlier: str | None = None
    """The finished run to build on."""
    dry: bool = False
    """The plan is only to be shown, so it is made even where no agent is installed."""


class Plan(NamedTuple):
    start: Started
    notices: list[str]
    """What the user should know before the agents begin."""
    briefing: str = ""


def checkout_policy(repo: Repo) -> Policy:
    path = repo.top / POLICY_FILE
    # A sparse checkout may leave the file out.
    return parse_policy(read_bounded(path) if path.exists() else repo.file("HEAD", POLICY_FILE))


class Planner:
    """It reads each fact about the repository once, however many tasks it plans."""

    def __init__(self, repo: Repo, settings: UserSettings) -> None:
        if repo.bare:
            raise UserError("A run needs a checkout to merge into. Go to the repository's working tree.")
        self._repo, self._settings, self._policy = repo, settings, checkout_policy(repo)
        self._memory = memory.Memory(repo)
        self._earlier = cache(partial(briefing.earlier_run, repo))
        self._commit, self._tree = cache(repo.require), cache(repo.tree_of)
        self._target = cache(partial(_target, repo))
        self._selector = cache(partial(Selector, repo, policy=self._policy))
        self._workflow = cache(partial(_workflow, repo, policy=self._policy))

    @cached_property
    def _is_dirty(self) -> bool:
        # Memory is read from the checkout, so agents do get it.
        return not all(map(scope.matcher([*scope.CACHES, f"/{memory.FOLDER}/"]), self._repo.uncommitted()))

    def plan(self, task: str, options: Options) -> Plan:
        """Check everything that can be checked before anything is made."""
        repo, policy, settings = self._repo, self._policy, self._settings
        earlier = self._earlier(options.earlier) if options.earlier else None
        task = _checked(
            task.strip() or (f"Implement the outcome of: {earlier.start.task}" if earlier else "")
        )
        base = self._commit(options.base or "HEAD")
        selector = self._selector(base)
        risks = selector.risks(f"{task}\n{earlier.start.task}" if earlier else task)
        choice = selector.choose(task, risky=bool(risks)) if options.workflow is None else None
        name, why = choice or (options.workflow or "", "It was named with --workflow.")
        workflow, mistakes = self._workflow(name)
        target, background = self._target(options.base), [briefing.outcome(earlier)] if earlier else []
        if workflow.deliver == "pull-request" or workflow.input == "issue":
            forge = Forge(repo, target)
            if workflow.input == "issue":
                issue = forge.issue(task)
                task += f": {one_line(issue.title)}" if issue.title and "\n" not in task else ""
                background.append(briefing.issue(issue.text))
                risks = risks or selector.risks(issue.text)
        if workflow.input == "changes":
            named = f"{earlier.start.base}..{earlier.state.now.head}" if earlier else task
            base, changes = briefing.changes(repo, named, base, policy)
            background = [changes]
        (risky, risk), notices = _risk(workflow, risks), list(mistakes)
        remembered, left_out = self._memory.relevant(task)
        start = Started(
            new_id(),
            task,
            workflow,
            policy,
            base,
            self._tree(base),
            target=target,
            cast=_cast(workflow, options, policy, settings, notices),
            allow=list(options.allow),
            budget=settings.budget | policy.budget | options.budget,
            gates=sorted(set(options.gates)),
            risky=risky,
            selection=f"{why}\n{risk}",
            memory=remembered,
        )
        if left_out:
            notices.append(
                f"Memory is over its budget, so these are left out as least relevant: {some(left_out)}."
            )
        if self._is_dirty:
            notices.append(
                f"You have uncommitted changes. The agents start from {base[:12]} and will not see them."
            )
        return Plan(start, notices, mask("\n\n".join(background)))


def _checked(task: str) -> str:
    if not task:
        raise UserError(
            'The task is empty. Say what to do, as in `git agent run "total() ignores its discount"`.'
        )
    if len(task) > MAX_TASK:
        raise UserError("The task is over the limit of 1 MiB. Put the detail in a file and name that file.")
    return task


def _risk(workflow: Workflow, words: list[str]) -> tuple[bool, str]:
    if all(role.read_only for role in workflow.roles.values()) and not workflow.risky:
        return False, "It changes nothing, so it carries no risk."
    if words and workflow.risky is not False:
        return True, f"The work is risky, because the task mentions: {some(words)}."
    if workflow.risky:
        return True, "The workflow treats all its work as risky."
    return False, "The work counts as risky only if it touches a sensitive path."


def _cast(
    workflow: Workflow, options: Options, policy: Policy, settings: UserSettings, notices: list[str]
) -> dict[str, Seat]:
    try:
        return cast(workflow, options.providers, policy, settings, options.scorecards)
    except UserError as error:
        if options.providers or not options.dry:
            raise
        notices.append(str(error))
        return {}


def _workflow(repo: Repo, name: str, policy: Policy) -> tuple[Workflow, list[str]]:
    workflow, mistakes = load.runnable(load.locate(name, repo.top))
    for role, check in ((name, role.check) for name, role in workflow.roles.items()):
        if check not in ("", TEST, *policy.checks):
            raise UserError(
                f"Role '{role}' runs the check '{check}'. Define it under `checks` in {POLICY_FILE}."
            )
    return workflow, mistakes


def _target(repo: Repo, base: str | None) -> str:
    """The branch named as the base, or else the one checked out."""
    named = f"refs/heads/{base}"
    return named if base and repo.tip(named) and not base.startswith("agent/") else repo.branch()
