"""Learning what an unconfined agent did with git in the user's repository."""

import os
import tempfile
from itertools import pairwise
from pathlib import Path

import msgspec

from git_agent.store.git import Git


class _Event(msgspec.Struct):
    event: str
    sid: str
    argv: list[str] = []
    name: str = ""
    worktree: str = ""


class GitTrace:
    """Git logs its commands and signs its reflog entries when given `env`. An agent can unset that."""

    def __init__(self, git: Git, common_dir: Path, checkout: Path) -> None:
        self._git = git
        self._places = {os.path.realpath(common_dir), os.path.realpath(checkout)}
        self._log = tempfile.NamedTemporaryFile(prefix="git-agent-trace-")  # noqa: SIM115 (it goes with us)
        self._committer = f"git-agent {os.urandom(4).hex()}"
        self.env = {
            "GIT_COMMITTER_NAME": self._committer,
            "GIT_TRACE2_EVENT": self._log.name,
            "GIT_TRACE2_EVENT_NESTING": "1",
        }

    def commands(self) -> list[tuple[str, list[str]]]:
        """The name and arguments of each command that was aimed at the user's repository."""
        started: dict[str, list[str]] = {}
        names: dict[str, str] = {}
        aimed = set()
        self._log.seek(0)
        while line := self._log.readline(1 << 20):
            try:
                event = msgspec.json.decode(line.decode(errors="replace"), type=_Event)
            except msgspec.DecodeError:
                continue
            if event.argv and event.event == "start":
                started[event.sid] = event.argv
            elif event.event == "cmd_name":
                names[event.sid] = event.name
            if self._places & {event.worktree, *_git_dirs(event.argv)}:
                aimed.add(event.sid)
        return [(names.get(sid, ""), argv) for sid, argv in started.items() if sid in aimed]

    def moved(self, ref: str) -> bool:
        """Whether the agent is in the ref's recent reflog."""
        names = self._git.maybe("log", "-g", "-n200", "--no-show-signature", "--format=%gn", ref, "--")
        return self._committer in (names or "").splitlines()


def _git_dirs(argv: list[str]) -> list[str]:
    joined = [word.removeprefix("--git-dir=") for word in argv if word.startswith("--git-dir=")]
    return joined + [value for option, value in pairwise(argv) if option == "--git-dir"]
