import os
from pathlib import Path
from typing import Any

import click

from git_agent.audit.origins import Line, Origins, blame
from git_agent.audit.scratch import scratch
from git_agent.audit.trust import trusted
from git_agent.audit.view import role_name
from git_agent.cli import output
from git_agent.engine import home
from git_agent.errors import UserError
from git_agent.text import one_line, some


@click.command("blame")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--rev", metavar="REV", help="The file as it is in this commit.")
@click.option("--signers", type=click.Path(path_type=Path), metavar="FILE", help="Trust these keys.")
@output.json_option
def command(file: Path, rev: str | None, signers: Path | None, as_json: bool) -> None:
    """Show the run, step, role, provider, model and verdict behind each line.

    \b
    git agent blame shop/pricing.py --rev v1.4
    """
    here = home.locate()
    repo = here.checkout()
    path = os.path.relpath(file.absolute().parent.resolve() / file.name, repo.top.resolve())
    if path.split("/")[0] == "..":
        raise UserError(f"{file} is outside this repository. Name a file in {repo.top}.")
    lines = blame(repo, path, *([repo.require(rev or "HEAD")] if rev or repo.bare else []))
    with scratch(here.repo) as view:
        origins = Origins(view, trusted(here.repo, signers))
        rows = [_row(origins, line) for line in lines]
    if absent := origins.absent():
        output.aside(f"Commits here name runs that this clone lacks: {some(absent)}. Try `git agent fetch`.")
    if as_json:
        output.json({"path": path, "lines": rows})
        return
    table = [[one_line(cell, 30) for cell in _cells(row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row, cells in zip(rows, table, strict=True):
        *names, verdict = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        number = str(row["line"]).rjust(len(str(len(rows))))
        shown = output.word(verdict.rstrip(), len(verdict))
        output.line(
            output.style(" ".join(names), dim=not row["run"]), shown, f"{number})", row["text"].rstrip("\r")
        )


def _row(origins: Origins, line: Line) -> dict[str, Any]:
    is_committed = bool(line.commit.strip("0"))
    state, step = (origins.author(line) if is_committed else None) or (None, None)
    return {
        "line": line.number,
        "text": line.text,
        "commit": line.commit if is_committed else None,
        "author": line.author,
        "run": state and state.start.run,
        "step": step and step.id,
        "role": role_name(step) if step else state and "rollback",
        "provider": step and step.seat and step.seat.provider,
        "model": (step and step.seat and step.seat.model) or None,
        "verdict": step and state and state.verdict,
        "unverified": origins.unverified(line.commit) if is_committed and not state else None,
    }


def _cells(row: dict[str, Any]) -> list[str]:
    if not row["run"]:
        return [
            (row["commit"] or "")[:12],
            row["unverified"] or "",
            "",
            row["author"],
            "unverified" * bool(row["unverified"]),
        ]
    who = ":".join(filter(None, [row["provider"], row["model"]])) or row["author"]
    return [row["run"], row["step"] or "", row["role"], who, row["verdict"] or ""]
