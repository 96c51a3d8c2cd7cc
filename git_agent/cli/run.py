import click

from git_agent.cli import acting, output, summary, why
from git_agent.cli.progress import Terminal
from git_agent.config import Budget, user_settings
from git_agent.engine import folders, start, steer
from git_agent.engine.background import detach
from git_agent.engine.scorecard import Cards
from git_agent.evidence.events import GateKind
from git_agent.store.repo import Repo
lazy from git_agent.audit import scorecard


@click.command("run")
@click.argument("task", default="", metavar="TASK")
@output.workflow_option(help="The workflow to follow. By default, rules choose.")
@acting.provider_option
@acting.gate_option
@acting.allow_option
@acting.budget_option
@acting.steps_option
@acting.base_option
@acting.earlier_option
@click.option("--dry-run", is_flag=True, help="Show the workflow and who takes each role, and start nothing.")
@click.option("--background", is_flag=True, help="Return at once, and leave the run going.")
@output.json_option
def command(
    task: str,
    workflow: str | None,
    providers: tuple[str, ...],
    gates: tuple[GateKind, ...],
    allow: tuple[str, ...],
    budget: Budget,
    steps: int | None,
    base: str | None,
    earlier: str | None,
    dry_run: bool,
    background: bool,
    as_json: bool,
) -> int:
    """Have agents do a task in a worktree of their own.

    It goes on until the run ends or needs you. A TASK of - is read from stdin.

    \b
    git agent run "total() ignores its discount"
    git agent run --provider developer=codex --provider reviewer=claude - < task.md
    git agent run --from 7VQ4 "Build the first half of this design"
    """
    settings = user_settings()
    options = start.Options(workflow, providers, gates, allow, base, budget, earlier=earlier, dry=dry_run)
    with folders.for_new_run() as repo, Terminal() as progress:
        options = options._replace(scorecards=lambda: _scorecards(repo))
        plan = start.Planner(repo, settings).plan(acting.text_from(task), options)
        for notice in plan.notices:
            progress.notice(notice)
        if dry_run:
            why.explain(plan.start, None, as_json)
            return 0
        run = steer.begin(repo, plan, settings, progress, 0 if background else steps)
    if background:
        summary.show(detach(run, steps), as_json)
        return 0
    return acting.conclude(run, as_json)


def _scorecards(repo: Repo) -> Cards:
    return scorecard.load(repo, scorecard.AT_A_START)
