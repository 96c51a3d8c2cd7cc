"""Printing. Everything passes through here, so that no text can steer the terminal."""

import json as jsonlib
import os
import sys
from contextlib import suppress
from functools import partial
from typing import Any

import click
import msgspec

from git_agent.cli import completion, pager
from git_agent.text import printable

_COLORS = {
    **dict.fromkeys(("ready", "merged", "passed", "ok"), "green"),
    **dict.fromkeys(("reviewable", "waiting", "paused"), "yellow"),
    **dict.fromkeys(("risky", "blocked", "failed", "discarded"), "red"),
    "running": "cyan",
}


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
workflow_option = partial(
    click.option, "-w", "--workflow", metavar="NAME|FILE", shell_complete=completion.workflows
)
run_argument = click.argument("name", metavar="[RUN]", required=False, shell_complete=completion.run_ids)


class Styled(str):
    """Text that is printable but for our own colours."""

    __slots__ = ()


def style(text: str, **how: Any) -> Styled:
    text = printable(text)
    return Styled(text if os.environ.get("NO_COLOR") else click.style(text, **how))


def word(text: str, width: int = 0) -> Styled:
    """A state, status or verdict in its colour."""
    return style(text.ljust(width), fg=_COLORS.get(text), bold=True)


def _joined(parts: tuple[str, ...]) -> str:
    return " ".join(part if isinstance(part, Styled) else printable(part) for part in parts).rstrip()


def is_read() -> bool:
    """Whether a person reads stdout, on a terminal or through a pager."""
    return sys.stdout.isatty() or pager.IN_USE in os.environ


def line(*parts: str) -> None:
    click.echo(_joined(parts), color=is_read())


def aside(*parts: str) -> None:
    """Progress and errors. A run outlives the terminal or pipe that watched it."""
    with suppress(OSError):
        click.echo(_joined(parts), err=True)


def json(value: Any) -> None:
    click.echo(jsonlib.dumps(msgspec.to_builtins(value), indent=2 if sys.stdout.isatty() else None))


def patch(content: bytes) -> None:
    """A diff: coloured on a terminal, and byte for byte anywhere else."""
    if not is_read():
        click.echo(content, nl=False)
        return
    colors = {"+": "green", "-": "red", "@": "cyan"}
    for row in content.decode(errors="replace").removesuffix("\n").split("\n"):
        is_header = row.startswith(("diff ", "--- ", "+++ "))
        line(style(row, bold=True) if is_header else style(row, fg=colors.get(row[:1])))


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
