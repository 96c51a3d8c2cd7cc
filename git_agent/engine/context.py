"""The context pack: all that a role is told, and no more."""

from collections.abc import Mapping

from git_agent import scope
from git_agent.engine import memory, unmasked
from git_agent.engine.instructions import instructions
from git_agent.engine.run import Run
from git_agent.evidence.events import Step
from git_agent.judge import tests
from git_agent.judge.wording import fenced, results_for_agents
from git_agent.state.position import Cause, Visit
from git_agent.store.repo import Repo
from git_agent.text import some
from git_agent.workflow import reply, template
from git_agent.workflow.form import reply_format
from git_agent.workflow.model import PERSON, START, STATUS, SUSPEND, Role

MAX_DIFF = 200_000
MAX_HANDOFFS = 32_000
MAX_INSTRUCTIONS = 16_000
WITHHELD = "(withheld from a reviewer)"


def pack(run: Run, visit: Visit) -> str:
    role, start = run.start.workflow.roles[visit.role], run.start
    progress = (
        f"This is step {len(run.state.now.steps) + 1} of the run, and your visit number {visit.number}."
    )
    orders = [_order(run, role, cause) for cause in visit.causes]
    prompt = document(
        {
            f"Your role: {visit.role}": f"{(role.goal or role.description).strip()}\n\n{progress}",
            "Procedure": role.procedure,
            "Useful skills": ", ".join(role.capabilities),
            "Scope": _scope(run, role),
            "The project's instructions": _instructions(run),
            "Project memory": "\n\n".join(memory.for_role(start.memory, visit.role)),
            "Task": start.task,
            "Background": run.private.text(start.briefing),
            "From earlier roles": _handoffs(run, visit, role),
            **(_under_review(run) if role.is_reviewer else {}),
            "What to do now": "\n\n".join(dict.fromkeys([*orders, *visit.notes])),
            "Your last attempt was refused": _refusal(visit.refused[-1]) if visit.refused else "",
            "What to deliver": role.output,
            "Reply format": reply_format(start.workflow, visit.role),
        }
    )
    return unmasked.reveal(prompt, run.folder)


def document(sections: Mapping[str, str]) -> str:
    return "\n".join(f"# {title}\n\n{text.strip()}\n" for title, text in sections.items() if text.strip())


def bounded(text: str, most: int) -> str:
    return (
        text if len(text) <= most else f"{text[:most]}\n[{len(text) - most:,} more characters are left out]"
    )


def patch(repo: Repo, before: str, after: str, commit: str) -> str:
    """The diff between two trees. `commit` holds the later one, for a reader who needs more."""
    text = repo.diff(before, after).decode(errors="replace")
    if len(text) <= MAX_DIFF:
        return fenced(text, "diff") if text else "Nothing has changed."
    names = bounded(repo.diff(before, after, "--stat=200").decode(errors="replace"), MAX_HANDOFFS)
    return f"{fenced(names)}\nThe diff is too long to show. Read it with `git diff {before} {commit}`."


def render(run: Run, cause: Cause, source: str) -> str:
    step = cause.step
    fields = {**run.fields(step), STATUS: step.status} if step else {}
    if step and "_body" in source:
        fields["_body"] = bounded(body(run, step), MAX_HANDOFFS)
    return template.render(source, fields)


def body(run: Run, step: Step) -> str:
    try:
        return reply.split(run.reply_of(step))[1]
    except reply.InvalidReplyError:
        return ""


def answer(run: Run) -> str:
    """What the last agent to speak said."""
    step = next((step for step in reversed(run.state.now.accepted()) if step.seat), None)
    return f"{_fields(run, step)}\n\n{body(run, step)}".strip() if step else ""


def _fields(run: Run, step: Step) -> str:
    fields = {key: value for key, value in run.fields(step).items() if key not in (*reply.CLAIMS, "memory")}
    return "\n".join(f"- {key}: {template.readable(value)}" for key, value in fields.items())


def _scope(run: Run, role: Role) -> str:
    allow = [] if role.read_only else run.state.now.allow
    held_out, secrecy = run.start.policy.held_out, ""
    if held_out and role.writes is not None and "source" not in role.writes:
        secrecy = f" Do not quote {some(held_out)} in your reply: it is held out from those who write code."
    return (
        f"{scope.describe(role.writes, allow)}{secrecy}\n\n"
        "Work in the current folder, which is this run's worktree: make no other, and do not push. "
        "The engine takes what it holds when you finish, so you need not commit. "
        "It checks every change and runs the tests itself; work outside your scope is discarded. "
        f"If you cannot go on within it, reply `{STATUS}: {SUSPEND}` with a `reason` for a person."
    )


