"""Whenever the engine dies, `show` tells the truth and nothing is lost or repeated."""

import os
import random
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import psutil
import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.engine.faults import FAULTS, ForkingUser
from tests.kit import NOTES, User, roles, until

TWO_WRITERS = """
name: two
roles: {first: {}, second: {}, reader: {writes: []}}
graph:
  $START: {new: {role: first}}
  first: {done: {role: second}}
  second: {done: {role: reader}}
  reader: {done: {role: $END}}
"""
AGENTS = {"first": "echo first >> notes.txt", "second": "echo second >> notes.txt", "reader": ""}
ORIGINAL = NOTES["notes.txt"]
DELIVERED = ORIGINAL + "first\nsecond\n"


def strike_run(user, args, **fault):
    struck = user.agent(*args, **fault)
    runs = user.agent("list")["runs"]
    shown = user.agent("show") if runs else user.agent(*args)
    assert shown["state"] in ("paused", "done", "waiting")
    done = user.agent("continue")
    assert (done["state"], roles(done)) == ("done", ["first", "second", "reader"])
    assert done["steps"][: len(shown["steps"])] == shown["steps"]
    assert user.sh("git status --porcelain; cat notes.txt", done["worktree"]) == DELIVERED.strip()
    assert (user.repo / "notes.txt").read_text() == ORIGINAL
    return struck


def settled(user):
    """The run, once the git that a killed engine left behind has ended."""
    until(lambda: not running_in(user.repo))
    return user.agent("show")


def running_in(folder):
    return [p for p in psutil.process_iter(["cwd"]) if (p.info["cwd"] or "").startswith(str(folder))]


def strike_merge(user, args, **fault):
    struck = user.agent("approve", **fault)
    merged = settled(user)["state"] == "merged"
    assert (user.repo / "notes.txt").read_text() == (DELIVERED if merged else ORIGINAL)
    assert user.agent("list")["runs"][0]["state"] == ("merged" if merged else "done")
    assert user.agent("approve")["state"] == "merged"
    assert user.sh("git rev-list --count --merges HEAD; git status --porcelain") == "1"
    return struck


def strike_rollback(user, args, **fault):
    struck = user.agent("rollback", "--to", "second", **fault)
    merged = settled(user)["state"] == "merged"
    assert (user.repo / "notes.txt").read_text() == (DELIVERED if merged else ORIGINAL)
    if merged:
        user.agent("rollback", "--to", "second")
    assert roles(user.agent("continue")) == ["first", "second", "reader"]
    assert user.sh("git log --format=%s | grep -c ^Revert; git status --porcelain") == "1"
    return struck


def strike_at_random(tmp_path, story, fault, times):
    user = ForkingUser(tmp_path / "home").create()
    args = user.run_args(TWO_WRITERS, **AGENTS)
    if story is not strike_run:
        user.agent(*args)
        user.sh("touch moved; git add moved; git commit -qm moved")
    if story is strike_rollback:
        user.agent("approve")
    shutil.copytree(user.home, tmp_path / "before", symlinks=True)

    def play(point):
        print(fault, "at point", point)
        struck = story(user, args, fault=fault, point=point)
        assert user.agent("verify")["problems"] == []
        user.sh("git fsck --no-dangling")
        until(lambda: not running_in(user.home))
        shutil.rmtree(user.home)
        shutil.copytree(tmp_path / "before", user.home, symlinks=True)
        return struck

    # Where there are fewer points than strikes, some come twice, with the threads in another order.
    points = list(range(1, play(0)["points"] + 1))
    random.Random(f"{story.__name__} {fault}").shuffle(points)
    results = [play(point) for point in islice(cycle(points), times)]
    if fault == "kill":
        assert sum(result["exit"] == -signal.SIGKILL for result in results) >= times * 0.9


@pytest.mark.parametrize("story", [strike_run, strike_merge, strike_rollback])
def test_a_few_kills(tmp_path, story):
    strike_at_random(tmp_path, story, "kill", 2)


@pytest.mark.slow
@pytest.mark.parametrize(("story", "times"), [(strike_run, 90), (strike_merge, 80), (strike_rollback, 40)])
def test_two_hundred_kills(tmp_path, story, times):
    strike_at_random(tmp_path, story, "kill", times)


