from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import click

from git_agent.audit import scorecard
from git_agent.cli import output
from git_agent.config import user_settings
from git_agent.engine import home
from git_agent.engine.scorecard import FEWEST, Card
from git_agent.evals import report
from git_agent.evals.wording import figure
from git_agent.providers import registry
from git_agent.store.repo import NotARepositoryError

_LOGIN = {True: "yes", False: "no", None: "unknown"}


@click.command("providers")
@output.json_option
def command(as_json: bool) -> None:
    """Show the installed agents, and how each has done in each role here.

    The scorecards count only runs whose evidence verifies, and none in which a mock took part.
    """
    settings = user_settings()
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda name: registry.status(name, settings), registry.names(settings)))
    cards: list[Card] = []
    trials: dict[str, Any] = {}
    with suppress(NotARepositoryError):
        repo = home.locate().repo
        cards, trials = list(scorecard.load(repo).values()), report.by_provider(repo)
    if as_json:
        output.json({"providers": [one._asdict() for one in found], "scorecards": cards, "evals": trials})
        return
    _table(
        ["PROVIDER", "KIND", "INSTALLED", "VERSION", "LOGGED IN", ""],
        [_status(one, is_configured=one.name in settings.providers) for one in found],
    )
    if trials:
        output.line("\nOn hidden tests, from `git agent eval`:")
        rows = [
            [name, t["trials"], figure(t["solved"]), figure(t["false_success"])] for name, t in trials.items()
        ]
        _table(["PROVIDER", "TRIALS", "SOLVED", "FALSE SUCCESS"], rows)
    output.line()
    if not cards:
        output.line("There are no scorecards yet: they come from this repository's verified runs.")
        return
    titles = (
        "ROLE,PROVIDER,VISITS,FIRST ATTEMPT,FALSE CLAIMS,VIOLATIONS,FAILED CHECKS,INTERVENTIONS,COST,TIME"
    )
    _table(titles.split(","), [_card(card) for card in cards])
    output.line(f"\nCost and time are medians for a visit. Routing ignores a row with under {FEWEST} visits.")


def _status(one: registry.Status, *, is_configured: bool) -> list[Any]:
    if one.installed:
        return [one.name, one.kind, "yes", one.version or "-", _LOGIN[one.logged_in], one.remedy]
    is_just_absent = one.kind in registry.CLIS and not is_configured
    return [
        one.name,
        one.kind,
        "no",
        "-",
        "-",
        registry.KINDS[one.kind].install if is_just_absent else one.remedy,
    ]


def _card(card: Card) -> list[Any]:
    cost = "unknown" if card.cost_usd is None else f"${card.cost_usd:.2f} (n={card.cost_visits})"
    counts = card.false_claims, card.violations, card.failed_checks, card.interventions
    first = f"{card.first_attempt} ({card.first_attempt / card.visits:.0%})"
    return [card.role, card.provider, card.visits, first, *counts, cost, f"{card.seconds:.0f} s"]


def _table(titles: list[str], rows: list[list[Any]]) -> None:
    widths = [max(len(str(cell)) for cell in column) + 1 for column in zip(titles, *rows, strict=True)]
    for row in (titles, *rows):
        output.line(*(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)))
