import click

from git_agent.cli import acting, output
from git_agent.engine import decide
from git_agent.engine.driver import Driver


@click.command("deny")
@output.run_argument
@click.option(
    "-m", "--message", "why", default="", metavar="WHY", help="Send the work back with this reason."
)
@output.json_option
def command(name: str | None, why: str, as_json: bool) -> int:
    """Turn down what waits at a gate.

    With -m the work goes back to the role that made it. Without, the run is cancelled.

    \b
    git agent deny -m "Keep the old signature"
    """

    def deny(driver: Driver) -> None:
        decide.deny(driver, acting.text_from(why))
        driver.drive()

    return acting.act(name, as_json, deny)
