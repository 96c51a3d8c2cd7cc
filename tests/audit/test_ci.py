import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from git_agent.audit import ci
from git_agent.config import shipped
from tests import tools
from tests.audit import team

TOP = Path(__file__).parents[2]
COMMIT = "a1" * 20
STEPS = yaml.safe_load((TOP / "action.yml").read_text())["runs"]["steps"]
PLANTED = (
    "mkdir git_agent; touch git_agent/__init__.py git_agent/__main__.py; git add .; git commit -qm planted"
)


def test_the_pre_receive_hook(ann, run):
    ann.sh("git init -q --bare -b main ../r.git; git remote add origin ../r.git")
    shutil.copy(shipped("hooks") / "pre-receive", ann.home / "r.git/hooks")

    def refusal(refspec):
        done = ann.call(["git", "push", "origin", refspec])
        return done.stderr if done.returncode else ""

    assert refusal("main") == ""
    ann.sh("git checkout -q main; git merge -q --squash topic; git commit -qm squashed")
    assert "covered by no run" in refusal("main")
    ann.agent("push")
    assert refusal("main") == ""
    ann.sh("echo more >> notes.txt; git commit -qam after")
    assert "(after) is covered by no run" in refusal("main")
    assert refusal("main:unguarded") == ""
    journal = f"refs/agent/runs/{run['id']}"
    for refspec in (f":{journal}", f"+{journal}^:{journal}", "+main~2:main"):
        assert "can only grow" in refusal(refspec)
    ann.sh("git -C ../r.git config agent.guard 'refs/heads/release/*'")
    assert "(after) is covered by no run" in refusal("main:refs/heads/release/1")


def in_job(user, step, **env):
    """Run a step of the action as a runner does."""
    given = dict.fromkeys(step["env"], "") | {
        "RUNNER_TEMP": str(user.home),
        "GITHUB_WORKSPACE": str(user.repo),
    }
    given |= {"GITHUB_STEP_SUMMARY": str(user.home / "summary"), "GITHUB_EVENT_NAME": "pull_request", **env}
    settings = [f"{name}={value}" for name, value in given.items()]
    return user.call(
        ["env", *settings, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    )


def test_the_actions_verify_step(ann, run):
    (ann.home / "git-agent").symlink_to(sys.prefix)
    ann.sh("git update-ref refs/remotes/origin/main main")
    assert in_job(ann, STEPS[2], TARGET="main", HEAD=run["head"]).returncode == 0
    assert run["id"] in (ann.home / "summary").read_text()
    # A package of the verifier's name in the change would exit 0, were it imported.
    ann.sh(PLANTED)
    assert in_job(ann, STEPS[2], TARGET="main", HEAD="HEAD").returncode == 1
    assert "**uncovered**" in (ann.home / "summary").read_text()
    unsafe = {"RERUN": "true", "GITHUB_EVENT_NAME": "pull_request_target"}
    assert in_job(ann, STEPS[2], TARGET="main", HEAD=run["head"], **unsafe).returncode == 2
    assert "change under test" in in_job(ann, STEPS[1], GITHUB_ACTION_PATH=str(ann.repo)).stdout


def test_init_writes_a_job_that_pins_the_verifier(ann, monkeypatch):
    verifier = f"https://github.com/team/git-agent.git@{COMMIT}"
    assert ann.agent("init", "--ci", "--verifier", verifier)["written"] == [ci.FILES["github"]]
    assert f"uses: team/git-agent@{COMMIT}" in (ann.repo / ci.FILES["github"]).read_text()
    assert ann.agent("init", "--ci=gitea", "--verifier", "https://example.com/x@main")["exit"] == 2
    ann.sh("git remote add origin ../gitlab/shop.git")
    with team.acting_as(ann) as repo:
        job = ci.job(repo, "auto", verifier)
        monkeypatch.setattr(ci, "_installed_from", lambda: "file:///somewhere@None")
        assert '"git+${{ vars.GIT_AGENT_VERIFIER }}"' in ci.job(repo, "github", None).text
    assert job.path == ci.FILES["gitlab"] and COMMIT in yaml.safe_load(job.text)["evidence"]["script"][0]


@pytest.mark.slow
def test_the_gitlab_jobs_script(ann, run):
    _, *script = yaml.safe_load((TOP / "git_agent/audit/jobs/gitlab.yml").read_text())["evidence"]["script"]
    ann.sh(f"git clone -q --bare . ../r.git; git remote add origin ../r.git; {PLANTED}")
    step = {"env": {}, "run": "\n".join(script)}
    env = {
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_PROJECT_ID": "1",
        "CI_MERGE_REQUEST_PROJECT_ID": "1",
    }
    assert in_job(ann, step, CI_COMMIT_SHA=run["head"], **env).returncode == 0
    assert in_job(ann, step, CI_COMMIT_SHA="HEAD", **env).returncode == 1


@pytest.mark.slow
def test_actionlint_and_shellcheck(user):
    programs = tools.conda("actionlint=1.7", "shellcheck")
    user.create()
    user.env["PATH"] += f":{programs}"
    for forge, host in (("github", "github.com"), ("gitea", "example.com")):
        user.agent("init", "--ci", forge, "--verifier", f"https://{host}/team/git-agent@{COMMIT}")
    # actionlint reads an action's metadata through a workflow that uses it, and checks only workflows' steps.
    shutil.copy(TOP / "action.yml", user.repo)
    inputs = {name: {"type": "string"} for name in yaml.safe_load((TOP / "action.yml").read_text())["inputs"]}
    steps = [{"uses": "./", "with": {"base": "main"}}, *STEPS]
    jobs = {"action": {"runs-on": "ubuntu-latest", "steps": steps}}
    user.write(
        {
            ".github/workflows/own.yml": yaml.safe_dump(
                {"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs}
            )
        }
    )
    user.sh(f"actionlint .github/workflows/* .gitea/workflows/*; shellcheck {TOP}/hooks/pre-receive")


@pytest.mark.slow
def test_the_action_installs_the_verifier(ann, run):
    env = {
        "PYTHON": sys.executable,
        "GITHUB_ACTION_PATH": TOP,
        "RUNNER_TEMP": ann.home,
        "GITHUB_WORKSPACE": ann.repo,
    }
    # Like the installs of tests/tools.py, this needs the machine's own settings for pip.
    settings = [f"{name}={value}" for name, value in env.items()]
    subprocess.run(["env", *settings, "bash", "-eo", "pipefail", "-c", STEPS[1]["run"]], check=True)
    assert in_job(ann, STEPS[2], BASE="main", HEAD=run["head"]).returncode == 0
