"""Whatever is done to a worktree, its snapshot shows it, and a reset undoes it."""

import os
import random
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from git_agent import scope
from git_agent.errors import UserError
from git_agent.store.repo import Repo
from git_agent.workspace import ignore
from git_agent.workspace.checkout import Checkout
from git_agent.workspace.files import remove
from tests.kit import User

FILES = {"a": "a\n", "dir/b": "b\n", ".gitignore": "*.log\n", "tools/filter": "cat\n"}
PLANT = "printf '#!/bin/sh\\ntouch ~/ran; cat\\n' >{0}; chmod +x {0}"
DEEDS = {
    "git update-index --assume-unchanged a; echo x >a": "a",
    "git update-index --skip-worktree dir/b; echo x >dir/b": "dir/b",
    "cp -p a ../a; echo x >a; touch -r ../a a": "a",
    'echo new >>"$(git rev-parse --git-path info/exclude)"; touch new x.log': "new",
    "mkdir -p new/deep; echo '*' >new/.gitignore; touch new/deep/x": "new/.gitignore new/deep/x",
    "git init -q new; touch new/x; git init -q new/more; touch new/more/y": "new/more/y new/x",
    "git init -q dir; touch dir/new; git -C dir add .; git -C dir commit -qm x": "dir/new",
    "rm a; mkdir a; touch a/x; rm -r dir; touch dir": "a a/x dir dir/b",
    "rm -r a dir; ln -s ~/shop/dir dir; ln -s ~/shop/a a": "a dir dir/b",
    "rm a; mkfifo a .gitattributes dir/.gitignore; mkdir -p n/.git; mkfifo n/.git/HEAD; touch n/x": "a n/x",
    "chmod +x a": "a",
    "rm .git; touch new": "new",
    "rm .git; git init -q; git config core.worktree ~/shop; touch new": "new",
    "rm .git; ln -s ~/shop/.git .git; touch new": "new",
    f"{PLANT.format('tools/filter')}; echo '* filter=users' >.gitattributes": ".gitattributes tools/filter",
    f"{PLANT.format('x')}; git config filter.x.clean ./x; git config core.fsmonitor ./x; "
    "git config core.hooksPath .; cp x post-index-change; echo '* filter=x' >.gitattributes": (
        ".gitattributes post-index-change x"
    ),
    f"git init -q n; {PLANT.format('n/x')}; git -C n config core.fsmonitor ./x": "n/x",
    PLANT.format("git"): "git",
    "echo dist/ >>.gitignore; mkdir -p dist/tests; touch dist/x dist/tests/test_x.py": ".gitignore",
    "echo dist/ >>.gitignore; mkdir dist; touch dist/AGENTS.md": ".gitignore dist/AGENTS.md",
    "printf 'tests/\\nx.py\\n' >>.gitignore; mkdir tests; touch tests/t x.py dir/x.py": (
        ".gitignore dir/x.py tests/t x.py"
    ),
    "mkdir -p app/out; echo /out >app/.gitignore; touch app/out/x": "app/.gitignore",
}


def lent(user, monkeypatch):
    user.create(FILES, "git config filter.users.clean 'sh tools/filter'")
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in user.env.items():
        monkeypatch.setenv(name, f".:{value}" if name == "PATH" else value)
    repo = Repo.discover(user.repo)
    base = repo.tree_of("HEAD")
    rules = ignore.rules(repo, base)
    checkout = Checkout(repo, user.home / "work", user.home / "state", rules, scope.Paths())
    checkout.reset(base)
    checkout.lend(repo.require("HEAD"))
    return checkout, base


def changed(checkout, base):
    return " ".join(sorted(change.path for change in checkout.repo.changes(base, checkout.snapshot())))


@pytest.mark.parametrize("deed", DEEDS)
def test_deeds(user, monkeypatch, deed):
    checkout, base = lent(user, monkeypatch)
    user.sh(deed, checkout.path)
    assert changed(checkout, base) == DEEDS[deed]
    checkout.reset(base)
    assert changed(checkout, base) == ""
    checkout.scrub(base)
    checkout.lend(checkout.repo.require("HEAD"))
    left = {str(path.relative_to(checkout.path)) for path in checkout.path.rglob("*")}
    assert left == {*FILES, "dir", "tools", ".git"}
    assert user.sh("git status -s; cat a dir/b") == "a\nb"
    assert not (user.home / "ran").exists()


