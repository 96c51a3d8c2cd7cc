"""The hooks, through real commits and pushes."""

import shutil
import sys
from pathlib import Path

import pytest

from git_agent.change import ABSENT, FILE, Change
from git_agent.config import Policy
from git_agent.hooks import limit
from tests import tools
from tests.kit import NOTES, ONE_WRITER, User, reply, scripted

PROJECT = Path(__file__).parents[2]
FILES = {**NOTES, "tests/test_a.py": "def test_a():\n    assert 1 + 1 == 2\n"}
EDIT_SOURCE, EDIT_TEST = "echo more >>notes.txt", "echo '' >tests/test_a.py"


def commit(user, edit, cwd=None):
    """Git's refusal, after which the edit is undone, or nothing."""
    done = user.call(["sh", "-c", f"{edit}\ngit add -A && git commit -qm change"], cwd)
    if done.returncode:
        user.sh("git reset -q --hard", cwd)
    return done.stderr if done.returncode else ""


def own_hook(path, script='echo "${0##*/}" >>"$HOME/ran"'):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def ran(user):
    return user.sh('touch "$HOME/ran"; cat "$HOME/ran"; rm "$HOME/ran"').split()


def limit_to(user, name):
    assert user.agent("hooks", "install")["installed"]
    assert user.agent("hooks", "scope", name)["scope"] == name


def test_a_scope_is_set_shown_and_cleared_for_one_checkout(user):
    user.create({**FILES, ".git-agent/config.yaml": "paths: {spec: [rfc/]}\n"})
    limit_to(user, "source")
    assert user.agent("hooks", "scope")["writes"] == ["source"]
    assert commit(user, EDIT_SOURCE) == ""
    refusal = commit(user, "git mv tests/test_a.py 'moved 文.py'; mkdir rfc; touch rfc/1")
    assert "deleted tests/test_a.py, which is in `tests`" in refusal
    assert "rfc/1, which is in `spec`" in refusal
    assert "out-of-scope" in refusal
    assert user.call(["sh", "-c", f"{EDIT_TEST}; git commit -qm partial tests"]).returncode
    user.sh("git reset -q --hard; git worktree add -q ../other")
    assert commit(user, EDIT_TEST, user.home / "other") == ""
    user.sh("git merge -q --no-ff --no-commit other; git commit -qm 'what the other side did'")
    assert "Did you mean 'source'" in user.agent("hooks", "scope", "sorce")["error"]
    assert user.agent("hooks", "scope", "--clear")["scope"] is None
    assert commit(user, "git rm -q tests/test_a.py") == ""


def test_roles_and_a_first_commit_among_files_named_like_our_modules(user):
    shadows = dict.fromkeys(["json.py", "re.py", "sitecustomize.py", "git_agent/__init__.py"], "exit(0)")
    workflow = ONE_WRITER.replace("{writes: [source]}", "{}")
    user.write({**FILES, ".git-agent/workflows/one.yaml": workflow})
    user.sh("git init -q")
    limit_to(user, "writer")
    assert "policy" in user.call(["sh", "-c", "git add -A; git commit -qm first"]).stderr
    user.write(shadows)
    user.sh("git add -A; git commit -qnm first")
    assert commit(user, "printf '\\n\\ndef test_b():\\n    assert 2\\n' >>tests/test_a.py") == ""
    assert "only additions" in commit(user, f"export PYTHONPATH=.; {EDIT_TEST}")
    user.agent("hooks", "scope", "reviewer")
    assert "read-only" in user.call(["git", "commit", "--allow-empty", "-m", "nothing"]).stderr


def test_it_imports_only_scope_and_without_a_scope_starts_no_python(user):
    user.create(FILES)
    limit_to(user, "source")
    scope, spy = user.repo / ".git/agent-scope", user.home / "spy"
    own_hook(spy, f'exec {sys.executable} -X importtime "$@" 2>"$HOME/imports"')
    scope.write_text(scope.read_text().replace(sys.executable, str(spy), 1))
    assert commit(user, EDIT_SOURCE) == ""
    modules = {line.split()[-1] for line in (user.home / "imports").read_text().splitlines()[1:]}
    others = {m for m in modules if m.split(".")[0] not in sys.stdlib_module_names and ".scope" not in m}
    assert others - {"org", "org.python", "org.python.core"} == {"git_agent", "git_agent.change"}
    spy.unlink()
    assert "is gone" in commit(user, EDIT_SOURCE)
    scope.unlink()
    traced = user.call(["sh", "-x", ".git/hooks/pre-commit"])
    assert (traced.returncode, "python" in traced.stderr) == (0, False)


