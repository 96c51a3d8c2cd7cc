import click

from git_agent.cli import output
from git_agent.engine import home
from git_agent.engine.gc import Collector


@click.command("gc")
@click.option("-n", "--dry-run", is_flag=True, help="Only say what would be removed.")
@output.json_option
def command(dry_run: bool, as_json: bool) -> None:
    """Remove finished runs' worktrees, stale branches and leftovers.

    Evidence, unmerged work, your edits in a worktree, and running runs stay.
    """
    collector = Collector(home.locate().repo, dry_run=dry_run)
    collector.collect()
    groups = {"removed": collector.removed, "kept": collector.kept}
    if as_json:
        output.json({"dry_run": dry_run, **{k: [i._asdict() for i in items] for k, items in groups.items()}})
        return
    for verb, items in zip(("Would remove" if dry_run else "Removed", "Kept"), groups.values(), strict=True):
        for item in items:
            output.line(f"{verb} {item.kind} {item.name}:", output.style(item.reason, dim=True))
    if not collector.removed:
        output.line("There is nothing to remove.")
