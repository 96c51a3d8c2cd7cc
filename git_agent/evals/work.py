"""A piece of work that any process on any machine can do, or take up again, given a repository."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from git_agent.config import Budget
from git_agent.engine.driver import Driver
from git_agent.state.budget import spent_by
from git_agent.store.repo import Repo

Spend = dict[str, float]
"""Amounts under the names of a `Budget`'s fields."""


class Outcome(Struct, frozen=True):
    spent: Spend = {}
    """By this work since it first began."""
    held: bool = False
    """It stopped because its share of the budget was used up."""
    error: str = ""
    worker: str = ""


class Work(Struct, frozen=True):
    def refs(self) -> list[str]:
        """Where its result is stored. Whoever first pushes the first of these has delivered it."""
        raise NotImplementedError

    def commits(self) -> list[str]:
        """What a worker's clone must have."""
        return []

    def perform(self, repo: Repo, share: Spend) -> Outcome:
        raise NotImplementedError

    def tidy(self, repo: Repo) -> None:
        """Free a worker's disk of all but the refs."""


def limits_of(budget: Budget) -> Spend:
    return {name: limit for name in budget.__struct_fields__ if (limit := getattr(budget, name))}


def total(amounts: Iterable[Mapping[str, float]]) -> Spend:
    amounts = list(amounts)
    return {name: sum(one.get(name, 0) for one in amounts) for name in Budget.__struct_fields__}


def drive_within(driver: Driver, share: Spend, steps: int | None = None) -> bool:
    """Drive the run until it has spent its share. Says whether that is what stopped it."""
    state = driver.run.state
    if not share:
        driver.drive(steps)
        return False
    before, taken = spent_by(state), len(state.now.steps)
    while state.name == "paused" and (steps is None or len(state.now.steps) - taken < steps):
        if any(spent_by(state)[name] - before[name] >= amount for name, amount in share.items()):
            return True
        driver.drive(1)
    return False
