from collections.abc import Sequence

import click

from git_agent.cli import acting, output
from git_agent.engine import home, memory

role_option = click.option("--role", "roles", multiple=True, help="Tell it only to this role.")


@click.group("memory", invoke_without_command=True)
@output.json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Keep facts about the project that every agent is told.

    \b
    git agent memory add "Money is kept in whole cents."
    git agent memory proposals
    git agent memory promote 3f1c9a0e
    """
    if context.invoked_subcommand is None:
        context.invoke(list_, as_json=as_json)


@command.command("list")
@output.json_option
def list_(as_json: bool) -> None:
    """List the entries."""
    hint = 'There are no entries. Add one with `git agent memory add "FACT"`.'
    _print("entries", memory.entries(home.locate().repo), hint, as_json)


@command.command("proposals")
@output.json_option
def proposals(as_json: bool) -> None:
    """List what roles have proposed."""
    _print("proposals", memory.proposals(home.locate().repo), "No role has proposed anything new.", as_json)


@command.command("add")
@click.argument("text")
@role_option
@output.json_option
def add(text: str, roles: tuple[str, ...], as_json: bool) -> None:
    """Add an entry. A TEXT of - is read from stdin.

    \b
    git agent memory add "Money is kept in whole cents." --role developer
    """
    _added(memory.add(home.locate().repo, acting.text_from(text), list(roles)), as_json)


@command.command("promote")
@click.argument("name", metavar="ID")
@role_option
@output.json_option
def promote(name: str, roles: tuple[str, ...], as_json: bool) -> None:
    """Make a proposal an entry.

    \b
    git agent memory promote 3f1c9a0e
    """
    _added(memory.promote(home.locate().repo, name, list(roles)), as_json)


@command.command("rm")
@click.argument("name", metavar="ID")
@output.json_option
def remove(name: str, as_json: bool) -> None:
    """Remove an entry.

    \b
    git agent memory rm 3f1c9a0e
    """
    id = memory.remove(home.locate().repo, name)
    if as_json:
        output.json({"removed": id})
    else:
        output.line(f"Removed {memory.FOLDER}/{id}.md")


def _added(entry: memory.Entry, as_json: bool) -> None:
    path = f"{memory.FOLDER}/{entry.id}.md"
    if as_json:
        output.json({**entry._asdict(), "path": path})
    else:
        output.line(f"Added {path}. New runs use it; commit it to share it.")


def _print(key: str, items: Sequence[memory.Entry | memory.Proposal], if_none: str, as_json: bool) -> None:
    if as_json:
        output.json({key: [item._asdict() for item in items]})
        return
    for item in items:
        who = (
            f"by {item.role}"
            if isinstance(item, memory.Proposal)
            else item.roles and f"for {', '.join(item.roles)}"
        )
        about = [f"from run {item.run}" if item.run else "", who or ""]
        output.line(output.style(item.id, bold=True), output.style(" ".join(filter(None, about)), dim=True))
        output.line(" ", item.text.replace("\n", "\n  "))
    if not items:
        output.line(if_none)
