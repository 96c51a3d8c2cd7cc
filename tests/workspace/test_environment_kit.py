"""A user's project, with the judge's checkout and an agent's beside it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from git_agent.config import SandboxSettings
from git_agent.store.objects import Entry
from git_agent.store.repo import Repo
from git_agent.workspace.checkout import Checkout
from git_agent.workspace.environment import Environment
from git_agent.workspace.sandbox import Access, Sandbox

# Enough to reach a package registry.
KEPT = (
    "PIP_",
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_NATIVE_TLS",
    "SSL_",
    "REQUESTS_CA",
    "NODE_EXTRA",
    "NPM_CONFIG_",
)
BASICS = "git sh cat ls rm mkdir cp mv ln env sed dirname basename uname touch chmod sleep bwrap realpath"


class User:
    def __init__(self, home, monkeypatch):
        self.home, self.top, self.bin = home, home / "shop", home / "bin"
        self.setenv, self.machine_path = monkeypatch.setenv, os.environ["PATH"]
        self.top.mkdir()
        self.bin.mkdir()
        self.link(*filter(None, map(shutil.which, BASICS.split())))
        (self.bin / "python3").symlink_to(Path(sys.executable).resolve())
        for name in list(os.environ):
            if not name.upper().startswith(KEPT) and not name.upper().endswith("_PROXY"):
                monkeypatch.delenv(name)
        self.setenv("HOME", str(home))
        self.setenv("PATH", str(self.bin))
        self.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        self.sh("git init -q; git config user.name User; git config user.email user@example.com")

    def link(self, *programs):
        for program in programs:
            found = shutil.which(program, path=self.machine_path) or pytest.skip(f"needs {program}")
            (self.bin / Path(program).name).symlink_to(found)

    def use(self, folder):
        self.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def sh(self, script):
        done = subprocess.run(["sh", "-ec", script], cwd=self.top, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def write(self, files):
        for path, content in files.items():
            (self.top / path).parent.mkdir(parents=True, exist_ok=True)
            (self.top / path).write_text(content)

    def commit(self, files):
        self.write(files)
        self.sh("git add -A; git commit -qm base")
        self.repo = Repo.discover(self.top)
        self.base = self.sh("git rev-parse HEAD^{tree}")

    def tree(self, files, mode="100644"):
        """The base with these files changed, or removed where the content is None."""
        write = self.repo.objects.write
        edits = {
            path: None if new is None else Entry(mode, write(new.encode())) for path, new in files.items()
        }
        return self.repo.objects.edit_tree(self.base, edits)

    def judge(self, **options):
        return Place(self, judge=True, **options)

    def agent(self, **options):
        return Place(self, judge=False, name="agent", **options)


class Place:
    def __init__(self, user, judge, name="judge", setup="", mode="auto"):
        folder = user.home / "runs" / name
        self.user, self.is_judge, self.settings = user, judge, SandboxSettings(mode)
        self.checkout = Checkout(
            user.repo, folder / "tree", folder / "state", ["__pycache__", ".pytest_cache"]
        )
        self.path, self.scratch = self.checkout.path, folder / "scratch"
        self.environment = Environment(self.checkout, user.base, setup, self.settings, 120, judge=judge)

    def prepare(self, tree=None):
        tree = tree or self.user.base
        if self.is_judge:
            self.checkout.scrub(tree, keep=self.environment.placed)
        else:
            self.checkout.reset(tree)
        self.prepared = self.environment.prepare(tree)
        return self.prepared

    def attempt(self, command, tree=None):
        prepared = self.prepare(tree)
        sandbox = Sandbox(self.settings, self.scratch, prepared.access | Access(writable=(self.path,)))
        return sandbox.run(["sh", "-ec", command], cwd=self.path, timeout=120, env=prepared.env)

    def run(self, command, tree=None):
        done = self.attempt(command, tree)
        assert done.code == 0, done.output
        return done.output.strip()

    def doubts(self, tree=None):
        return [doubt.rule for doubt in self.prepare(tree).doubts]


@pytest.fixture
def user(tmp_path, monkeypatch):
    return User(tmp_path, monkeypatch)
