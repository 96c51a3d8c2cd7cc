import pytest

from tests.audit.team import SIGNERS

MAIN_MOVES = "git checkout -q main; sed -i '1i first\\nsecond' notes.txt; git commit -qam moved\n"
SQUASH = "git merge -q --squash topic; git commit -qm 'Fix (#1)'; git branch -qD topic\n"


def written(ann, path="notes.txt"):
    return {line["text"]: line for line in ann.agent("blame", path)["lines"] if line["run"]}


@pytest.mark.parametrize("script", ["", MAIN_MOVES + "git rebase -q main topic", MAIN_MOVES + SQUASH])
def test_blame_and_log_find_the_step(ann, run, script):
    ann.sh(script)
    head = ann.sh("git rev-parse HEAD")
    name = '笔记 "a".txt'
    ann.sh(f"git mv notes.txt '{name}'; git commit -qm renamed; sed -i '5d; $a new' '{name}'")
    lines = written(ann, name)
    keys = ("run", "step", "role", "provider", "verdict")
    assert {text: [line[key] for key in keys] for text, line in lines.items()} == {
        text: [run["id"], step["id"], step["role"], step["provider"], "reviewable"]
        for text, step in zip(("ten", "twelve"), run["steps"], strict=True)
    }
    assert ann.agent("log", head)["id"] == run["id"]


def test_a_trailer_alone_earns_nothing(ann, run):
    ann.sh("echo mine >> notes.txt; git commit -qa -C HEAD")
    assert set(written(ann)) == {"ten", "twelve"}
    assert "No run here made" in ann.agent("log", "HEAD")["error"]
    ann.sh(f"sed -i /^ann/d {SIGNERS}")
    [row] = [row for row in ann.sh("git agent blame notes.txt").splitlines() if row.endswith("ten")]
    assert "unverified" in row and "reviewable" not in row
    assert ann.agent("blame", "../outside")["exit"] == ann.agent("blame", "absent")["exit"] == 2


def test_blame_says_when_a_clone_lacks_the_runs(ann, run):
    assert ann.call(["git", "agent", "blame", "notes.txt"]).stderr == ""
    ann.sh("git clone -q --no-local . ../plain")
    said = ann.call(["git", "agent", "blame", "notes.txt"], cwd=ann.repo.parent / "plain").stderr
    assert run["id"] in said and "git agent fetch" in said
