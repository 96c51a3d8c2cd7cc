import click

from git_agent.audit.report import markdown
from git_agent.cli import acting, output
from git_agent.engine.driver import Driver
from git_agent.engine.merge import approve


@click.command("approve")
@output.run_argument
@click.option("--hash", "shown", metavar="H", help="Approve only the content with this hash.")
@output.json_option
def command(name: str | None, shown: str | None, as_json: bool) -> int:
    """Pass the gate that a run waits at; at the end, merge it.

    \b
    git agent approve
    git agent approve 7VQ4 --hash 3f1c9a0e
    """

    def go_on(driver: Driver) -> None:
        approve(driver, shown, markdown)
        driver.drive()

    return acting.act(name, as_json, go_on)
