"""Which commits the `review` workflow looks at."""

import re

import pytest

from git_agent.config import Policy
from git_agent.engine import briefing
from git_agent.errors import UserError
from git_agent.store.repo import Repo
from tests.kit import User
from tests.workflow.plays import play, prompts, turn

HISTORY = """
add() { echo "$1" > "$1"; git add -A; git commit -qm "$1"; }
git branch develop; add m1; git update-ref refs/remotes/origin/main HEAD
git checkout -qb topic/x; add t1; add auth.py
git checkout -q main; add m2; add m3; git tag v1
"""


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("history")).create({"m0": "m0"})
    user.sh(HISTORY)
    return user


@pytest.mark.parametrize(
    ("task", "head", "files"),
    [
        ("Review this", "topic/x", "auth.py t1"),
        ("Review topic/x.", "main", "auth.py t1"),
        ("Review this against main", "topic/x", "auth.py t1"),
        ("审查topic/x分支", "main", "auth.py t1"),
        ("Review the last commit", "topic/x", "auth.py"),
        ("审查最后一次提交", "main", "m3"),
        ("Review the last 3 commits", "main", "m1 m2 m3"),
        ("Review the last 30 commits", "main", "m0 m1 m2 m3"),
        ("Review my work... carefully", "main", "m2 m3"),
        ("Review HEAD~1", "main", "m2"),
        ("Review develop..topic/x", "main", "auth.py m1 t1"),
        ("Review it", "develop", "m0"),
    ],
)
def test_the_task_names_the_change(user, task, head, files):
    repo = Repo.discover(user.repo, env={})
    text = briefing.changes(repo, task, repo.require(head), Policy()).text
    repo.objects.close()
    assert re.findall(r"^\+\+\+ b/(\S+)", text, re.MULTILINE) == files.split()
    assert ("risky area" in text) == ("auth.py" in files)


def test_a_range_that_is_not_there_is_an_error(user):
    repo = Repo.discover(user.repo, env={})
    with pytest.raises(UserError, match="'topic/y' is no commit"):
        briefing.changes(repo, "Review main..topic/y", repo.require("main"), Policy())


def test_the_reviewer_works_on_the_branch_that_it_reviews(user):
    before = user.checkout_state()
    run = play(user, "review", turn("reviewer", "rejected", "t1 is wrong."), task="Review topic/x")
    assert (run["base"], run["answer"], run["pending"]) == (
        user.sh("git rev-parse topic/x"),
        "t1 is wrong.",
        None,
    )
    assert "+t1" in prompts(user, run)[0]
    assert user.checkout_state() == before