def _instructions(run: Run) -> str:
    files = instructions(run.repo, run.start.base_tree)
    parts = [
        f"From {name}:\n\n{bounded(text, MAX_INSTRUCTIONS // len(files))}" for name, text in files.items()
    ]
    return "\n\n".join([*parts, "A folder that you work in may have such a file too."]) if files else ""


def _is_withheld(run: Run, role: Role, other: str) -> bool:
    """A reviewer hears nothing from the author, nor from another maker of the change unless it `reads` it."""
    if not role.is_reviewer or other == role.reviews:
        return role.is_reviewer
    wrote = any(step.changed for step in run.state.now.steps if step.role == other)
    return wrote and other not in (role.reads or ()) and not _plans(run, other)


def _plans(run: Run, name: str) -> bool:
    """Whether the role's reply is the plan, which every later role needs."""
    role, first = run.start.workflow.roles[name], run.start.workflow.edge(START, "new")
    opens = role.read_only and first is not None and first.role == name
    return opens or role.approve == "plan" or role.writes == ["spec"]


def _order(run: Run, role: Role, cause: Cause) -> str:
    if cause.step and _is_withheld(run, role, cause.step.role):
        fields = dict.fromkeys([*cause.step.output, "_body"], WITHHELD)
        return template.render(cause.edge.prompt, {**fields, STATUS: cause.step.status})
    return render(run, cause, cause.edge.prompt)


def _handoffs(run: Run, visit: Visit, role: Role) -> str:
    """The newest are kept where not all fit."""
    kept: list[str] = []
    room = MAX_HANDOFFS
    recent = {*map(id, run.state.now.latest.values()), *(id(cause.step) for cause in visit.causes)}
    # Of an older step only the fields are handed on.
    for step in reversed([step for step in run.state.now.steps if step.output or id(step) in recent]):
        if room > 0 and (text := _handoff(run, visit, role, step).strip()):
            kept.append(f"## {step.role} ({step.status})\n\n{bounded(text, room)}")
            room -= len(text)
    return "\n\n".join(reversed(kept))


def _handoff(run: Run, visit: Visit, role: Role, step: Step) -> str:
    if step.role == PERSON or _is_withheld(run, role, step.role):
        return ""
    theirs, is_latest = run.start.workflow.roles[step.role], run.state.now.latest[step.role] is step
    order = next((cause.edge.prompt for cause in visit.causes if cause.step is step), None)
    quoted = template.uses(order or "")[0]
    if theirs.check:
        wanted = order is not None if role.reads is None else is_latest and step.role in role.reads
        is_shown = role.is_reviewer and theirs.check == tests.TEST
        return _fields(run, step) if wanted and not is_shown and "report" not in quoted else ""
    if role.reads is not None:
        is_whole = has_fields = is_latest and step.role in role.reads
    elif role.is_reviewer:
        # Another's review would sway this one.
        is_whole = has_fields = is_latest and (step.role == visit.role or not theirs.is_reviewer)
    else:
        is_whole, has_fields = order is not None or (is_latest and _plans(run, step.role)), True
    said = body(run, step) if is_whole and "_body" not in quoted else ""
    return f"{_fields(run, step) if has_fields else ''}\n\n{said}"


def _under_review(run: Run) -> dict[str, str]:
    now, start = run.state.now, run.start
    checked, classes = now.checks.get((tests.TEST, now.tree)), scope.Paths(start.policy.paths)
    specs = [path for path in run.repo.paths(now.tree) if classes.classify(path) == "spec"]
    return {
        "Specs": f"Hold the change to those that concern it: {some(specs, 30)}." if specs else "",
        "The change": patch(run.repo, start.base_tree, now.tree, "HEAD"),
        "The engine's test results": (
            results_for_agents(checked, run.state.may_edit()) if checked else "It has not run them yet."
        ),
    }


def _refusal(attempt: Step) -> str:
    reasons = "\n".join(f"- {offence.message}" for offence in attempt.offences[:50])
    return (
        f"{reasons}\n\nAll of that attempt's changes were undone, so redo those that were in scope. "
        "A second refusal blocks the run."
    )
