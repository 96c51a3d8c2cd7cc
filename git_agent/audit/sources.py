"""Where evidence is looked for: in this clone, and then on its remote. No ref moves."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property

from git_agent.audit.remote import Remote
from git_agent.evidence import chain, notes
from git_agent.evidence.index import INDEX
from git_agent.evidence.journal import DIVERGED, RUNS
from git_agent.store.repo import Repo

_RUN_REF = re.compile(f"(?:{RUNS}|{DIVERGED}|{INDEX}[0-9a-f]+/)({chain.ID})(?:/[0-9a-f]+)?")
_MOST_PATTERNS = 500


def run_of(ref: str) -> str:
    """The run that a ref of ours is about; empty for any other ref."""
    return found[1] if (found := _RUN_REF.fullmatch(ref)) else ""


def trailers(message: str) -> list[str]:
    """The runs that a commit message names. Anyone can write that."""
    return re.findall(rf"(?m)^\W*Agent-Run: ({chain.ID})\s*$", message)


class Sources:
    def __init__(self, repo: Repo, remote: Remote | None = None, *, with_notes: bool = True) -> None:
        self.repo, self.remote, self._with_notes = repo, remote, with_notes
        self._downloaded: set[str] = set()

    def indexed(self, keys: Collection[str]) -> dict[str, list[str]]:
        """The runs that are filed under each of these keys."""
        patterns = [INDEX + key for key in keys] if len(keys) <= _MOST_PATTERNS else [INDEX]
        refs = [*(self.repo.refs(*patterns) if keys else ()), *(self.remote.refs if self.remote else ())]
        found: dict[str, list[str]] = {}
        for ref in dict.fromkeys(refs):
            if (key := ref.removeprefix(INDEX).partition("/")[0]) in keys and (run := run_of(ref)):
                found.setdefault(key, []).append(run)
        return found

    def download(self, runs: Iterable[str]) -> dict[str, str]:
        """The remote's journals of these runs, by ref."""
        if not self.remote:
            return {}
        places = tuple(place + run for run in runs for place in (RUNS, DIVERGED))
        refs = {ref: id for ref, id in self.remote.refs.items() if ref.startswith(places) and run_of(ref)}
        self.remote.download(refs.keys() - self._downloaded)
        self._downloaded |= refs.keys()
        return refs

    def journals(self, run: str) -> list[tuple[str, str]]:
        """Each ref and tip, the run's own journal first."""
        refs = [*self.repo.refs(RUNS + run, DIVERGED + run).items(), *self.download([run]).items()]
        return sorted(dict.fromkeys(refs), key=lambda pair: pair[0] != RUNS + run)

    @cached_property
    def _notes(self) -> set[str]:
        theirs = self.remote.refs.get(notes.NOTES) if self.remote and self._with_notes else None
        if self.remote and theirs:
            self.remote.download([notes.NOTES])
        return set(filter(None, [notes.tip(self.repo), theirs]))

    def note(self, commit: str) -> list[bytes]:
        return list(
            dict.fromkeys(line for tip in self._notes for line in notes.lines(self.repo, commit, tip))
        )
