"""Every shape of repository, from `run` through `approve`, `verify`, `rollback` and `check`."""

import os
import shutil
import stat

import pytest

from tests import tools
from tests.kit import NOTES, User, rules

EDIT = "sed -i s/two/2/ notes.txt; mkdir -p new; echo new >new/file; rm old/file\n"
CHANGED = ["new/file", "notes.txt", "old/file"]
FILES = {**NOTES, "old/file": "old\n", "far/away": "away\n"}
# Git works for the agent, which begins with a clean tree and may commit.
USES_GIT = """test -z "$(git status -s)" && git log -p >/dev/null || touch broken
{}
git add -A; git commit -qm mine || touch broken"""
CLONE = """git config uploadpack.allowFilter true; echo more >>far/away; git commit -qam second
cd ..; mv shop origin; git clone -q {} "file://$HOME/origin" shop"""
HOSTILE_CONFIG = """
mkdir ../hooks; for name in pre-commit post-checkout reference-transaction post-merge post-index-change; do
  printf '#!/bin/sh\\ntouch ~/ran\\n' >../hooks/$name; chmod +x ../hooks/$name; done
echo new/ >../ignored; echo '* -diff' >../attributes
cat >>../.gitconfig <<'END'
[core]
  hooksPath = ~/hooks
  excludesFile = ~/ignored
  attributesFile = ~/attributes
  pager = false
  editor = false
  abbrev = 4
  ignoreStat = true
  ignoreCase = true
  untrackedCache = true
  logAllRefUpdates = always
[color]
  ui = always
[diff]
  noprefix = true
  renames = copies
  relative = true
  orderFile = /dev/null
  ignoreSubmodules = all
[status]
  showUntrackedFiles = no
[log]
  showSignature = true
[merge]
  ff = false
  autoStash = true
  verifySignatures = true
[feature]
  manyFiles = true
[i18n]
  logOutputEncoding = ISO-8859-1
[worktree]
  guessRemote = true
  useRelativePaths = true
[safe]
  bareRepository = explicit
[hook "mine"]
  command = ~/hooks/pre-commit
  event = post-index-change
  event = reference-transaction
  event = post-merge
[alias]
  diff-tree = !false
END"""

SHAPES = {
    "sparse checkout": "git sparse-checkout set --no-cone /notes.txt /old/ /new/",
    "sparse index": "git sparse-checkout set --sparse-index old",
    "split index": "git config --global core.splitIndex true; git update-index --split-index",
    "shallow clone": CLONE.format("--depth=1"),
    "partial clone": CLONE.format("--filter=blob:none --sparse"),
    "borrowed objects": CLONE.format('--reference "$HOME/origin"'),
    "separate git directory": "git init -q --separate-git-dir ../elsewhere",
    "linked worktree": "git switch -qc b; cd ..; mv shop first; git -C first worktree add -q ../shop main",
    "worktree of a bare repository": """cd ..; git clone -q --bare shop bare; rm -rf shop
        git -C bare worktree add -q ../shop main; git -C shop sparse-checkout set old""",
    "inside a submodule": """cd ..; mv shop lib; git init -q top; cd top
        git -c protocol.file.allow=always submodule add -q ../lib; ln -s top/lib ../shop""",
    "detached HEAD": "git switch -q --detach",
    "no identity": "printf '[user]\\nuseConfigOnly = true\\n' >../.gitconfig",
}


slow = pytest.mark.slow


@pytest.fixture(params=["system", pytest.param("current", marks=slow)])
def user(request, tmp_path):
    return User(tmp_path / "home", [tools.conda("git=2.56")] if request.param == "current" else [])


def life(user, edit=EDIT, changed=CHANGED, merged=":"):
    """Take a run through its whole life. `merged` is shell that must succeed after the merge."""
    tree = user.sh("git rev-parse HEAD^{tree}")
    run = user.run(writer=USES_GIT.format(edit))
    assert (run.get("verdict"), run["exit"]) == ("reviewable", 0), run
    assert run["steps"][0]["changed"] == changed
    assert user.agent("approve")["state"] == "merged"
    assert user.sh(f"git diff-index --name-only HEAD; git diff-tree HEAD {run['head']}; {merged}") == ""
    assert user.agent("verify")["ok"]
    checked = user.agent("check", f"{run['base']}..HEAD")
    assert (checked["verdict"], checked["steps"][0]["changed"]) == ("reviewable", changed)
    back = user.agent("rollback", "--to", "writer")
    assert back["state"] == "paused"
    assert user.sh("git status -s; git rev-parse HEAD^{tree}") == tree
    assert user.sh("git status -s", back["worktree"]) == ""
    assert user.agent("check", "HEAD")["steps"] == []
    user.sh("git fsck --no-dangling")
    return run


