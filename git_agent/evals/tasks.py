"""A batch's file: a task a line, or YAML in which a task may have options of its own."""

import re
from pathlib import Path
from typing import NamedTuple

from git_agent.config import Budget, Name, Settings
from git_agent.engine.start import Options
from git_agent.errors import UserError
from git_agent.evidence.events import GateKind
from git_agent.yamlfile import Document, read_text


class Entry(Settings, frozen=True):
    task: Name
    workflow: str = ""
    provider: Name | tuple[Name, ...] = ()
    gate: GateKind | tuple[GateKind, ...] = ()
    allow: Name | tuple[Name, ...] = ()
    base: str = ""
    budget: Budget = Budget()


class File(Settings, frozen=True):
    tasks: list[Name | Entry]


class Task(NamedTuple):
    place: str
    """FILE:LINE."""
    text: str
    options: Options


def read(path: Path, options: Options) -> list[Task]:
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        found = _from_yaml(Document.read(path), options)
    else:
        lines = enumerate(map(str.strip, read_text(path).split("\n")), 1)
        # `#12` is an issue's number, and no comment.
        found = [Task(f"{path}:{n}", line, options) for n, line in lines if not re.match(r"$|#(?!\d)", line)]
    if not found:
        raise UserError(f"{path} holds no task. Write one on each line.")
    return found


def _from_yaml(document: Document, options: Options) -> list[Task]:
    keys: tuple[str, ...] = () if isinstance(document.value, list) else ("tasks",)
    entries = document.convert(File).tasks if keys else document.convert(list[Name | Entry])
    whole = (Entry(entry) if isinstance(entry, str) else entry for entry in entries)
    return [Task(document.place((*keys, n)), e.task, _with(options, e)) for n, e in enumerate(whole)]


def _with(options: Options, entry: Entry) -> Options:
    def listed(value: str | tuple[str, ...]) -> list[str]:
        return [value] if isinstance(value, str) else list(value)

    providers = listed(entry.provider)
    # A task's provider for every role also overrides those that the command line gives single roles.
    shared = options.providers if all("=" in choice for choice in providers) else ()
    return options._replace(
        workflow=entry.workflow or options.workflow,
        providers=[*shared, *providers],
        gates=[*options.gates, *([entry.gate] if isinstance(entry.gate, str) else entry.gate)],
        allow=[*options.allow, *listed(entry.allow)],
        base=entry.base or options.base,
        budget=options.budget | entry.budget,
    )
