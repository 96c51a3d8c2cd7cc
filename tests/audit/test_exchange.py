import json

import pytest

from git_agent.audit.push import push
from git_agent.audit.remote import Remote
from tests.audit import team
from tests.audit.team import rules
from tests.kit import ONE_WRITER, reply, scripted

EVERY_OBJECT = "git cat-file --batch-all-objects --batch | tr -d '\\000'"


@pytest.fixture
def pair(tmp_path):
    return team.team(tmp_path)


def on_remote(user, script):
    return user.sh(script, cwd=user.home.parent / "remote.git")


def test_private_things_go_only_with_the_flag(pair):
    ann, ben = pair
    ann.sh("printf 'checks:\\n  test: echo TUPTUO | tr A-Z a-z\\n' > .git-agent/config.yaml")
    shell = 'if [ "$GIT_AGENT_ATTEMPT" = 1 ]; then echo DISCARDED > AGENTS.md; else echo six >> notes.txt; fi'
    run = ann.run(writer=scripted(f"echo TRANSCRIPT; {shell}", reply(body="REPLY-BODY")))
    ann.sh(
        "git checkout -q .; printf '#!/bin/sh\\ntouch hooked\\n' > .git/hooks/pre-push; chmod +x .git/hooks/*"
    )
    ann.sh("git tag -am v1 v1; git config push.followTags true")
    secrets = ["DISCARDED", "REPLY-BODY", "tuptuo"]
    assert ann.agent("push")["pushed"] == [run["id"]]
    assert [word for word in secrets if word in on_remote(ann, EVERY_OBJECT)] == []
    assert not (ann.repo / "hooked").exists() and on_remote(ann, "git tag") == ""
    assert ben.agent("fetch")["fetched"] == [run["id"]]
    assert ben.agent("verify", "--offline")["ok"]
    show = f"git agent show {run['steps'][0]['id']}"
    assert "cas get" in ann.sh(show) and "cas get" not in ben.sh(show)

    ann.agent("push", "--transcripts")
    assert [word for word in secrets if word in on_remote(ann, EVERY_OBJECT)] == secrets
    ben.agent("fetch", "--transcripts")
    assert "REPLY-BODY" in ben.agent("show", run["steps"][0]["id"])["reply"]
    assert ben.agent("fork", run["steps"][0]["id"])["exit"] == 0


@pytest.mark.slow
def test_a_run_goes_on_in_another_clone_and_comes_back(pair):
    ann, ben = pair
    run = ann.run("--steps=1", workflow=team.TWO_WRITERS, **team.TWO_EDITS)
    ann.agent("push")
    ben.agent("fetch")
    ben.run_args(team.TWO_WRITERS, **team.TWO_EDITS)
    assert ben.agent("continue")["state"] == "done"
    ben.agent("push")
    assert ann.agent("fetch")["fetched"] == [run["id"]]
    # Ann's worktree was a step behind, which must not pass for an edit of hers.
    merged = ann.agent("approve")
    assert (merged["state"], [step["role"] for step in merged["steps"]]) == ("merged", ["first", "second"])
    assert ann.agent("verify")["signers"] == ["ann", "ben"]
    (ann.home / "only-ann").write_text(f"ann {team.key_of(ann)}\n")
    assert rules(ann.agent("verify", "--signers", ann.home / "only-ann")) == {"untrusted-key"}


@pytest.mark.slow
def test_two_clones_that_diverge_on_a_run_lose_nothing(pair):
    ann, ben = pair
    id = ann.run(writer="echo six >> notes.txt")["id"]
    ann.agent("push")
    ben.agent("fetch")
    ben.agent("approve")
    ben.agent("push")
    ann.agent("cancel")
    tips = {user.sh(f"git rev-parse refs/agent/runs/{id}") for user in pair}
    assert ann.agent("push")["diverged"] == [id]
    journals = "git for-each-ref --format='%(objectname)' refs/agent/runs refs/agent/diverged"
    assert set(on_remote(ann, journals).split()) == tips
    assert ann.agent("fetch")["diverged"] == [id]
    assert ann.agent("show")["state"] == "cancelled" and ann.agent("verify")["ok"]
    assert ann.agent("fetch", "--theirs", id)["fetched"] == [id]
    assert ann.agent("show")["state"] == "merged" and set(ann.sh(journals).split()) == tips