@pytest.mark.parametrize("shape", [pytest.param(s, marks=[slow] * ("bare" not in s)) for s in SHAPES])
def test_shapes(user, shape):
    user.create(FILES).sh(SHAPES[shape])
    life(user, f"grep -q away far/away || touch broken\n{EDIT}")


@slow
@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable", "--shared=group"])
def test_formats(user, option):
    if user.call(["git", "init", "-q", option, "../trial"]).returncode:
        pytest.skip("this git is too old")
    life(user.create(FILES, init=option))
    if "shared" in option:
        folders = [
            path for name in ("objects", "refs", "agent") for path in (user.repo / ".git" / name).rglob("")
        ]
        assert [path for path in folders if not path.stat().st_mode & stat.S_IWGRP] == []


def test_the_users_settings_and_variables_change_nothing(user):
    user.create(FILES).sh(HOSTILE_CONFIG)
    clean = dict(user.env)
    user.env |= {
        "GIT_INDEX_FILE": "/absent/index",
        "GIT_OBJECT_DIRECTORY": "/absent",
        "GIT_NAMESPACE": "other",
        "GIT_EXTERNAL_DIFF": "false",
        "GIT_ICASE_PATHSPECS": "1",
        "GIT_TRACE": "/dev/stdout",
        "GIT_CONFIG": "/dev/null",
    }
    run = user.run_args(writer=f"{EDIT}\necho new >NOTES.txt")
    for args in (run, ["approve"], ["verify"], ["check", "HEAD^..HEAD"], ["rollback", "--to", "writer"]):
        done = user.call(["git-agent", *args])
        assert done.returncode == 0, done.stderr
    assert not (user.home / "ran").exists()
    user.env = clean
    assert user.sh("git diff-tree -r --name-only HEAD^ HEAD").split() == ["NOTES.txt", *CHANGED]


@slow
@pytest.mark.parametrize(
    "setup",
    [
        "git config core.autocrlf true",
        "echo '* text eol=crlf' >.gitattributes; git config core.safecrlf warn",
    ],
)
def test_line_endings(user, setup):
    user.create({**FILES, "notes.txt": "one\r\ntwo\r\n"}, setup)
    run = life(user, merged="test $(wc -c <notes.txt) = 8")
    assert user.sh(f"git cat-file -s {run['head']}:notes.txt") == "6"


def test_odd_names_in_an_odd_place(tmp_path):
    user = User(tmp_path / "my [home] 'é'")
    names = ["-rf", "a\nb", "a b/文", "x*", "x[1]", ":(top)x", '"q"\\', os.fsdecode(b"caf\xe9")]
    user.create({**FILES, **dict.fromkeys(names, "old\n"), "x1": "kept\n", "a\nb.d/.gitignore": "file\n"})
    edit = """for f in ./-rf a?b a?b/* 'x*' 'x[1]' :* \\"* caf*; do test -f "$f" && echo new >"$f"; done"""
    run = user.run(writer=edit)
    assert len(run["steps"][0]["changed"]) == len(names)
    for args in (["show"], ["log"], ["diff"], ["report"], ["approve"], ["verify"], ["check", "HEAD^..HEAD"]):
        done = user.call(["git-agent", *args])
        assert done.returncode == 0, done.stderr
    assert [(user.repo / name).read_text() for name in names] == ["new\n"] * len(names)
    assert user.agent("rollback", "--to", "writer")["state"] == "paused"
    assert [(user.repo / name).read_text() for name in names] == ["old\n"] * len(names)


@slow
@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs(user):
    files = {**FILES, "a.bin": "large\n", ".git-agent/config.yaml": "checks: {test: grep -q large a.bin}"}
    user.create(files, "git lfs install; git lfs track '*.bin'")
    run = life(user, "echo larger >>a.bin", ["a.bin"], merged="test $(wc -l <a.bin) = 2")
    assert "git-lfs" in user.sh(f"git show {run['head']}:a.bin")


@slow
@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_asks_only_the_users_server_and_does_without_it(user):
    check = {".git-agent/config.yaml": "checks: {test: grep -q large a.bin && ! grep -qs other b.bin}"}
    user.create({**FILES, **check, "a.bin": "large\n"}, "git lfs install; git lfs track '*.bin'")
    user.sh("""cd ..; mv shop origin; GIT_LFS_SKIP_SMUDGE=1 git clone -q "file://$HOME/origin" shop
        git init -q other; cd other; git lfs track '*.bin'; echo other >b.bin
        git add -A; git commit -qm b""")
    points = "git -C ~/other show HEAD:b.bin >b.bin; git config -f .lfsconfig lfs.url file://$HOME/other"
    run = user.run(writer=f"grep -q large a.bin && {points}")
    assert (run["verdict"], run["steps"][0]["changed"]) == ("reviewable", [".lfsconfig", "b.bin"])