@pytest.mark.parametrize(
    ("folder", "setup"),
    [
        ("shop/.git/hooks", ""),
        ("shop/.githooks", "git config core.hooksPath .githooks"),
        ("shared [hooks]", "git config --global core.hooksPath '~/shared [hooks]'"),
        ("shop/linked", "rm -r .git/hooks; ln -s ../linked .git/hooks"),
    ],
)
def test_it_lives_beside_the_users_hooks(user, folder, setup):
    user.create(FILES, setup)
    own_hook(user.home / folder / "helper")
    for name in ("pre-commit", "commit-msg"):
        own_hook(user.home / folder / name, '. "$(dirname "$0")/helper"')
    user.sh("git add -A; git commit -q --allow-empty -m hooks")
    state = f"git status -s; cat .git/config; ls .git/hooks/; cat '{user.home / folder}'/*"
    before, _ = user.sh(state), ran(user)
    user.agent("hooks", "install")
    limit_to(user, "source")
    assert user.sh("git status -s") == ""
    assert "tests/test_a.py" in commit(user, EDIT_TEST)
    assert (commit(user, EDIT_SOURCE), ran(user)) == ("", ["pre-commit", "commit-msg"])
    user.repo = user.repo.rename(user.home / "moved")
    assert (commit(user, EDIT_SOURCE), ran(user)) == ("", ["pre-commit", "commit-msg"])
    assert user.agent("hooks", "scope", "source")["installed"]
    assert commit(user, EDIT_TEST)
    user.repo = user.repo.rename(user.home / "shop")
    assert not user.agent("hooks", "uninstall")["installed"]
    assert user.sh(state) == before


def test_a_push_takes_the_evidence_along(user):
    user.create(setup="git init -q --bare ../remote; git remote add origin ../remote")
    own_hook(user.repo / ".git/hooks/pre-push", 'cat >>"$HOME/ran"; test ! -e "$HOME/refuse"')
    user.agent("hooks", "install")
    spy = user.home / "spy/git-agent"
    own_hook(spy, 'echo "called:$4" >>"$HOME/ran"; git push -q origin HEAD:refs/heads/again')
    user.env["PATH"] = f"{spy.parent}:{user.env['PATH']}"

    def calls(script):
        user.call(["sh", "-c", script])
        return [word for word in ran(user) if word.startswith(("called", "refs/heads/"))]

    assert calls("git push origin HEAD:a") == ["refs/heads/a"]
    user.sh("git update-ref refs/agent/runs/0 HEAD")
    assert calls("git push origin HEAD:b") == ["refs/heads/b", "called:origin", "refs/heads/again"]
    assert calls("git push --dry-run origin HEAD:c") == ["refs/heads/c"]
    assert calls("git push origin :a") == ["refs/heads/a"]
    assert calls("touch ../refuse; git push origin HEAD:d") == ["refs/heads/d"]
    assert user.sh("git ls-remote origin d") == ""


REVIEWED = """
name: reviewed
roles: {writer: {}, reviewer: {writes: [], reviews: writer}}
graph:
  $START: {new: {role: writer}}
  writer: {done: {role: reviewer}}
  reviewer: {done: {role: $END}}
"""


def reporting(shell):
    """An agent whose reply has what the shell printed as `said`."""
    answer = reply(said="SAID").replace('"SAID"', "|\n  .")
    script = f"cat >/dev/null; cat <<'EOF'\n{answer[:-5]}\nEOF\n({shell}) 2>&1 | sed 's/^/  /'; echo ---"
    return {**scripted(), "argv": ["sh", "-c", script]}


def test_a_stage_has_the_hook_without_set_up(user):
    user.create(FILES, "git config --global core.hooksPath '~/hooks'")
    own_hook(user.home / "hooks/pre-commit", "echo their-hook")
    writer = f"""git config core.hooksPath .husky/_
        {EDIT_TEST}; git commit -qam bad || echo refused; git checkout -q .
        echo 'a = 1' >tests/test_b.py; git add -A; git commit -qm added
        echo 'a = 2' >tests/test_b.py; git commit -qam 'still an addition' && echo committed"""
    reviewer = 'git commit --allow-empty -m no; git log; grep -rI writer "$(git rev-parse --git-dir)"'
    run = user.run(workflow=REVIEWED, writer=reporting(writer), reviewer=reporting(reviewer))
    wrote, reviewed = (step["output"]["said"] for step in run["steps"])
    assert "edited tests/test_a.py, which is in `tests`" in wrote
    assert wrote.split()[-4:] == ["refused", "their-hook", "their-hook", "committed"]
    assert "read-only" in reviewed
    assert "writer" not in reviewed


