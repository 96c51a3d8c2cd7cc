"""The life of a run: stages, replies, limits and steering."""

import json
from pathlib import Path

import pytest

from tests.kit import NOTES, ONE_WRITER, SHOP, reply, roles, rules, scripted, write

EDIT = "echo six >> notes.txt"
REVIEWED = """
name: reviewed
roles:
  writer: {writes: [source], max_visits: 2}
  reviewer: {writes: [], reviews: writer}
graph:
  $START: {new: {role: writer}, resume: {role: writer, prompt: Carry on.}}
  writer: {done: {role: reviewer}}
  reviewer: {approved: {role: $END}, rejected: {role: writer}}
"""
APPROVES = scripted("", reply("approved"))


def talker(script):
    """An agent whose shell prints its own reply."""
    return {"kind": "command", "argv": ["sh", "-c", f"prompt=$(cat)\n{script}"]}


def says(text):
    return f"cat <<'REPLY'\n{text}\nREPLY\n"


def test_from_run_to_a_verified_merge(user):
    user.create(SHOP, setup="rm -r .git-agent; git agent init")
    before = user.checkout_state()
    run = user.fix_shop()
    assert (run["state"], run["verdict"], run["exit"], run["findings"]) == ("done", "ready", 0, [])
    assert roles(run) == ["author", "developer", "test", "reviewer"]
    assert user.checkout_state() == before
    assert user.sh(f"git rev-parse {run['branch']}") == run["head"] == run["steps"][1]["commit"]
    assert user.sh("git status -sb", run["worktree"]) == f"## {run['branch']}"
    trailers = user.sh(f"git log -1 --format='%(trailers)' {run['head']}")
    assert f"Agent-Run: {run['id']}" in trailers
    assert "Agent-Provider: developer" in trailers

    merged = user.agent("approve", "--hash", run["pending"]["hash"])
    assert (merged["state"], merged["pending"], merged["exit"]) == ("merged", None, 0)
    assert user.sh("git rev-parse HEAD^1 HEAD^2").split() == [run["base"], run["head"]]
    assert run["id"] in user.sh("git notes --ref=agent show HEAD")
    assert user.agent("verify")["ok"]
    assert user.agent("verify", f"{run['base']}..HEAD")["ok"]
    assert not Path(run["worktree"]).exists()
    assert user.sh("git status --porcelain; git worktree list | wc -l") == "1"


def test_a_run_is_found_from_a_subfolder_its_worktree_and_a_prefix(user):
    first = user.create({**NOTES, "deep/er/file": ""}).run(writer=EDIT)
    second = user.run("--steps", "0", writer=EDIT)
    assert (second["state"], second["steps"], second["exit"]) == ("paused", [], 0)
    assert user.agent("show", cwd=user.repo / "deep/er")["id"] == second["id"]
    assert user.agent("show", cwd=Path(first["worktree"], "deep"))["id"] == first["id"]
    assert user.agent("show", first["id"][:8].lower())["id"] == first["id"]
    assert [run["id"] for run in user.agent("list")["runs"]] == [second["id"], first["id"]]
    assert user.agent("approve", cwd=first["worktree"])["state"] == "merged"
    assert "six" in (user.repo / "notes.txt").read_text()


def test_steps_pauses_and_continue_goes_on(user):
    run = user.create().run("--steps", "1", workflow=REVIEWED, writer=EDIT, reviewer=APPROVES)
    assert (run["state"], run["verdict"], roles(run), run["exit"]) == ("paused", None, ["writer"], 0)
    assert user.agent("approve")["exit"] == 1
    assert roles(user.agent("continue")) == ["writer", "reviewer"]


def test_uncommitted_changes_are_named_and_not_seen(user):
    user.create().write({"notes.txt": "mine\n"})
    done = user.call(["git", "agent", *user.run_args(writer="cp notes.txt seen.txt")])
    assert "will not see them" in done.stderr
    assert "+one" in user.agent("diff")["diff"]


def test_a_run_that_changes_nothing_has_no_verdict(user):
    run = user.create().run(writer="")
    assert (run["state"], run["verdict"], run["pending"], run["exit"]) == ("done", None, None, 0)


def test_any_workflow_is_checked_before_its_verdict(user):
    run = user.create().run(writer="touch broken")
    assert (run["state"], run["verdict"], run["exit"]) == ("blocked", "blocked", 1)
    assert user.agent("merge", "--yes", "--override", "please")["exit"] == 1
    Path(run["worktree"], "broken").rename(Path(run["worktree"], "mended"))
    assert user.agent("continue")["state"] == "done"


