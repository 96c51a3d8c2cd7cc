import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import click
lazy from rich import console, progress, table

from git_agent.audit import scorecard, trust, view
from git_agent.cli import acting, extras, output, summary
from git_agent.config import Budget, UserSettings, user_settings
from git_agent.engine import folders, start
from git_agent.errors import UserError, suggestion
from git_agent.evals import batch, pools, remote, tasks
from git_agent.evals.dispatch import Limits, Watcher
from git_agent.evals.work import Spend, limits_of
from git_agent.providers import registry
from git_agent.store.repo import Repo
from git_agent.text import one_line


def many_options[F: Callable[..., Any]](function: F) -> F:
    """The options that `batch` and `eval run` share."""
    options = [
        click.option("-j", "--jobs", type=click.IntRange(1, 4096), metavar="N", help="How many at a time."),
        click.option("--limit", multiple=True, metavar="PROVIDER=N", help="At most N at a time with it."),
        acting.budget_option,
        click.option("--cluster", metavar="ADDRESS", help="Work on the workers of this Dask scheduler."),
        click.option("--remote", "remote_name", default="origin", help="What the workers clone and push to."),
        click.option("--signers", type=click.Path(path_type=Path), help="The workers' trusted keys."),
        click.option("--fresh", is_flag=True, help="Start again, and do not resume."),
        output.json_option,
    ]
    for option in reversed(options):
        function = option(function)
    return function


def limits_from(
    given: tuple[str, ...], budget: Budget, settings: UserSettings, more: Iterable[str] = ()
) -> Limits:
    most = {}
    for name, _, number in (text.rpartition("=") for text in given):
        if not (name and number.isdecimal() and int(number)):
            raise UserError("--limit takes PROVIDER=N with N above 0, as in `--limit claude=2`.")
        if name not in (known := [*registry.names(settings), *more]):
            raise UserError(f"--limit names the unknown provider '{name}'. {suggestion(name, known)}")
        most[name] = int(number)
    return Limits(most, limits_of(budget))


def pool_for(
    repo: Repo, jobs: int | None, cluster: str | None, name: str, signers: Path | None
) -> pools.Pool:
    if cluster is None:
        return pools.Local(repo, jobs)
    extras.require("cluster", "distributed")
    return pools.Cluster(repo, jobs, cluster, remote.url_of(repo, name), trust.trusted(repo, signers))


class Bar(Watcher):
    """On stderr: a line for each piece of work that ends, and on a terminal a progress bar."""

    def __init__(self) -> None:
        self._done = self._count = 0
        self._bar: Any = None

    def notice(self, text: str) -> None:
        self._say(text)

    def expect(self, what: str, done: int, count: int) -> None:
        self.close()
        self._done, self._count = done, count
        if 0 < done < count:
            self._say(f"Going on: {done} of {count} {what} are done.")
        if sys.stderr.isatty() and done < count:
            now = progress.TextColumn("{task.fields[now]}", markup=False, table_column=table.Column(ratio=1))
            columns = progress.BarColumn(20), progress.MofNCompleteColumn(), progress.TimeElapsedColumn(), now
            self._bar = progress.Progress(*columns, console=console.Console(stderr=True), transient=True)
            self._task = self._bar.add_task(what, completed=done, total=count, now="")
            self._bar.start()

    def running(self, labels: list[str]) -> None:
        if self._bar:
            self._bar.update(
                self._task, now=one_line(", ".join(labels), max(self._bar.console.width - 40, 9))
            )

    def finish(self, label: str, result: str, detail: str) -> None:
        self._done += 1
        if self._bar:
            self._bar.advance(self._task)
        self._say(f"[{self._done}/{self._count}]", output.word(result, 10), label, one_line(detail))

    def _say(self, *parts: str) -> None:
        if self._bar:
            self._bar.stop()
        output.aside(*parts)
        if self._bar:
            self._bar.start()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None


@contextmanager
def watching() -> Iterator[Bar]:
    try:
        with closing(Bar()) as bar:
            yield bar
    except KeyboardInterrupt:
        error = UserError("Interrupted. What has finished is kept, and the same command goes on from there.")
        error.exit_code = 130
        raise error from None


def out_of_budget(limits: Limits, spent: Spend) -> str:
    used = [f"{n}={most:g} ({round(spent[n], 3):g})" for n, most in limits.budget.items() if spent[n] >= most]
    return f"The budget {', '.join(used)} is used up. The same command with a higher --budget goes on."


