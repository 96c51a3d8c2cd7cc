"""Which run and step wrote a commit, or a line. Trailers and notes only say where to look."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from git_agent.audit import sources
from git_agent.audit.deliveries import applied
from git_agent.audit.finder import Finder
from git_agent.audit.sources import Sources
from git_agent.audit.trust import Trust
from git_agent.evidence import index
from git_agent.evidence.events import Step
from git_agent.state.run import State
from git_agent.store.repo import Repo

_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class Piece(NamedTuple):
    """Commits of a run whose change another commit holds."""

    state: State
    base: str
    head: str


class Line(NamedTuple):
    number: int
    text: str
    commit: str
    path: str
    origin: int
    """Its path and number in that commit."""
    author: str


class Origins:
    def __init__(self, repo: Repo, trust: Trust) -> None:
        """`repo` is a scratch view."""
        self.repo, self._finder = repo, Finder(Sources(repo), trust)
        self._runs: dict[str, list[str]] = {}
        self._pieces: dict[str, list[Piece]] = {}
        self._written: dict[tuple[str, str], dict[int, tuple[State, Step | None]]] = {}

    def pieces(self, commit: str) -> list[Piece]:
        """First to last."""
        if commit not in self._pieces:
            self._pieces[commit] = self._find(commit)
        return self._pieces[commit]

    def unverified(self, commit: str) -> str | None:
        """A run that the commit points to, and whose evidence does not hold."""
        self.pieces(commit)
        return next(
            (run for run in self._runs.get(commit, ()) if run and self._finder.problems.get(run)), None
        )

    def absent(self) -> list[str]:
        """The runs that the commits seen so far name, and of which this clone has nothing."""
        named = {run for runs in self._runs.values() for run in runs}
        return sorted(run for run in named if run and not self._finder.copies.get(run))

    def _find(self, id: str) -> list[Piece]:
        repo, finder, commit = self.repo, self._finder, self.repo.objects.commit(id)
        if not commit.parents or repo.objects.find(commit.parents[0]) is None:
            return []
        parent = commit.parents[0]
        filed = finder.sources.indexed([commit.tree, index.key(index.fingerprint(repo, parent, id))])
        leads = [
            *sources.trailers(commit.message),
            *finder.noted(id),
            *(r for f in filed.values() for r in f),
        ]
        runs = self._runs[id] = list(dict.fromkeys(leads))
        stages = [stage for run in runs for stage in self._stages(run)]
        if own := [stage for stage in stages if stage.head == id]:
            return own[:1]
        before = repo.tree_of(parent)
        for stack in finder.stacks(before, commit.tree, runs):
            return [Piece(one.state, one.base, one.head) for one in stack]
        copied = (s for s in stages if before != commit.tree == applied(repo, s.base, s.head, before))
        return next(([stage] for stage in copied), [])

    def _stages(self, run: str) -> Iterator[Piece]:
        """Each step's own commit, in the latest state of the run in which it stood."""
        states = [one.state for one in self._finder.of(run)]
        for state in [*states, *(copy.state for copy in self._finder.copies[run] if copy.state)]:
            base = state.start.base
            for commit in filter(None, (step.commit for step in state.now.steps)):
                yield Piece(state, base, commit)
                base = commit

    def author(self, line: Line) -> tuple[State, Step | None] | None:
        """The run that wrote the line, and its step; a rollback has none."""
        key = line.commit, line.path
        if key not in self._written:
            self._written[key] = {
                number: found
                for piece in self.pieces(line.commit)
                for number, found in self._lines(piece, *key)
            }
        return self._written[key].get(line.origin)

    def _lines(self, piece: Piece, commit: str, path: str) -> Iterator[tuple[int, tuple[State, Step | None]]]:
        """The lines that the piece wrote, by their numbers in the commit."""
        repo = self.repo
        if repo.file(piece.head, path) is None:
            return
        steps, base = dict[str, Step](), piece.state.start.base
        for step in piece.state.now.steps:
            if step.commit:
                steps |= dict.fromkeys(repo.git("rev-list", step.commit, f"^{base}").split(), step)
                base = step.commit
        own = repo.git("rev-list", piece.head, f"^{piece.base}").split()
        patch = repo.git.raw("diff-tree", "-p", "-U0", "--text", piece.head, commit, "--", path)
        hunks = [[int(number or 1) for number in hunk] for hunk in _HUNK.findall(patch)]
        for line in blame(repo, path, f"{piece.base}..{piece.head}"):
            if line.commit in own and not any(at <= line.number < at + size for at, size, _, _ in hunks):
                shift = sum(added - size for at, size, _, added in hunks if at < line.number)
                yield line.number + shift, (piece.state, steps.get(line.commit))


def blame(repo: Repo, path: str, *revision: str) -> list[Line]:
    """Git's own answer, whatever the user has set it to skip."""
    options = ("--line-porcelain", "--no-textconv", "--no-ignore-revs-file")
    rows = repo.git.using("core.quotePath=false").raw("blame", *options, *revision, "--", path).split(b"\n")
    lines: list[Line] = []
    header: list[bytes] = []
    for row in rows:
        if not row.startswith(b"\t"):
            header.append(row)
            continue
        commit, origin, number, *_ = header[0].decode().split()
        fields = {name: value for name, _, value in (field.partition(b" ") for field in header)}
        name = fields[b"filename"]
        name = name[1:-1].decode("unicode_escape").encode("latin-1") if name.startswith(b'"') else name
        text, author = row[1:].decode(errors="replace"), fields[b"author"].decode(errors="replace")
        lines.append(Line(int(number), text, commit, os.fsdecode(name), int(origin), author))
        header = []
    return lines
