"""One attempt by an agent at a role: context pack, sandbox, conversation, snapshot. It records nothing."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from git_agent import hooks, scope
from git_agent.change import ABSENT
from git_agent.config import UserSettings
from git_agent.engine import artifacts, consent, context
from git_agent.engine.conversation import Conversation
from git_agent.engine.ownership import own_changes
from git_agent.engine.places import Place, Places
from git_agent.engine.run import Run
from git_agent.errors import UserError
from git_agent.evidence.events import RolledBack, Seat, Step, Waiting
from git_agent.evidence.finding import Finding
from git_agent.judge.wording import fenced
from git_agent.providers import registry
from git_agent.providers.protocol import NeedsApprovalError, ProviderError, Reply, Request
from git_agent.secrets import mask
from git_agent.state.position import Visit
from git_agent.store.git import GitError
from git_agent.store.objects import Entry
from git_agent.workflow.model import SUSPEND, Role
from git_agent.workflow.reply import InvalidReplyError, Parsed
from git_agent.workflow.template import TemplateError
from git_agent.workspace.environment import SetupError
from git_agent.workspace.sandbox import Sandbox, refusal_hint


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
    parked: consent.Parked | None = None
    """Where it had stopped to ask, if it goes on from there."""
    artifacts: list[str] = field(default_factory=list)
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
    variables = registry.checked(seat.provider, settings).env
    made = Attempt(visit, seat, Conversation(registry.find(seat.provider, settings), variables), tree, tree)
    role, objects = run.start.workflow.roles[visit.role], run.repo.objects
    held_out = places.held_out(tree) if _writes_source(role, run.state.now.allow) else {}
    with places.stage(copy) as place:
        place.hold(_without(run, tree, held_out))
        try:
            made.prompt, made.top = context.pack(run, visit), place.checkout.path
            made.location = _location(run, visit, made.top)
            made.parked = consent.unpark(run, visit.role, made.prompt)
            _converse(run, places, place, settings, made, note, held_out)
        except NeedsApprovalError as error:
            made.trouble = Waiting("shell", str(error), commands=[mask(one) for one in error.commands])
        except ProviderError as error:
            hint = refusal_hint(str(error)) if made.isolation != "none" else ""
            made.trouble = Waiting("provider", made.conversation.hidden(f"{error} {hint}".strip()))
        except InvalidReplyError as error:
            reason = f"'{visit.role}' gave no valid reply, even after two corrections: {error}"
            made.trouble = Waiting("suspend", reason, turns=len(made.conversation.replies))
        except (TemplateError, LocationError, SetupError) as error:
            made.trouble = Waiting("suspend", str(error))
        _look_back(made, place)
    if held_out and made.after != tree:
        present = run.repo.files_at(made.after, held_out)
        made.after = objects.edit_tree(
            made.after, {p: entry for p, entry in held_out.items() if p not in present}
        )
    _afterwards(run, made)
    made.seconds = round(time.monotonic() - began, 3)
    return made


def _without(run: Run, tree: str, held_out: Mapping[str, Entry]) -> str:
    return run.repo.objects.edit_tree(tree, dict.fromkeys(held_out)) if held_out else tree


def _afterwards(run: Run, made: Attempt) -> None:
    conversation = made.conversation
    is_blind = not any(answer.saw_worktree for answer in conversation.replies)
    if made.trouble and made.trouble.kind == "shell":
        if conversation.unfinished and (session := conversation.unfinished[-1].session):
            parked = consent.Parked(made.trouble.commands, made.after, session, conversation.commands)
            consent.park(run, made.visit.role, made.prompt, parked)
    elif is_blind and made.parsed and made.parsed[0] != SUSPEND and made.after == made.before:
        made.trouble = Waiting(
            "provider",
            f"'{made.seat.provider}' cannot reach the worktree {made.top}: it neither read nor changed "
            "a file there. Give it this machine's files at the same paths, or choose another provider.",
        )


def _converse(
    run: Run,
    places: Places,
    place: Place,
    settings: UserSettings,
    made: Attempt,
    note: Callable[[str], None],
    held_out: Mapping[str, Entry],
) -> None:
    repo, visit, now = run.repo, made.visit, run.state.now
    role = run.start.workflow.roles[visit.role]
    head, hides = now.head, bool(held_out)
    if hides or ((role.reviews or role.security) and head != run.start.base):
        # History would show the held-out tests, or tell a reviewer who wrote the change.
        head = repo.commit(place.holds, [] if hides else [run.start.base], "The change so far")
    own = own_changes(repo, now, visit.role, now.tree)
    only = [change.old_id for change in own if change.old_mode != ABSENT] if hides else None
    if run.start.policy.setup:
        place.checkout.lend(head, only)
    prepared = place.environment.prepare(place.holds)
    place.checkout.lend(head, only)
    if made.parked:
        place.hold(_without(run, made.parked.tree, held_out))
    allow = [] if role.read_only else now.allow
    hooks.arm(place.checkout.git_dir, repo, run.start.policy, visit.role, role.writes, allow, own)
    access = places.access(place, held_out)
    access |= prepared.access | made.conversation.provider.access()
    sandbox = Sandbox(
        registry.confinement(made.seat.provider, settings), place.checkout.state / "scratch", access
    )
    made.isolation, tripwire = sandbox.isolation, sandbox.tripwire(repo)
    env = {"GIT_AGENT_RUN": run.id, "GIT_AGENT_ROLE": visit.role, "GIT_AGENT_VISIT": str(visit.number)}
    env |= {**prepared.env, **(tripwire.env if tripwire else {})}
    env |= artifacts.lend(run, sandbox.temp, made.prompt)
    try:
        _hold(run, made, sandbox, env, note)
    finally:
        made.findings += tripwire.findings() if tripwire else []
        made.artifacts = artifacts.collect(run, sandbox.temp)


def _hold(
    run: Run, made: Attempt, sandbox: Sandbox, env: dict[str, str], note: Callable[[str], None]
) -> None:
    name, conversation = made.visit.role, made.conversation
    role, opening = run.start.workflow.roles[name], ""
    session = "" if role.is_reviewer else _session(run, name, made.seat)
    if made.parked:
        session = made.parked.session
        conversation.unfinished.append(Reply("", commands=made.parked.commands))
        asked = "\n".join(map(fenced, made.parked.asked))
        opening = (
            f"# Approved\n\nA person has approved exactly this:\n\n{asked}\n\n"
            "Your changes to files are still there. Go on from where you stopped.\n"
        )
    request = Request(
        *(made.prompt, made.top / made.location, sandbox, env, role.read_only, role.timeout, note),
        model=made.seat.model,
        session=session,
        permissions=consent.permissions(run, name, made.top, sandbox.temp),
        outages=_outages(run, name),
    )
    made.parsed = conversation.hold(request, run.start.workflow, name, made.visit.turns, opening)
    made.findings += consent.breaches(conversation.commands or (), request.permissions)


def _outages(run: Run, role: str) -> int:
    count = 0
    for event in run.state.events:
        if isinstance(event, Step) and event.role == role and not event.offences:
            count = 0
        count += isinstance(event, Waiting) and (event.kind, event.role) == ("provider", role)
    return count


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
