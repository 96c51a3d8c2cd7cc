"""The context pack: all that a role is told, and no more."""

from collections.abc import Iterator
from typing import Any

from git_agent import scope
from git_agent.engine.run import Run
from git_agent.evidence.events import Step
from git_agent.judge import tests
from git_agent.judge.wording import fenced, results_for_agents
from git_agent.state.position import Cause, Visit
from git_agent.workflow import reply, schema, template
from git_agent.workflow.model import ANY_STATUS, PERSON, STATUS, SUSPEND, Role

MAX_DIFF = 200_000
MAX_HANDOFF = 32_000


def pack(run: Run, visit: Visit) -> str:
    role, start = run.start.workflow.roles[visit.role], run.start
    sections = {
        f"Your role: {visit.role}": "\n\n".join(
            filter(None, [role.goal or role.description, _progress(run, visit)])
        ),
        "Procedure": role.procedure,
        "Useful skills": ", ".join(role.capabilities),
        "Scope": _scope(run, role),
        "Task": start.task,
        "Background": run.private.text(start.briefing),
        "Project memory": "\n\n".join(start.memory.values()),
        "From earlier roles": "\n\n".join(_handoffs(run, visit.role, role)),
        **(_under_review(run) if role.reviews or role.security else {}),
        "What to do now": "\n\n".join(
            [*(render(run, cause, cause.edge.prompt) for cause in visit.causes), *visit.notes]
        ),
        "Your last attempt was refused": _refusal(visit.refused[-1]) if visit.refused else "",
        "What to deliver": role.output,
        "Reply format": reply_format(run, visit.role),
    }
    return (
        "\n\n".join(f"# {title}\n\n{text.strip()}" for title, text in sections.items() if text.strip()) + "\n"
    )


def render(run: Run, cause: Cause, source: str) -> str:
    step = cause.step
    fields = {**step.output, STATUS: step.status} if step else {}
    if step and "_body" in source:
        fields["_body"] = body(run, step)
    return template.render(source, fields)


def body(run: Run, step: Step) -> str:
    try:
        return reply.split(run.reply_of(step))[1]
    except reply.InvalidReplyError:
        return ""


def _progress(run: Run, visit: Visit) -> str:
    return f"This is step {len(run.state.now.steps) + 1} of the run, and your visit number {visit.number}."


def _scope(run: Run, role: Role) -> str:
    allow = [] if role.read_only else run.state.now.allow
    return (
        f"{scope.describe(role.writes, allow)}\n\n"
        "Work in the current folder. The engine takes what it holds when you finish, so you need not commit. "
        "It checks every change and runs the tests itself; work outside your scope is discarded. "
        f"If the task cannot be done within it, reply `{STATUS}: {SUSPEND}` with a `reason`, and a person will answer."
    )


def _handoffs(run: Run, name: str, role: Role) -> Iterator[str]:
    roles, latest = run.start.workflow.roles, run.state.now.latest
    for other, step in latest.items():
        if other in (PERSON, role.reviews) or roles[other].check:
            continue
        fields = {key: value for key, value in step.output.items() if key not in (*reply.CLAIMS, "memory")}
        text = "\n".join(f"- {key}: {template.readable(value)}" for key, value in fields.items())
        if other in (role.reads or ()):
            text += f"\n\n{body(run, step)}"
        elif role.reads is not None or other == name or (role.reviews and not _plans(roles[other])):
            continue
        if text.strip():
            yield f"## {other} ({step.status})\n\n{text.strip()[:MAX_HANDOFF]}"


def _plans(role: Role) -> bool:
    return role.approve == "plan" or "spec" in (role.writes or ())


def _under_review(run: Run) -> dict[str, str]:
    now, start = run.state.now, run.start
    patch = run.repo.diff(start.base_tree, now.tree).decode(errors="replace")
    if len(patch) > MAX_DIFF:
        patch = run.repo.diff(start.base_tree, now.tree, "--stat=200").decode(errors="replace")[:MAX_DIFF]
        patch += "\nThe diff is too long to show. Read it with `git show HEAD`."
    checked = now.checks.get((tests.TEST, now.tree))
    results = (
        results_for_agents(checked, run.state.may_edit()) if checked else "The engine has not run them yet."
    )
    return {
        "The change": fenced(patch, "diff") if patch else "Nothing has changed.",
        "The engine's test results": results,
    }


def _refusal(attempt: Step) -> str:
    reasons = "\n".join(f"- {offence.message}" for offence in attempt.offences[:50])
    return (
        f"{reasons}\n\nAll of that attempt's changes were undone, so redo those that were in scope. "
        "A second refusal blocks the run."
    )


def reply_format(run: Run, name: str) -> str:
    workflow = run.start.workflow
    forms = [_form(status, workflow.roles[name].frontmatter) for status in workflow.statuses(name)]
    forms.append(f"---\n{STATUS}: {SUSPEND}\nreason: <what you need from a person>\n---")
    return (
        "End with one message that begins with YAML frontmatter in one of these forms, then Markdown. "
        "Put quotes around a value that holds `:` or `#`.\n\n" + "\n\n".join(forms) + "\n\n"
        "You may add `files_changed` (a list of paths), `tests_run` and `tests_passed` (true or false). "
        "The engine checks these claims and discards a step that makes a false one. "
        "You may add `memory`, a lasting fact about this project for a person to keep."
    )


def _form(status: str, role_schema: schema.Schema | None) -> str:
    lines = ["---", f"{STATUS}: {'done' if status == ANY_STATUS else status}"]
    for variant in schema.for_status(role_schema, status)[:1]:
        needed = schema.required(variant)
        fields = {name: field for name, field in schema.properties(variant).items() if name != STATUS}
        lines += [
            f"{name}: <{_kind(field)}{'' if name in needed else '; optional'}>"
            for name, field in fields.items()
        ]
    return "\n".join([*lines, "---"])


def _kind(field: Any) -> str:
    """A field's schema in a few words."""
    if not isinstance(field, dict):
        return "any value"
    limits = {key: value for key, value in field.items() if key not in ("type", "description", "title")}
    words = [
        template.readable(field.get("type", "")),
        field.get("description"),
        limits and template.readable(limits),
    ]
    return ", ".join(str(word) for word in words if word) or "any value"