@pytest.mark.slow
@pytest.mark.parametrize("fault", sorted(FAULTS.keys() - {"kill"}))
@pytest.mark.parametrize("story", [strike_run, strike_merge, strike_rollback])
def test_other_faults(tmp_path, story, fault):
    strike_at_random(tmp_path, story, fault, 7)


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@pytest.mark.parametrize("free_kib", [0, 40, 120, 200, 280, 360, 440, 520])
def test_a_disk_that_really_fills(tmp_path, free_kib):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path], check=True)
    try:
        user = User(tmp_path / "home").create()
        user.run("--steps", "0", workflow=TWO_WRITERS, **AGENTS)
        (tmp_path / "filler").write_bytes(bytes(shutil.disk_usage(tmp_path).free - free_kib * 1024))
        for command in ("continue", "approve"):
            assert "Traceback" not in user.call(["git", "agent", command]).stderr
        assert user.agent("show")["state"] in ("paused", "waiting", "done", "merged")
        (tmp_path / "filler").unlink()
        user.agent("continue")
        merged = user.agent("approve")
        assert (merged["state"], roles(merged)) == ("merged", ["first", "second", "reader"]), merged
        assert (user.repo / "notes.txt").read_text() == DELIVERED
        assert user.agent("verify")["ok"]
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.slow
def test_a_ref_lock_left_by_a_killed_git_does_not_strand_the_run(user):
    run = user.create().run("--steps", "0", workflow=TWO_WRITERS, **AGENTS)
    (user.repo / f".git/refs/agent/runs/{run['id']}.lock").touch()
    assert user.agent("continue")["state"] == "done"


@pytest.fixture
def stuck(user):
    """A run in the background whose agent has started a child in another session, and hangs."""
    hangs = "echo partial >> notes.txt; setsid sleep 600 & touch started; sleep 600"
    run = user.create().run("--background", workflow=TWO_WRITERS, **AGENTS | {"second": hangs})
    assert (run["state"], run["exit"]) == ("running", 0)
    until(lambda: os.path.exists(f"{run['worktree']}/started"))  # noqa: PTH110
    yield run
    user.agent("stop")


def test_one_driver_and_stop_means_stopped(user, stuck):
    assert user.agent("show", cwd=stuck["worktree"])["state"] == "running"
    assert user.agent("list")["runs"][0]["state"] == "running"
    for command in ("continue", "approve"):
        assert "Another process" in user.agent(command)["error"]
    follower = user.start("log", "--follow")
    assert user.agent("stop")["state"] == "paused"
    assert running_in(stuck["worktree"]) == []
    assert "first" in follower.communicate(timeout=60)[0]
    user.run_args(TWO_WRITERS, **AGENTS)
    user.agent("continue")
    assert user.sh("cat notes.txt", stuck["worktree"]) == DELIVERED.strip()


def test_agents_end_with_a_killed_engine(user, stuck):
    os.kill(int((user.repo / f".git/agent/{stuck['id']}.lock").read_text()), signal.SIGKILL)
    until(lambda: not running_in(stuck["worktree"]))
    waited = user.agent("wait")
    assert (waited["state"], waited["exit"]) == ("paused", 3)


def test_cancel_ends_a_running_run_and_keeps_its_work(user, stuck):
    assert user.agent("cancel")["state"] == "cancelled"
    assert running_in(stuck["worktree"]) == []
    assert "+partial" in user.sh(f"git log -p refs/agent/private/{stuck['id']}")
    assert user.agent("verify")["ok"]


def test_wait_returns_what_the_background_run_came_to(user):
    user.create().run("--background", writer="sleep 0.3; touch broken")
    waited = user.agent("wait")
    assert (waited["verdict"], waited["exit"]) == ("blocked", 1)


def test_wait_fails_as_the_background_run_did(user):
    user.create({".git-agent/config.yaml": "checks: {test: no-such-runner}"}).run("--background", writer="")
    waited = user.agent("wait")
    assert (waited["exit"], "no-such-runner" in waited["error"]) == (2, True)


