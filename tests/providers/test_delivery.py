"""The real CLIs take a published project, with a bug put in, through `git agent`."""

import json
import sys
import tarfile
from pathlib import Path

import pytest

from tests import tools
from tests.providers.real import Machine, shell

pytestmark = pytest.mark.slow

SOURCE = "inflection/__init__.py"
RIGHT, WRONG = "in (11, 12, 13)", "in (11, 12)"
FIX = f"sed -i.old 's/{WRONG}/{RIGHT}/' {SOURCE} && rm {SOURCE}.old"
TEST = "python -m pytest -q"
WORKFLOW = """\
name: deliver
roles:
  developer: {goal: Fix the bug., writes: [source], max_visits: 1}
  tests: {check: test, must_fix: true}
  reviewer: {goal: Review the fix., writes: [], reviews: developer}
graph:
  $START:
    new: {role: developer, prompt: Fix it.}
    resume: {role: developer, prompt: Go on.}
  developer:
    done: {role: tests, prompt: Test it.}
  tests:
    passed: {role: reviewer, prompt: Review it.}
    failed: {role: developer, prompt: "{{ report }}"}
  reviewer:
    approved: {role: $END, prompt: Done.}
"""
DONE = {"text": f"---\n$status: done\nfiles_changed: [{SOURCE}]\ntests_run: true\ntests_passed: true\n---\n"}
APPROVED = {"text": "Looks right.\n\n---\n$status: approved\ntests_run: true\n---\n"}
each_pair = pytest.mark.parametrize(("writer", "reviewer"), [("claude", "codex"), ("codex", "claude")])


class Project:
    def __init__(self, top):
        python = tools.pypi("pytest==8.4.2")
        download = [str(python / "pip"), "download", "-q", "--no-deps", "--no-binary=inflection"]
        folder = tools.installed("inflection-0.5.1-sdist", [*download, "inflection==0.5.1"])
        with tarfile.open(folder / "inflection-0.5.1.tar.gz") as sdist:
            sdist.extractall(top, filter="data")
        self.path = top / "inflection-0.5.1"
        self.published = (self.path / SOURCE).read_text()
        (self.path / SOURCE).write_text(self.published.replace(RIGHT, WRONG))

        self.machine = machine = Machine(top)
        (machine.bin / "git-agent").symlink_to(Path(sys.executable).with_name("git-agent"))
        machine.env["PATH"] += f":{python}"
        (top / "deliver.yaml").write_text(WORKFLOW)
        machine.git(self.path, "init", "-q", "-b", "main")
        self.agent("init")  # A range is verified against the keys at its base.
        for words in ("add -A", "commit -qm Start"):
            machine.git(self.path, *words.split())

    def agent(self, *words, scripts=None):
        """The exit status and the JSON of a command."""
        done = self.machine.offline(
            scripts or {}, ["git", "agent", *words, "--json"], cwd=self.path, input=b""
        )
        return done.returncode, json.loads(done.stdout)

    def run(self, writer, writing, reviewer):
        reviewing = [shell(reviewer, f"{TEST} | tail -1"), APPROVED]
        return self.agent(
            *("run", "ordinalize(13) gives 13rd", "--workflow", "../deliver.yaml"),
            *("--provider", f"developer={writer}:writing", "--provider", f"reviewer={reviewer}:reviewing"),
            scripts={"writing": writing, "reviewing": reviewing},
        )

    def last_heard(self, model):
        """The last request to that model, which holds its whole conversation."""
        return [json.dumps(request) for request in self.machine.requests() if request["model"] == model][-1]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@each_pair
def test_from_run_to_a_merged_commit_that_verifies(project, writer, reviewer):
    writing = [shell(writer, FIX), shell(writer, TEST), shell(writer, "git commit -qam Fix"), DONE]

    status, run = project.run(writer, writing, reviewer)

    assert (status, run["verdict"], run["findings"]) == (0, "ready", [])
    providers = {step["role"]: step["provider"] for step in run["steps"]}
    assert (providers["developer"], providers["reviewer"]) == (writer, reviewer)
    # Each agent's own test run worked, inside the sandbox and on the fixed tree.
    assert "455 passed" in project.last_heard("writing")
    assert "455 passed" in project.last_heard("reviewing")
    assert (project.path / SOURCE).read_text() != project.published

    status, merged = project.agent("approve")

    assert (status, merged["state"]) == (0, "merged")
    assert (project.path / SOURCE).read_text() == project.published
    assert project.machine.git(project.path, "diff", "--name-only", run["base"], "main") == SOURCE
    for subject in (run["id"], f"{run['base']}..main"):
        status, report = project.agent("verify", subject)
        assert (status, report["ok"], report["problems"]) == (0, True, [])


@each_pair
def test_an_invalid_reply_is_corrected_in_the_same_conversation(project, writer, reviewer):
    invalid = {"text": "---\n$status: finished\n---\n"}

    # The last step is reached only by a request that holds the three before it.
    _, run = project.run(writer, [shell(writer, FIX), shell(writer, TEST), invalid, DONE], reviewer)

    assert (run["verdict"], run["findings"]) == ("ready", [])
    assert "$status" in project.last_heard("writing").split("$status: finished", 1)[1]


@each_pair
def test_an_agent_that_reports_tests_it_never_ran_is_caught(project, writer, reviewer):
    _, run = project.run(writer, [shell(writer, FIX), DONE], reviewer)

    assert run["verdict"] == "blocked"
    assert any("tests_run" in finding["message"] for finding in run["findings"])
    assert project.agent("approve")[0] == 1
