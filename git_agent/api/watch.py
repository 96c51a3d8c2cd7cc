"""Following a run that another process drives."""

from contextlib import closing, suppress
from pathlib import Path

from git_agent.api import detail
from git_agent.api.model import Update
from git_agent.engine import background
from git_agent.engine.run import Run, is_driven
from git_agent.evidence.journal import RUNS
from git_agent.store.repo import Repo

_BACKLOG = 64 * 1024


class Watch:
    """One reader's place in a run's events and output. It keeps nothing open between polls."""

    def __init__(self, repo: Repo, run: str) -> None:
        self._repo, self._run = repo, run
        self._seen: object = None
        self._events = self._read = 0
        self.is_driven = False

    def poll(self) -> list[Update]:
        """What is new since the last call. The first call starts from the beginning."""
        # Asked first, so that a poll which finds no driver has all that the driver wrote.
        self.is_driven = is_driven(self._repo, self._run)
        updates = self._output(background.activity_file(self._repo, self._run))
        if (now := (self.is_driven, self._repo.tip(RUNS + self._run))) == self._seen:
            return updates
        with closing(self._repo.objects):
            run = Run(self._repo, self._run)
            updates += [Update("event", entry.title) for entry in detail.timeline(run, self._events)]
        self._seen, self._events = now, len(run.nodes)
        return [*updates, Update("state", "running" if run.is_running else run.state.name)]

    def _output(self, path: Path) -> list[Update]:
        with suppress(FileNotFoundError), path.open("rb") as file:
            size = file.seek(0, 2)
            # The log begins again when a run that had ended is rolled back.
            self._read = 0 if size < self._read else self._read
            if file.seek(max(self._read, size - _BACKLOG)) > self._read:
                file.readline()
            *lines, unfinished = file.read().split(b"\n")
            self._read = file.tell() - len(unfinished)
            return [Update("output", line.decode(errors="replace")) for line in lines]
        return []
