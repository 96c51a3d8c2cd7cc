"""One attempt by an agent at a role: context pack, sandbox, conversation, snapshot. It records nothing."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from git_agent import hooks, scope
from git_agent.config import UserSettings
from git_agent.engine import context
from git_agent.engine.conversation import Conversation
from git_agent.engine.places import Place, Places
from git_agent.engine.run import Run
from git_agent.errors import UserError
from git_agent.evidence.events import RolledBack, Seat, Step, Waiting
from git_agent.evidence.finding import Finding
from git_agent.providers import registry
from git_agent.providers.protocol import ProviderError, Request
from git_agent.state.position import Visit
from git_agent.store.git import GitError
from git_agent.workflow.model import Role
from git_agent.workflow.reply import InvalidReplyError, Parsed
from git_agent.workflow.template import TemplateError
from git_agent.workspace.environment import SetupError
from git_agent.workspace.sandbox import Sandbox, refusal_hint
from git_agent.workspace.tripwire import Tripwire


class LocationError(UserError):
    pass


@dataclass
class Attempt:
    visit: Visit
    seat: Seat
    conversation: Conversation
    before: str
    after: str
    prompt: str = ""
    top: Path = field(default_factory=Path)
    location: str = ""
    isolation: str = ""
    seconds: float = 0
    parsed: Parsed | None = None
    trouble: Waiting | None = None
    findings: list[Finding] = field(default_factory=list)
    """What it did that no snapshot shows."""


def attempt(
    run: Run,
    places: Places,
    settings: UserSettings,
    visit: Visit,
    copy: int | None,
    note: Callable[[str], None],
) -> Attempt:
    """Works in the copy with that number, or in the worktree."""
    seat, tree, began = run.state.now.cast[visit.role], run.state.now.tree, time.monotonic()
    made = Attempt(visit, seat, Conversation(registry.find(seat.provider, settings)), tree, tree)
    role, objects = run.start.workflow.roles[visit.role], run.repo.objects
    held_out = places.held_out(tree) if _writes_source(role, run.state.now.allow) else {}
    visible = objects.edit_tree(tree, dict.fromkeys(held_out)) if held_out else tree
    with places.stage(copy) as place:
        place.hold(visible)
        try:
            made.prompt, made.top = context.pack(run, visit), place.checkout.path
            made.location = _location(run, visit, made.top)
            _converse(run, places, place, settings, made, note, hides=bool(held_out))
        except ProviderError as error:
            hint = refusal_hint(str(error)) if made.isolation != "none" else ""
            made.trouble = Waiting("provider", f"{error} {hint}".strip())
        except InvalidReplyError as error:
            reason = f"'{visit.role}' gave no valid reply, even after two corrections: {error}"
            made.trouble = Waiting("suspend", reason, turns=len(made.conversation.replies))
        except (TemplateError, LocationError, SetupError) as error:
            made.trouble = Waiting("suspend", str(error))
        _look_back(made, place)
    if held_out and made.after != tree:
        present = run.repo.files(made.after)
        made.after = objects.edit_tree(
            made.after, {p: entry for p, entry in held_out.items() if p not in present}
        )
    made.seconds = round(time.monotonic() - began, 3)
    return made


def _converse(
    run: Run,
    places: Places,
    place: Place,
    settings: UserSettings,
    made: Attempt,
    note: Callable[[str], None],
    *,
    hides: bool,
) -> None:
    repo, visit, now = run.repo, made.visit, run.state.now
    role = run.start.workflow.roles[visit.role]
    head = now.head
    if hides or ((role.reviews or role.security) and head != run.start.base):
        # History would show the held-out tests, or tell a reviewer who wrote the change.
        head = repo.commit(place.holds, [] if hides else [run.start.base], "The change so far")
    if run.start.policy.setup:
        place.checkout.lend(head)
    prepared = place.environment.prepare(place.holds)
    place.checkout.lend(head)
    hooks.arm(
        place.checkout.git_dir,
        repo,
        run.start.policy,
        visit.role,
        role.writes,
        [] if role.read_only else now.allow,
    )
    access = places.access(place, places.held_out(made.before) if hides else {})
    access |= prepared.access | made.conversation.provider.access()
    sandbox = Sandbox(settings.sandbox, place.checkout.state / "scratch", access)
    made.isolation = sandbox.isolation
    tripwire = (
        None
        if sandbox.airtight
        else Tripwire(repo.git, repo.common, repo.top, modes_only=sandbox.stops_writes)
    )
    env = {"GIT_AGENT_RUN": run.id, "GIT_AGENT_ROLE": visit.role, "GIT_AGENT_VISIT": str(visit.number)}
    env |= {**prepared.env, **(tripwire.env if tripwire else {})}
    session = "" if role.reviews else _session(run, visit.role, made.seat)
    cwd = made.top / made.location
    request = Request(
        made.prompt, cwd, sandbox, env, role.read_only, role.timeout, note, made.seat.model, session
    )
    try:
        made.parsed = made.conversation.hold(request, run.start.workflow, visit.role, visit.turns)
    finally:
        made.findings += tripwire.findings() if tripwire else []


def _look_back(made: Attempt, place: Place) -> None:
    try:
        made.after = place.snapshot()
        unsaved = place.checkout.unsaved()
    except UserError as error:
        cause = error if isinstance(error, GitError) and place.checkout.exists() else "it is gone."
        made.trouble = Waiting("provider", f"The worktree cannot be read: {cause} `continue` rebuilds it.")
        place.holds = ""
        place.checkout.index.unlink(missing_ok=True)
        return
    for path in unsaved:
        place.holds = ""
        message = f"changed {path}, which is inside a submodule and cannot be delivered from here"
        made.findings.append(Finding("out-of-scope", "blocked", message, path))


def _writes_source(role: Role, allow: list[str]) -> bool:
    entries = [] if role.read_only else [*(["source"] if role.writes is None else role.writes), *allow]
    return any(entry == "source" or entry not in scope.CLASSES for entry in entries)


def _location(run: Run, visit: Visit, top: Path) -> str:
    wanted = context.render(run, visit.causes[0], visit.causes[0].edge.location).strip()
    folder = (top / wanted).resolve()
    # A path into the user's checkout or the run's worktree means the same place here.
    root = next((root for root in (top, run.worktree, run.repo.top) if folder.is_relative_to(root)), None)
    if (
        root is None
        or not (top / folder.relative_to(root)).is_dir()
        or not (top / folder.relative_to(root)).resolve().is_relative_to(top)
    ):
        raise LocationError(
            f"The location '{wanted}' is no folder inside the worktree. Roll back the step that named it."
        )
    return folder.relative_to(root).as_posix()


def _session(run: Run, role: str, seat: Seat) -> str:
    """The role's last conversation, unless it holds turns that a rollback or a fork has left behind."""
    for event in reversed(run.state.events):
        if isinstance(event, RolledBack):
            break
        if isinstance(event, Step) and event.role == role:
            return event.session if event.seat and event.seat.provider == seat.provider else ""
    return ""