@pytest.mark.slow
@pytest.mark.parametrize("ours_first", [True, False])
def test_husky(tmp_path, ours_first):
    user = User(tmp_path / "home", [tools.npm("husky@9.1.7") / "node_modules/.bin"])
    user.create({**FILES, ".husky/pre-commit": 'echo husky; echo husky >>"$HOME/ran" || :\n'})
    user.sh("git agent hooks install; husky" if ours_first else "husky; git agent hooks install")
    user.sh("git agent hooks scope source; husky")
    assert "tests/test_a.py" in commit(user, EDIT_TEST)
    assert (commit(user, EDIT_SOURCE), ran(user)) == ("", ["husky"])
    run = user.run(writer=reporting(f"{EDIT_SOURCE}; git commit -qam more"))
    assert "husky" in run["steps"][0]["output"]["said"].split()
    user.agent("hooks", "uninstall")
    assert (commit(user, EDIT_TEST), ran(user)[-1]) == ("", "husky")


@pytest.fixture
def with_framework(tmp_path):
    user = User(tmp_path / "home")
    (user.bin / "pre-commit").symlink_to(tools.pypi("pre-commit==4.7.0") / "pre-commit")
    return user


@pytest.mark.slow
def test_the_published_hook(with_framework):
    user = with_framework
    published = user.home / "published"
    shutil.copytree(PROJECT / "hooks", published / "hooks")
    shutil.copy(PROJECT / ".pre-commit-hooks.yaml", published)
    user.sh("git init -q; git add -A; git commit -qm hooks; git tag v1", published)
    config = f"repos: [{{repo: {published}, rev: v1, hooks: [{{id: git-agent-scope}}]}}]\n"
    user.create({**FILES, ".pre-commit-config.yaml": config}).sh("pre-commit install")
    assert commit(user, "touch tests/test_b.py") == ""
    assert user.agent("hooks", "scope", "source")["installed"]
    assert commit(user, EDIT_SOURCE) == ""
    assert "deleted tests/test_a.py" in commit(user, "rm tests/test_a.py")


@pytest.mark.slow
def test_the_framework_is_installed_before_and_after_us(with_framework):
    user = with_framework
    hook = f"{{id: a, name: a, language: script, entry: {user.home}/theirs}}"
    own_hook(user.home / "theirs")
    user.create({**FILES, ".pre-commit-config.yaml": f"repos: [{{repo: local, hooks: [{hook}]}}]\n"})
    user.sh("git agent hooks scope source")
    for command in [
        "pre-commit install; git agent hooks install",
        "pre-commit install",
        "git agent hooks install",
    ]:
        user.sh(command)
        assert (commit(user, EDIT_SOURCE), ran(user)) == ("", ["theirs"])
        assert "tests/test_a.py" in commit(user, EDIT_TEST)
        ran(user)
    user.agent("hooks", "uninstall")
    assert (commit(user, EDIT_TEST), ran(user)) == ("", ["theirs"])


@pytest.mark.slow
def test_a_pushed_branch_verifies_in_a_clone(user):
    user.create(setup="git init -q --bare -b main ../remote; git remote add origin ../remote; git agent init")
    user.sh("git agent hooks install; git push -q origin main")
    run = user.run(writer=EDIT_SOURCE)
    user.agent("approve")
    user.run(writer="echo unmerged >private")
    user.sh("git push -q origin main; git clone -q ../remote ../clone")
    assert (
        user.sh("git -C ../remote for-each-ref --format='%(refname:lstrip=3)' refs/agent/runs") == run["id"]
    )
    user.sh("git agent fetch; git agent verify", user.home / "clone")


@pytest.mark.parametrize(("writes", "status"), [([], 1), (["source"], 0)])
def test_a_stage_that_cannot_see_our_python(user, writes, status):
    head = user.create().sh(f"{EDIT_SOURCE}; git add -A; git rev-parse HEAD")
    limit.write(file := user.repo / ".git/stage-scope", limit.Limit("role", writes), Policy(), head)
    file.write_text(f"/absent{file.read_text()}")
    done = user.call([PROJECT / "hooks/check-scope", file.name])
    assert (done.returncode, "notes.txt" in done.stderr) == (status, bool(status))


def test_a_role_may_revise_what_it_added_at_an_earlier_visit(user):
    head = user.create(FILES).sh("git rev-parse HEAD")
    own = [Change("tests/test_a.py", ABSENT, FILE, "0" * 40, "")]
    for earlier, status in (([], 1), (own, 0)):
        limit.write(user.repo / ".git/agent-scope", limit.Limit("role", None), Policy(), head, earlier)
        for edit in (EDIT_TEST, "rm tests/test_a.py"):
            user.sh(f"{edit}; git add -A")
            assert user.call([PROJECT / "hooks/check-scope"]).returncode == status
