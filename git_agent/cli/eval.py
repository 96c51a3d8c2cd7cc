import json
import time
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import click

from git_agent.cli import completion, output
from git_agent.cli.batch import limits_from, many_options, out_of_budget, pool_for, watching
from git_agent.config import user_settings
from git_agent.engine import home
from git_agent.errors import UserError
from git_agent.evals import html, report, results
from git_agent.evals.arms import Mode
from git_agent.evals.wording import SIGNIFICANT, TITLES, advice, caveats, figure, warnings
from git_agent.text import count, one_line, some
lazy from git_agent.engine.start import checkout_policy
lazy from git_agent.evals import batch, design, evaluation
lazy from git_agent.evals import mine as miner
lazy from git_agent.evals.suite import Task

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.group("eval")
def command() -> None:
    """Measure agents and workflows against hidden tests.

    \b
    git agent eval run offline
    git agent eval mine -o ../suite.yaml
    git agent eval report --html report.html
    """


@command.command("run")
@click.argument("file", metavar="SUITE", type=click.Path(path_type=Path))
@click.option(
    "--provider",
    "providers",
    multiple=True,
    metavar="NAME[:MODEL]",
    shell_complete=completion.providers,
    help="One to measure.",
)
@output.workflow_option("workflows", multiple=True, help="One to measure.")
@click.option("--mode", "modes", multiple=True, type=click.Choice(get_args(Mode)), help="Only this mode.")
@click.option("--task", "tasks", multiple=True, metavar="ID", help="Only this task.")
@click.option("--repeats", default=1, type=click.IntRange(1, 1000), metavar="N", help="Trials of each task.")
@click.option("--judge", metavar="NAME[:MODEL]", help="A model that rates each change.")
@click.option("--judge-script", "scripts", multiple=True, type=_FILE, help="A script that rates each change.")
@click.option("--unconfined", is_flag=True, help="Run although the hidden tests cannot be hidden.")
@many_options
def run(as_json: bool, **given: Any) -> int:
    """Try a suite's tasks in each mode. The same command again resumes.

    SUITE is YAML, SWE-bench's JSONL, or `offline` for a test of the mechanism on scripted agents.

    \b
    git agent eval run offline
    git agent eval run suite.yaml --provider claude --provider codex -w fix -w quick --repeats 3
    """
    repo, settings = home.locate().repo, user_settings()
    planned = design.design(repo, design.Asked(*(given[key] for key in design.Asked._fields)), settings)
    limits, key = limits_from(given["limit"], given["budget"], settings, planned.mocks), planned.key(settings)
    where = (given[key] for key in ("jobs", "cluster", "remote_name", "signers"))
    with watching() as bar, batch.alone(repo, key), closing(pool_for(repo, *where)) as pool:
        header = evaluation.begin(repo, planned, key, fresh=given["fresh"])
        bar.notice(
            f"Evaluation {header.id}: {count(len(header.tasks), 'task')}, {count(len(header.arms), 'arm')}"
        )
        ending = evaluation.carry_out(repo, planned, header, pool, limits, bar)
    built, stopped = (
        report.build(results.read(repo, header)),
        out_of_budget(limits, ending.spent) * ending.held,
    )
    if as_json:
        output.json({**built, "errors": ending.errors, "spent": ending.spent, "stopped": stopped or None})
    else:
        _show(built)
        for line in filter(None, [*(f"{label}: {error}" for label, error in ending.errors.items()), stopped]):
            output.line(line)
    return 1 if ending.errors else 3 if ending.held else 0


@command.command("mine")
@click.argument("span", metavar="[REVISIONS]", default="HEAD", shell_complete=completion.spans)
@click.option("-o", "--output", "file", type=_FILE, help="Where to write the suite; else to stdout.")
@click.option(
    "--tasks", "most", default=20, type=click.IntRange(1), metavar="N", help="Stop at N tasks (20)."
)
@click.option("--commits", default=500, type=click.IntRange(1), metavar="N", help="Look at N commits (500).")
@output.json_option
def mine(span: str, file: Path | None, most: int, commits: int, as_json: bool) -> None:
    """Make a suite from history. It takes commits whose tests fail before them and pass after.

    \b
    git agent eval mine --tasks 10 -o ../suite.yaml
    """
    repo = home.locate().repo
    if file and (file.exists() or not file.parent.is_dir()):
        raise UserError(f"{file} exists, or its folder does not. Name a new file.")
    policy, tasks, skipped = checkout_policy(repo), list[Task](), {}
    with closing(miner.mine(repo, span, commits, policy, user_settings().sandbox)) as found:
        for commit, task in found:
            if isinstance(task, str):
                skipped[commit] = task
                output.aside(commit[:12], "skipped:", task)
                continue
            tasks.append(task)
            output.aside(task.id, output.word("ok"), one_line(task.prompt, 70))
            # Written as it grows, so that an interruption loses nothing.
            if file:
                file.write_text(miner.as_yaml(repo.top.name, tasks, policy), encoding="utf-8")
            if len(tasks) == most:
                break
    if not tasks:
        raise UserError(
            f"No commit of the last {commits} has tests that fail without it and pass with it. "
            "Look further with --commits, or see with `git agent doctor` whether the tests run."
        )
    if as_json:
        output.json({"tasks": tasks, "skipped": skipped, "file": file and str(file)})
    elif file:
        output.line(
            f"{file} has {count(len(tasks), 'task')}. Its prompts are commit messages: read them first."
        )
    else:
        click.echo(miner.as_yaml(repo.top.name, tasks, policy), nl=False)


