"""The file that holds a scope: three lines for `hooks/check-scope`, then JSON for `check.py`."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from git_agent import scope
from git_agent.change import Change
from git_agent.config import Policy
from git_agent.errors import UserError, suggestion
from git_agent.store.repo import Repo
lazy from git_agent.config import shipped
lazy from git_agent.workflow import load


class Limit(NamedTuple):
    name: str
    writes: Sequence[str] | None
    allow: Sequence[str] = ()


def file_of(repo: Repo) -> Path:
    """Each checkout has its own."""
    return repo.git_dir / "agent-scope"


def write(file: Path, limit: Limit, policy: Policy, since: str = "", own: Sequence[Change] = ()) -> None:
    """`since` is the commit that a stage began at."""
    program = Path(__file__).with_name("check.py")
    libraries = [p for p in sys.path if Path(p).is_absolute() and Path(p) != Path.cwd()]
    data = {
        **limit._asdict(),
        "paths": policy.class_patterns(),
        "own": {change.path: {"old_mode": change.old_mode, "old_id": change.old_id} for change in own},
        "imports": [str(program.parents[2]), *libraries],
    }
    draft = file.with_suffix(".new")
    draft.write_bytes(os.fsencode(f"{sys.executable}\n{program}\n{since}\n{json.dumps(data)}\n"))
    draft.replace(file)


def read(file: Path) -> Limit | None:
    try:
        data = json.loads(file.read_bytes().split(b"\n")[3])
        return Limit(data["name"], data["writes"], data["allow"])
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(f"{file} is damaged. Set the scope again, or clear it with `--clear`.") from error


def is_runnable(file: Path) -> bool:
    """Whether the Python and the program that the file names are still there."""
    return all(os.access(line, os.R_OK) for line in file.read_bytes().split(b"\n")[:2])


def named(repo: Repo, name: str, workflow: str | None) -> Limit:
    """A path class, or a role of that workflow, or else of the first workflow that has it."""
    if name in scope.CLASSES and not workflow:
        return Limit(name, [name])

    found = [load.locate(workflow, repo.top)] if workflow else list(load.available(repo.top).values())
    # The user's own come first, and then the default one.
    found.sort(key=lambda path: path.is_relative_to(shipped("workflows")) * (1 + (path.stem != "fix")))
    known: set[str] = set() if workflow else set(scope.CLASSES)
    for path in found:
        loaded, mistakes = load.load(path)
        if workflow and not loaded:
            raise UserError("\n".join(mistakes))
        roles = loaded.roles if loaded else {}
        if role := roles.get(name):
            return Limit(name, [] if role.read_only else role.writes)
        known |= roles.keys()
    raise UserError(f"'{name}' is no path class or role. {suggestion(name, known)}")