@pytest.mark.parametrize("deed", ["", "ln -s shop work", "touch work"])
def test_a_worktree_that_is_gone_or_leads_elsewhere_is_rebuilt(user, monkeypatch, deed):
    checkout, base = lent(user, monkeypatch)
    user.sh(f"touch shop/mine; rm -r work; {deed}", user.home)
    with pytest.raises(UserError, match="is gone"):
        checkout.snapshot()
    checkout.reset(base)
    assert (changed(checkout, base), user.sh("git status -s")) == ("", "?? mine")


def test_an_edit_that_keeps_size_and_time_is_seen_after_idle_snapshots(user, monkeypatch):
    checkout, base = lent(user, monkeypatch)
    for pause in (0, 1.2):
        time.sleep(pause)
        assert changed(checkout, base) == ""
    user.sh("touch -r a ../time; echo x > a; touch -r ../time a", checkout.path)
    assert changed(checkout, base) == "a"


def test_a_folder_of_many_folders_is_removed_without_following_links(user):
    user.create().sh("for n in $(seq 150); do mkdir -p ../big/$n/in; ln -s ~/shop ../big/$n/link; done")
    remove(user.home / "big")
    assert (user.sh("ls ~"), user.sh("git status -s")) == ("bin\nshop", "")


def test_a_file_is_read_whatever_its_name(user):
    names = ["a", "a\r", "a\nb", "a\tb"]
    repo = Repo.discover(user.create({name: repr(name) for name in names}).repo, env={})
    assert [repo.file("HEAD", name) for name in names] == [repr(name).encode() for name in names]
    assert repo.file("HEAD", "a\nc") is None


def test_folders_and_files_that_their_owner_cannot_read(monkeypatch):
    top = Path(tempfile.mkdtemp())
    if not (child := os.fork()):
        status = 1
        try:
            user = User(top / "home")
            checkout, base = lent(user, monkeypatch)
            user.sh("mkdir n; echo x | tee a dir/b n/c; chmod 0 a n/c n dir .", checkout.path)
            checkout.repo.objects.write(b"")
            if not os.geteuid():  # Permissions do not bind root.
                for path in (top, *top.rglob("*")):
                    os.lchown(path, 65534, 65534)
                os.setuid(65534)
            assert changed(checkout, base) == "a dir/b n/c"
            user.sh("chmod 500 dir n .", checkout.path)
            checkout.reset(base)
            status = int(user.sh("cat a dir/b; ls", checkout.path).split() != ["a", "b", "a", "dir", "tools"])
        finally:
            os._exit(status)
    status = os.waitpid(child, 0)[1]
    shutil.rmtree(top, ignore_errors=True)
    assert status == 0


def test_ignore_rules_are_found_below_a_zero_padded_folder(user):
    repo = Repo.discover(user.create({"a/.gitignore": "/out\n"}).repo)
    padded = repo.objects.write(b"0" + repo.objects.read("HEAD^{tree}"), "tree")
    assert ignore.rules(repo, padded)[-1] == "/a/out"


def test_any_sequence_of_swaps_is_seen_and_undone(user, monkeypatch):
    checkout, base = lent(user, monkeypatch)
    pick, trees = random.Random(4), [base]
    makers = [":", "echo {1} >{0}", "ln -s ../{1} {0}", "mkfifo {0}", "mkdir {0}; echo {1} >{0}/b"]
    for turn in range(20):
        for name in pick.sample(["a", "dir", "new"], 2):
            user.sh(f"rm -rf {name}; {pick.choice(makers).format(name, turn)}", checkout.path)
        on_disk = user.sh("find . -type f -o -type l", checkout.path).replace("./", "").split()
        trees.append(checkout.snapshot())
        assert {*(files := checkout.repo.files(trees[-1])), ".git"} == set(on_disk)
        assert checkout.repo.paths(trees[-1]) == sorted(files)
        assert checkout.repo.files_at(trees[-1], [*files, "a", "a/b", "dir", "new"]) == files
        checkout.reset(wanted := pick.choice(trees))
        assert changed(checkout, wanted) == ""
