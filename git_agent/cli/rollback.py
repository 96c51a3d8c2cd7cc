import click

from git_agent.cli import acting, completion, output
from git_agent.engine.driver import Driver
from git_agent.engine.rollback import rollback
from git_agent.text import branch_name


@click.command("rollback")
@output.run_argument
@click.option(
    "--to",
    required=True,
    metavar="ROLE|STEP",
    shell_complete=completion.roles,
    help="Go to just before this step, or this role's latest.",
)
@output.json_option
def command(name: str | None, to: str, as_json: bool) -> int:
    """Return a run's code, position and verdict to before a stage.

    Nothing is deleted: to undo a rollback, give its own id to --to. A merged run gets a revert commit.

    \b
    git agent rollback --to developer
    """

    def go_back(driver: Driver) -> None:
        merged, event = driver.run.state.now.merged, rollback(driver, to)
        if merged and event.revert:
            output.aside(f"Reverted the merge with {event.revert[:12]} on {branch_name(merged.target)}.")
        output.aside(f"Rolled back. To undo this: git agent rollback {driver.run.id} --to {event.id}")

    return acting.act(name, as_json, go_back)
