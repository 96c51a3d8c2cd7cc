import click

from git_agent.cli import acting, output
from git_agent.config import Budget
from git_agent.engine import steer
from git_agent.engine.driver import Driver


@click.command("continue")
@output.run_argument
@click.option("-m", "--message", "hint", default="", metavar="HINT", help="Say this to the next role.")
@acting.allow_option
@acting.provider_option
@acting.budget_option
@acting.steps_option
@output.json_option
def command(
    name: str | None,
    hint: str,
    allow: tuple[str, ...],
    providers: tuple[str, ...],
    budget: Budget,
    steps: int | None,
    as_json: bool,
) -> int:
    """Go on with a run that is paused, waiting or blocked.

    A blocked run needs -m, --allow or --provider. On a finished run, -m asks for more work.

    \b
    git agent continue -m "Round down to whole cents"
    git agent continue --allow tests/test_pricing.py
    """

    def go_on(driver: Driver) -> None:
        steer.resume(driver, acting.text_from(hint), allow, providers, budget)
        driver.drive(steps)

    return acting.act(name, as_json, go_on)
