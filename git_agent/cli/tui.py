import click

from git_agent.cli import extras, output
from git_agent.errors import UserError
lazy from git_agent.api import Client
lazy from git_agent.tui.app import Console


@click.command("tui")
def command() -> None:
    """Watch and steer runs in the terminal.

    Runs go on when it ends.
    """
    extras.require("tui", "textual")

    client = Client()
    if not output.is_interactive():
        raise UserError("`tui` needs a terminal. In a script, use `git agent list` and `show` with --json.")

    Console(client).run()
