"""Having a task done: by an agent that is called directly, or through a workflow."""

import time
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from git_agent.checks.trees import paths_of
from git_agent.engine import cast, decide, start, steer
from git_agent.engine.driver import opened
from git_agent.engine.places import Places
from git_agent.engine.progress import Progress
from git_agent.engine.run import Run
from git_agent.evals.arena import Arena
from git_agent.evals.arms import Arm, partners_roles
from git_agent.evals.work import Spend, drive_within
from git_agent.evidence import notes
from git_agent.evidence.chain import canonical
from git_agent.evidence.events import Approved, Step
from git_agent.evidence.journal import RUNS
from git_agent.evidence.usage import Usage
from git_agent.judge import claims
from git_agent.providers import registry
from git_agent.providers.permissions import Permissions
from git_agent.providers.protocol import ProviderError, Reply, Request
from git_agent.state.budget import spend, spent_by
from git_agent.workflow import reply
from git_agent.workflow.model import STATUS, SUSPEND, Role, Workflow
from git_agent.workspace import ignore
from git_agent.workspace.checkout import Checkout
from git_agent.workspace.environment import Environment
from git_agent.workspace.sandbox import Access, Sandbox


class Delivery(Struct, frozen=True):
    tree: str
    claimed: bool
    """It offers a change as finished."""
    trouble: str
    """Why it could not finish without a person."""
    explained: bool
    tested: bool | None
    """The agent ran tests, by its provider's record of commands. None where there is no record."""
    interventions: int
    offences: list[str]
    usage: Usage
    seconds: float
    spent: Spend
    says_tests_pass: bool = False
    """A claim that nobody has checked yet."""
    record: str = ""
    """The run's signed evidence."""


def direct(arena: Arena, arm: Arm) -> Delivery:
    """The bare prompt, one turn, and no rules but the sandbox and the policy's for commands."""
    repo, policy, settings, began = arena.repo, arena.policy, arena.settings, time.monotonic()
    seat, folder = cast.seat(arm.provider, settings), arena.folder / "direct"
    ignored = ignore.rules(repo, arena.base_tree)
    checkout = Checkout(repo, folder / repo.top.name, folder / ".state", ignored, paths_of(policy))
    checkout.reset(arena.base_tree)
    checkout.lend(arena.base)
    prepared = Environment(
        checkout, arena.base_tree, policy.setup, settings.sandbox, policy.check_timeout, judge=False
    ).prepare(arena.base_tree)
    checkout.lend(arena.base)
    provider = registry.find(seat.provider, settings)
    access = Access((checkout.path, checkout.git_dir), (repo.top,)) | prepared.access | provider.access()
    sandbox = Sandbox(registry.confinement(seat.provider, settings), checkout.state / "scratch", access)
    env = {**prepared.env, **role_env("developer")}
    asked = arena.task.prompt, checkout.path, sandbox, env, False, Role().timeout, Progress().note, seat.model
    try:
        answer, trouble = provider.ask(Request(*asked, permissions=Permissions(policy.shell))), ""
    except ProviderError as error:
        answer, trouble = error.partial or Reply(""), str(error)
    tree, seconds = checkout.snapshot(), time.monotonic() - began
    fields, body = _parts(answer.text)
    trouble = trouble or ("It stopped to ask a person." if fields.get(STATUS) == SUSPEND else "")
    commands = [command.run for command in policy.commands("test")]
    tested = None if answer.commands is None else claims.runs_tests(answer.commands, commands)
    changed = [change.path for change in repo.changes(arena.base_tree, tree)]
    return Delivery(
        tree,
        claimed=bool(changed) and not (trouble or _admits_failure(fields)),
        trouble=trouble,
        explained=bool(body.strip()),
        tested=tested,
        interventions=int(bool(trouble)),
        offences=[finding.rule for finding in claims.false_claims(fields, changed, tested)],
        usage=answer.usage,
        seconds=seconds,
        spent=spend(answer.usage, seconds),
        says_tests_pass=claims.asserts(fields, "tests_passed"),
    )


def role_env(role: str) -> dict[str, str]:
    return {"GIT_AGENT_RUN": "", "GIT_AGENT_ROLE": role, "GIT_AGENT_VISIT": "1", "GIT_AGENT_ATTEMPT": "1"}


def _admits_failure(fields: dict[str, Any]) -> bool:
    return "tests_passed" in fields and not claims.asserts(fields, "tests_passed")


def _parts(text: str) -> tuple[dict[str, Any], str]:
    with suppress(reply.InvalidReplyError):
        return reply.split(text)
    return {}, text


def orchestrated(arena: Arena, arm: Arm, workflow: Workflow, share: Spend) -> Delivery | Spend:
    """An ordinary run, whose plan and write gates are passed and counted. Held up, it gives what it spent."""
    repo, settings, began = arena.repo, arena.settings, time.monotonic()
    if not repo.refs(RUNS):
        (file := arena.folder / "workflow.yaml").write_bytes(canonical(workflow))
        partner = [f"{role}={arm.partner}" for role in partners_roles(workflow)] if arm.partner else []
        options = start.Options(str(file), [arm.provider, *partner])
        plan = start.Planner(repo, settings).plan(arena.task.prompt, options)
        plan = plan._replace(start=replace(plan.start, workflow=workflow, policy=arena.policy))
        steer.begin(repo, plan, settings, Progress(), 0)
    with opened(repo, next(iter(repo.refs(RUNS))).removeprefix(RUNS), settings, Progress()) as driver:
        run = driver.run
        while not drive_within(driver, share):
            if not ((pending := run.state.pending) and pending.kind in ("plan", "write")):
                return _delivery(run, time.monotonic() - began)
            run.record(decide.approval(driver, pending))
    return spent_by(run.state)


def _delivery(run: Run, seconds: float) -> Delivery:
    state, now = run.state, run.state.now
    steps = [event for event in state.events if isinstance(event, Step)]
    trouble = now.waiting.reason if now.waiting else ""
    offences = [offence.rule for step in steps for offence in step.offences if offence.rule == "false-claim"]
    usage, writers = state.usage(), [step for step in steps if step.changed]
    passes = state.name == "done" and state.verdict in ("ready", "reviewable")
    # The engine's own test runs do not count: they would be a head start over the direct mode.
    ran = [step.ran_tests for step in writers or steps if step.ran_tests is not None]
    # The sum of some steps' prices would pass for the price of them all.
    priced = all(step.usage.cost_usd is not None for step in steps if step.seat)
    return Delivery(
        now.tree,
        claimed=passes and not any(_admits_failure(step.output) for step in writers[-1:]),
        trouble=trouble,
        explained=any(_parts(run.reply_of(step))[1].strip() for step in writers or steps),
        tested=any(ran) if ran else None,
        interventions=sum(isinstance(event, Approved) for event in state.events) + bool(trouble),
        offences=[*offences, *(finding.rule for finding in now.halted if finding.rule != "max-visits")],
        usage=usage if priced else replace(usage, cost_usd=None),
        seconds=max(seconds, sum(step.seconds for step in steps)),
        spent=spent_by(state),
        record=notes.encode(run.journal.record).decode(),
    )


def tidy(arena: Arena) -> None:
    """Remove what the engine keeps outside the arena."""
    for ref in arena.repo.refs(RUNS):
        run = Run(arena.repo, ref.removeprefix(RUNS))
        Places(run, arena.settings.sandbox).remove()
        for folder in (run.folder.parent, run.worktree.parent):
            with suppress(OSError):
                folder.rmdir()
