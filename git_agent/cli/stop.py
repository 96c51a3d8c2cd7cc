import click

from git_agent.cli import output, summary
from git_agent.engine import home, runs, steer


@click.command("stop")
@output.run_argument
@output.json_option
def command(name: str | None, as_json: bool) -> None:
    """Pause a run that is going. Its agents have ended when this returns."""
    here = home.locate()
    steer.stop(here.repo, id := runs.resolve(here, name))
    summary.show(runs.load(here, id), as_json)
