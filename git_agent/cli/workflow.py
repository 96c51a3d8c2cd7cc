import json
import re
from pathlib import Path

import click
import msgspec

from git_agent.cli import completion, output, pager
from git_agent.config import config_home, shipped
from git_agent.engine import home
from git_agent.errors import UserError
from git_agent.store.repo import NotARepositoryError
from git_agent.text import count, one_line
from git_agent.workflow import export, load
from git_agent.workflow.model import Workflow
from git_agent.yamlfile import Document, read_bounded

name_argument = click.argument("name", metavar="NAME|FILE", shell_complete=completion.workflows)


@click.group("workflow")
def command() -> None:
    """List, inspect, validate and create workflows.

    \b
    git agent workflow new team --from dev
    git agent workflow validate team
    """


def _top() -> Path:
    try:
        return home.locate().repo.top
    except NotARepositoryError:
        return Path.cwd()


def _origin(path: Path) -> str:
    places = {"built-in": shipped("workflows"), "user": config_home() / "workflows"}
    return next((name for name, folder in places.items() if path.is_relative_to(folder)), "repository")


def _read(name: str) -> tuple[Path, Workflow]:
    path = load.locate(name, _top())
    workflow, mistakes = load.runnable(path)
    for mistake in mistakes:
        output.aside(mistake)
    return path, workflow


@command.command("list")
@output.json_option
def list_(as_json: bool) -> None:
    """List the workflows that can be named here."""
    rows = []
    for name, path in sorted(load.available(_top()).items()):
        try:
            value = Document.read(path).value
            description = str(value.get("description") or "") if isinstance(value, dict) else ""
        except UserError:
            description = f"It cannot be read; see `git agent workflow validate {name}`."
        rows.append({"name": name, "origin": _origin(path), "path": str(path), "description": description})
    if as_json:
        output.json({"workflows": rows})
    width = max(len(row["name"]) for row in rows)
    for row in [] if as_json else rows:
        name, origin = row["name"].ljust(width), row["origin"].ljust(10)
        output.line(
            output.style(name, bold=True), output.style(origin, dim=True), one_line(row["description"])
        )


@command.command("show")
@name_argument
@output.json_option
def show(name: str, as_json: bool) -> None:
    """Print a workflow, with its includes written out.

    \b
    git agent workflow show fix
    """
    path, workflow = _read(name)
    if as_json:
        output.json({**msgspec.to_builtins(workflow), "path": str(path)})
    else:
        with pager.paged():
            output.line(f"# {one_line(str(path), 500)}\n{export.as_yaml(workflow)}")


@command.command("validate")
@click.argument("names", metavar="[NAME|FILE]...", shell_complete=completion.workflows, nargs=-1)
@output.json_option
def validate(names: tuple[str, ...], as_json: bool) -> int:
    """Report every mistake in these workflows, or in all that can be named here.

    \b
    git agent workflow validate team
    """
    top, mistakes = _top(), []
    paths = [load.locate(name, top) for name in names] or list(load.available(top).values())
    for path in paths:
        try:
            mistakes += load.load(path).mistakes
        except UserError as error:
            mistakes.append(str(error))
    if as_json:
        error_text = {"error": "\n".join(mistakes)} if mistakes else {}
        output.json({"ok": not mistakes, "mistakes": mistakes, **error_text})
    else:
        for mistake in mistakes:
            output.line(mistake)
        output.line(f"Found {count(len(mistakes), 'mistake')} in {count(len(paths), 'workflow')}.")
    return UserError.exit_code if mistakes else 0


@command.command("graph")
@name_argument
@click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
@output.json_option
def graph(name: str, mermaid: bool, as_json: bool) -> None:
    """Draw a workflow's roles and edges.

    \b
    git agent workflow graph dev
    """
    _, workflow = _read(name)
    chart = "\n".join(export.as_mermaid(workflow))
    if as_json:
        output.json({"name": workflow.name, "graph": workflow.graph, "mermaid": chart})
    else:
        output.line(chart if mermaid else "\n".join(export.as_lines(workflow)))


@command.command("new")
@click.argument("name")
@click.option(
    "--from",
    "model",
    metavar="NAME|FILE",
    shell_complete=completion.workflows,
    help="Begin with a copy of this workflow.",
)
@output.json_option
def new(name: str, model: str | None, as_json: bool) -> None:
    """Write a workflow for this repository, for you to edit.

    \b
    git agent workflow new team --from dev
    """
    if model:
        text = export.as_yaml(msgspec.structs.replace(_read(model)[1], name=name))
    else:
        text = export.STARTER.replace("NAME", json.dumps(name, ensure_ascii=False), 1)
    _write(_top() / load.REPOSITORY_FOLDERS[0], name, text.encode(), as_json, force=False)


@command.command("add")
@click.argument("file")
@click.option("--force", is_flag=True, help="Replace your workflow of that name.")
@output.json_option
def add(file: str, force: bool, as_json: bool) -> None:
    """Copy a workflow to your own folder, for all of your repositories.

    \b
    git agent workflow add team.yaml
    """
    path, workflow = _read(file)
    stands_alone = not Document.read(path).included
    content = read_bounded(path) if stands_alone else export.as_yaml(workflow).encode()
    _write(config_home() / "workflows", workflow.name, content, as_json, force=force)


@command.command("schema")
@output.json_option
def schema(as_json: bool) -> None:
    """Print the JSON Schema of a workflow file, for editors."""
    output.line(json.dumps(export.json_schema(), indent=2))


def _write(folder: Path, name: str, content: bytes, as_json: bool, *, force: bool) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,79}", name):
        raise UserError(f"'{one_line(name)}' cannot name a file. Use letters, digits, '-' and '_'.")
    path = folder / f"{name}.yaml"
    taken = [
        p for s in load.SUFFIXES for p in (folder / f"{name}{s}", folder / name / f"index{s}") if p.exists()
    ]
    if taken and not force and not (taken == [path] and path.read_bytes() == content):
        raise UserError(f"{taken[0]} exists. Edit or remove it, or choose another name.")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if as_json:
        output.json({"name": name, "path": str(path)})
    else:
        output.line(f'Wrote {path}. Use it with `git agent run -w {name} "TASK"`.')
