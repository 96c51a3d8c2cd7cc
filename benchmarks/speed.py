"""`make bench`: each command against its yardstick, side by side, with default settings."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from tests.kit import NOTES, User

LOOP = """
name: loop
roles:
  worker: {writes: WRITES, max_visits: 100000}
graph:
  $START: {new: {role: worker}}
  worker: {again: {role: worker}, done: {role: $END}}
"""
NO_OP = {"kind": "command", "argv": ["printf", "%s\\n", "---", "$status: again", "---"]}
FILES = 20_000


def seconds(action: Callable[[], object], times: int = 9) -> float:
    """The median, after one run that warms the caches."""
    taken = []
    for _ in range(times + 1):
        began = time.perf_counter()
        action()
        taken.append(time.perf_counter() - began)
    return statistics.median(taken[1:])


def command(user: User, *argv: str, times: int = 9) -> float:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return seconds(lambda: subprocess.run(argv, cwd=user.repo, env=user.env, check=True, **quiet), times)


def step_times(user: User, writes: str, steps: int) -> list[float]:
    """The time from each step's event to the next."""
    user.run("--steps", str(steps), workflow=LOOP.replace("WRITES", writes), worker=NO_OP)
    stamps = [event["time"] for event in user.agent("log")["events"][1:]]
    return [(later - earlier) / 1000 for earlier, later in pairwise(stamps)]


def row(work: str, ours: float, yardstick: str, target: float) -> None:
    verdict = "met" if ours <= target else "missed"
    print(f"| {work} | {ours * 1000:.0f} ms | {yardstick}: {target * 1000:.0f} ms | {verdict} |", flush=True)


def small(user: User, floor: float) -> None:
    target = 2.5 * command(user, sys.executable, "-c", "pass")
    taken = step_times(user, "[source]", 1000)
    row("A step, small repository", statistics.median(taken[:50]), "2.5 × `python -c pass`", target)
    row("The same at step 1,000", statistics.median(taken[-50:]), "the same", target)
    step_times(user, "[source]", 100)
    row("`verify`, 100 events", command(user, "git", "agent", "verify"), "2.5 × floor", 2.5 * floor)
    run = user.run(writer="touch new")["id"]
    row("`show`", command(user, "git", "agent", "show"), "1.3 × floor", 1.3 * floor)
    multiply(user, run, 1000)
    row("`list`, 1,000 runs", command(user, "git", "agent", "list"), "2 × floor", 2 * floor)


def multiply(user: User, run: str, times: int) -> None:
    """Copies of a run's last journal commit under other ids, as loose objects and refs."""
    commit = user.sh(f"git cat-file commit refs/agent/runs/{run}") + "\n"
    ids = [f"{number:013}" for number in range(times)]
    for id in ids:
        (user.home / id).write_text(commit.replace(run, id))
    paths = "".join(f"{user.home / id}\n" for id in ids)
    commits = user.call(["git", "hash-object", "-w", "-t", "commit", "--stdin-paths"], stdin=paths).stdout
    updates = "".join(f"create refs/agent/runs/{i} {c}\n" for i, c in zip(ids, commits.split(), strict=True))
    user.call(["git", "update-ref", "--stdin"], stdin=updates)


def large(user: User, floor: float) -> None:
    time.sleep(1)  # git hashes again the files that are as new as its index
    user.sh("git update-index --refresh; git gc -q")
    target = 3 * command(user, "sh", "-c", "git add -A && git write-tree")
    for kind, writes in (("writing", "[source]"), ("read-only", "[]")):
        taken = statistics.median(step_times(user, writes, 20))
        row(f"A {kind} step, {FILES:,} files", taken, "3 × `git add -A && git write-tree`", target)
    add = command(user, "sh", "-c", 'git worktree add -q --detach "$(mktemp -du ~/tree.XXXXXX)"', times=3)
    start = command(user, "git", "agent", *user.run_args(writer=""), "--steps=0", times=3)
    row(f"Starting a run, {FILES:,} files", start, "`git worktree add` + 5 × floor", add + 5 * floor)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder, "small")).create()
        floor = command(user, sys.executable, "-c", "import click, pygit2")
        print(f"Floor: {floor * 1000:.0f} ms\n\n| Work | Measured | Target | |\n|---|---|---|---|")
        small(user, floor)
        many = {f"src/{n // 100}/{n}.json": json.dumps({"number": n}) for n in range(FILES)}
        large(User(Path(folder, "large")).create(NOTES | many, setup="git config gc.auto 0"), floor)


if __name__ == "__main__":
    main()