@command.command("list")
@output.json_option
def list_(as_json: bool) -> None:
    """List the evaluations, the latest first."""
    rows = report.listing(home.locate().repo)
    if as_json:
        output.json({"evals": rows})
        return
    for row in rows:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(row["started"] / 1000))
        done = f"{row['finished']}/{row['planned']} trials"
        doubts = output.style(" ".join(warnings(row["notice"], row["untrusted"])), dim=True)
        output.line(row["id"], when, done.ljust(14), one_line(row["suite"], 40), doubts)
    if not rows:
        output.line("There are no evaluations yet. Try `git agent eval run offline`.")


@command.command("report")
@click.argument("name", metavar="[EVAL]", required=False)
@click.option("--html", "file", type=_FILE, help="Also write one page with charts.")
@output.json_option
def report_(name: str | None, file: Path | None, as_json: bool) -> None:
    """Show an evaluation's figures, with 95% intervals.

    \b
    git agent eval report --html report.html
    """
    built = report.build(results.load(home.locate().repo, name))
    if file:
        file.write_text(html.page(built), encoding="utf-8")
    if as_json:
        output.json(built)
    else:
        _show(built)


@command.command("diff")
@click.argument("old", metavar="EVAL[:ARM]")
@click.argument("new", metavar="[EVAL[:ARM]]", default="")
@output.json_option
def diff(old: str, new: str, as_json: bool) -> None:
    """Compare two evaluations, or two arms, task by task. An EVAL left out is the latest.

    \b
    git agent eval diff :direct/claude :single/claude/fix
    """
    load = cache(partial(results.load, home.locate().repo))
    found = report.diff(*_arm(load, old), *_arm(load, new))
    if as_json:
        output.json(found)
        return
    for row in found["arms"]:
        sure = "more than chance" if row["p"] < SIGNIFICANT else "may be chance"
        output.line(output.style(f"{found['old']}:{row['old']} -> {found['new']}:{row['new']}", bold=True))
        for name, title in TITLES.items():
            output.line(" ", title.ljust(14), figure(row[name], "+"))
        output.line(f"  Gained: {some(row['gained']) or 'none'}. Lost: {some(row['lost']) or 'none'}.")
        output.line(
            f"  The change in solved tasks {'is ' * (row['p'] < SIGNIFICANT)}{sure} (p = {row['p']:.2g}).\n"
        )
    for line in warnings(found["notice"], found["untrusted"]):
        output.line(output.style(line, fg="yellow"))


@command.command("predictions")
@click.argument("name", metavar="[EVAL][:ARM]", default="")
@output.json_option
def predictions(name: str, as_json: bool) -> None:
    """Print an arm's patches as SWE-bench predictions. They are JSON Lines.

    \b
    git agent eval predictions :direct/claude > predictions.jsonl
    """
    repo = home.locate().repo
    found, arm = _arm(partial(results.load, repo), name)
    rows = list(report.predictions(repo, found, arm))
    for line in warnings(found.header.notice, found.untrusted):
        output.aside(line)
    for row in [{"predictions": rows}] if as_json else rows:
        click.echo(json.dumps(row))


def _arm(load: Callable[[str | None], results.Evaluation], text: str) -> tuple[results.Evaluation, str]:
    name, _, arm = text.partition(":")
    return load(name or None), arm


def _show(built: report.Json) -> None:
    output.line(output.style(f"\nEvaluation {built['id']}: {one_line(built['suite'])}", bold=True))
    for line in caveats(built):
        output.line(output.style(one_line(line, 500), fg="yellow"))
    if not built["finished"]:
        return
    names = list(TITLES)
    for group in (names[:4], names[4:7], names[7:]):
        rows = [[one_line(arm["name"]), *(figure(arm[name]) for name in group)] for arm in built["arms"]]
        head = ["", *(TITLES[name] for name in group)]
        widths = [max(map(len, column)) + 1 for column in zip(head, *rows, strict=True)]
        output.line()
        for row in chain([head], rows):
            output.line(
                *(output.style(c.ljust(w), bold=row is head) for c, w in zip(row, widths, strict=True))
            )
    output.line(f"\nMeans over tasks of {count(built['finished'], 'trial')}, with 95% intervals.")
    for row in built["selection"]:
        output.line(advice(row))
