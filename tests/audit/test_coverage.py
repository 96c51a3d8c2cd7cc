"""Each way of covering a range, and of cheating. `topic` holds a finished run on top of `main`."""

import pytest
from msgspec.structs import replace

from git_agent.config import Policy
from git_agent.engine.run import Run
from git_agent.errors import UserError
from git_agent.evidence.events import Cancelled, Denied, Step
from git_agent.evidence.finding import Finding
from git_agent.state.run import State
from tests.audit import team
from tests.audit.team import SIGNERS, broken, judged, rules

POLICY = ".git-agent/config.yaml"
MAIN_MOVES = (
    "git checkout -q main; sed -i '1i new first' notes.txt; git commit -qam moved; git checkout -q topic\n"
)
SQUASH = "git checkout -qb squashed main; git merge -q --squash topic; git commit -qm 'Fix (#1)'\n"
FORGET = "git branch -qD topic $(git for-each-ref --format='%(refname:short)' refs/heads/agent)\n"
AMEND = "; git commit -qa --amend --no-edit"


def on_main(script):
    return f"git checkout -q main; {script}; git add -A; git commit -qm change; git checkout -q topic\n"


@pytest.mark.parametrize(
    "script",
    [
        "",
        "git commit -q --amend -m reworded",
        "git commit -q --allow-empty -m 'run CI again'",
        MAIN_MOVES,
        MAIN_MOVES + "git rebase -q main",
        MAIN_MOVES + "git rebase -q main -x 'git commit -q --amend -m no-trailers'",
        MAIN_MOVES + "git checkout -qb picked main; git cherry-pick main..topic",
        MAIN_MOVES + "git merge -q --no-edit main",
        MAIN_MOVES + "git checkout -q --detach main; git merge -q --no-edit topic",
        SQUASH + FORGET,
        MAIN_MOVES + SQUASH + FORGET + "git reflog expire --expire=now --all; git gc -q --prune=now",
        "git for-each-ref --format='delete %(refname)' refs/agent | git update-ref --stdin",
    ],
)
def test_covered(ann, run, script):
    ann.sh(script)
    before = ann.sh("git for-each-ref; git count-objects")
    outcome = judged(ann)
    assert outcome.problems == []
    assert [one.run for cover in outcome.covers for one in cover.deliveries] == [run["id"]]
    assert ann.sh("git for-each-ref; git count-objects") == before


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        ("echo more >> notes.txt; git commit -qam after", "uncovered"),
        ("echo more >> notes.txt; git commit -qam after; git revert --no-edit HEAD", "uncovered"),
        ("git reset -q --hard HEAD^", "uncovered"),
        ("git checkout -qb half main; git cherry-pick topic", "uncovered"),
        (SQUASH + "echo evil >> notes.txt" + AMEND + "; git notes --ref=agent copy topic HEAD", "note"),
        (SQUASH + "sed -i 's/^ten$/ten /' notes.txt" + AMEND, "uncovered"),
        (SQUASH + "chmod +x notes.txt" + AMEND, "uncovered"),
        # The same lines come and go, so the index finds the run, but they stand in other places.
        (SQUASH + "sed -i 's/^ten$/x/; s/^twelve$/ten/; s/^x$/twelve/' notes.txt" + AMEND, "uncovered"),
        (MAIN_MOVES + "git merge -q --no-edit main; echo evil >> notes.txt" + AMEND, "uncovered"),
        # Both of these end in the run's own tree, and so undo what the base did since.
        (MAIN_MOVES + "git merge -q --no-edit -s ours main", "uncovered"),
        (MAIN_MOVES + "git reset -q --soft main; git commit -qm replay", "uncovered"),
        ("git checkout -q --orphan other; git commit -qm root", "uncovered"),
        (
            MAIN_MOVES + "git checkout -q $(git commit-tree -m undo -p topic -p main main^^{tree})",
            "uncovered",
        ),
        ("echo more >> notes.txt; git commit -qam after; git replace HEAD HEAD^", "uncovered"),
        (on_main(f"grep ann {SIGNERS} | cut -d' ' -f2- > .git-agent/revoked_keys"), "revoked-key"),
        (on_main(f"sed -i 's/^ann/ann valid-before=\"20200101\"/' {SIGNERS}"), "expired-key"),
        (on_main(f"sed -i /^ann/d {SIGNERS}"), "untrusted-key"),
        (on_main(f"echo 'verify: {{require: ready}}' >> {POLICY}"), "verdict"),
        (on_main(f"echo '  lint: make lint' >> {POLICY}"), "policy"),
        (on_main(f"echo 'held_out: [hidden/]' >> {POLICY}"), "policy"),
        (on_main(f"echo 'sensitive: [notes.txt]' >> {POLICY}"), "policy"),
        (on_main(f"git rm -q {POLICY}"), "policy"),
    ],
)
def test_not_covered(ann, script, rule):
    ann.sh(script)
    assert broken(ann) == {rule}


