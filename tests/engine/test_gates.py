"""The plan, write and shell gates, and roles that run side by side."""

from pathlib import Path

from tests.engine.test_runs import APPROVES, EDIT, says, talker
from tests.kit import NOTES, reply, roles, rules, scripted

PLANNED = """
name: planned
roles:
  planner: {writes: [spec], approve: plan}
  writer: {writes: [source]}
graph:
  $START: {new: {role: planner}}
  planner: {done: {role: writer}}
  writer: {done: {role: $END}}
"""
WRITERS = """
name: writers
roles: {left: {}, right: {}}
graph:
  $START: {new: {role: [left, right], join: $END}}
  left: {done: {role: $END}}
  right: {done: {role: $END}}
"""
PANEL = """
name: panel
roles:
  writer: {}
  style: {writes: [], reviews: writer}
  safety: {writes: [], reviews: writer}
graph:
  $START: {new: {role: writer}}
  writer: {done: {role: [style, safety], join: $END}}
  style: {approved: {role: $END}, rejected: {role: writer}}
  safety: {approved: {role: $END}, rejected: {role: writer, prompt: "Unsafe: {{ why }}"}}
"""


def waits(run):
    assert (run["state"], run["verdict"]) == ("waiting", None)
    return run["pending"]["kind"]


def test_a_plan_is_approved_as_it_was_shown(user):
    planner = "case $prompt in *'think again'*) echo B ;; *) echo A ;; esac > PLAN.md"
    run = user.create().run(workflow=PLANNED, planner=planner, writer="cp PLAN.md done.txt")
    assert (waits(run), run["exit"]) == ("plan", 3)
    assert user.agent("continue")["pending"] == run["pending"]
    assert user.agent("merge", "--yes")["exit"] == 1
    second = user.agent("deny", "-m", "think again")
    assert (waits(second), roles(second)) == ("plan", ["planner", "planner"])
    assert user.agent("approve", "--hash", run["pending"]["hash"])["exit"] == 1
    Path(run["worktree"], "PLAN.md").write_text("C\n")
    assert waits(user.agent("approve", "--hash", second["pending"]["hash"])) == "plan"
    assert user.agent("approve")["state"] == "done"
    assert Path(run["worktree"], "done.txt").read_text() == "C\n"
    assert user.agent("verify")["ok"]
    assert waits(user.agent("rollback", "--to", "person")) == "plan"


def test_a_patch_is_not_accepted_before_its_gate(user):
    run = user.create().run("--gate", "write", writer='touch "try-$GIT_AGENT_VISIT"')
    assert (waits(run), run["steps"], run["head"]) == ("write", [], run["base"])
    assert user.sh(f"git rev-parse {run['branch']}") == run["base"]
    assert user.agent("diff")["files"] == ["try-1"]
    assert waits(user.agent("deny", "-m", "no")) == "write"
    done = user.agent("approve")
    assert (done["state"], user.agent("diff")["files"]) == ("done", ["try-2"])
    assert user.agent("verify")["ok"]


def test_an_edit_that_goes_with_a_denied_patch_is_named_and_can_be_brought_back(user):
    run = user.create().run("--gate", "write", writer='touch "try-$GIT_AGENT_VISIT"')
    Path(run["worktree"], "mine.txt").write_text("mine\n")
    notice = user.call(["git", "agent", "deny", "-m", "no"]).stderr
    assert "Your edit to mine.txt" in notice
    user.agent("approve")
    assert user.sh(notice.split("`")[1] + " >&2; cat mine.txt", run["worktree"]) == "mine"


def test_no_command_runs_before_its_gate(user):
    user.configure(sandbox={"mode": "none"})
    policy = {".git-agent/config.yaml": "checks: {test: touch ~/ran}"}
    run = user.create(NOTES | policy).run("--gate", "shell", writer=scripted(EDIT, reply(tests_passed=True)))
    assert (waits(run), run["pending"]["content"]["commands"]) == ("shell", ["touch ~/ran"])
    assert waits(user.agent("continue")) == "shell"
    Path(run["worktree"], "mine").touch()
    stale = user.agent("approve")
    assert (stale["exit"], waits(stale)) == (1, "shell")
    assert stale["pending"]["hash"] != run["pending"]["hash"]
    assert not (user.home / "ran").exists()
    assert user.agent("approve")["state"] == "done"
    assert (user.home / "ran").exists()
    assert user.agent("verify")["ok"]
    user.sh("rm ~/ran; touch moved; git add moved; git commit -qm moved")
    assert user.agent("approve")["state"] == "merged"


