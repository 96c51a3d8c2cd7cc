"""Approving, merging and rolling back: the only things that touch the user's checkout."""

from pathlib import Path

import pytest

from tests.engine.test_runs import APPROVES, EDIT, REVIEWED
from tests.kit import NOTES, roles, rules


@pytest.fixture
def run(user):
    return user.create().run(workflow=REVIEWED, writer=f"{EDIT}; touch new.txt", reviewer=APPROVES)


def refused(user, *args):
    """The refusal's message, after making sure that it changed nothing."""
    everything = "git for-each-ref; git stash list"
    before = user.checkout_state(), user.sh(everything)
    result = user.agent(*args)
    assert result["exit"] == 1
    assert (user.checkout_state(), user.sh(everything)) == before
    return result["error"]


@pytest.mark.parametrize("commits", ["", "git commit -qam 'My edit'"])
def test_a_persons_edit_voids_the_approval_and_becomes_a_step(user, run, commits):
    user.sh(f"echo mine >> notes.txt\n{commits}", run["worktree"])
    stale = user.agent("approve", "--hash", run["pending"]["hash"])
    assert (stale["exit"], stale["state"], roles(stale)[-1]) == (1, "done", "person")
    assert stale["pending"]["hash"] != run["pending"]["hash"]
    assert "review-outdated" in rules(stale)
    assert user.sh("git rev-parse HEAD") == run["base"]
    assert "not the one" in refused(user, "approve", "--hash", run["pending"]["hash"])
    assert user.agent("approve", "--hash", stale["pending"]["hash"])["state"] == "merged"
    assert user.sh("tail -1 notes.txt") == "mine"
    assert user.agent("verify")["ok"]


def test_a_persons_edit_is_tested(user, run):
    Path(run["worktree"], "broken").touch()
    assert user.agent("approve")["verdict"] == "blocked"
    assert "blocked" in refused(user, "approve")


def test_merge_needs_yes_without_a_terminal_and_can_squash(user, run):
    assert "--yes" in refused(user, "merge")
    assert user.agent("merge", "--squash", "--yes")["state"] == "merged"
    assert user.sh("git log --format=%s").splitlines() == ["total() ignores its discount", "base"]
    assert run["id"] in user.sh("git notes --ref=agent show HEAD")
    assert user.agent("verify")["ok"]
    assert "already merged" in refused(user, "approve")


def test_a_moved_target_is_merged_with_and_other_work_stays(user, run):
    user.sh(
        "sed -i 1s/one/ONE/ notes.txt; git commit -qam moved; echo a > staged; git add staged; echo b > loose"
    )
    assert user.agent("approve")["state"] == "merged"
    assert user.sh("cat notes.txt").split()[::5] == ["ONE", "six"]
    assert user.sh("git status --porcelain").splitlines() == ["A  staged", "?? loose"]
    assert user.agent("verify")["ok"]


def test_a_merged_tree_that_fails_does_not_land(user):
    check = "checks: {test: 'test ! -e left || test ! -e right'}"
    user.create({**NOTES, ".git-agent/config.yaml": check}).run(writer="touch left")
    user.sh("touch right; git add right; git commit -qm right")
    assert "the change fails" in refused(user, "approve")


