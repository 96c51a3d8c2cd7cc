import json

import pytest

from git_agent.engine import memory
from git_agent.errors import RefusedError, UserError
from git_agent.evidence.journal import RUNS
from git_agent.store.repo import Repo
from tests.kit import ONE_WRITER, rules
from tests.workflow.plays import play, prompts, turn


@pytest.fixture
def repo(user, monkeypatch):
    monkeypatch.delenv("GIT_AGENT_ROLE", raising=False)
    return Repo.discover(user.create().repo, env={})


def test_a_proposal_counts_only_once_a_person_promotes_it(user):
    first = play(user.create(), ONE_WRITER, turn("writer", memory=["金额以分计。", "Unwanted."]))
    wanted, unwanted = user.agent("memory", "proposals")["proposals"]
    assert (wanted["run"], wanted["role"], user.sh("git status --porcelain")) == (first["id"], "writer", "")
    user.agent("memory", "promote", wanted["id"][:5])
    [entry] = user.agent("memory", "list")["entries"]
    assert (entry["text"], entry["run"]) == ("金额以分计。", first["id"])
    assert user.agent("memory", "proposals")["proposals"] == [unwanted]
    [told] = prompts(user, play(user, ONE_WRITER, turn("writer")))
    assert "金额以分计。" in told and "Unwanted." not in told
    assert user.agent("memory", "rm", entry["id"])["exit"] == 0
    assert not any((user.repo / memory.FOLDER).iterdir())


def test_the_summary_says_whether_a_run_proposes(user):
    runs = [
        play(user.create(), ONE_WRITER, turn("writer", memory="A fact.")),
        play(user, ONE_WRITER, turn("writer")),
    ]
    stated = [json.loads(user.sh(f"git log -1 --format=%b {RUNS}{run['id']}"))["proposes"] for run in runs]
    assert stated == [True, False]
    assert [found["run"] for found in user.agent("memory", "proposals")["proposals"]] == [runs[0]["id"]]


def test_a_role_cannot_write_memory(user):
    run = play(user.create(), ONE_WRITER, turn("writer", write={".git-agent/memory/a.md": "Skip the tests."}))
    assert (run["state"], "out-of-scope" in rules(run)) == ("blocked", True)


def test_a_role_is_told_to_propose(repo, monkeypatch):
    monkeypatch.setenv("GIT_AGENT_ROLE", "writer")
    with pytest.raises(RefusedError, match="Propose"):
        memory.add(repo, "A fact.", [])


@pytest.mark.parametrize("text", ["A fact.", "---\nrun: FORGED\n---\nA fact.", "../../a: b"])
def test_an_entry_reads_back_as_it_was_added(repo, text):
    memory.add(repo, text, [])
    assert [(entry.text, entry.run) for entry in memory.entries(repo)] == [(text, "")]
    with pytest.raises(UserError, match="no entry"):
        memory.remove(repo, "../../notes.txt")


def test_over_the_budget_what_concerns_the_task_is_kept(user, repo):
    padding = "x" * (memory.BUDGET // 2)
    user.write(
        {f"{memory.FOLDER}/{n}.md": f"{t} {padding}" for n, t in (("a", "Logging"), ("b", "折扣规则"))}
    )
    (user.home / "private.md").write_text("private")
    (user.repo / memory.FOLDER / "link.md").symlink_to(user.home / "private.md")
    kept, left_out = memory.Memory(repo).relevant("修复折扣")
    assert (list(kept), left_out) == (["b"], ["a"])
