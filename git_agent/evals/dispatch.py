"""Deciding which work may start: within the pool's size, each provider's limit and the shared budget."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import NamedTuple

from git_agent.errors import UserError
from git_agent.evals.pools import Pool
from git_agent.evals.work import Outcome, Spend, Work, total


@dataclass(eq=False)
class Job:
    label: str
    work: Work
    providers: Collection[str] = ()
    spent: Spend = field(default_factory=dict)
    worker: str = ""
    error: str = ""


class Limits(NamedTuple):
    providers: Mapping[str, int]
    """How many jobs may use each at once."""
    budget: Spend


class Watcher:
    """Says nothing. A view overrides what it shows."""

    def notice(self, text: str) -> None:
        """Something that the user should read."""

    def expect(self, what: str, done: int, count: int) -> None:
        """There are this many pieces of work, of which some were done before."""

    def running(self, labels: list[str]) -> None:
        """What is being done now."""

    def finish(self, label: str, result: str, detail: str) -> None:
        """A piece of work has ended."""


class Dispatcher:
    def __init__(self, pool: Pool, limits: Limits, watcher: Watcher, spent: Spend) -> None:
        """`spent` went on work that has ended, and counts against the budget."""
        self._pool, self._limits, self._watcher, self._before = pool, limits, watcher, spent
        self._jobs: list[Job] = []
        self._running: dict[Future[Outcome], tuple[Job, Spend]] = {}
        self.waiting: list[Job] = []
        """At the end, the jobs for which the budget did not last."""

    @property
    def spent(self) -> Spend:
        return total([self._before, *(job.spent for job in self._jobs)])

    def run(self, jobs: list[Job]) -> Iterator[Job]:
        """Each job as it ends, with its result in the repository or its `error` set."""
        self._jobs, self.waiting = jobs, list(jobs)
        self._pool.prepare([job.work for job in jobs])
        while self._start_more():
            self._watcher.running([job.label for job, _ in self._running.values()])
            for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                job, outcome = self._running.pop(future)[0], _outcome(future)
                job.spent, job.worker, job.error = outcome.spent or job.spent, outcome.worker, outcome.error
                if outcome.held:
                    self.waiting.insert(0, job)
                    continue
                try:
                    self._pool.collect(job.work)
                except UserError as error:
                    job.error = job.error or str(error)
                yield job

    def _start_more(self) -> bool:
        while len(self._running) < self._pool.size and (job := self._next()):
            share = self._share()
            if any(amount <= 0 for amount in share.values()):
                break
            self.waiting.remove(job)
            self._running[self._pool.submit(job.work, share, job.worker)] = job, share
        return bool(self._running)

    def _next(self) -> Job | None:
        busy = Counter(name for job, _ in self._running.values() for name in job.providers)
        full = {name for name, most in self._limits.providers.items() if busy[name] >= most}
        return next((job for job in self.waiting if full.isdisjoint(job.providers)), None)

    def _share(self) -> Spend:
        """A part of what is neither spent nor promised. A job that uses it up comes back for more."""
        if not self._limits.budget:
            return {}
        taken = total([self.spent, *(share for _, share in self._running.values())])
        parts = min(self._pool.size, len(self.waiting) + len(self._running))
        return {name: (limit - taken[name]) / parts for name, limit in self._limits.budget.items()}


def _outcome(future: Future[Outcome]) -> Outcome:
    if future.cancelled():
        return Outcome(error="The cluster dropped it. Is the scheduler still running?")
    error = future.exception()
    return Outcome(error=f"{type(error).__name__}: {error}") if error else future.result()
