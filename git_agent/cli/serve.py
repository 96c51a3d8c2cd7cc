import os
import stat
from contextlib import suppress
from functools import cache

import click

from git_agent.cli import extras, output
from git_agent.config import config_home
lazy from git_agent.api import Client
lazy from git_agent.web.app import serve


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Listen here, not on any free port.")
@output.json_option
def command(port: int, as_json: bool) -> None:
    """Serve the dashboard and the HTTP API on this machine.

    Open the link that it prints. Runs go on when it ends.
    """
    extras.require("web", "fastapi", "uvicorn")

    private = config_home() / "tokens" / f"serve-{os.getpid()}"

    @cache
    def explain() -> None:
        output.aside(
            "Open this link. Each lets one browser in, and then another is printed. Ctrl-C ends this."
        )

    def announce(link: str) -> None:
        explain()
        shown = {"url": link}
        # Agents can read most files, a log among them. The sandbox hides this folder.
        if stat.S_ISREG(os.fstat(1).st_mode):
            private.parent.mkdir(0o700, parents=True, exist_ok=True)
            private.write_text(f"{link}\n")
            shown = {"url": link.partition("#")[0], "link_file": str(private)}
        with suppress(BrokenPipeError):
            if as_json:
                output.json(shown)
            else:
                output.line(
                    shown["url"], f"(the link with its token is in {private})" * ("link_file" in shown)
                )

    client = Client()
    try:
        with suppress(KeyboardInterrupt):
            serve(client, port, announce)
    finally:
        private.unlink(missing_ok=True)
