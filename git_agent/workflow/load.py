"""Finding and reading workflow files."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from git_agent.config import config_home, shipped
from git_agent.errors import UserError, suggestion
from git_agent.workflow.model import Workflow
from git_agent.workflow.validate import Mistake, mistakes
from git_agent.yamlfile import Document, Keys

SUFFIXES = (".yaml", ".yml")
REPOSITORY_FOLDERS = (".git-agent/workflows", ".workflows", ".workflow")
_STAND_IN = Workflow("", {}, {})


class Loaded(NamedTuple):
    workflow: Workflow | None
    """None where a mistake keeps it from running."""
    mistakes: list[str]


def available(top: Path | None) -> dict[str, Path]:
    """Workflows by name. The repository's hide the user's, which hide the built-in ones."""
    own = [top / folder for folder in REPOSITORY_FOLDERS] if top else []
    found: dict[str, Path] = {}
    for folder in (*own, config_home() / "workflows", shipped("workflows")):
        for suffix in SUFFIXES:
            for path in sorted(folder.glob(f"*{suffix}")):
                found.setdefault(path.stem, path)
            for path in sorted(folder.glob(f"*/index{suffix}")):
                found.setdefault(path.parent.name, path)
    return found


def locate(name: str, top: Path | None) -> Path:
    """The file that a name or a path stands for."""
    known = available(top)
    if name in known:
        return known[name]
    path = Path(name)
    if file := next((p for p in (path, *(path / f"index{s}" for s in SUFFIXES)) if p.is_file()), None):
        return file
    if path.suffix in SUFFIXES or "/" in name:
        raise UserError(f"There is no workflow file {name}. Check the path.")
    raise UserError(f"Unknown workflow '{name}'. {suggestion(name, known)}")


def load(path: Path) -> Loaded:
    document = Document.read(path)
    value, found = document.settings(), []
    try:
        workflow = msgspec.convert(value, Workflow)
    except msgspec.ValidationError:
        # Leave out what is misshapen, so that the mistakes in the rest are found too.
        for keys, message in reversed(list(document.mistakes(Workflow))):
            stray = message.startswith("unknown key") and "Did you mean" not in message
            found.append(Mistake(keys, message, fatal=not stray))
            _drop(value, keys)
        workflow = _salvaged(value)
    if workflow is not _STAND_IN:
        found += mistakes(workflow)
    runs = workflow is not _STAND_IN and not any(mistake.fatal for mistake in found)
    placed = sorted(
        ((document.place(keys).rpartition(":"), text) for keys, text, _ in found), key=_file_order
    )
    return Loaded(workflow if runs else None, [f"{''.join(place)}: {text}" for place, text in placed])


def _file_order(entry: tuple[tuple[str, str, str], str]) -> tuple[str, int]:
    (file, _, line), _ = entry
    return file, int(line)


def _drop(value: Any, keys: Keys) -> None:
    for key in keys[:-1]:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, dict) and keys:
        value.pop(keys[-1], None)


def _salvaged(value: Any) -> Workflow:
    if not isinstance(value, dict):
        return _STAND_IN
    for edges in value.get("graph", {}).values():
        for status in [status for status, edge in edges.items() if "role" not in edge]:
            del edges[status]
    try:
        return msgspec.convert({"name": "unnamed", **value}, Workflow)
    except msgspec.ValidationError:
        return _STAND_IN
