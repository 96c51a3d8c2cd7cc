"""What an agent may do without asking, and its half-done work while a person is asked."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from git_agent import scope
from git_agent.change import ABSENT, FILE, Change
from git_agent.checks.trees import paths_of
from git_agent.engine.run import Run
from git_agent.evidence.chain import canonical, digest
from git_agent.evidence.events import Waiting
from git_agent.evidence.finding import Finding
from git_agent.providers.permissions import Permissions
from git_agent.secrets import mask
from git_agent.text import one_line


class Parked(msgspec.Struct):
    """Where an agent stopped to ask. If this is lost, the attempt starts over."""

    asked: list[str]
    tree: str
    session: str
    commands: list[str] | None


def permissions(run: Run, name: str, top: Path, temp: Path) -> Permissions:
    role, state, paths = run.start.workflow.roles[name], run.state, paths_of(run.start.policy)

    def may_write(given: Path) -> bool:
        path = given.resolve()
        if not path.is_relative_to(top.resolve()):
            return path.is_relative_to(temp.resolve())
        relative = path.relative_to(top.resolve()).as_posix()
        # Where the content decides, the snapshot is judged: here it is as if a new file were added.
        change = Change(relative, ABSENT, FILE, "", "")
        return not role.read_only and (
            paths.mixed(relative)
            or not scope.violations([change], role.writes, paths, lambda _: b"", state.now.allow)
        )

    return Permissions(run.start.policy.shell, state.now.is_gated("shell", name), approved(run), may_write)


def approved(run: Run) -> set[str]:
    """The commands that a person has approved for the present tree."""
    hashes = {approval.hash for approval in run.state.now.approvals}
    asked = (event for event in run.state.events if isinstance(event, Waiting) and event.kind == "shell")
    return {command for one in asked if run.state.asking(one).hash in hashes for command in one.commands}


def breaches(commands: Sequence[str], allowed: Permissions) -> Iterator[Finding]:
    """Not every provider takes rules, so its record is held against them afterwards."""
    for command in [one for one in dict.fromkeys(commands) if allowed.decide(one, gate=False) != "allow"][:5]:
        message = f"The agent ran a command that the policy forbids or asks about: {one_line(mask(command))}"
        yield Finding("command-not-allowed", "reviewable", message)


def _file(run: Run, role: str, prompt: str) -> Path:
    key = canonical([run.state.now.cast[role], run.state.now.tree, prompt])
    return run.folder / f"parked-{digest(key)[:16]}"


def park(run: Run, role: str, prompt: str, parked: Parked) -> None:
    _file(run, role, prompt).write_bytes(msgspec.json.encode(parked))


def unpark(run: Run, role: str, prompt: str) -> Parked | None:
    """What the same agent left on the same orders, if what it asked has been approved."""
    path = _file(run, role, prompt)
    try:
        parked = msgspec.json.decode(path.read_bytes(), type=Parked)
    except FileNotFoundError, msgspec.DecodeError:
        return None
    path.unlink()
    is_there = run.repo.objects.find(parked.tree) is not None
    return parked if is_there and approved(run).issuperset(parked.asked) else None