@pytest.mark.parametrize(
    ("meanwhile", "cause"),
    [
        ("echo seven >> notes.txt; git commit -qam conflict", "conflicts"),
        ("sed -i 1s/one/ONE/ notes.txt; git config merge.autoStash true", "notes.txt"),
        ("echo mine > new.txt", "new.txt"),
        ("echo mine > new.txt; echo new.txt > .git/info/exclude", "new.txt"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", "under way"),
        ("git commit -q --amend -m other", "--squash"),
        ("git config commit.gpgSign true; git config gpg.program false", "could not be made"),
    ],
)
def test_merge_refuses_and_changes_nothing(user, run, meanwhile, cause):
    user.sh(meanwhile)
    assert cause in refused(user, "approve")
    assert user.agent("show")["pending"] == run["pending"]


@pytest.mark.parametrize(("drop", "end"), [("^[<=>]", "six\nseven"), ("^[<=>]\\|seven", "five\nsix")])
def test_a_conflict_can_be_resolved_in_the_worktree(user, run, drop, end):
    user.sh("echo seven >> notes.txt; git commit -qam conflict")
    assert "`git merge main`" in refused(user, "approve")
    user.sh(f"git merge main || sed -i '/{drop}/d' notes.txt; git commit -qam resolved", run["worktree"])
    assert user.agent("approve")["exit"] == 1
    assert user.agent("approve")["state"] == "merged"
    assert user.sh("tail -2 notes.txt") == end
    assert user.agent("verify")["ok"]


def test_a_commit_dropped_from_the_target_does_not_come_back(user):
    user.create().sh("touch oops; git add oops; git commit -qm oops")
    user.run(writer=EDIT)
    user.sh("git reset -q --hard HEAD~")
    assert "--squash" in refused(user, "approve")
    assert user.agent("merge", "--squash", "--yes")["state"] == "merged"
    assert not (user.repo / "oops").exists()


def test_an_edit_made_while_the_merge_is_tested_is_kept(user):
    user.configure(sandbox={"mode": "none"})
    check = "checks: {test: 'test ! -e moved || test ! -e new || touch ~/worktree/mine'}"
    run = user.create({".git-agent/config.yaml": check}).run(writer="touch new")
    user.sh(f"ln -s '{run['worktree']}' ~/worktree; touch moved; git add moved; git commit -qm moved")
    stale = user.agent("approve")
    assert (stale["exit"], stale["steps"][-1]["changed"]) == (1, ["mine"])


def test_work_goes_on_after_its_branch_was_merged_by_hand(user):
    run = user.create().run(writer='sed -i "1s/.*/v$GIT_AGENT_VISIT/" notes.txt')
    user.sh(f"git merge -q {run['branch']}")
    user.agent("continue", "-m", "more")
    assert user.agent("approve")["state"] == "merged"
    assert user.sh("head -1 notes.txt") == "v2"


def test_the_branch_of_an_ended_run_is_left_alone(user, run):
    user.agent("cancel")
    user.sh(f"git switch -q {run['branch']}; git commit -q --allow-empty -m mine")
    assert user.agent("approve")["exit"] == 1
    assert user.sh("git log -1 --format=%s") == "mine"


@pytest.mark.parametrize(("end", "command"), [("cancel", "rollback --to writer"), ("gc", "continue -m more")])
def test_a_branch_does_not_move_under_the_users_checkout(user, run, end, command):
    user.agent(end)
    user.sh(f"git switch -q {run['branch']}")
    assert "Switch to another branch" in refused(user, *command.split())


def test_a_signed_check_is_not_the_run_that_approve_means(user, run):
    user.agent("check", "--sign", f"main..{run['branch']}")
    assert user.agent("approve")["id"] == run["id"]


def test_the_merge_goes_to_the_runs_branch_whatever_is_checked_out(user, run):
    user.sh("git switch -qc other")
    assert user.agent("approve")["state"] == "merged"
    assert user.sh("git rev-parse other main^2").split() == [run["base"], run["head"]]
    assert user.sh("git status --porcelain") == ""


def test_a_risky_verdict_needs_a_recorded_override(user):
    policy = NOTES[".git-agent/config.yaml"] + "sensitive: [notes.txt]\n"
    run = user.create({**NOTES, ".git-agent/config.yaml": policy}).run(writer=EDIT)
    assert (run["verdict"], run["exit"]) == ("risky", 1)
    assert "--override" in refused(user, "approve")
    assert user.agent("merge", "--yes", "--override", "I read it")["exit"] == 0
    assert "Agent-Override: I read it" in user.sh("git log -1")
    assert user.agent("verify")["ok"]


def test_deny_sends_work_back_or_ends_the_run(user):
    user.create().run(writer="case $prompt in *'too short'*) touch longer ;; *) touch short ;; esac")
    assert user.agent("deny", "-m", "too short")["steps"][-1]["changed"] == ["longer"]
    assert user.agent("deny")["state"] == "cancelled"
    refused(user, "approve")
    assert user.agent("verify")["ok"]


def test_rollback_returns_everything_and_can_be_undone(user, run):
    back = user.agent("rollback", "--to", "writer")
    assert (back["state"], back["verdict"], back["pending"], back["steps"]) == ("paused", None, None, [])
    assert (
        user.sh("git rev-parse HEAD; git status --porcelain; ls", run["worktree"])
        == f"{run['base']}\nnotes.txt"
    )
    user.sh("git reflog expire --expire=now --all && git gc -q --prune=now")
    undo = user.agent("log")["events"][-1]["id"]
    assert user.agent("rollback", "--to", undo) == run
    assert roles(user.agent("rollback", "--to", run["steps"][1]["id"])) == ["writer"]
    assert user.agent("continue")["state"] == "done"
    assert user.agent("verify")["ok"]
    assert user.agent("rollback", "--to", "wrter")["exit"] == 2


def test_rollback_keeps_a_persons_uncommitted_edit(user, run):
    Path(run["worktree"], "mine").write_text("precious")
    user.agent("rollback", "--to", "writer")
    user.agent("rollback", "--to", user.agent("log")["events"][-1]["id"])
    assert Path(run["worktree"], "mine").read_text() == "precious"


@pytest.mark.parametrize("how", [[], ["--squash"]])
def test_rollback_of_a_merge_reverts_and_the_run_can_merge_again(user, run, how):
    user.agent("merge", "--yes", *how)
    user.sh("touch later; git add later; git commit -qm later; echo mine >> notes.txt")
    assert "notes.txt" in refused(user, "rollback", "--to", "reviewer")
    user.sh("git checkout notes.txt")
    said = user.call(["git", "agent", "rollback", "--to", "reviewer"]).stderr
    assert f"{user.sh('git rev-parse HEAD')[:12]} on main" in said and user.agent("show")["state"] == "paused"
    assert (
        user.sh(f"git log -1 --format=%s | cut -c-6; git diff --name-only {run['base']}") == "Revert\nlater"
    )
    user.agent("continue")
    assert user.agent("approve")["state"] == "merged"
    assert user.sh(f"git diff --name-only {run['head']}") == "later"
    assert user.agent("verify")["ok"]
