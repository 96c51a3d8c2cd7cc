import time

import click

from git_agent.cli import output, summary
from git_agent.engine import background, home, runs
from git_agent.engine.run import is_driven
from git_agent.errors import UserError


@click.command("wait")
@output.run_argument
@output.json_option
def command(name: str | None, as_json: bool) -> int:
    """Wait until a run ends or needs you, and exit as `run` would.

    \b
    git agent run --background "Add a --json option" && git agent wait
    """
    here = home.locate()
    id = runs.resolve(here, name)
    while is_driven(here.repo, id):
        time.sleep(0.05)
    run = runs.load(here, id)
    if why := background.failure(run):
        raise UserError(f"Run {id} is paused, because its background process failed: {why}")
    status = summary.conclude(run, as_json)
    if not background.was_killed(run):
        return status
    output.aside(f"The process that drove run {id} was killed. Its finished stages are kept.")
    return summary.WAITS
