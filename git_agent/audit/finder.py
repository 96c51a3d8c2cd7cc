"""The verified runs whose changes make up the difference between two trees."""

from collections.abc import Iterable, Iterator

from git_agent.audit.deliveries import Delivery, applied, deliveries
from git_agent.audit.problem import Problem
from git_agent.audit.sources import Sources
from git_agent.audit.trust import Trust
from git_agent.audit.verify import Verified, verify_journal, verify_line
from git_agent.errors import UserError
from git_agent.evidence import index, notes
from git_agent.evidence.journal import DIVERGED

_MOST_TRIED = 100


class Finder:
    def __init__(self, sources: Sources, trust: Trust) -> None:
        self.sources, self.repo, self._trust = sources, sources.repo, trust
        self.problems: dict[str, list[Problem]] = {}
        """For each run that was looked at, what is wrong with any copy of it."""
        self.unreadable: dict[str, UserError] = {}
        """The runs of which too little is here, or in a later format."""
        self.copies: dict[str, list[Verified]] = {}
        self._lines: dict[str, list[tuple[bytes, str]]] = {}
        self._deliveries: dict[str, list[Delivery]] = {}

    def noted(self, commit: str) -> list[str]:
        """The runs in a commit's note. Ask before those runs are looked at."""
        runs = []
        for line in self.sources.note(commit):
            runs.append(run := notes.run_of(line))
            self._lines.setdefault(run, []).append((line, commit))
        return runs

    def of(self, run: str) -> list[Delivery]:
        """What the run's latest known states deliver. An earlier state may have been taken back since."""
        if run not in self._deliveries:
            copies = self.copies[run] = list(self._read(run))
            self.problems[run] = list(dict.fromkeys(p for copy in copies for p in copy.problems))
            sound = sorted((copy for copy in copies if copy.state), key=lambda copy: -len(copy.record.nodes))
            latest = [
                c for n, c in enumerate(sound) if not any(o.record.includes(c.record) for o in sound[:n])
            ]
            self._deliveries[run] = [one for c in latest if c.state for one in deliveries(self.repo, c.state)]
        return self._deliveries[run]

    def _read(self, run: str) -> Iterator[Verified]:
        seen = set()
        try:
            for ref, tip in self.sources.journals(run) if run else ():
                found = verify_journal(self.repo, run, tip, self._trust)
                seen |= {notes.encode(found.record)} if found.state else set()
                # Anyone who may push can put a journal beside a run's own.
                if found.state or not ref.startswith(DIVERGED):
                    yield found
            for line, commit in self._lines.get(run, ()):
                if line not in seen:
                    seen.add(line)
                    yield verify_line(self.repo, line, commit, self._trust)
        except UserError as error:
            self.unreadable[run] = error

    def holds(self, delivery: Delivery, old: str, new: str) -> bool:
        return old != new and applied(self.repo, delivery.base, delivery.head, old) == new

    def stacks(self, old: str, new: str, runs: Iterable[str]) -> Iterator[list[Delivery]]:
        """Each way, first to last, in which deliveries lead from one tree to the other.

        A squash can hold several runs. They are taken off its tree one by one, and what is left is looked up.
        """
        known = list(runs)
        todo: list[tuple[str, list[Delivery]]] = [(new, [])]
        seen = {old, new}
        for tree, later in todo:
            if later:
                filed = self.sources.indexed([tree, index.key(index.fingerprint(self.repo, old, tree))])
                known += [run for found in filed.values() for run in found if run not in known]
            for delivery in (delivery for run in known for delivery in self.of(run)):
                if self.holds(delivery, old, tree):
                    yield [delivery, *later]
                    continue
                rest = applied(self.repo, delivery.head, delivery.base, tree)
                if rest and rest not in seen and len(seen) < _MOST_TRIED and self.holds(delivery, rest, tree):
                    seen.add(rest)
                    todo.append((rest, [delivery, *later]))
