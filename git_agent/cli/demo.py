import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from git_agent.change import FILE
from git_agent.cli import output
from git_agent.engine import home, runs
from git_agent.errors import UserError
from git_agent.evidence.journal import RUNS
from git_agent.store.git import Git
from git_agent.store.objects import Entry
from git_agent.store.repo import Move, Repo
from git_agent.workspace.files import remove

_FILES = Path(__file__).with_name("demo_files")
_TASK = "total() ignores its discount"


@click.command("demo")
@output.json_option
def command(as_json: bool) -> None:
    """Watch a delivery, a caught cheat and a failed forgery. Needs no account or network."""
    folder = Path(tempfile.mkdtemp(prefix="git-agent-demo-")).resolve()
    try:
        _Demo(folder, quiet=as_json).play()
    finally:
        remove(folder)
    if as_json:
        output.json({"ok": True})
    else:
        output.line('\nIn your own repository, try `git agent check`, then `git agent run "TASK"`.')


class _Demo:
    """Scripted agents, with the real commands, engine and tests, in a home folder of their own."""

    def __init__(self, folder: Path, *, quiet: bool) -> None:
        self._say = output.aside if quiet else output.line
        self._stdout = sys.stderr if quiet else None
        shutil.copytree(_FILES, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        own = {f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in ("CONFIG", "DATA", "CACHE")}
        own |= {"GIT_CONFIG_GLOBAL": str(folder / "gitconfig"), "GIT_CONFIG_NOSYSTEM": "1"}
        # The shop's tests run with this Python, whatever else the machine has.
        own["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | own
        git = Git(folder / "shop", env=own)
        git("init", "-q", "--initial-branch=main")
        git("add", "--all")
        git("commit", "-qm", "Add the shop")
        self._repo = Repo.discover(folder / "shop", env={})

    def play(self) -> None:
        reviewer = ("--provider", "reviewer=reviewer")
        self._title("1. An agent makes the test agree with its wrong answer, and is caught.")
        self._agent("run", _TASK, "--provider", "honest", "--provider", "developer=cheat", *reviewer, exits=1)
        self._title("2. Honest agents deliver, and you approve.")
        self._agent("run", _TASK, "--provider", "honest", *reviewer)
        self._agent("approve")
        self._agent("verify")
        self._title("3. Someone edits the record to name another reviewer.")
        self._tamper()
        self._agent("verify", exits=1)

    def _title(self, text: str) -> None:
        self._say(output.style(f"\n{text}", bold=True, fg="magenta"))

    def _agent(self, *args: str, exits: int = 0) -> None:
        self._say(output.style(f"\n$ git agent {shlex.join(args)}", bold=True))
        argv = [sys.executable, "-P", "-m", "git_agent", *args]
        done = subprocess.run(
            argv, cwd=self._repo.top, env=self._env, input="", stdout=self._stdout, text=True, check=False
        )
        if done.returncode != exits:
            raise UserError(
                f"That exited with {done.returncode}, not {exits}. `git agent doctor` may say why."
            )

    def _tamper(self) -> None:
        repo, objects = self._repo, self._repo.objects
        ref = RUNS + runs.resolve(home.Home(repo), None)
        edits = {
            path: Entry(
                FILE,
                objects.write(
                    objects.read(entry.id).replace(b'"provider":"reviewer"', b'"provider":"claude"')
                ),
            )
            for path, entry in repo.files(ref).items()
        }
        tip = objects.commit(ref)
        repo.move([Move(ref, repo.commit(objects.edit_tree(tip.tree, edits), tip.parents, tip.message))])
