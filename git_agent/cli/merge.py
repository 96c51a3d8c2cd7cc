import click

from git_agent.audit.report import markdown
from git_agent.cli import acting, output, summary
from git_agent.engine import decide, home, runs
from git_agent.engine.merge import merge
from git_agent.errors import RefusedError


@click.command("merge")
@output.run_argument
@click.option("--squash", is_flag=True, help="Make one ordinary commit.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@click.option("--override", default="", metavar="WHY", help="Merge a risky change. The reason is recorded.")
@click.option("--hash", "shown", metavar="H", help="Merge only the content with this hash.")
@output.json_option
def command(
    name: str | None, squash: bool, yes: bool, override: str, shown: str | None, as_json: bool
) -> int:
    """Merge a finished run into its branch.

    \b
    git agent merge --squash --yes
    git agent merge --override "The skipped test is obsolete"
    """
    run = runs.load(home.locate(), name, to_act=True)
    if (pending := run.state.pending) and pending.kind == "merge" and not (yes or shown):
        if as_json or not output.is_interactive():
            raise RefusedError("Nothing was merged: there is no terminal to ask on. Add --yes.")
        summary.show(run, as_json=False)
        if not click.confirm("Merge this?"):
            raise RefusedError("Nothing was merged.")
        shown = pending.hash
    return acting.act(
        run.id,
        as_json,
        lambda driver: merge(
            driver, decide.open_gate(driver, shown), markdown, squash=squash, override=override
        ),
    )
