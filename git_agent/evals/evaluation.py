"""Carrying out an evaluation: every task is vetted, then tried by every arm, as often as asked."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from git_agent.audit.trust import Trust, own_keys
from git_agent.config import ProviderSettings, UserSettings
from git_agent.errors import UserError
from git_agent.evals import results
from git_agent.evals.arms import Arm
from git_agent.evals.dispatch import Dispatcher, Job, Limits, Watcher
from git_agent.evals.judges import Judge
from git_agent.evals.pools import Pool
from git_agent.evals.results import HEADER, RESULT, SIGNATURE, Header
from git_agent.evals.suite import Suite, Task
from git_agent.evals.trials import Try, Vet
from git_agent.evals.work import Spend, total
from git_agent.evidence import chain, signing
from git_agent.store.repo import Move, Repo
from git_agent.workflow.model import Workflow


@dataclass
class Design:
    """What was asked for."""

    suite: Suite
    arms: list[Arm]
    workflows: dict[str, Workflow]
    repeats: int = 1
    judges: list[Judge] = field(default_factory=list)
    mocks: dict[str, ProviderSettings] = field(default_factory=dict)
    notice: str = ""
    unconfined: bool = False

    def key(self, settings: UserSettings) -> str:
        """More repeats add to an evaluation. Any other change makes a new one."""
        used = {name: settings.providers.get(name) for arm in self.arms for name in arm.providers}
        return _digest([self.suite.tasks, self.arms, self.workflows, self.judges, self.notice, used])


@dataclass
class Ending:
    id: str
    spent: Spend = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    """The work that gave no result, and why. The same command tries it again."""
    held: bool = False


def _digest(value: Any) -> str:
    return chain.digest(chain.canonical(value))[:24]


def begin(repo: Repo, design: Design, key: str, *, fresh: bool) -> Header:
    """The evaluation that this design goes on with, or a new one."""
    known = None if fresh else next((header for header in results.headers(repo) if header.key == key), None)
    header = known or Header(
        chain.FORMAT,
        chain.new_id(),
        key,
        design.suite.name,
        time.time_ns() // 10**6,
        design.arms,
        {task.id: _digest(replace(task, repo="")) for task in design.suite.tasks},
        design.repeats,
        [judge.name for judge in design.judges],
        design.notice,
    )
    header = replace(header, repeats=max(header.repeats, design.repeats))
    if header != known:
        results.add(repo, header.id, {HEADER: chain.canonical(header)}, f"Evaluation of {header.suite}")
    return header


def carry_out(
    repo: Repo, design: Design, header: Header, pool: Pool, limits: Limits, watcher: Watcher
) -> Ending:
    ending, tasks = Ending(header.id), design.suite.tasks

    def dispatch(what: str, jobs: list[Job], count: int, limits: Limits, spent: Spend) -> Dispatcher:
        watcher.expect(what, count - len(jobs), count)
        dispatcher = Dispatcher(pool, limits, watcher, spent)
        for job in dispatcher.run(jobs):
            try:
                watcher.finish(job.label, _take(repo, job, pool.trusted), "")
            except UserError as error:
                ending.errors[job.label] = str(error)
                watcher.finish(job.label, "failed", str(error))
        return dispatcher

    known = results.read(repo, header)
    vets = [
        Job(task.id, Vet(*_about(design, f"{header.id}/tasks/{number}", task)))
        for number, task in enumerate(tasks)
        if task.id not in known.vetted
    ]
    dispatch("tasks", vets, len(tasks), Limits({}, {}), {})
    known = results.read(repo, header)
    jobs, spent = list(_trials(design, known)), total(trial.spent for trial in known.trials.values())
    dispatcher = dispatch("trials", jobs, len(jobs) + len(known.trials), limits, spent)
    ending.spent, ending.held = dispatcher.spent, bool(dispatcher.waiting)
    return ending


def _about(
    design: Design, place: str, task: Task
) -> tuple[str, Task, list[str], dict[str, ProviderSettings], bool]:
    return place, task, list(map(str, design.suite.files)), design.mocks, design.unconfined


def _trials(design: Design, known: results.Evaluation) -> Iterator[Job]:
    """In an order that keeps the arms level, should the budget run out."""
    models = {judge.name.partition(":")[0] for judge in design.judges if not judge.script}
    for repeat in range(design.repeats):
        for number, task in enumerate(design.suite.tasks):
            for index, arm in enumerate(design.arms):
                folder = f"trials/{number}/{index}-{repeat}"
                if task.id in known.vetted and folder not in known.trials:
                    about = _about(design, f"{known.header.id}/{folder}", task)
                    work = Try(*about, arm, design.workflows.get(arm.workflow), design.judges)
                    label = f"{task.id} {arm.name}" + f" #{repeat + 1}" * (design.repeats > 1)
                    yield Job(label, work, arm.providers | models)


def _take(repo: Repo, job: Job, trust: Trust | None) -> str:
    """Move a signed result into the evaluation. Returns it in a word."""
    assert isinstance(job.work, Vet | Try)
    if job.error:
        raise UserError(job.error)
    ref, (id, _, folder) = job.work.refs()[0], job.work.place.partition("/")
    files = {name: repo.objects.read(entry.id) for name, entry in repo.files(ref).items()}
    if doubt := _doubt(files, job.work.place, trust):
        repo.move([Move(ref, "")])
        raise UserError(doubt)
    results.add(repo, id, {f"{folder}/{name}": raw for name, raw in files.items()}, job.label, Move(ref, ""))
    if isinstance(job.work, Vet):
        return "ok"
    return "solved" if chain.decode(files[RESULT], results.Trial, ref).solved else "unsolved"


def _doubt(files: dict[str, bytes], place: str, trust: Trust | None) -> str:
    content = files.get(RESULT, b"")
    if not (key := signing.signer(content, files.get(SIGNATURE, b"").decode(errors="replace"))):
        return "Its result does not match its signature."
    if objection := (trust or Trust([], (), "", time.time()).including(own_keys())).objection(key, ()):
        return objection.message
    result = msgspec.json.decode(content)
    beside = {name: chain.digest(raw) for name, raw in files.items() if name not in (RESULT, SIGNATURE)}
    is_its_own = (result.get("place"), result.get("files", {})) == (place, beside)
    return "" if is_its_own else "Its result was signed for another trial, or with other files."