@pytest.mark.slow
def test_a_fetch_keeps_edits_in_the_worktree(pair):
    ann, ben = pair
    run = ann.run(writer="echo six >> notes.txt")
    ann.agent("push")
    ben.agent("fetch")
    ben.agent("cancel")
    ben.agent("push")
    ann.sh("echo mine >> notes.txt", cwd=run["worktree"])
    assert ann.agent("fetch")["diverged"] == [run["id"]]
    assert ann.sh("tail -1 notes.txt", cwd=run["worktree"]) == "mine"


@pytest.mark.slow
def test_a_push_that_loses_a_race_takes_the_other_in(pair):
    ann, ben = pair
    ids = [user.run(writer=f"echo {n} >> notes.txt")["id"] for n, user in enumerate(pair)]
    with team.acting_as(ann) as repo:
        remote = Remote(repo, "origin", pushing=True)
        assert "refs/notes/agent" not in remote.refs
        ben.agent("push")
        assert push(remote, None, transcripts=False).pushed == ids[:1]
    for user in pair:
        user.agent("fetch")
        assert len(user.sh("git notes --ref=agent list").splitlines()) == 2
    assert ann.agent("verify", ids[1], "--offline")["ok"] and ben.agent("verify", ids[0], "--offline")["ok"]
    before = on_remote(ann, "git for-each-ref")
    assert ben.agent("push")["pushed"] == [] and on_remote(ann, "git for-each-ref") == before


def test_a_branch_takes_only_its_own_runs(ann, run):
    ann.sh("git init -q --bare ../../remote.git; git checkout -qb secret main; echo UNPUSHED > x; git add x")
    ann.sh("git commit -qm secret")
    other = ann.run(writer="echo six >> notes.txt")["id"]
    ann.sh("git checkout -q main; git merge -q --squash topic; git commit -qm squashed")
    assert ann.agent("push", "../../remote.git", "--for", "main")["pushed"] == [run["id"]]
    everything = on_remote(ann, EVERY_OBJECT)
    assert other not in everything and "UNPUSHED" not in everything


@pytest.mark.slow
def test_fetch_gives_no_ref_to_what_does_not_verify(pair, tmp_path):
    ann, ben = pair
    stranger = team.person(tmp_path / "stranger")
    stranger.sh("git clone -q ../../remote.git .")
    bad = stranger.run(writer="echo evil >> notes.txt")["id"]
    stranger.agent("push")
    good = ann.run(writer="echo six >> notes.txt")["id"]
    ann.agent("push")
    on_remote(
        ann, "git update-ref refs/agent/runs/0000000000000 main; git update-ref refs/agent/runs/-x main"
    )
    result = ben.agent("fetch")
    assert (result["exit"], result["fetched"], rules(result)) == (1, [good], {"untrusted-key", "format"})
    assert bad not in ben.sh("git for-each-ref; git grep . refs/notes/agent")


@pytest.mark.slow
def test_without_named_keys_a_stranger_cannot_add_to_a_run(pair):
    ann, ben = pair
    ann.sh(f"git rm -q {team.SIGNERS}; git commit -qm 'no keys'; git push -q origin main")
    ben.sh("git pull -q")
    id = ann.run(workflow=ONE_WRITER, writer="echo six >> notes.txt")["id"]
    ann.agent("push")
    assert ben.agent("fetch")["unknown_signers"] == [id]
    assert rules(ben.agent("verify")) == {"untrusted-key"}
    ben.agent("approve")
    ben.agent("push")
    assert rules(ann.agent("fetch")) == {"untrusted-key"}


@pytest.mark.slow
def test_a_remote_that_refuses_or_is_absent_is_an_error(ann):
    assert "no default remote" in ann.agent("push")["error"]
    assert ann.agent("fetch", "../nowhere")["exit"] == 2
    ann.sh(
        "git init -q --bare ../r.git; printf '#!/bin/sh\\necho closed; exit 1' > ../r.git/hooks/pre-receive"
    )
    ann.sh("chmod +x ../r.git/hooks/pre-receive")
    assert "closed" in ann.agent("push", "../r.git")["error"]
    done = ann.call(["git", "agent", "push", "--json", "--", "--upload-pack=touch ran"])
    assert "error" in json.loads(done.stdout) and not (ann.repo / "ran").exists()
