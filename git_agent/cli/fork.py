import click

from git_agent.cli import acting, output, summary
from git_agent.config import user_settings
from git_agent.engine import home, runs, steer
from git_agent.engine.progress import Progress


@click.command("fork")
@click.argument("step")
@acting.provider_option
@output.json_option
def command(step: str, providers: tuple[str, ...], as_json: bool) -> None:
    """Make a new run that is paused just after a step of another.

    \b
    git agent fork 95ST8 --provider developer=codex
    """
    parent, seq = runs.find_step(home.locate(), step)
    summary.show(steer.fork(parent, seq, providers, user_settings(), Progress()), as_json)
