from contextlib import suppress

import click

from git_agent.cli import output, summary
from git_agent.config import user_settings
from git_agent.engine import home, runs, steer
from git_agent.engine.driver import opened
from git_agent.engine.progress import Progress
from git_agent.errors import RefusedError


@click.command("stop")
@output.run_argument
@output.json_option
def command(name: str | None, as_json: bool) -> None:
    """Pause a run that is going. Its agents have ended when this returns.

    \b
    git agent stop 7VQ4
    """
    here = home.locate()
    steer.stop(here.repo, id := runs.resolve(here, name, to_act=True))
    # After a crash, this is what makes the worktree the person's again.
    with suppress(RefusedError), opened(here.repo, id, user_settings(), Progress()):
        pass
    summary.show(runs.load(here, id), as_json)
