import click

from git_agent.cli import output
from git_agent.engine import home, runs


@click.command("diff")
@output.run_argument
@click.option("--stat", is_flag=True, help="Show only how much each file changed.")
@output.json_option
def command(name: str | None, stat: bool, as_json: bool) -> None:
    """Show what a run has changed since its base.

    \b
    git agent diff --stat
    git agent diff 7VQ4 > change.patch
    """
    run = runs.load(home.locate(), name)
    trees = run.start.base_tree, run.state.now.tree
    patch = run.repo.diff(
        *trees, *(["--stat"] if stat else ["-p"] if output.is_read() else ["-p", "--binary"])
    )
    if as_json:
        files = [change.path for change in run.repo.changes(*trees)]
        output.json({"id": run.id, "files": files, "diff": patch.decode(errors="replace")})
    elif patch:
        output.patch(patch)