def test_a_change_cannot_choose_its_merge_driver(ann):
    ann.sh(on_main("sed -i 's/^line 10$/other/' notes.txt"))
    ann.sh("echo '* merge=union' > .gitattributes; git merge -q --no-edit main")
    assert broken(ann) == {"uncovered"}


def test_a_change_cannot_trust_itself_or_loosen_the_policy(ann, tmp_path):
    stranger = team.person(tmp_path / "stranger")
    stranger.sh(f"git clone -q -b main {ann.repo} .; git remote remove origin; git checkout -qb topic")
    stranger.sh(f"echo 'eve {team.key_of(stranger)}' >> {SIGNERS}")
    stranger.sh(f"echo 'verify: {{exempt: [eve]}}' >> {POLICY}")
    stranger.sh("git commit -qam 'trust me'")
    assert stranger.agent("check", "main..topic", "--sign")["exit"] == 0
    assert broken(stranger) == {"untrusted-key"}
    # A trusted signer can vouch for it, whatever else is noted on the commit.
    ann.sh(
        f"git fetch -q {stranger.repo} topic:theirs 'refs/agent/*:refs/agent/*' '+refs/notes/*:refs/notes/*'"
    )
    ann.agent("check", "main..theirs", "--sign")
    assert broken(ann, "main..theirs") == set()


def test_a_base_without_keys_is_too_little(ann):
    ann.sh(on_main(f"git rm -q {SIGNERS}"))
    with pytest.raises(UserError, match="no key is trusted"):
        judged(ann)
    assert ann.agent("verify", "main..topic", "--signers", SIGNERS)["ok"]


def test_several_runs_in_a_range_and_in_one_squash(ann, run):
    second = ann.run(writer="echo more > more.txt")
    ann.sh(f"git merge -q {second['head']}")
    both = [run["id"], second["id"]]
    trailers = "git checkout -qB squashed main; git merge -q --squash topic; git commit -q --no-edit"
    for script in ("", SQUASH, MAIN_MOVES + trailers):
        ann.sh(script)
        outcome = judged(ann)
        assert outcome.problems == []
        assert [one.run for cover in outcome.covers for one in cover.deliveries] == both
    lines = ann.agent("blame", "notes.txt")["lines"] + ann.agent("blame", "more.txt")["lines"]
    assert [line["run"] for line in lines if line["run"]] == [run["id"], *both]


def test_a_commit_under_the_run_is_named(ann):
    ann.sh(
        "git checkout -qb under main; echo x > x; git add x; git commit -qm smuggled; git cherry-pick ..topic"
    )
    [problem] = judged(ann).problems
    assert "smuggled" in problem.message


@pytest.mark.parametrize("severity", ["risky", "blocked"])
def test_a_verdict_below_reviewable_does_not_cover(ann, run, severity):
    with team.acting_as(ann) as repo:
        *events, checked = team.events_of(repo, run["id"])
        team.replace_run(repo, [*events, replace(checked, findings=[Finding("sign", severity, "A sign.")])])
    assert broken(ann) == {"verdict"}
    if severity == "risky":
        ann.sh("git checkout -q main; git branch before")
        assert ann.agent("merge", "--yes", "--override", "I read it")["state"] == "merged"
        assert ann.agent("verify", "before..main")["covered"][0]["override"] == "I read it"


@pytest.mark.parametrize("ending", ["cancelled", "denied"])
def test_an_older_note_does_not_outweigh_the_journal(ann, run, ending):
    notes = ann.sh("git rev-parse refs/notes/agent")
    with team.acting_as(ann) as repo:
        loaded = Run(repo, run["id"])
        loaded.record(
            Cancelled("Ann") if ending == "cancelled" else Denied("Ann", "merge", run["pending"]["hash"])
        )
    ann.sh(f"git update-ref refs/notes/agent {notes}")
    assert broken(ann) == {"verdict"}


