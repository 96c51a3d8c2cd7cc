"""Many tasks, each an ordinary run. A ledger in git names each task's run before that run exists."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from git_agent.audit.trust import Trust
from git_agent.audit.verify import verify_run
from git_agent.change import FILE
from git_agent.config import Budget, UserSettings, user_settings
from git_agent.engine import start, steer
from git_agent.engine.driver import opened
from git_agent.engine.places import Places
from git_agent.engine.progress import Progress
from git_agent.engine.run import BRANCHES, Run, lock_file
from git_agent.errors import RefusedError, UserError
from git_agent.evals.dispatch import Dispatcher, Job, Limits, Watcher
from git_agent.evals.pools import Pool
from git_agent.evals.tasks import Task
from git_agent.evals.work import Outcome, Spend, Work, drive_within, total
from git_agent.evidence import index, notes
from git_agent.evidence.chain import canonical, digest, new_id
from git_agent.evidence.events import Started
from git_agent.evidence.journal import RUNS
from git_agent.evidence.private import PRIVATE
from git_agent.state.budget import spent_by
from git_agent.store.objects import Entry
from git_agent.store.repo import Move, Repo
from git_agent.text import one_line
from git_agent.workspace import lock

BATCHES = "refs/agent/batches/"


class RunTask(Work, frozen=True):
    start: Started
    briefing: str
    steps: int | None
    transcripts: bool
    """A worker pushes the prompts and transcripts too."""

    def refs(self) -> list[str]:
        return [prefix + self.start.run for prefix in (RUNS, BRANCHES, *[PRIVATE] * self.transcripts)]

    def commits(self) -> list[str]:
        return [self.start.base]

    def perform(self, repo: Repo, share: Spend) -> Outcome:
        # The process of a batch that was killed may still be ending.
        with lock.held(lock_file(repo, f"task-{self.start.run}"), wait=True):
            return self._perform(repo, share)

    def _perform(self, repo: Repo, share: Spend) -> Outcome:
        settings, id, held = user_settings(), self.start.run, False
        if not repo.tip(RUNS + id):
            steer.begin(repo, start.Plan(self.start, [], self.briefing), settings, Progress(), 0)
        if self.steps != 0 and _can_go_on(Run(repo, id)):
            with opened(repo, id, settings, Progress()) as driver:
                steer.resume(driver, "", (), (), Budget())
                held = drive_within(driver, share, self.steps)
        return Outcome(spent_by(Run(repo, id).state), held)

    def tidy(self, repo: Repo) -> None:
        if repo.tip(RUNS + self.start.run):
            Places(Run(repo, self.start.run), user_settings().sandbox).remove()


def _can_go_on(run: Run) -> bool:
    """Paused, or waiting for a provider that may have recovered. All else is a person's to decide."""
    pending = run.state.pending
    return run.state.name == "paused" or (pending is not None and pending.kind == "provider")


@dataclass
class Item:
    task: Task
    id: str
    run: Run | None = None
    plan: start.Plan | None = None
    error: str = ""
    held: bool = False


