"""The judge's own work grows in step with the suite. Steps are counted, not timed."""

import sys
from types import SimpleNamespace

import pytest

from git_agent.checks.examine import Examiner
from git_agent.checks.results import Case, Report
from git_agent.config import Command, Policy
from git_agent.judge import tests
from git_agent.store.repo import Repo
from tests.kit import User

FILE = "tests/test_many.py"


def functions(size):
    text = "".join(f"def test_{n}():\n    assert f({n + 5000}, 7) == {n * 3 + 1001}\n" for n in range(size))
    return text, [(f"test_{n}", "") for n in range(size)]


def parameters(size):
    return "def test_one(n):\n    assert f(n) == 1001\n", [("test_one", f"[{n}]") for n in range(size)]


def steps_to_judge(folder, suite):
    """Every test is new, and passes only on the head. The runner is a stand-in; the rest is real."""
    text, names = suite
    user = User(folder).create({"shop.py": "def f(*n):\n    return 0\n"})
    user.write({FILE: text, "shop.py": "def f(n, m=7):\n    return (n - 5000) * 3 + 1001\n"})
    user.sh("git add -A; git commit -qm change")
    repo = Repo.discover(user.repo, env=user.env)
    base, head = repo.tree_of("HEAD^"), repo.tree_of("HEAD")

    def run(tree, command, only=None, cached=False):
        outcome = "passed" if tree == head else "failed"
        wanted = (
            [] if tree == base else names + [(c.name, "") for c in (only.cases if only else []) if not c.id]
        )
        cases = [Case(f"{FILE}::{n}{p}", f"{FILE}::{n}", FILE, n, outcome) for n, p in wanted]
        return Report(0, "", "pytest", cases, complete=True)

    policy = Policy(checks={"test": [Command("pytest")]})
    bench = SimpleNamespace(repo=repo, policy=policy, base_tree=base, run=run, doubts={}, isolation="")
    steps = 0

    def count(*_):
        nonlocal steps
        steps += 1
        return count

    previous = sys.gettrace()
    sys.settrace(count)
    try:
        checked, _ = Examiner(bench).examine("test", head)
        findings = list(tests.findings(checked, lambda _: True))
    finally:
        sys.settrace(previous)
    assert not findings and sum(map(tests.vouches, checked.suites[0].tests)) == len(names)
    return steps


@pytest.mark.parametrize(("suite", "size"), [(parameters, 1000), (functions, 300)])
def test_ten_times_the_tests_is_ten_times_the_work(tmp_path, suite, size):
    steps_to_judge(tmp_path / "imports", suite(1))
    few, many = (steps_to_judge(tmp_path / str(n), suite(n)) for n in (size // 10, size))
    assert many < 11 * few