def test_a_claim_behind_a_shell_gate_is_checked_late(user):
    user.create().run("--gate", "shell", writer=scripted("touch broken", reply(tests_passed=True)))
    assert "false-claim" in rules(user.agent("approve"))


def test_a_rule_about_other_commands_delays_no_claim(user):
    policy = NOTES[".git-agent/config.yaml"] + "shell: {ask: [rm]}"
    liar = scripted("touch broken", reply(tests_passed=True))
    run = user.create({".git-agent/config.yaml": policy}).run(writer=liar)
    assert (run["verdict"], run["steps"]) == ("blocked", [])


def test_steps_counts_each_role_of_a_fan_out(user):
    assert roles(user.create().run("--steps=1", workflow=WRITERS, left="touch l", right="touch r")) == [
        "left"
    ]
    assert user.agent("continue")["state"] == "done"
    assert user.agent("verify")["ok"]


def test_policy_denies_then_asks_then_allows(user):
    def under(shell, *options):
        user.write({".git-agent/config.yaml": f"checks: {{test: 'true && echo ok'}}\nshell: {shell}"})
        return user.run(*options, writer=EDIT)

    user.create()
    assert "shell.deny" in under("{deny: [echo], ask: [echo], allow: ['*']}")["error"]
    assert waits(under("{ask: [echo], allow: ['*']}")) == "shell"
    assert waits(under("{allow: ['true']}", "--gate", "shell")) == "shell"
    assert under("{allow: ['true', 'echo *']}", "--gate", "shell")["state"] == "done"


def test_writers_run_side_by_side_and_are_recorded_in_order(user):
    meeting = user.home / "meeting"
    meeting.mkdir()
    user.configure(sandbox={"writable": [str(meeting)]})
    # The left one cannot finish until the right one has.
    left = f"until [ -e {meeting}/right ]; do sleep 0.02; done; test -e right || touch left"
    run = user.create().run(workflow=WRITERS, left=left, right=f"touch right {meeting}/right")
    assert [(step["role"], step["changed"]) for step in run["steps"]] == [
        ("left", ["left"]),
        ("right", ["right"]),
    ]
    assert user.agent("diff")["files"] == ["left", "right"]
    assert user.agent("verify")["ok"]


def test_a_conflict_is_a_status(user):
    agents = {"left": "echo left >> notes.txt", "right": "echo right >> notes.txt"}
    run = user.create().run(workflow=WRITERS, **agents)
    assert [step["status"] for step in run["steps"]] == ["done", "conflict", "done"]
    assert user.sh("tail -2 notes.txt", run["worktree"]) == "left\nright"
    routed = WRITERS.replace(
        "right: {done", "right: {conflict: {role: $SUSPEND, prompt: 'In {{ conflicts }}'}, done"
    )
    assert user.run(workflow=routed, **agents)["pending"]["reason"] == "In notes.txt"


def test_one_objection_in_a_panel_sends_the_work_back(user):
    rejects, approves = says(reply("rejected", why="no lock")), says(reply("approved"))
    safety = talker(f"if [ -e lock ]; then {approves} else {rejects} fi")
    writer = "case $prompt in *'Unsafe: no lock'*) touch lock ;; *) touch door ;; esac"
    run = user.create().run(workflow=PANEL, writer=writer, style=APPROVES, safety=safety)
    assert roles(run) == ["writer", "style", "safety"] * 2
    assert not any(rule.startswith("review") for rule in rules(run))
    assert roles(user.agent("rollback", "--to", "safety"))[-1] == "style"
    assert user.agent("continue")["state"] == "done"
    assert user.agent("verify")["ok"]


def test_one_roles_trouble_does_not_cost_the_others_work(user):
    run = user.create().run(workflow=WRITERS, left=talker("echo down >&2; exit 1"), right="touch right")
    assert (waits(run), roles(run)) == ("provider", ["right"])
    user.configure(providers={"left": scripted("touch left")})
    assert roles(user.agent("continue")) == ["right", "left"]
    assert user.agent("verify")["ok"]


def test_gated_writers_take_turns(user):
    agents = {"left": 'touch "left-$GIT_AGENT_VISIT"', "right": "touch right"}
    user.create().run("--gate", "write", workflow=WRITERS, **agents)
    assert waits(user.agent("deny", "-m", "no")) == "write"
    assert waits(user.agent("approve")) == "write"
    assert user.agent("approve")["state"] == "done"
    assert user.agent("diff")["files"] == ["left-2", "right"]
    assert user.agent("verify")["ok"]