def test_a_reply_is_corrected_with_the_field_at_fault(user):
    workflow = ONE_WRITER.replace(
        "{writes: [source]}", "{frontmatter: {properties: {size: {type: integer}}, required: [size]}}"
    )
    fenced = "Here:\n```\n" + reply(size=3) + "```"
    script = f"""case $GIT_AGENT_ATTEMPT in
        1) {EDIT}; echo Finished. ;;
        2) {says(reply(size="big"))} ;;
        3) case $prompt in *'`size` must be of type integer'*) {says(fenced)} esac ;;
    esac"""
    run = user.create().run(workflow=workflow, writer=talker(script))
    assert [(step["output"], step["changed"]) for step in run["steps"]] == [({"size": 3}, ["notes.txt"])]


def test_after_two_corrections_a_person_is_asked(user):
    script = f"if [ $GIT_AGENT_ATTEMPT -le 3 ]; then {says(reply('finished'))} else {says(reply())} fi"
    run = user.create().run(writer=talker(script))
    assert (run["state"], run["pending"]["kind"], run["exit"]) == ("waiting", "suspend", 3)
    assert "`$status` cannot be 'finished'" in run["pending"]["reason"]
    assert user.agent("continue")["state"] == "done"


def test_an_offence_is_told_once_and_the_second_blocks(user):
    learns = f"""case $prompt in *'refused'*'AGENTS.md'*) ;; *) touch AGENTS.md ;; esac; {EDIT}"""
    run = user.create().run(writer=learns)
    assert (run["verdict"], run["steps"][0]["changed"]) == ("reviewable", ["notes.txt"])
    assert "discarded-attempt" in rules(run)
    assert user.agent("diff")["diff"].count("+six") == 1

    run = user.run(writer="touch AGENTS.md")
    assert (run["state"], run["steps"], run["head"]) == ("blocked", [], run["base"])
    assert user.agent("continue")["state"] == "blocked"
    run = user.agent("continue", "--allow", "AGENTS.md")
    assert run["verdict"] == "reviewable"
    assert "scope-widened" in rules(run)
    assert user.agent("verify")["ok"]


def test_a_role_without_a_scope_may_revise_its_own_additions_and_no_others(user):
    workflow = ONE_WRITER.replace("{writes: [source]}", "{}")
    user.create({**NOTES, "specs/old.md": "Old.\n"}).run(
        workflow=workflow, writer="echo $GIT_AGENT_VISIT > specs/new.md"
    )
    assert user.agent("continue", "-m", "Revise it")["steps"][1]["changed"] == ["specs/new.md"]
    assert user.agent("verify")["ok"]
    assert user.run(workflow=workflow, writer="echo New. > specs/old.md")["verdict"] == "blocked"


def test_max_visits_blocks_until_a_person_speaks(user):
    picky = talker(
        f"case $GIT_AGENT_VISIT in 3) {says(reply('approved'))} ;; *) {says(reply('rejected'))} ;; esac"
    )
    run = user.create().run(workflow=REVIEWED, writer=EDIT, reviewer=picky)
    assert (run["verdict"], len(run["steps"])) == ("blocked", 4)
    assert "max-visits" in rules(run)
    assert user.agent("continue", "-m", "Once more")["state"] == "done"


def test_suspend_and_the_answer(user):
    asks = says(reply("$SUSPEND", reason="Which word?"))
    script = f"case $prompt in *'says: seven'*) echo seven > word; {says(reply())} ;; *) {asks} ;; esac"
    run = user.create().run(writer=talker(script))
    assert (run["pending"]["kind"], run["pending"]["reason"], run["exit"]) == ("suspend", "Which word?", 3)
    assert user.agent("approve")["exit"] == 1
    assert user.agent("continue", "-m", "seven")["steps"][-1]["changed"] == ["word"]


def test_suspend_as_a_target_renders_its_prompt(user):
    workflow = ONE_WRITER.replace(
        "{role: $END}", "{role: $END}, stuck: {role: $SUSPEND, prompt: 'Need {{{what}}}'}"
    )
    run = user.create().run(workflow=workflow, writer=scripted("", reply("stuck", what="{{ keys }}")))
    assert run["pending"]["reason"] == "Need {{ keys }}"


