"""A made-up user, with a home folder and a PATH of their own, for the tests of confinement."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from git_agent.config import SandboxSettings
from git_agent.errors import UserError
from git_agent.workspace.sandbox import Access, Sandbox

CONFINING = ["bubblewrap", "landlock"]
PROGRAMS = "sh git bwrap cat chmod env ln ls mkdir mv rm rmdir setsid sleep touch mount umount"


class User:
    def __init__(self, folder, monkeypatch):
        self.home = folder / "home"
        self.work = self.home / ".local/share/git-agent/runs/work"
        self.scratch = self.work.with_name("scratch")
        self.bin = folder / "bin"
        self.work.mkdir(parents=True)
        self.bin.mkdir()
        self._machines_path = os.environ["PATH"]
        self.install(*PROGRAMS.split())
        for name in list(os.environ):
            if not name.startswith("PYTEST_"):
                monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(self.home))
        monkeypatch.setenv("PATH", str(self.bin))
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        self.write(".gitconfig", "[user]\nname = User\nemail = user@example.com\n")

    def install(self, *programs):
        """Whether the machine has them all."""
        found = {name: shutil.which(name, path=self._machines_path) for name in programs}
        for name, path in found.items():
            if path:
                (self.bin / name).symlink_to(path)
        return all(found.values())

    def write(self, name, text="original"):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def repository(self):
        checkout = self.write("project/a.txt").parent
        shell("git init -qb main && git add . && git commit -qm first", checkout)
        return checkout

    def sandbox(self, mode, access=Access(), scratch=None, **settings):  # noqa: B008
        access = Access((self.work,)) | access
        try:
            return Sandbox(SandboxSettings(mode, **settings), scratch or self.scratch, access)
        except UserError as error:
            pytest.skip(str(error))

    def sh(self, sandbox, script, **options):
        return sandbox.run(["sh", "-c", script], **{"cwd": self.work, "timeout": 60, **options})

    def python(self, sandbox, code, **options):
        return sandbox.run([sys.executable, "-Sc", code], **{"cwd": self.work, "timeout": 60, **options})

    def running(self):
        """The processes that are at work in the work folder."""
        found = psutil.process_iter(["cwd", "status", "cmdline"])
        return [p for p in found if p.info["cwd"] and Path(p.info["cwd"]) == self.work.resolve()]


def shell(script, cwd, env=None):
    subprocess.run(["sh", "-ec", script], cwd=cwd, env={**os.environ, **(env or {})}, check=True)


@pytest.fixture
def user(tmp_path, monkeypatch):
    return User(tmp_path, monkeypatch)
