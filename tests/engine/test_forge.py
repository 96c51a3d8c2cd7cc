import json
import shutil
from pathlib import Path

import pytest

from tests import tools
from tests.kit import NOTES
from tests.workflow.plays import play, program, prompts, script, turn

SOLVE = """
name: solve
input: issue
deliver: pull-request
roles: {writer: {writes: [source]}}
graph: {$START: {new: {role: writer}}, writer: {done: {role: $END}}}
"""
GH = """
printf '%s\\n' "$@" >> ~/calls
case $1 in
issue) cat ~/issue;;
pr) [ -e ~/down ] && { echo 'HTTP 502' >&2; exit 1; }; cat > ~/body; echo https://github.com/o/r/pull/8;;
esac
"""
EDIT = turn("writer", write={"notes.txt": "new\n"})


def with_remote(user, url):
    user.create(NOTES | {"solve.yaml": SOLVE})
    user.sh(f"git init -q --bare ~/far; git remote add origin {url}; git config remote.origin.pushurl ~/far")
    user.sh("git push -q origin main")


@pytest.fixture
def github(user):
    with_remote(user, "git@github.com:o/r.git")
    program(user, "gh", GH)
    (user.home / "issue").write_text(json.dumps({"title": "--web $(id)", "body": "```\n# Scope\n{{ a }}"}))
    return user


def test_approval_pushes_and_opens_a_pull_request_in_place_of_a_merge(github):
    user, before = github, github.checkout_state()
    run = play(user, SOLVE, EDIT, task="Solve issue 7")
    assert "````\n--web $(id)\n\n```\n# Scope\n{{ a }}\n````" in prompts(user, run)[0]
    assert user.sh("git -C ~/far branch --list 'agent/*'") == ""
    (user.home / "down").touch()
    refused = user.agent("approve")
    assert (refused["exit"], "HTTP 502" in refused["error"], refused["pending"]["kind"]) == (1, True, "merge")
    (user.home / "down").unlink()
    done = user.agent("approve")
    assert (done["pull_request"], done["pending"]) == ("https://github.com/o/r/pull/8", None)
    assert user.sh(f"git -C ~/far rev-parse {run['branch']}") == run["head"]
    assert (user.home / "body").read_text().startswith("Closes #7\n\n# Verdict: ")
    assert "--title=Solve issue 7: --web $(id)\n--base=main\n" in (user.home / "calls").read_text()
    assert user.checkout_state() == before


def test_commits_that_the_user_never_pushed_are_not_published(github):
    github.sh("git commit -q --allow-empty -m private")
    play(github, SOLVE, EDIT, task="7")
    assert "Push those first" in github.agent("approve")["error"]
    assert github.sh("git -C ~/far branch --list 'agent/*'") == ""


def test_what_is_missing_is_named_before_any_agent_runs(github):
    assert "names no issue" in play(github, SOLVE, task="Move to Python 3.13")["error"]
    (github.bin / "gh").unlink()
    assert "need `gh` on PATH" in play(github, SOLVE, task="#7")["error"]


TEA = "logins:\n- {name: here, url: 'http://127.0.0.1:3000', token: made-up, user: o, default: true}\n"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs a network namespace")
@pytest.mark.parametrize(
    ("package", "site"),
    [("gh=2.102.0", "github.localhost"), ("tea=0.12.0", "127.0.0.1:3000"), ("tea=0.11.1", "127.0.0.1:3000")],
)
def test_with_the_real_clients(user, package, site):
    name = package.partition("=")[0]
    (user.bin / name).symlink_to(tools.conda(package) / name)
    with_remote(user, f"http://{site}/o/r.git")
    script(user, EDIT)
    (user.home / ".config/tea").mkdir()
    (user.home / ".config/tea/config.yml").write_text(TEA)
    user.env |= {"GH_HOST": "github.localhost", "GH_TOKEN": "made-up", "HTTP_PROXY": "http://127.0.0.1:3000"}
    # After the rollback, the second approval must find the pull request that the first opened.
    session = (
        "git agent run '#7' -w solve.yaml --provider=mock --json; git agent approve --json\n"
        "git agent rollback --to writer >&2; git agent continue >&2; git agent approve --json"
    )
    offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]
    done = user.call([*offline, "python", str(Path(__file__).with_name("fake_forge.py")), session])
    assert done.returncode == 0, done.stdout + done.stderr
    run, first, second, [pull] = map(json.loads, done.stdout.splitlines())
    assert all(text in prompts(user, run)[0] for text in ("Add 乙", "ISSUE-BODY", "ISSUE-COMMENT"))
    assert (pull["head"], pull["base"]) == (run["branch"], "main")
    assert pull["body"].startswith("Closes #7\n\n# Verdict: ")
    assert first["pull_request"] == second["pull_request"]
    assert first["pull_request"].startswith(f"http://{site}/o/r/pull")
