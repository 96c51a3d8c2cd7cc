import click

from git_agent.cli import acting, output
from git_agent.engine import home, runs, steer


@click.command("cancel")
@output.run_argument
@output.json_option
def command(name: str | None, as_json: bool) -> int:
    """End a run without merging. Its work and evidence stay in git.

    \b
    git agent cancel 7VQ4
    """
    here = home.locate()
    steer.stop(here.repo, id := runs.resolve(here, name, to_act=True))
    return acting.act(id, as_json, steer.cancel)
