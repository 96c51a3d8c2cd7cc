import pytest

from git_agent.store.git import Git
from git_agent.workspace.tripwire import Tripwire
from tests.workspace import sandbox_kit
from tests.workspace.sandbox_kit import shell

user = sandbox_kit.user
SETUP = """
git commit -q --allow-empty -m second; git branch merged; git tag v1
git branch unmerged $(git commit-tree -m aside HEAD^{tree})
git update-ref refs/agent/runs/OLD HEAD; git branch agent/OLD
git clone -q . ../remote; git remote add origin ../remote
mkdir -p .git/hooks; echo : >.git/hooks/post-merge; echo draft >draft.txt
"""
NEXT = "$(git commit-tree -p HEAD -m next HEAD^{tree})"
BLOCKED, UNSURE = {("outside-worktree", "blocked")}, {("changed-meanwhile", "reviewable")}


def after(user, script, *, by_agent=False, modes_only=False):
    checkout = user.repository()
    shell(SETUP, checkout)
    tripwire = Tripwire(Git(checkout), checkout / ".git", checkout, modes_only=modes_only)
    shell(script, checkout, tripwire.env if by_agent else {})
    return {(finding.rule, finding.severity) for finding in tripwire.findings()}


@pytest.mark.parametrize(
    "script",
    [
        "echo b >a.txt; git add .; git commit -qm mine; git commit -q --amend -m better",
        "git switch -q unmerged; git switch -qc topic; git tag v2; git branch -qD merged",
        "git fetch -q; git branch -qu origin/main; git config pull.rebase true; git gc -q",
        f"git update-ref refs/agent/runs/OLD {NEXT}; git update-ref refs/agent/runs/NEW HEAD",
        "git branch -qD agent/OLD; git notes --ref agent add -m x; git worktree add -qb agent/NEW ../new",
    ],
)
def test_ordinary_work_is_no_finding(user, script):
    assert after(user, script) == set()


def test_an_agent_may_look_and_may_use_its_own_repository(user):
    script = "git status -s; git branch; git clone -q . ../own; cd ../own; git commit -qm x --allow-empty"
    assert after(user, script, by_agent=True) == set()


@pytest.mark.parametrize(
    "script",
    [
        "git commit -q --allow-empty -m x",
        "git branch -qD merged",
        'cd ..; git --git-dir="$PWD/project/.git" tag -d v1',
        "git branch -f agent/OLD HEAD^",
        "git config user.name Other",
        "git remote set-url origin ../other",
        "git clean -qf",
        "git clone -q . ../own; cd ../own; git push -qf origin HEAD^:merged",
    ],
)
def test_what_the_agent_does_with_git_blocks(user, script):
    assert after(user, script, by_agent=True) == BLOCKED


@pytest.mark.parametrize(
    "script",
    [
        "echo : >.git/hooks/pre-commit",
        "rm .git/hooks/post-merge",
        "git config core.fsmonitor ./x",
        "git config --global alias.st '!./x'",
        "git update-ref -d refs/agent/runs/OLD",
        "git update-ref refs/agent/runs/OLD HEAD^",
        "git rev-parse HEAD^ >.git/refs/heads/merged",
        "git replace unmerged HEAD^",
        "echo [ >>.git/config",
    ],
)
def test_what_is_no_part_of_ordinary_work_blocks(user, script):
    assert after(user, script) == BLOCKED


@pytest.mark.parametrize("script", ["echo b >a.txt", "rm draft.txt", "git branch -qD unmerged"])
def test_what_could_be_anyones_is_for_a_person(user, script):
    assert after(user, script) == UNSURE


def test_a_planted_filter_is_never_run(user):
    script = "git config filter.x.clean 'touch ../ran'; echo '* filter=x' >.gitattributes; touch a.txt"
    assert after(user, script) == BLOCKED
    assert not (user.home / "ran").exists()


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo b >a.txt; echo : >.git/hooks/pre-commit; git branch -qD unmerged", set()),
        ("chmod +x .git/hooks/post-merge", BLOCKED),
        ("chmod +x a.txt", UNSURE),
    ],
)
def test_where_writes_are_stopped_only_modes_count(user, script, expected):
    assert after(user, script, modes_only=True) == expected