@pytest.mark.parametrize("together", [4, pytest.param(16, marks=pytest.mark.slow)])
def test_runs_started_together_all_finish_merge_and_verify(user, together):
    args = user.create().run_args(writer='touch "$GIT_AGENT_RUN"')
    with ThreadPoolExecutor(together) as pool:
        runs = list(pool.map(lambda _: user.agent(*args), range(together)))
        assert [run.get("state", run) for run in runs] == ["done"] * together
        merged = pool.map(lambda run: user.agent("approve", run["id"]), runs)
        assert [run.get("error") for run in merged] == [None] * together
        assert all(pool.map(lambda run: user.agent("verify", run["id"])["ok"], runs))
    assert len(user.sh("git ls-files").split()) == together + len(NOTES)


@pytest.mark.parametrize("output", ["yes", "yes >&2", "yes | tr -d '\\n'"])
@pytest.mark.slow
def test_a_flood_of_output_is_refused_within_the_memory_limit(user, output):
    flood = {
        "kind": "command",
        "argv": ["sh", "-c", f"({output}) 2>&1 | head -c 1000000000 {'>&2' * ('>' in output)}; exit 1"],
    }
    process = user.start(*user.create().run_args(writer=flood))
    _, status, used = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 3
    assert used.ru_maxrss < 200 * 1024


class Runs(RuleBasedStateMachine):
    """Any order of commands, each possibly killed, against a model of what the user's branch holds."""

    faults = st.one_of(st.just(0), st.just(0), st.integers(1, 120))

    def __init__(self, folder):
        super().__init__()
        self.user = ForkingUser(folder).create()
        agents = {role: f'echo {role} >> "$GIT_AGENT_RUN.txt"' for role in ("first", "second")}
        self.args = self.user.run_args(TWO_WRITERS, reader="", **agents)
        self.user.agent(*self.args)
        self.runs, self.events = [], {}

    def do(self, command, number, *options, point=0):
        id = self.runs[number % len(self.runs)]["id"]
        result = self.user.agent(command, id, *options, fault="kill", point=point)
        assert result["exit"] in (0, 1, 3, -signal.SIGKILL) or "no step" in result["error"], result
        settled(self.user)

    @precondition(lambda self: len(self.runs) < 3)
    @rule(options=st.sampled_from([(), ("--gate", "write"), ("--gate", "plan"), ("--steps", "1")]))
    def run(self, options):
        assert self.user.agent(*self.args, *options)["exit"] in (0, 3)

    @rule(
        number=st.integers(0, 3),
        command=st.sampled_from(["continue", "approve", "deny", "deny -m again", "merge --yes --squash"]),
        point=faults,
    )
    def decide(self, number, command, point):
        name, *options = command.split()
        self.do(name, number, *options, point=point)

    @rule(number=st.integers(0, 3), role=st.sampled_from(["first", "second", "reader"]), point=faults)
    def rollback(self, number, role, point):
        self.do("rollback", number, "--to", role, point=point)

    @precondition(lambda self: len(self.runs) < 4 and any(run["steps"] for run in self.runs))
    @rule(number=st.integers(0, 20))
    def fork(self, number):
        steps = [step["id"] for run in self.runs for step in run["steps"]]
        assert self.user.agent("fork", steps[number % len(steps)])["exit"] == 0

    @invariant()
    def the_record_only_grows_and_agrees_with_the_branch(self):
        user = self.user
        listed = user.agent("list")["runs"][::-1]
        self.runs = [user.agent("show", run["id"]) for run in listed]
        assert [run["state"] for run in self.runs] == [run["state"] for run in listed]
        merged = {
            path
            for run in self.runs
            if run["state"] == "merged"
            for step in run["steps"]
            for path in step["changed"]
        }
        assert set(user.sh("git ls-files").split()) - NOTES.keys() <= merged
        assert user.sh("git status --porcelain") == ""
        for run in self.runs:
            tip = user.sh(f"git rev-parse refs/agent/runs/{run['id']}")
            if self.events.get(run["id"]) != tip:
                user.sh(f"git merge-base --is-ancestor {self.events.get(run['id'], tip)} {tip}")
                assert user.agent("verify", run["id"])["problems"] == []
            self.events[run["id"]] = tip


@pytest.mark.slow
def test_any_order_of_commands(tmp_path_factory):
    limits = settings(
        max_examples=10,
        stateful_step_count=12,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(1)(lambda: Runs(tmp_path_factory.mktemp("runs"))), settings=limits)
