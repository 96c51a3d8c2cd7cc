"""Two developers, a forge's squash merge and CI, on a real bare remote."""

import pytest

from git_agent.evidence import notes
from git_agent.evidence.journal import RUNS
from git_agent.store.objects import Entry
from tests.audit import team
from tests.audit.team import rules
from tests.kit import NOTES


def test_the_whole_story(tmp_path):
    ann, ben = team.team(tmp_path)
    run = ann.run(workflow=team.TWO_WRITERS, **team.TWO_EDITS)
    id, remote = run["id"], tmp_path / "remote.git"
    ann.sh(f"git agent hooks install; git push -q origin agent/{id}")
    ben.sh("sed -i '1i by hand' notes.txt; git commit -qam 'By hand'; git agent check --sign; git agent push")
    ben.sh(f"git push -q; git fetch -q; git merge -q --squash origin/agent/{id}; git commit -qm 'Fix (#1)'")
    ben.sh(f"git push -q origin main :agent/{id}")
    ann.sh("git gc -q --prune=now", cwd=remote)
    ci = team.person(tmp_path / "ci")

    def job(*options, before=""):
        ci.sh(f"rm -rf clone; git clone -q --depth 1 file://{remote} clone; cd clone; {before or ':'}")
        return ci.agent("verify", f"{run['base']}..HEAD", *options, cwd=ci.repo / "clone")

    result = job()
    assert (result["exit"], result["problems"]) == (0, [])
    assert [(one["by"], one["same_base"]) for one in result["covered"]] == [("check", True), ("run", False)]
    assert ci.sh("git for-each-ref refs/agent refs/notes", cwd=ci.repo / "clone") == ""
    assert job("--offline")["exit"] == 2
    assert job(before="git fetch -q --unshallow; git remote set-url origin ../gone")["exit"] == 2

    def tampered(path, change):
        with team.acting_as(ann) as repo:
            tip = repo.refs(RUNS + id)[RUNS + id]
            content = change(repo.file(tip, path))
            entry = Entry("100644", repo.objects.write(content)) if content else None
            tree = repo.objects.edit_tree(repo.tree_of(tip), {path: entry})
            forged = repo.commit(tree, [tip], repo.objects.commit(tip).message)
        ann.sh(f"git push -qf --no-verify origin {forged}:{RUNS}{id}")
        result = job()
        return result["exit"], result.get("error") or result["problems"][0]["message"]

    for path, change, status, message in [
        (
            "events/0000/01.json",
            lambda raw: raw.replace(b"first", b"other"),
            1,
            "The chain breaks at event 2",
        ),
        ("events/0000/01.json", lambda raw: None, 1, "event 1 is missing"),
        ("events/0000/03.json", lambda raw: None, 1, "4 events were signed, and there are 3"),
        ("tail", lambda raw: raw.replace(b'"count":4', b'"count":3'), 1, "signature does not match"),
        ("events/0000/00.json", lambda raw: raw.replace(b'"format":1', b'"format":2'), 2, "is in format 2"),
    ]:
        found = tampered(path, change)
        assert found[0] == status and message in found[1]

    ann.sh(f"git push -qf --no-verify origin {RUNS}{id}")
    ben.sh("echo after >> notes.txt; git commit -qam 'One more thing'; git push -q")
    assert "(One more thing) is covered by no run" in job()["problems"][0]["message"]
    ben.sh(
        f"git agent fetch; git notes --ref=agent copy {run['head']} HEAD; git push -q origin {notes.NOTES}"
    )
    assert rules(job()) == {"note"}


def test_a_run_survives_gc_and_stock_ssh_keygen_checks_its_tail(ann, run):
    ann.sh(f"git checkout -q main; git branch -qD topic agent/{run['id']}")
    ann.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    checked = ann.call(["git", "fsck", "--strict", "--full"])
    assert (checked.returncode, checked.stdout, checked.stderr) == (0, "", "")
    assert ann.agent("verify")["ok"]
    show = f"git show {RUNS}{run['id']}:tail"
    check = f"ssh-keygen -Y verify -f {team.SIGNERS} -I ann -n git-agent -s ../sig"
    assert ann.sh(f"{show}.sig > ../sig; {show} | {check}").startswith("Good")
    assert ann.call(["sh", "-c", f"{show} | tr 4 5 | {check}"]).returncode


def test_a_note_or_a_branch_that_disagrees_with_the_journal(ann, run):
    note = "git notes --ref=agent"
    ann.sh(f"{note} show | sed s/first/other/ > ../note; {note} add -f -F ../note")
    assert rules(ann.agent("verify")) == team.broken(ann) == {"chain"}
    ann.sh(f"{note} remove; git branch -f agent/{run['id']} main")
    assert rules(ann.agent("verify")) == {"note", "branch"}


@pytest.mark.slow
def test_a_partial_clone_of_one_branch(ann, run, tmp_path):
    ann.sh("git checkout -q main; sed -i '1i first' notes.txt; git commit -qam moved; git checkout -q topic")
    ann.sh("git config uploadpack.allowFilter true")
    ci = team.person(tmp_path / "ci")
    ci.sh(f"git clone -q --filter=blob:none --depth 1 -b topic file://{ann.repo} .")
    assert ci.agent("verify", "origin/main..HEAD")["covered"][0]["run"] == run["id"]


@pytest.mark.slow
def test_a_sha256_repository(tmp_path):
    ann, ben = team.team(tmp_path, NOTES, init="--object-format=sha256")
    run = ann.run(writer="echo six >> notes.txt")
    ann.sh("git agent merge --yes --squash; git agent push; git push -q origin main")
    ann.sh("git agent export --bundle ../run.bundle; git bundle verify ../run.bundle")
    ben.sh("git pull -q")
    assert ben.agent("verify", "HEAD^..HEAD")["ok"] and ben.agent("fetch")["fetched"] == [run["id"]]
    assert ben.agent("blame", "notes.txt")["lines"][-1]["run"] == run["id"]
