"""Finding and reading workflow files."""

from pathlib import Path
from typing import NamedTuple

from git_agent.config import config_home, shipped
from git_agent.errors import UserError, suggestion
from git_agent.workflow.mend import Draft
from git_agent.workflow.model import Workflow
from git_agent.workflow.validate import mistakes
from git_agent.yamlfile import Document

SUFFIXES = (".yaml", ".yml")
REPOSITORY_FOLDERS = (".git-agent/workflows", ".workflows", ".workflow")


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
    return checked(Document.read(path))


def checked(document: Document) -> Loaded:
    draft = Draft(document)
    found = [*draft.mistakes, *(mistakes(draft.workflow, draft.doubtful) if draft.workflow else ())]
    placed = [(*document.place(keys).rsplit(":", 1), text) for keys, text, _ in found]
    placed.sort(key=lambda entry: (entry[0] != document.name, entry[0], int(entry[1])))
    # Roles that share a schema through an alias share its mistakes too.
    lines = dict.fromkeys(f"{file}:{line}: {text}" for file, line, text in placed)
    return Loaded(None if any(mistake.fatal for mistake in found) else draft.workflow, list(lines))


def runnable(path: Path) -> tuple[Workflow, list[str]]:
    """The workflow, and the mistakes that it runs in spite of."""
    workflow, found = load(path)
    if workflow is None:
        raise UserError("\n".join(found))
    return workflow, found