def test_a_run_under_a_weaker_policy_does_not_cover(ann, run):
    with team.acting_as(ann) as repo:
        start, *steps, checked = team.events_of(repo, run["id"])
        lax = replace(checked, suites=[replace(checked.suites[0], command="true")])
        events = [replace(start, policy=Policy(checks={"test": "true"})), *steps, lax]
        assert State(events).verdict == "reviewable" and all(isinstance(step, Step) for step in steps)
        team.replace_run(repo, events)
    assert broken(ann) == {"policy"}


@pytest.mark.slow
def test_a_rollback_counts_and_what_it_took_back_does_not(ann, run):
    ann.sh("git checkout -q main; git branch before")
    merge = ann.agent("approve")["merged"]
    ann.agent("rollback", "--to", "second")
    ann.sh("git branch reverted")
    assert broken(ann, "before..main") == broken(ann, f"{merge}..main") == set()
    assert broken(ann, f"before..{merge}") == {"rolled-back"}
    ann.sh("git checkout -qb again; git cherry-pick before..topic")
    assert broken(ann) == {"rolled-back"}

    ann.sh("git checkout -q main")
    ann.agent("continue")
    assert ann.agent("approve")["state"] == "merged"
    assert broken(ann, "before..main") == broken(ann, "reverted..main") == set()
    ann.sh("git checkout -qb replayed; git cherry-pick reverted")
    assert broken(ann) == {"rolled-back"}
    assert ann.agent("verify")["ok"]


@pytest.mark.slow
def test_a_conflict_that_a_person_resolved_in_the_run(ann):
    ann.sh("git checkout -q main")
    run = ann.run(writer="sed -i 's/^line 3$/three/' notes.txt")
    ann.sh("sed -i 's/^line 3$/drei/' notes.txt; git commit -qam moved; git branch before")
    ann.sh("git merge -q main || sed -i '/^[<=>]/d' notes.txt; git commit -qam resolved", cwd=run["worktree"])
    ann.agent("continue")
    ann.sh("echo x > x; git add x; git commit -qm 'moved again'; git branch later")
    assert broken(ann, f"before..agent/{run['id']}") == set()
    assert ann.agent("merge", "--yes", "--squash")["state"] == "merged"
    assert ann.agent("verify", "later..main")["covered"][0]["checked_here"]


def test_exempt_people_need_only_sign(ann):
    key = ann.home / "id"
    ann.sh(f"ssh-keygen -qt ed25519 -N '' -f {key}")
    ann.sh(
        on_main(f"echo \"cai $(cat {key}.pub)\" >> {SIGNERS}; echo 'verify: {{exempt: [cai]}}' >> {POLICY}")
    )
    commit = "echo $$ >> notes.txt; git -c gpg.format=ssh -c user.signingKey={} commit -S -qam signed"
    ann.sh(commit.format(key))
    assert judged(ann).problems == [] and judged(ann).covers[-1].exempt == "cai"
    altered = "git cat-file commit HEAD | sed s/^signed/altered/ | git hash-object -t commit -w --stdin"
    assert broken(ann, f"main..{ann.sh(altered)}") == {"uncovered"}
    ann.sh(commit.format(ann.home / ".config/git-agent/signing_key"))
    assert broken(ann) == {"uncovered"}


@pytest.mark.slow
def test_rerun_trusts_no_recorded_result(ann, run):
    ann.sh("git checkout -q main")
    failing = ann.run(writer="touch broken")
    with team.acting_as(ann) as repo:
        *events, checked = team.events_of(repo, failing["id"])
        green = [replace(suite, head=suite.base) for suite in checked.suites]
        team.replace_run(repo, [*events, replace(checked, suites=green)])
    span = f"main..{failing['head']}"
    assert broken(ann, span) == set()
    assert rules(ann.agent("verify", span, "--rerun")) == {"rerun"}
    assert rules(ann.agent("verify", failing["id"], "--rerun")) == {"rerun"}
    assert ann.agent("verify", "main..topic", "--rerun")["ok"]