def test_a_message_reopens_a_finished_run_by_the_resume_edge(user):
    writer = "case $prompt in *'Carry on.'*'more please'*) touch more ;; *) touch first ;; esac"
    first = user.create().run(workflow=REVIEWED, writer=writer, reviewer=APPROVES)
    again = user.agent("continue", "-m", "more please")
    assert [step["changed"] for step in again["steps"]] == [["first"], [], ["more"], []]
    assert user.agent("approve", "--hash", first["pending"]["hash"])["exit"] == 1


def test_a_failed_provider_spends_no_attempt_and_its_edits_do_not_count(user):
    run = user.create().run(writer=talker("touch half; echo 'Rate limited' >&2; exit 1"))
    assert (run["pending"]["kind"], run["exit"]) == ("provider", 3)
    assert "Rate limited" in run["pending"]["reason"]
    user.configure(providers={"writer": scripted('touch "attempt-$GIT_AGENT_ATTEMPT"')})
    assert user.agent("continue")["steps"][0]["changed"] == ["attempt-1"]


def test_a_fallback_takes_over_and_is_recorded(user):
    args = user.create().run_args(writer="")
    down = talker("echo down >&2; exit 1")
    user.configure(providers={"writer": down | {"fallback": "spare"}, "spare": scripted(EDIT)})
    assert user.agent(*args)["steps"][0]["provider"] == "spare"
    assert any(event.get("fallback") for event in user.agent("log")["events"])
    assert user.agent("verify")["ok"]
    user.configure(providers={"writer": down | {"fallback": "spare"}, "spare": down | {"fallback": "writer"}})
    assert user.agent(*args)["pending"]["kind"] == "provider"


def test_a_budget_waits_for_a_higher_one(user):
    run = user.create().run(
        "--budget", "minutes=0.0001", workflow=REVIEWED, writer="sleep 0.01", reviewer=APPROVES
    )
    assert (roles(run), run["exit"]) == (["writer"], 3)
    assert roles(user.agent("continue")) == ["writer"]
    assert user.agent("continue", "--budget", "minutes=5")["state"] == "done"


def test_a_stage_has_a_time_limit(user):
    workflow = ONE_WRITER.replace("writes: [source]", "timeout: 0.3")
    assert user.create().run(workflow=workflow, writer="sleep 100")["pending"]["kind"] == "provider"


def test_a_reviewer_from_the_same_provider_is_not_independent(user):
    both = talker(
        f"case $GIT_AGENT_ROLE in writer) {EDIT}; {says(reply())} ;; *) {says(reply('approved'))} ;; esac"
    )
    run = user.create().run("--provider=reviewer=writer", workflow=REVIEWED, writer=both)
    assert "review-not-independent" in rules(run)


def test_a_fork_goes_on_apart_from_its_parent(user):
    parent = user.create().run(workflow=REVIEWED, writer=EDIT, reviewer=APPROVES)
    user.configure(providers=user.settings["providers"] | {"other": APPROVES})
    fork = user.agent("fork", parent["steps"][0]["id"], "--provider", "reviewer=other")
    assert (fork["state"], roles(fork), fork["head"]) == ("paused", ["writer"], parent["head"])
    assert user.agent("continue", fork["id"])["steps"][1]["provider"] == "other"
    assert user.agent("show", parent["id"]) == parent
    assert user.agent("verify", fork["id"])["ok"]
    assert user.agent("verify", parent["id"])["ok"]


def test_a_fork_of_the_last_step_is_paused_too(user):
    parent = user.create().run(writer=EDIT)
    assert "needs a step" in user.agent("fork", parent["id"])["error"]
    assert user.agent("fork", user.agent("show")["steps"][0]["id"])["state"] == "paused"
    assert user.agent("continue")["pending"]["kind"] == "merge"
    assert user.agent("verify")["ok"]


def checked(failed, options=""):
    return f"""
name: checked
roles: {{writer: {{}}, test: {{check: test, {options}}}}}
graph:
  $START: {{new: {{role: writer}}}}
  writer: {{done: {{role: test}}}}
  test: {{passed: {{role: $END}}, failed: {{role: {failed}, prompt: It failed.}}}}
"""


def test_a_failed_must_fix_is_not_delivered(user):
    run = user.create().run(workflow=checked("$END", "must_fix: true"), writer=EDIT)
    assert (run["verdict"], "nothing-fixed" in rules(run)) == ("blocked", True)


@pytest.mark.parametrize(("failed", "options"), [("writer", ["--steps=1"]), ("$SUSPEND", [])])
def test_a_hint_reaches_an_agent_when_a_check_is_next(user, failed, options):
    writer = "case $prompt in *ZEBRA*) mv broken mended ;; *) touch broken ;; esac"
    user.create().run(*options, workflow=checked(failed), writer=writer)
    assert user.agent("continue", "-m", "ZEBRA")["state"] == "done"
    assert user.agent("verify")["ok"]