SUBMODULES = """git config --global protocol.file.allow always
for name in inner lib; do
  git init -q ../$name; echo $name >../$name/file; echo /out >../$name/.gitignore
  test $name = inner || git -C ../lib submodule add -q ../inner
  git -C ../$name add -A; git -C ../$name commit -qm first
done
git submodule add -q ../lib; git submodule add -q ../inner unused; git submodule update -q --init --recursive
git commit -qm modules; git submodule deinit -q unused"""


@pytest.fixture
def with_submodules(user):
    user.create({**FILES, ".git-agent/config.yaml": "checks: {test: grep -q inner lib/inner/file}"})
    user.sh(SUBMODULES)
    return user


@slow
def test_submodules(with_submodules):
    life(with_submodules, f"touch lib/out lib/inner/out; grep -q inner lib/inner/file && {EDIT}")


def test_a_change_inside_a_submodule_is_never_dropped_in_silence(with_submodules):
    edits = "echo x | tee lib/inner/file unused/file; test $GIT_AGENT_ATTEMPT = 1 || git -C lib commit -qam x"
    run = with_submodules.run(writer=f"{EDIT}echo x >lib/file; {edits}")
    assert (run["verdict"], "out-of-scope" in rules(run)) == ("blocked", True)
    named = {finding["path"] for finding in run["findings"]}
    assert named >= {"lib", "unused/file"}
    assert "lib/inner/file" in with_submodules.sh(
        "git grep -h lib/inner/file $(git rev-parse --glob=refs/agent/runs)"
    )
    assert with_submodules.sh("cat lib/file lib/inner/file; ls unused", run["worktree"]) == "lib\ninner"


@slow
def test_setup_may_clone_a_submodule_that_the_user_lacks(user):
    policy = "setup: git submodule update -q --init\nchecks: {test: test -e lib/file}"
    user.create({**FILES, ".git-agent/config.yaml": policy})
    user.sh("""git config --global protocol.file.allow always; git init -q ../lib; cd ../lib; touch file
        git add file; git commit -qm first; cd ../shop; git submodule add -q ~/lib; git commit -qm lib
        git submodule deinit -q lib""")
    run = user.run(writer=USES_GIT.format(f"test -e lib/file && {EDIT}"))
    assert (run["verdict"], run["steps"][0]["changed"]) == ("reviewable", CHANGED)
    assert not any("fail" in rule for rule in rules(run))
    assert user.agent("approve")["state"] == "merged"


@slow
def test_a_submodule_is_the_persons_again_after_a_stage(with_submodules):
    user = with_submodules
    run = user.run(writer=f"{EDIT}git -C lib config core.fsmonitor 'touch ~/ran'")
    user.sh("git status; echo mine >lib/file", run["worktree"])
    assert not (user.home / "ran").exists()
    assert "lib/file" in user.agent("approve")["error"]
    assert user.sh("cat lib/file; git -C lib checkout -q .", run["worktree"]) == "mine"
    assert user.agent("approve")["state"] == "merged"


@slow
def test_a_moved_repository_keeps_its_runs_and_the_edits_in_them(user):
    old = user.create(FILES).run(writer=EDIT)["worktree"]
    user.sh("echo mine >mine", old)
    user.sh("cp -a . ../copy")
    assert user.agent("continue", cwd=user.home / "copy")["steps"][-1]["role"] == "writer"
    user.repo = user.repo.rename(user.home / "moved")
    assert "no longer at" in user.agent("show", cwd=old)["error"]
    assert user.agent("continue")["steps"][-1]["changed"] == ["mine"]
    assert user.agent("approve")["state"] == "merged"
    assert user.agent("verify")["ok"]
    assert user.sh("cat mine; git worktree list | wc -l").split() == ["mine", "1"]


def test_a_folder_that_is_no_repository(user):
    user.write({**FILES, ".env": "KEY=1\n"})
    user.sh("git init -q far; git init -q old; cd old; git add -A; git commit -qm old")
    listing = user.sh("ls -A")
    run = user.run(writer=USES_GIT.format(f"test ! -e .env && test -e far/away && {EDIT}"))
    assert (run["steps"][0]["changed"], user.sh("ls -A")) == (CHANGED, listing)
    assert "+2" in user.sh("git agent diff", user.repo / ".git-agent")
    user.sh("echo six >>notes.txt")
    assert user.agent("approve")["state"] == "merged"
    assert user.sh("cat notes.txt new/file").split() == ["one", "2", "three", "four", "five", "six", "new"]
    assert user.agent("verify")["ok"]
    assert user.agent("rollback", "--to", "writer")["state"] == "paused"
    assert (user.sh("ls -A"), user.sh("cat old/file; tail -n1 notes.txt")) == (listing, "old\nsix")
