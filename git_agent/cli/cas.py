import base64
import sys
from typing import BinaryIO

import click

from git_agent.cli import output
from git_agent.engine import artifacts, home
from git_agent.errors import UserError
from git_agent.evidence.chain import digest
lazy from git_agent.engine import nodes


@click.group("cas")
def command() -> None:
    """Store an artifact, or read any node by its id.

    \b
    git agent cas put profile.json
    git agent cas get 95ST8MZ0QTKP9
    """


@command.command("put")
@click.argument("file", type=click.File("rb"), default="-")
@output.json_option
def put(file: BinaryIO, as_json: bool) -> None:
    """Store a file, or stdin, and print its id. What a role puts is kept with its run.

    \b
    git agent cas put coverage.xml
    """
    content = file.read(artifacts.MAX_BYTES + 1)
    if len(content) > artifacts.MAX_BYTES:
        raise UserError("An artifact can hold 16 MiB. Compress or split it.")
    stage = artifacts.stage_folder()
    key = artifacts.put_in_stage(stage, content) if stage else artifacts.put(home.locate().repo, content)
    if as_json:
        output.json({"id": artifacts.short(key), "sha256": key})
    else:
        output.line(artifacts.short(key))


@command.command("get")
@click.argument("name", metavar="ID")
@output.json_option
def get(name: str, as_json: bool) -> None:
    """Print an artifact, event, prompt, reply or transcript, by its id or SHA-256.

    \b
    git agent cas get 95ST8MZ0QTKP9
    """
    if stage := artifacts.stage_folder():
        content = artifacts.get_in_stage(stage, name)
    else:
        content = nodes.find(home.locate().repo, name)
    if as_json:
        key = digest(content)
        try:
            body = {"content": content.decode()}
        except UnicodeDecodeError:
            body = {"base64": base64.b64encode(content).decode()}
        output.json({"id": artifacts.short(key), "sha256": key, **body})
    elif sys.stdout.isatty():
        output.line(content.decode(errors="replace"))
    else:
        click.echo(content, nl=False)