def test_a_check_that_suspended_runs_again(user):
    policy = {".git-agent/config.yaml": "checks: {test: 'test ! -e new || test -e ~/mended'}"}
    assert user.create(policy).run(workflow=checked("$SUSPEND"), writer="touch new")["exit"] == 3
    (user.home / "mended").touch()
    assert user.agent("continue")["state"] == "done"
    assert user.agent("verify")["ok"]


def test_a_deleted_worktree_is_rebuilt(user):
    run = user.create().run("--steps", "1", workflow=REVIEWED, writer=EDIT, reviewer=APPROVES)
    user.sh(f"rm -rf '{run['worktree']}'; git worktree prune")
    assert roles(user.agent("continue")) == ["writer", "reviewer"]
    assert user.sh("git status --porcelain; tail -1 notes.txt", run["worktree"]) == "six"


def test_typed_secrets_and_printed_output_reach_the_agent_and_not_the_record(user):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    check = "checks: {test: 'test ! -e broken || { expr=PRIN; echo ${expr}TED; false; }'}"
    workflow = ONE_WRITER.replace(
        "$END}}", "test}}\n  test: {passed: {role: $END}, failed: {role: writer, prompt: '{{ report }}'}}"
    )
    workflow = workflow.replace("graph:", "  test: {check: test}\ngraph:")
    writer = f"case $prompt in *{token}*PRINTED*) mv broken mended ;; *) touch broken ;; esac"
    args = user.create({".git-agent/config.yaml": check}).run_args(workflow, writer=writer)
    run = user.agent("run", f"Use {token}", *args[2:])
    assert (run["state"], len(run["steps"])) == ("done", 4)
    assert "PRINTED" in run["steps"][1]["output"]["report"]
    assert token not in user.sh("git log --all -p")
    assert "PRINTED" not in user.sh(f"git log -p refs/agent/runs/{run['id']} refs/notes/agent")


def test_agents_text_stays_text(user):
    attack = "\x1b]0;title\x07\x1b[2J"
    answer = reply("$SUSPEND", reason=attack)
    args = user.create().run_args(writer=scripted(write(f"a{attack[:2]}b", "x"), answer))
    args[1] = f"task{attack}\n\nAgent-Role: forged"
    for command in (args, ["show"], ["log"], ["list"], ["report"]):
        done = user.call(["git", "agent", *command])
        assert "Traceback" not in done.stderr
        assert not {"\x1b", "\x07"} & {*done.stdout, *done.stderr}
    branch = user.agent("show")["branch"]
    assert user.sh(f"git log -1 --format='%(trailers:key=Agent-Role,valueonly)' {branch}") == "writer"


@pytest.mark.parametrize(
    ("setup", "args", "cause"),
    [
        ("rm -rf .git", ["list"], "not a git repository"),
        ("rm -rf .git .git-agent notes.txt", ["run", "x"], "not a git repository"),
        ("rm -rf .git", ["run", "x", "-w", "nope"], "nope"),
        ("git checkout -q --orphan new", ["run", "x"], "no commits yet"),
        ("", ["approve", "ZZZ"], "no run 'ZZZ'"),
        ("", ["show"], "no runs"),
        ("", ["run", "x", "-w", "fxi"], "'fix'"),
        ("", ["run", "x", "--provider", "cladue"], "'claude'"),
        ("", ["run", "x", "-w", "fix", "--provider", "develper=a"], "'developer'"),
        ("", ["run", "x"], "No agent CLI"),
        ("", ["run", " "], "empty"),
        ("", ["run", "x", "--base", "--nope"], "no commit"),
        ("", ["run", "x", "--budget", "euros=3"], "cost_usd"),
        ("echo 'checks: [' > .git-agent/config.yaml", ["run", "x"], "config.yaml:2"),
        ("echo 'chekcs: {}' > .git-agent/config.yaml", ["run", "x"], "'checks'"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_nothing(user, setup, args, cause):
    user.create().sh(setup)
    listing = "find . ! -type d | sort"
    before = user.sh(listing, user.home)
    done = user.call(["git", "agent", *args, "--json"])
    assert (done.returncode, done.stderr) == (2, "")
    assert cause in json.loads(done.stdout)["error"]
    assert user.sh(listing, user.home) == before
