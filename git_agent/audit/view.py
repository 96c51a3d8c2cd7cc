"""A run as plain data: the JSON of the interface, which every view builds on."""

from typing import Any

import msgspec

from git_agent.engine.run import Run
from git_agent.evidence.events import Step
from git_agent.evidence.finding import Finding
from git_agent.evidence.usage import Usage
from git_agent.judge.tests import TEST
lazy from git_agent.engine import context

Json = dict[str, Any]


def run_json(run: Run) -> Json:
    state, start, pending = run.state, run.start, run.state.pending
    checked = state.final_checks().get(TEST)
    return {
        "id": run.id,
        "workflow": start.workflow.name,
        "task": start.task,
        "state": "running" if run.is_running else state.name,
        "verdict": state.verdict,
        "base": start.base,
        "head": state.now.accepted_code()[0],
        "branch": None if start.is_check else f"agent/{run.id}",
        "worktree": None if start.is_check else str(run.worktree),
        "steps": [step_json(step) | {"output": run.fields(step)} for step in state.now.accepted()],
        "next": [visit.role for visit in state.now.todo],
        "findings": [finding_json(finding) for finding in state.findings()],
        "pending": pending
        and {
            "kind": pending.kind,
            "hash": pending.hash,
            "reason": pending.reason,
            "content": pending.content,
        },
        "tests": [msgspec.structs.asdict(suite.head) for suite in checked.suites] if checked else [],
        "usage": usage_json(state.usage()),
        "pull_request": state.now.proposed and state.now.proposed.url,
        "answer": answer(run),
        "merged": state.now.merged and state.now.merged.commit,
    }


def answer(run: Run) -> str | None:
    """What a finished run that changed nothing has to say."""
    if not run.state.finished or run.state.has_changes or run.start.is_check:
        return None

    return context.answer(run)


def step_json(step: Step) -> Json:
    return {
        "id": step.id,
        "role": role_name(step),
        "provider": step.seat and step.seat.provider,
        "model": (step.seat and step.seat.model) or None,
        "status": step.status,
        "commit": step.commit,
        "output": step.output,
        "changed": step.changed,
        "usage": usage_json(step.usage),
        "seconds": step.seconds,
        "isolation": step.isolation or None,
    }


def role_name(step: Step) -> str:
    return step.role.removeprefix("$").lower() if step.role.startswith("$") else step.role


def finding_json(finding: Finding) -> Json:
    return msgspec.structs.asdict(finding)


def usage_json(usage: Usage) -> Json:
    return msgspec.structs.asdict(usage)


def cost(usage: Usage) -> str:
    if usage == Usage():
        return "unknown"
    tokens = [
        f"{n:,} tokens {way}"
        for n, way in ((usage.input_tokens, "in"), (usage.output_tokens, "out"))
        if n is not None
    ]
    return ", ".join(
        [f"${usage.cost_usd:.2f} reported" if usage.cost_usd is not None else "price unknown", *tokens]
    )
