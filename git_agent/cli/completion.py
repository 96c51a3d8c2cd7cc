"""What the shell offers for an argument."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import click

from git_agent.errors import UserError
lazy from git_agent.config import user_settings
lazy from git_agent.engine import home, runs
lazy from git_agent.providers import registry
lazy from git_agent.workflow import load

type Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _offering(names: Callable[[click.Context], Iterable[str]]) -> Completer:
    def complete(context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
        with suppress(UserError):
            return [name for name in names(context) if name.lower().startswith(start.lower())]
        return []

    return complete


@_offering
def run_ids(_context: click.Context) -> Iterable[str]:
    return (run.id for run in runs.summaries(home.locate().repo))


@_offering
def workflows(_context: click.Context) -> Iterable[str]:
    return load.available(home.locate().repo.top)


@_offering
def remotes(_context: click.Context) -> Iterable[str]:
    return home.locate().repo.git("remote").split()


@_offering
def revisions(_context: click.Context) -> Iterable[str]:
    return [
        "HEAD",
        *home.locate().repo.git("rev-parse", "--symbolic", "--branches", "--tags", "--remotes").split(),
    ]


def spans(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    base, dots, head = start.rpartition("..")
    return [base + dots + name for name in revisions(context, parameter, head)]


@_offering
def providers(_context: click.Context) -> Iterable[str]:
    return registry.names(user_settings())


@_offering
def roles(context: click.Context) -> Iterable[str]:
    # While an option lacks its value, click leaves the arguments before it unread.
    name = context.params.get("name") or next(iter(context.args), None)
    return runs.load(home.locate(), name, to_act=True).start.workflow.roles
