"""Each command against its yardstick, side by side, with default settings."""

import json
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from benchmarks import records
from benchmarks.timing import floor, median
from tests import tools
from tests.kit import NOTES, SHOP, User

LOOP = """
name: loop
roles:
  worker: {writes: WRITES, max_visits: 100000}
graph:
  $START: {new: {role: worker}}
  worker: {again: {role: worker}, done: {role: $END}}
"""
NO_OP = {"kind": "command", "argv": ["printf", "%s\\n", "---", "$status: again", "---"]}
PATH_RULE = """
repos:
  - repo: local
    hooks: [{id: tests, name: tests, language: fail, entry: out of scope, files: ^tests/}]
"""
FILES = 20_000


def step_times(user, writes, steps):
    """The time from each step's event to the next."""
    user.run("--steps", str(steps), workflow=LOOP.replace("WRITES", writes), worker=NO_OP)
    stamps = [event["time"] for event in user.agent("log")["events"][1:]]
    return [(later - earlier) / 1000 for earlier, later in pairwise(stamps)]


def row(work, ours, yardstick, unit, most):
    cells = [work, f"{ours * 1000:.0f} ms", f"{yardstick}, {unit * 1000:.0f} ms", f"{ours / unit:.2f}", most]
    print(
        "|", " | ".join(map(str, cells)), "| met |" if ours / unit <= most else "| **missed** |", flush=True
    )


def steps(user):
    python, taken = median(user, sys.executable, "-c", "pass"), step_times(user, "[source]", 1000)
    row("A step, small repository", statistics.median(taken[:50]), "`python -c pass`", python, 2.5)
    row("The same at step 1,000", statistics.median(taken[-50:]), "`python -c pass`", python, 2.5)
    step_times(user, "[source]", 100)
    row("`verify`, 100 events", median(user, "git", "agent", "verify"), "floor", floor(user), 2.5)


def looking(user):
    user.fix_shop()
    row("`show`", median(user, "git", "agent", "show"), "floor", floor(user), 1.3)
    records.unrelated(*records.opened(user), 999)
    row("`list`, 1,000 runs", median(user, "git", "agent", "list"), "floor", floor(user), 2)


def hook(user, pre_commit):
    user.sh("git agent hooks install; git agent hooks scope source; echo >> shop/pricing.py; git add -A")
    (user.home / "rule.yaml").write_text(PATH_RULE)
    theirs = median(user, pre_commit, "run", "--config", user.home / "rule.yaml")
    row("The hook, with a scope", median(user, ".git/hooks/pre-commit"), "`pre-commit run`", theirs, 0.5)


def large(user):
    time.sleep(1)  # git hashes again the files that are as new as its index
    user.sh("git update-index --refresh; git gc -q")
    unit = median(user, "sh", "-c", "git add -A && git write-tree")
    for kind, writes in (("writing", "[source]"), ("read-only", "[]")):
        taken = statistics.median(step_times(user, writes, 40))
        row(f"A {kind} step, {FILES:,} files", taken, "`git add -A && git write-tree`", unit, 3)
    add = median(user, "sh", "-c", 'git worktree add -q --detach "$(mktemp -du ~/tree.XXXXXX)"', times=5)
    start = median(user, "git", "agent", *user.run_args(writer=""), "--steps=0", times=5)
    row(f"Starting a run, {FILES:,} files", start, "`git worktree add` + 5 × floor", add + 5 * floor(user), 1)


def main(top):
    pre_commit = tools.pypi("pre-commit==4.7.0") / "pre-commit"
    many = {f"src/{n // 100}/{n}.json": json.dumps({"number": n}) for n in range(FILES)}
    trees = {"steps": NOTES, "hook": SHOP, "large": NOTES | many, "looking": SHOP}
    users = {name: User(top / name).create(files, "git config gc.auto 0") for name, files in trees.items()}
    print("| Work | Time | Yardstick | Ratio | Target | |\n|---|---|---|---|---|---|")
    steps(users["steps"])
    looking(users["looking"])
    hook(users["hook"], pre_commit)
    large(users["large"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
