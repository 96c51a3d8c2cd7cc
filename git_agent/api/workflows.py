"""Reading, checking and saving workflows, by name alone: no caller chooses a path."""

import re
from pathlib import Path

from git_agent.api import graph
from git_agent.api.model import Mistake, Validation, WorkflowInfo, WorkflowText
from git_agent.config import config_home, shipped
from git_agent.errors import RefusedError, UserError, suggestion
from git_agent.evidence.chain import digest
from git_agent.workflow import export, load
from git_agent.workflow.mend import Draft
from git_agent.yamlfile import MAX_BYTES, Document, read_text

NAME = r"\w[\w.-]{0,79}"


def listing(top: Path) -> list[WorkflowInfo]:
    return [_info(name, path) for name, path in sorted(load.available(top).items())]


def _info(name: str, path: Path) -> WorkflowInfo:
    try:
        workflow = load.load(path).workflow
    except UserError:
        workflow = None
    return WorkflowInfo(
        name,
        "built in" if _is_built_in(path) else "user" if path.is_relative_to(config_home()) else "repository",
        workflow.description if workflow else "",
        [role for role, given in workflow.roles.items() if not given.check] if workflow else [],
        workflow is not None,
    )


def _is_built_in(path: Path) -> bool:
    return path.is_relative_to(shipped("workflows"))


def find(top: Path, name: str) -> Path:
    known = load.available(top)
    if name not in known:
        raise UserError(f"Unknown workflow '{name}'. {suggestion(name, known)}")
    return known[name]


def _home(top: Path, name: str) -> Path:
    """Where the workflow is saved: in its own file, or in the repository for a new or built-in one."""
    if not re.fullmatch(NAME, name):
        raise UserError("A workflow's name has up to 80 letters, digits, dots and hyphens. Choose another.")
    path = load.available(top).get(name)
    if path and path.is_relative_to(config_home()):
        return path
    path = path if path and not _is_built_in(path) else top / load.REPOSITORY_FOLDERS[0] / f"{name}.yaml"
    # A repository could link a workflow to the user's settings, or to git's.
    if path.resolve() != path:
        raise UserError(f"{path} is reached through a link. Edit the file that it leads to by hand.")
    return path


def _version(path: Path) -> str:
    return digest(path.read_bytes()) if path.exists() else ""


def read(top: Path, name: str) -> WorkflowText:
    home = _home(top, name)
    place = home.relative_to(top) if home.is_relative_to(top) else home
    # A copy of a built-in one is saved away from the files that it includes.
    path = find(top, name)
    text = export.as_yaml(load.runnable(path)[0]) if _is_built_in(path) else read_text(path)
    return WorkflowText(name, text, str(place), _version(home))


def validate(top: Path, name: str, text: str) -> Validation:
    content = text.encode(errors="replace")
    if len(content) > MAX_BYTES:
        raise UserError("The workflow is over the limit of 1 MiB. Shorten it.")
    home = _home(top, name)
    try:
        document = Document(content, home.name, home)
        workflow, found = load.checked(document)
        drawn = workflow or Draft(document).workflow
    except UserError as error:
        workflow, drawn, found = None, None, [str(error)]
    places = [re.match(rf"{re.escape(home.name)}:(\d+): (.*)", line, re.DOTALL) for line in found]
    mistakes = [
        Mistake(int(place[1]), place[2]) if place else Mistake(None, line)
        for place, line in zip(places, found, strict=True)
    ]
    return Validation(workflow is not None, mistakes, graph.of_workflow(drawn) if drawn else None)


def save(top: Path, name: str, text: str, version: str) -> WorkflowText:
    home, checked = _home(top, name), validate(top, name, text)
    if not checked.runnable:
        raise UserError(f"The workflow cannot run, so it was not saved: {checked.mistakes[0].message}")
    if version != _version(home):
        raise RefusedError(
            f"{home.name} holds text that you have not opened, so nothing was saved. "
            "Open it again, or save under another name."
        )
    home.parent.mkdir(parents=True, exist_ok=True)
    home.write_bytes(text.encode(errors="replace"))
    return read(top, name)
