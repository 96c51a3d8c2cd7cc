from pathlib import Path

import click

from git_agent import scope
from git_agent.cli import output
from git_agent.errors import UserError
from git_agent.hooks import install, limit
from git_agent.store.repo import Repo
lazy from git_agent.engine.start import checkout_policy


@click.group("hooks")
def command() -> None:
    """Limit what may be committed in this checkout, for agents used by hand.

    \b
    git agent hooks install
    git agent hooks scope source
    """


def _status(repo: Repo) -> dict[str, object]:
    found = limit.read(limit.file_of(repo))
    return {
        "installed": install.is_active(repo) or install.is_in_framework(repo),
        "scope": found and found.name,
        "writes": found and found.writes,
    }


@command.command("install")
@output.json_option
def install_(as_json: bool) -> None:
    """Add the pre-commit and pre-push hooks beside yours.

    The first refuses commits outside the scope, if one is set. The second pushes evidence with a branch.
    """
    repo = Repo.discover(Path.cwd())
    folder = install.install(repo)
    if as_json:
        output.json({**_status(repo), "folder": str(folder)})
    else:
        output.line(f"Installed in {folder}; your own hooks still run. Next: `git agent hooks scope source`.")


@command.command("uninstall")
@output.json_option
def uninstall(as_json: bool) -> None:
    """Remove the hooks and this checkout's scope, and put yours back."""
    repo = Repo.discover(Path.cwd())
    install.uninstall(repo)
    limit.file_of(repo).unlink(missing_ok=True)
    if as_json:
        output.json(_status(repo))
    else:
        output.line("The hooks of git agent are removed.")


@command.command("scope")
@click.argument("name", metavar="[CLASS|ROLE]", required=False)
@output.workflow_option(help="Take the role from this workflow.")
@click.option("--clear", is_flag=True, help="Allow any commit again.")
@output.json_option
def scope_(name: str | None, workflow: str | None, clear: bool, as_json: bool) -> None:
    """Set, show or clear what may be committed in this checkout.

    \b
    git agent hooks scope source
    git agent hooks scope reviewer
    git agent hooks scope --clear
    """
    repo = Repo.discover(Path.cwd())
    if clear and name:
        raise click.UsageError("Give a class or role, or --clear, but not both.")
    if clear:
        limit.file_of(repo).unlink(missing_ok=True)
    elif name is not None:
        _set(repo, name, workflow)
    status, found = _status(repo), limit.read(limit.file_of(repo))
    if as_json:
        output.json(status)
    else:
        output.line(f"Scope '{found.name}'. {scope.describe(found.writes)}" if found else "No scope is set.")
    if found and not status["installed"]:
        output.aside("No hook enforces it yet. Run `git agent hooks install`.")


def _set(repo: Repo, name: str, workflow: str | None) -> None:
    if repo.bare:
        raise UserError("A scope belongs to a checkout. Go to the repository's working tree.")
    limit.write(limit.file_of(repo), limit.named(repo, name, workflow), checkout_policy(repo))
    if install.was_installed(repo) and not install.is_active(repo):
        install.install(repo)
