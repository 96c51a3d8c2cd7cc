"""The dispatcher against a pool that only counts, over seeded random jobs."""

import random
from concurrent.futures import Future

import pytest

from git_agent.evals import dispatch
from git_agent.evals.dispatch import Dispatcher, Job, Limits, Watcher
from git_agent.evals.work import Outcome


class Steps:
    def __init__(self, count, providers, fails):
        self.left, self.providers, self.fails, self.spent = count, providers, fails, 0


class Counting:
    """Each step costs 1. Work ends when `wait` picks it."""

    def __init__(self, size, limits, chance):
        self.size, self.limits, self.chance, self.open, self.peak = size, limits, chance, {}, 0

    def prepare(self, works):
        pass

    def collect(self, work):
        pass

    def submit(self, work, share, worker):
        self.open[future := Future()] = work, share.get("cost_usd", 1e9)
        self.peak = max(self.peak, len(self.open))
        for name, most in self.limits.items():
            assert sum(name in work.providers for work, _ in self.open.values()) <= most
        return future

    def wait(self, futures, return_when):
        work, share = self.open.pop(future := self.chance.choice(list(self.open)))
        before = work.spent
        while work.left and work.spent - before < share and not work.fails:
            work.left, work.spent = work.left - 1, work.spent + 1
        if work.fails:
            future.set_exception(RuntimeError("its worker died"))
        else:
            future.set_result(Outcome({"cost_usd": work.spent}, held=bool(work.left)))
        self.done = [future]
        return self


@pytest.mark.parametrize("seed", range(60))
def test_limits_and_the_budget_hold_in_any_order(monkeypatch, seed):
    chance = random.Random(seed)
    size, budget = chance.randint(1, 6), chance.choice([None, chance.randint(1, 120)])
    limits = {"a": chance.randint(1, 3)}
    works = [Steps(chance.randint(1, 8), chance.choice(["a", "b", "ab"]), n == 3) for n in range(20)]
    needed = sum(work.left for work in works if not work.fails)
    pool = Counting(size, limits, chance)
    monkeypatch.setattr(dispatch, "wait", pool.wait)
    dispatcher = Dispatcher(pool, Limits(limits, {"cost_usd": budget} if budget else {}), Watcher(), {})
    ended = list(dispatcher.run([Job("", work, set(work.providers)) for work in works]))

    spent = sum(work.spent for work in works)
    assert dispatcher.spent["cost_usd"] == spent
    assert len({*ended, *dispatcher.waiting}) == len(ended) + len(dispatcher.waiting) == 20
    assert all(bool(job.error) == job.work.fails for job in ended)
    if budget:
        assert min(budget, needed) <= spent <= budget + size and pool.peak <= size
    else:
        assert spent == needed and min(size, 2) <= pool.peak <= size