@click.command("batch")
@click.argument("file", type=click.Path(path_type=Path))
@output.workflow_option(help="The workflow to follow.")
@acting.provider_option
@acting.gate_option
@acting.allow_option
@acting.steps_option
@acting.base_option
@acting.earlier_option
@click.option("--dry-run", is_flag=True, help="Check the file, show what is left to do, and start nothing.")
@click.option("--background", is_flag=True, help="Return at once, and leave the batch going.")
@click.option("--transcripts", is_flag=True, help="Workers also push prompts and transcripts.")
@many_options
def command(file: Path, as_json: bool, **given: Any) -> int:
    """Do many tasks, each in a run of its own.

    FILE has a task on each line, or is YAML. The same command again resumes the batch.
    All of its runs share the --budget.

    \b
    git agent batch tasks.txt --jobs 4 --limit claude=2 --budget cost_usd=20
    git agent batch tasks.yaml --cluster tcp://scheduler:8786
    """
    settings = user_settings()
    limits = limits_from(given["limit"], given["budget"], settings)
    options = start.Options(*(given[key] for key in ("workflow", "providers", "gates", "allow", "base")))
    options = options._replace(earlier=given["earlier"], dry=given["dry_run"])
    wanted = tasks.read(Path("/dev/stdin") if str(file) == "-" else file, options)
    if given["background"] and (str(file) == "-" or not file.is_file()):
        raise UserError("--background needs the tasks in a file. Save them, and name that file.")
    with folders.for_new_run() as repo, watching() as bar:
        with batch.alone(repo, name := batch.name_of(repo, file)):
            cards = cache(lambda: scorecard.load(repo, scorecard.AT_A_START))
            wanted = [task._replace(options=task.options._replace(scorecards=cards)) for task in wanted]
            work = batch.Batch(repo, name, wanted, fresh=given["fresh"])
            for notice in work.plan(settings):
                bar.notice(notice)
            if given["dry_run"]:
                return _preview(work, as_json)
            where = (given[key] for key in ("jobs", "cluster", "remote_name", "signers"))
            with closing(pool_for(repo, *where)) as pool:
                work.save()
                if not given["background"]:
                    spent = work.carry_out(
                        pool, limits, bar, given["steps"], transcripts=given["transcripts"]
                    )
        if given["background"]:
            return _detach(work, name, as_json)
    _show(work, spent, out_of_budget(limits, spent) * any(item.held for item in work.items), as_json)
    statuses = {
        1 if i.error else 3 if i.held or not i.run else summary.exit_status(i.run) for i in work.items
    }
    return 1 if 1 in statuses else max(statuses)


def _preview(work: batch.Batch, as_json: bool) -> int:
    rows = [
        {"place": item.task.place, "task": item.task.text, "workflow": item.plan.start.workflow.name}
        for item in work.items
        if item.plan
    ]
    if as_json:
        output.json({"tasks": rows})
    else:
        for row in rows:
            output.line(row["workflow"].ljust(12), one_line(row["task"], 90))
        output.line(f"{len(rows)} of {len(work.items)} tasks would run.")
    return 0


def _detach(work: batch.Batch, name: str, as_json: bool) -> int:
    given = [word for word in sys.argv[1:] if word not in ("--background", "--fresh")]
    with (log := work.repo.common / "agent" / f"batch-{name}.log").open("w") as file:
        argv = [sys.executable, "-P", "-m", "git_agent", *given]
        child = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True
        )
    if as_json:
        output.json({"runs": [{"id": item.id} for item in work.items], "pid": child.pid, "log": str(log)})
    else:
        output.line(f"The batch goes on as process {child.pid}, which writes to {log}.")
    return 0


def _show(work: batch.Batch, spent: Spend, stopped: str, as_json: bool) -> None:
    if as_json:
        rows = [
            {"place": i.task.place, "task": i.task.text, "run": i.run and i.id, "error": i.error or None}
            | {"result": batch.result(i)}
            for i in work.items
        ]
        runs = [view.run_json(item.run) for item in work.items if item.run]
        output.json({"runs": runs, "tasks": rows, "spent": spent, "stopped": stopped or None})
        return
    output.line()
    for item in work.items:
        id = output.style((item.id if item.run else "").ljust(13), dim=True)
        output.line(id, output.word(batch.result(item), 10), one_line(item.task.text, 70))
        if why := item.error or _why(item):
            output.line(" " * 24, one_line(why, 300))
    counts = Counter(map(batch.result, work.items))
    output.line("\n" + ", ".join(f"{number} {word}" for word, number in counts.most_common()) + ".", stopped)
    output.line("Look at one with `git agent show RUN`, and merge it with `git agent approve RUN`.")


def _why(item: batch.Item) -> str:
    state = item.run.state if item.run else None
    if state and state.name == "waiting" and state.pending:
        return state.pending.reason
    return state.findings()[0].message if state and state.verdict in ("risky", "blocked") else ""
