"""What the commands that act on a run share."""

import sys
from collections.abc import Callable
from typing import get_args

import click
import msgspec

from git_agent.audit import view
from git_agent.cli import completion, output, summary
from git_agent.cli.progress import Terminal
from git_agent.config import Budget, user_settings
from git_agent.engine import decide, home, runs
from git_agent.engine.driver import Driver, opened
from git_agent.engine.run import Run
from git_agent.errors import RefusedError
from git_agent.evidence.events import GateKind
lazy from git_agent.engine.start import MAX_TASK

provider_option = click.option(
    "--provider",
    "providers",
    multiple=True,
    metavar="[ROLE=]NAME[:MODEL]",
    shell_complete=completion.providers,
    help="Who takes a role, or every role.",
)
allow_option = click.option(
    "--allow",
    multiple=True,
    metavar="PATTERN",
    help="Let writing roles change this path class or pattern too.",
)
gate_option = click.option(
    "--gate",
    "gates",
    multiple=True,
    type=click.Choice(get_args(GateKind)),
    help="Also wait for approval here.",
)
base_option = click.option(
    "--base",
    metavar="REV",
    shell_complete=completion.revisions,
    help="Start from this commit or branch, not from HEAD.",
)
earlier_option = click.option(
    "--from",
    "earlier",
    metavar="RUN",
    shell_complete=completion.run_ids,
    help="Build on what a finished run, such as a design, came to.",
)
steps_option = click.option("--steps", type=click.IntRange(min=0), metavar="N", help="Pause after N steps.")


def _budget(_context: click.Context, _option: click.Parameter, limits: tuple[str, ...]) -> Budget:
    try:
        return msgspec.convert(dict(limit.partition("=")[::2] for limit in limits), Budget, strict=False)
    except msgspec.ValidationError as error:
        raise click.BadParameter("give cost_usd=N, tokens=N or minutes=N, with N above 0.") from error


budget_option = click.option(
    "--budget",
    multiple=True,
    callback=_budget,
    metavar="KIND=N",
    help="Wait at this cost_usd, tokens or minutes.",
)


def act(name: str | None, as_json: bool, action: Callable[[Driver], None]) -> int:
    """Take over a run, do something to it, and print what it has come to."""
    here = home.locate()
    id = runs.resolve(here, name, to_act=True)
    try:
        with Terminal() as progress, opened(here.repo, id, user_settings(), progress) as driver:
            action(driver)
    except RefusedError as error:
        run = Run(here.repo, id)
        if as_json:
            output.json({"error": str(error), **view.run_json(run)})
            return error.exit_code
        if isinstance(error, decide.StaleError):
            summary.show(run, as_json=False)
        raise
    return conclude(driver.run, as_json)


def conclude(run: Run, as_json: bool) -> int:
    """Print the run. On a terminal, a gate before the end shows its content and asks."""
    status, pending = summary.conclude(run, as_json), run.state.pending
    if (
        as_json
        or not output.is_interactive()
        or not pending
        or pending.kind not in ("plan", "write", "shell")
    ):
        return status
    output.patch(run.repo.diff(pending.content["from"], pending.content["to"]))
    if not click.confirm(f"Approve this {pending.kind}?"):
        return status

    def approve(driver: Driver) -> None:
        driver.run.record(decide.approval(driver, decide.open_gate(driver, pending.hash)))
        driver.drive()

    return act(run.id, as_json, approve)


def text_from(argument: str) -> str:
    """The argument, or stdin for `-`."""
    return (
        sys.stdin.buffer.read(4 * MAX_TASK + 4).decode("utf-8-sig", "replace")
        if argument == "-"
        else argument
    )
