import os
from pathlib import Path

import pytest

from git_agent.workspace import lock
from tests.kit import until

EDIT = "echo $GIT_AGENT_RUN >>notes.txt"


def names(report, group="removed"):
    return {(item["kind"], item["name"].rpartition("/")[2]) for item in report[group]}


def test_what_is_finished_goes_and_the_run_can_still_merge(user):
    run = user.create().run(writer=EDIT)
    worktree, id = Path(run["worktree"]), run["id"]
    with lock.held(user.repo / f".git/agent/{id}.lock"):
        assert names(user.agent("gc"), "kept") == {("run", id)}
    for edit in ("echo mine >mine", "git add mine; rm mine"):
        user.sh(edit, worktree)
        assert names(user.agent("gc"), "kept") == {("worktree", id)}
    user.sh("git reset -q", worktree)
    assert (names(user.agent("gc", "--dry-run")), worktree.exists()) == ({("worktree", id)}, True)
    assert (names(user.agent("gc")), worktree.exists()) == ({("worktree", id)}, False)
    assert user.sh(f"git rev-parse agent/{id}; git worktree list | wc -l").split() == [run["head"], "1"]
    assert user.agent("approve")["state"] == "merged"
    assert names(user.agent("gc")) == {("branch", id)}
    user.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    assert user.agent("verify")["ok"]


@pytest.mark.slow
def test_unmerged_work_stays(user):
    user.create()
    paused = user.run("--steps=0", writer=EDIT)
    cancelled, added_to, checked_out = (user.run(writer=EDIT) for _ in range(3))
    for run in (cancelled, added_to, checked_out):
        user.agent("cancel", run["id"])
    user.sh(f"""git branch agent/mine; git switch -q agent/{added_to["id"]}
        git commit -q --allow-empty -m mine; git switch -q agent/{checked_out["id"]}""")
    report = user.agent("gc")
    assert names(report) == {("branch", cancelled["id"])}
    assert names(report, "kept") == {("branch", added_to["id"]), ("branch", checked_out["id"])}
    assert Path(paused["worktree"]).is_dir()
    user.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    assert user.agent("rollback", cancelled["id"], "--to", "writer")["state"] == "paused"
    assert cancelled["id"] in user.sh(f"git show {cancelled['head']}:notes.txt")


def test_a_large_worktree_is_gone_at_once_and_deleted_afterwards(user):
    user.create().write({"../mine/kept": "mine"})
    worktree = Path(user.run("--steps=0", writer=EDIT)["worktree"])
    many = "mkdir __pycache__; cd __pycache__; seq 10001 | xargs touch"
    user.sh(f"{many}; ln -s {user.home}/mine link; mkdir -p closed/in; chmod 0 closed", worktree)
    assert user.agent("cancel")["state"] == "cancelled"
    scratch = user.home / ".local/share/git-agent/scratch"
    assert (worktree.exists(), scratch.exists()) == (False, True)
    until(lambda: not any(scratch.iterdir()))
    assert (user.home / "mine/kept").exists()


def test_leftovers_and_old_results(user):
    run = user.create().run("--steps=0", writer=EDIT)
    data, results = user.home / ".local/share/git-agent", user.home / ".cache/git-agent/results"
    (state,) = data.glob(f"runs/*/{run['id']}")
    gone = [state / "copies/0", state.with_name("0" * 13) / "x", data / "scratch/a/lock", results / "old"]
    kept = [data / "scratch/b/lock", data / "scratch/c/x", data / "refused/a", results / "new"]
    trials = data / "evals" / state.parent.name
    gone, kept = [*gone, trials / "old/x"], [*kept, trials / "new/x"]
    for path in gone + kept:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    for folder in (results, trials):
        os.utime(folder / "old", (0, 0))
    with lock.held(kept[0]):
        assert len(user.agent("gc", "--dry-run")["removed"]) == len(gone)
        assert all(path.exists() for path in gone)
        user.agent("gc")
    assert [path for path in gone + kept if path.exists()] == kept


@pytest.mark.slow
def test_a_branch_that_was_squashed_elsewhere_is_stale_and_comes_back_when_needed(user):
    run = user.create().run(writer=EDIT)
    user.sh(f"git merge -q --squash {run['branch']}; git commit -qm squashed")
    assert names(user.agent("gc")) == {("worktree", run["id"]), ("branch", run["id"])}
    assert user.agent("continue")["verdict"] == run["verdict"]
    assert user.sh("git rev-parse HEAD; git status -s", run["worktree"]) == run["head"]
