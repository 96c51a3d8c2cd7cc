"""A project on disk whose test command can be run."""

import os
import sys
from pathlib import Path
from textwrap import dedent

from git_agent.checks.suite import run_tests
from git_agent.config import Command, SandboxSettings
from git_agent.workspace.sandbox import Access, Sandbox


class Project:
    def __init__(self, folder, files, *programs, **env):
        self.root = folder / "checkout"
        self.write(files)
        (folder / "home").mkdir(exist_ok=True)
        path = [*programs, Path(sys.executable).parent, "/usr/bin", "/bin"]
        self.env = {"PATH": os.pathsep.join(map(str, path)), "HOME": str(folder / "home"), **env}
        self.sandbox = Sandbox(SandboxSettings("none"), folder / "scratch", Access(writable=(self.root,)))

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(dedent(text))
            (self.root / name).chmod(0o755 if name.endswith(".sh") else 0o644)

    def run(self, command, only=None, timeout=120, **options):
        command = Command(command, **options)
        report = run_tests(self.sandbox, self.root, command, env=self.env, timeout=timeout, only=only)
        print(report.output)
        assert str(self.root.parent) not in repr(report.cases)
        assert len({case.id for case in report.cases}) == len(report.cases)
        return report


def outcomes(report):
    return {case.id: case.outcome for case in report.cases}


def case(report, id):
    return next(case for case in report.cases if case.id == id)
