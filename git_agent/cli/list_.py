import time

import click

from git_agent.cli import output
from git_agent.engine import home, runs
from git_agent.text import one_line


@click.command("list")
@output.json_option
def command(as_json: bool) -> None:
    """List this repository's runs, the latest first."""
    found = runs.summaries(home.locate().repo)
    if as_json:
        output.json({"runs": found})
        return
    if not found:
        output.aside('There are no runs here yet. Start one with `git agent run "TASK"`.')
    for run in found:
        started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started / 1000))
        state, verdict = output.word(run.state, 9), output.word(run.verdict or "-", 10)
        output.line(
            run.id, started, state, verdict, one_line(run.workflow, 12).ljust(12), one_line(run.task, 60)
        )
