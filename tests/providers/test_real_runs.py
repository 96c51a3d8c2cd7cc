"""Every real CLI through `git agent`, in our sandbox, on the scripted model."""

import json

import pytest

from tests.providers.real import KEY, Machine, create, shell

pytestmark = pytest.mark.slow

WORKFLOW = """\
name: loop
roles:
  developer: {goal: Write the files., writes: [source]}
  tests: {check: test}
  reviewer: {goal: Review them., writes: [], reviews: developer}
graph:
  $START: {new: {role: developer}}
  developer: {done: {role: tests}}
  tests:
    passed: {role: reviewer}
    failed: {role: developer, prompt: There is no b.txt yet.}
  reviewer: {approved: {role: $END}}
"""
ONE = "name: one\nroles: {developer: {writes: [source]}}\n"
ONE += "graph: {$START: {new: {role: developer}}, developer: {done: {role: $END}}}\n"


def says(status, *lines):
    return {"text": "\n".join(["---", f"$status: {status}", *lines, "---", ""])}


class Project:
    def __init__(self, top, cli, workflow=ONE, policy=""):
        self.machine, self.path = Machine(top, [cli]), top / "project"
        (self.path / ".git-agent").mkdir(parents=True)
        check = "checks: {test: test ! -e a.txt -o -e b.txt}\n" if workflow == WORKFLOW else ""
        (self.path / ".git-agent/config.yaml").write_text(check + policy)
        self.workflow = top / f"{workflow.split()[1]}.yaml"
        self.workflow.write_text(workflow)
        for words in ("init -q -b main", "add -A", "commit -qm Start"):
            self.machine.git(self.path, *words.split())

    def agent(self, *words, **scripts):
        return self.machine.agent(self.path, *words, scripts={"": scripts.pop("steps", []), **scripts})

    def start(self, *options):
        """A run that has taken no step yet, so that scripts can name files in its worktree."""
        return self.agent("run", "Write the files", "-w", str(self.workflow), "--steps=0", *options)

    def file(self, run, name):
        return self.machine.git(self.path, "show", f"{run['head']}:{name}")

    def events(self, run):
        journal = f"refs/agent/runs/{run['id']}"
        names = self.machine.git(self.path, "ls-tree", "-r", "--name-only", journal, "events").split()
        return [json.loads(self.machine.git(self.path, "show", f"{journal}:{n}"))["event"] for n in names]


@pytest.mark.parametrize("cli", ["claude", "codex", "qwen", "kimi", "hermes"])
def test_refusals_then_writing_a_correction_a_return_visit_and_a_review(tmp_path, cli):
    project = Project(tmp_path, cli, WORKFLOW)
    work = project.start(f"--provider={cli}", f"--provider=reviewer={cli}:reviewing")["worktree"]

    run = project.agent("continue", steps=[{"status": 401, "message": "bad key"}])
    assert (run["exit"], run["pending"]["kind"], run["steps"]) == (3, "provider", [])
    assert "bad key" in run["pending"]["reason"]
    assert "Log in with" in run["pending"]["reason"]

    run = project.agent("continue", steps=[{"status": 429, "headers": {"Retry-After": "50"}}])
    assert (run["exit"], run["pending"]["kind"], run["steps"]) == (3, "provider", [])
    assert "429" in run["pending"]["reason"]
    assert "Wait until" in run["pending"]["reason"]

    # A step is reached only by a request that holds all those before it.
    first = [create(cli, f"{work}/a.txt", "héllo"), says("finished"), says("done")]
    again = [shell(cli, "echo $GIT_AGENT_VISIT.$GIT_AGENT_ATTEMPT > b.txt"), says("done")]
    reviewing = [shell(cli, "sed s/2.1/seen-by-the-reviewer/ b.txt"), says("approved")]
    run = project.agent("continue", steps=[*first, *again], reviewing=reviewing)

    assert run["state"] == "done", run
    statuses = [(step["role"], step["status"]) for step in run["steps"]]
    assert statuses == [
        *(("developer", "done"), ("tests", "failed"), ("developer", "done"), ("tests", "passed")),
        ("reviewer", "approved"),
    ]
    assert (project.file(run, "a.txt"), project.file(run, "b.txt")) == ("héllo", "2.1")
    assert "discarded-attempt" not in {finding["rule"] for finding in run["findings"]}
    review = json.dumps(project.machine.requests()[-1])
    assert review.count("seen-by-the-reviewer") == 2
    assert "$status: finished" not in review
    steps = [event for event in project.events(run) if event["type"] == "step" and "seat" in event]
    assert [(step["turns"], step["usage"]["input_tokens"]) for step in steps] == [
        (2, 300),
        (1, 200),
        (1, 200),
    ]
    assert steps[-1]["seat"]["model"] == "reviewing"
    assert all(step["isolation"] != "none" for step in steps)
    assert KEY not in project.machine.git(project.path, "log", "--all", "-p")


@pytest.mark.parametrize("cli", ["gemini", "opencode"])
def test_a_writing_stage_over_acp_with_edits_and_commands_permitted_one_by_one(tmp_path, cli):
    project = Project(tmp_path, cli, policy="shell: {deny: [touch forbidden]}")
    work = project.start(f"--provider={cli}")["worktree"]
    steps = [
        create(cli, f"{work}/a.txt", "héllo"),
        {**shell(cli, "cat a.txt > b.txt"), "text": "A remark."},
        create(cli, f"{work}/tests/test_a.py", "outside the scope"),
        shell(cli, "touch forbidden"),
        says("done"),
    ]

    run = project.agent("continue", steps=steps)

    assert run["state"] == "done", run
    assert project.file(run, "b.txt") == "héllo"
    assert project.machine.git(project.path, "diff", "--name-only", "main", run["head"]) == "a.txt\nb.txt"
    assert not {"discarded-attempt", "command-not-allowed"} & {finding["rule"] for finding in run["findings"]}


@pytest.mark.parametrize("cli", ["qwen", "kimi"])  # test_delivery.py has the other two.
def test_an_agent_that_reports_tests_it_never_ran_is_caught(tmp_path, cli):
    project = Project(tmp_path, cli)
    project.start(f"--provider={cli}")

    run = project.agent("continue", steps=[shell(cli, "touch a.txt"), says("done", "tests_run: true")])

    assert run["verdict"] == "blocked"
    assert any("tests_run" in finding["message"] for finding in run["findings"])


@pytest.mark.parametrize("cli", ["claude", "qwen", "kimi", "hermes"])
def test_the_policys_rules_reach_the_cli_and_an_approval_lifts_one(tmp_path, cli):
    project = Project(tmp_path, cli, policy="shell: {deny: ['touch *'], ask: [mkdir]}")
    project.start(f"--provider={cli}")
    asking = shell(cli, "mkdir -p a/b && echo 2 > a/b/c")
    steps = [shell(cli, "echo 1 > kept"), shell(cli, "true && touch ./no"), asking, says("done")]
    steps += [asking, says("done")]

    run = project.agent("continue", steps=steps)
    assert (run["exit"], run["pending"]["kind"]) == (3, "shell"), run
    run = project.agent("approve", steps=steps)

    assert run["state"] == "done", run
    assert project.machine.git(project.path, "diff", "--name-only", "main", run["head"]) == "a/b/c\nkept"
    assert "command-not-allowed" not in {finding["rule"] for finding in run["findings"]}