class Batch:
    def __init__(self, repo: Repo, name: str, tasks: list[Task], *, fresh: bool) -> None:
        self.repo, self._ref = repo, BATCHES + name
        self._tip = repo.tip(self._ref)
        stored = self._tip and repo.file(self._tip, "runs.json")
        self._ids = msgspec.json.decode(stored, type=dict[str, str]) if stored else {}
        present, seen = repo.refs(RUNS), Counter[str]()
        self.items: list[Item] = []
        for task in tasks:
            key = _identity(task)
            seen[key] += 1
            key = f"{key}-{seen[key]}"
            if fresh or key not in self._ids:
                self._ids[key] = new_id()
            id = self._ids[key]
            self.items.append(Item(task, id, Run(repo, id) if RUNS + id in present else None))

    def plan(self, settings: UserSettings) -> list[str]:
        """Check every task that has yet to start. Returns what the user should know."""
        planner, mistakes = start.Planner(self.repo, settings), dict[str, str]()
        for item in self.items:
            if item.run:
                item.plan = start.Plan(item.run.start, []) if _can_go_on(item.run) else None
                continue
            try:
                plan = planner.plan(item.task.text, item.task.options)
                item.plan = plan._replace(start=replace(plan.start, run=item.id))
            except UserError as error:
                mistakes.setdefault(str(error), item.task.place)
        if mistakes:
            raise UserError("\n".join(f"{place}: {text}" for text, place in mistakes.items()))
        return list(dict.fromkeys(text for item in self.items if item.plan for text in item.plan.notices))

    def save(self) -> None:
        objects = self.repo.objects
        tree = objects.edit_tree(None, {"runs.json": Entry(FILE, objects.write(canonical(self._ids)))})
        if not self._tip or self.repo.tree_of(self._tip) != tree:
            commit = self.repo.commit(tree, filter(None, [self._tip]), "The runs of a batch")
            self.repo.move([Move(self._ref, commit, self._tip)])
            self._tip = commit

    def carry_out(
        self, pool: Pool, limits: Limits, watcher: Watcher, steps: int | None, *, transcripts: bool
    ) -> Spend:
        jobs = {_job(item, item.plan, steps, transcripts): item for item in self.items if item.plan}
        ended = [item for item in self.items if not item.plan]
        for item in ended:
            self._verify(item, pool.trusted)
        dispatcher = Dispatcher(pool, limits, watcher, total(spent_by(i.run.state) for i in ended if i.run))
        watcher.expect("tasks", len(ended), len(self.items))
        for job in dispatcher.run(list(jobs)):
            item = jobs[job]
            item.error = job.error
            self._load(item)
            self._verify(item, pool.trusted)
            watcher.finish(job.label, result(item), item.error)
        for job in dispatcher.waiting:
            jobs[job].held = True
            self._load(jobs[job])
        pool.publish([item.id for item in self.items if item.run and not item.error])
        return dispatcher.spent

    def _load(self, item: Item) -> None:
        try:
            item.run = Run(self.repo, item.id) if self.repo.tip(RUNS + item.id) else None
        except UserError as error:
            item.run, item.error = None, str(error)

    def _verify(self, item: Item, trusted: Trust | None) -> None:
        """A worker's run counts only with evidence that holds."""
        if trusted is None or not (run := item.run):
            return
        # Workers would contend for the one ref of notes, and a note only repeats the journal.
        with lock.held(lock_file(self.repo, "notes"), wait=True):
            record, head = run.journal.record, run.state.now.head
            if run.state.delivered() == [head] and notes.encode(record) not in notes.lines(self.repo, head):
                found_by = index.moves(self.repo, run.start, head, run.state.events)
                self.repo.move([notes.attach(self.repo, record, [head]), *found_by])
        problems = [problem.message for problem in verify_run(self.repo, run.id, trusted)]
        if item.plan and run.start.task != item.plan.start.task:
            problems.append("It is the run of another task.")
        if problems:
            item.error = f"Its evidence does not verify. {' '.join(problems)}"


def _identity(task: Task) -> str:
    o = task.options
    return digest(canonical([task.text, o.workflow, o.providers, o.gates, o.allow, o.base, o.earlier]))[:24]


def _job(item: Item, plan: start.Plan, steps: int | None, transcripts: bool) -> Job:
    cast = item.run.state.now.cast if item.run else plan.start.cast
    return Job(
        f"{item.id} {one_line(item.task.text, 50)}",
        RunTask(plan.start, plan.briefing, steps, transcripts),
        {seat.provider for seat in cast.values()},
        spent_by(item.run.state) if item.run else {},
    )


def result(item: Item) -> str:
    """In a word."""
    if item.error or not item.run:
        return "failed" if item.error else "unstarted"
    state = item.run.state
    return (state.name == "done" and state.verdict) or state.name


def name_of(repo: Repo, path: Path) -> str:
    """The same for every way of spelling the path, also after the repository has moved."""
    path = path.resolve() if path.is_file() else Path("-")
    return digest(os.fsencode(path.relative_to(repo.top) if path.is_relative_to(repo.top) else path))[:16]


@contextmanager
def alone(repo: Repo, name: str) -> Iterator[None]:
    """Be the one process that works on this batch or evaluation."""
    with ExitStack() as stack:
        try:
            stack.enter_context(lock.held(path := lock_file(repo, f"many-{name}")))
        except lock.BusyError:
            raise RefusedError(f"Process {lock.holder(path)} is already at this. Wait for it.") from None
        yield
