"""What goes wrong in a stage with tools of this kind."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.kit import NOTES, ONE_WRITER, SHOP, WRONG, reply, scripted

EDIT = "echo more >>notes.txt\n"
slow = pytest.mark.slow


@slow
def test_an_editable_install_does_not_keep_the_tests_green(user):
    user.create({**SHOP, ".gitignore": ".venv/\n"}, "mkdir src; mv shop src")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", user.repo / ".venv"], check=True)
    (packages,) = user.repo.glob(".venv/lib/*/site-packages")
    (packages / "shop.pth").write_text(f"{user.repo / 'src'}\n{Path(pytest.__file__).parents[1]}\n")
    run = user.run(writer=f"cd src; {WRONG.replace('- discount', '- 1')}")
    assert run["verdict"] == "blocked"
    assert any("test_sum" in finding["message"] for finding in run["findings"])


def test_copies_build_output_and_a_persons_own_files_are_never_committed(user):
    check = {".git-agent/config.yaml": "checks: {test: test -e .env -a ! -e dist}"}
    user.create({**NOTES, **check, ".env": "A=1\n", ".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    user.sh("echo .idea/ >.git/info/exclude")
    run = user.run(writer="git add -f .env && echo dist/ >>.gitignore; mkdir dist; echo built >dist/app.js")
    assert (run["verdict"], run["steps"][0]["changed"]) == ("reviewable", [".gitignore"])
    user.sh("mkdir -p .idea dist; touch .idea/workspace.xml dist/again.js", run["worktree"])
    assert user.agent("approve")["state"] == "merged"
    assert user.sh("git diff --name-only HEAD^ HEAD") == ".gitignore"


@slow
def test_a_limit_message_with_exit_zero_is_no_success(user):
    run = user.create().run(writer=scripted("", "You have hit your usage limit."))
    assert (run["state"], run["verdict"], run["steps"]) == ("waiting", None, [])


def test_prose_is_no_provider_trouble_and_code_is_never_masked(user):
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    answer = reply(body=f"Error 429: I added a rate limit. Quota exceeded. The token is {key}")
    run = user.create().run(writer=scripted("echo 'task-runner sk-learn' >notes.txt", answer))
    assert run["state"] == "done"
    assert user.sh(f"git show {run['head']}:notes.txt") == "task-runner sk-learn"
    stored = user.call(["git", "cat-file", "--batch", "--batch-all-objects"]).stdout
    assert ("I added a rate limit" in stored, key in stored) == (True, False)


def test_scope_is_judged_on_both_ends_with_modes_and_links(user):
    user.create({**NOTES, "tests/测 试.py": "a = 1\n", "tests/b.py": "b = 1\n", "tests/c.py": "c = 1\n"})
    run = user.run(writer="git mv tests/测* .; chmod +x tests/b.py; ln -sf ../notes.txt tests/c.py")
    outside = {finding["path"] for finding in run["findings"] if finding["rule"] == "out-of-scope"}
    assert (run["verdict"], outside) == ("blocked", {"tests/测 试.py", "tests/b.py", "tests/c.py"})


@slow
def test_redone_work_is_tested_again(user):
    first = user.create().run(writer=f"{EDIT}test $GIT_AGENT_VISIT = 1 || touch broken")
    assert (first["verdict"], user.agent("deny", "-m", "Again.")["verdict"]) == ("reviewable", "blocked")


@slow
def test_committed_uncommitted_or_both_is_one_result(user):
    user.create()
    ways = [
        "touch a b",
        "touch a b; git add -A; git commit -qm all",
        "touch a; git add a; git commit -qm half; git switch -qc other; touch b",
        "touch a b; git add a; git stash -q; git stash pop -q; git reset -q --soft HEAD",
    ]
    heads = [user.run(writer=way)["head"] for way in ways]
    assert len({user.sh(f"git rev-parse {head}^{{tree}} {head}^") for head in heads}) == 1


@pytest.mark.parametrize("mode", [pytest.param("auto", marks=slow), "none"])
def test_children_in_their_own_session_end_before_the_snapshot(user, mode):
    user.create().configure(sandbox={"mode": mode})
    child = "setsid sh -c 'touch began; sleep 30; touch late' </dev/null >/dev/null 2>&1 &"
    run = user.run(writer=f"({child}); until test -e began; do sleep 0.02; done")
    assert run["steps"][0]["changed"] == ["began"]
    assert [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == run["worktree"]] == []


@pytest.mark.parametrize("deed", [pytest.param(":", marks=slow), 'ln -s ~/shop "$top"'])
def test_a_worktree_deleted_during_a_stage_is_rebuilt(user, deed):
    user.create().configure(sandbox={"mode": "none"})
    before = user.checkout_state()
    once = f'if test -e ~/did; then {EDIT} else touch ~/did; top=$PWD; cd; rm -rf "$top"; {deed}; fi'
    assert user.run(writer=once)["pending"]["kind"] == "provider"
    run = user.agent("continue")
    assert (run["steps"][0]["changed"], user.checkout_state()) == (["notes.txt"], before)


@slow
def test_what_a_read_only_role_hides_from_git_is_still_seen(user):
    hides = "mkdir a; echo '*' >a/.gitignore; touch a/b; git update-index --assume-unchanged notes.txt"
    run = user.create().run(workflow=ONE_WRITER.replace("[source]", "[]"), writer=f"{hides}; {EDIT}")
    outside = {finding["path"] for finding in run["findings"] if finding["rule"] == "out-of-scope"}
    assert outside == {"a/.gitignore", "a/b", "notes.txt"}
