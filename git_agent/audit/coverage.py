"""Whether evidence accounts for every commit of a range.

A commit is accounted for when it ends a span that holds exactly what runs delivered, when it is empty
or a merge that adds nothing of its own, or when an exempt person signed it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from git_agent.audit import sources
from git_agent.audit.deliveries import Delivery, applied, objections
from git_agent.audit.finder import Finder
from git_agent.audit.history import History
from git_agent.audit.problem import Problem
from git_agent.audit.trust import Trust
from git_agent.config import Policy
from git_agent.evidence import index, signers, signing
from git_agent.text import one_line

_REMEDY = "Push its evidence with `git agent push`, or make some with `git agent check BASE..HEAD --sign`."


class Cover(NamedTuple):
    """What accounts for one commit, and for those back to the ones that it builds on."""

    commit: str
    builds_on: tuple[str, ...]
    deliveries: tuple[Delivery, ...] = ()
    exempt: str = ""
    problems: tuple[Problem, ...] = ()


class Coverage:
    def __init__(self, history: History, finder: Finder, trust: Trust, policy: Policy, base: str) -> None:
        self.history, self.finder, self.repo = history, finder, history.repo
        self._trust, self._policy, self._base = trust, policy, base
        self._leads = history.leads(finder.sources)
        self._noted = {id: finder.noted(id) for id in history.commits}
        finder.sources.download(run for runs in self._leads.values() for run in runs)
        self._best: dict[str, Cover] = {}
        self._failing = dict.fromkeys(history.edge, 0)
        """For each commit, the mask of those up to it that are not accounted for."""
        for id in history.commits:
            self._choose(id)

    def covers(self) -> list[Cover]:
        """Oldest first."""
        wanted = {self.history.head}
        for id in reversed(self.history.commits):
            wanted |= set(self._best[id].builds_on) if id in wanted else set()
        return [self._best[id] for id in self.history.commits if id in wanted]

    def runs(self, commit: str) -> list[str]:
        return list(dict.fromkeys([*self._leads[commit], *self._noted[commit]]))

    def _choose(self, id: str) -> None:
        for cover in self._options(id):
            failing = self.history.bit[id] * bool(cover.problems)
            for earlier in cover.builds_on:
                failing |= self._failing[earlier]
            if id not in self._best or failing.bit_count() < self._failing[id].bit_count():
                self._best[id], self._failing[id] = cover, failing
            if not failing:
                return

    def _options(self, id: str) -> Iterator[Cover]:
        history, commit = self.history, self.history.commits[id]
        parents, runs = tuple(commit.parents), self.runs(id)
        if self._adds_nothing(id):
            yield Cover(id, parents)
        starts = history.starts(id)
        for delivery in (delivery for run in runs for delivery in self.finder.of(run)):
            size = index.fingerprint(self.repo, delivery.base, delivery.head)
            for start in starts:
                is_likely = start in parents or history.fingerprint(start, id) == size
                if is_likely and self.finder.holds(delivery, history.tree(start), commit.tree):
                    yield self._span(start, id, [delivery])
        if person := self._exempt(id):
            yield Cover(id, parents, exempt=person)
        for start in (parent for parent in parents if parent in starts):
            for stack in self.finder.stacks(history.tree(start), commit.tree, runs):
                yield self._span(start, id, stack)
        yield Cover(id, parents, problems=tuple(self._why_not(id)))

    def _adds_nothing(self, id: str) -> bool:
        commit = self.history.commits[id]
        if len(commit.parents) < 2:
            return [commit.tree] == [self.history.tree(parent) for parent in commit.parents]
        merged, *others = commit.parents
        for other in others:
            bases = (self.repo.git.maybe("merge-base", "--all", merged, other) or "").split()
            # From a base inside a run, a merge can take some of its steps and leave the others out.
            if not bases or any(self._is_inside_a_run(base) for base in bases):
                return False
            if not (
                tree := self.repo.git.maybe("merge-tree", "--write-tree", "--no-messages", merged, other)
            ):
                return False
            merged = self.repo.commit(tree, [merged, other], "merge")
        return tree == commit.tree

    def _is_inside_a_run(self, id: str) -> bool:
        return id in self._best and bool(self._best[id].problems)

    def _span(self, start: str, id: str, stack: list[Delivery]) -> Cover:
        problems = list(self._strays(start, id, stack))
        for delivery in stack:
            problems += [
                problem.within(f"Run {delivery.run}") for problem in self.finder.problems[delivery.run]
            ]
            problems += objections(self.repo, delivery, self._policy, self._base)
            if not self._stands(delivery, id):
                how = "merged again" if delivery.kind == "revert" else "rolled back"
                problems.append(
                    Problem("rolled-back", f"Run {delivery.run} was {how}, and the range lacks that.")
                )
        return Cover(id, (start,), tuple(stack), problems=tuple(p.within(self._name(id)) for p in problems))

    def _strays(self, start: str, id: str, stack: list[Delivery]) -> Iterator[Problem]:
        """Inside a span there may only be the run's own commits, or copies of them."""
        history = self.history
        inside = history.members(history.reach[id] & ~history.reach[start] & ~history.bit[id])
        inside = [other for other in inside if self._failing[other]]
        ends = [(one.base, one.head) for one in stack] if inside else []
        own = {c: base for base, head in ends for c in self.repo.git("rev-list", head, f"^{base}").split()}
        foreign = [other for other in inside if other not in own]
        stages = (
            [(index.fingerprint(self.repo, base, c), base, c) for c, base in own.items()] if foreign else []
        )
        for other in foreign:
            size, tree = history.fingerprint(start, other), history.tree(other)
            if not any(
                s == size and applied(self.repo, b, c, history.tree(start)) == tree for s, b, c in stages
            ):
                yield Problem("uncovered", f"On the way to it lies {self._name(other)}, which no run made.")

    def _stands(self, delivery: Delivery, id: str) -> bool:
        """A change that was taken back counts only together with what took it back."""
        history, undone = self.history, delivery.undone_by
        if delivery.is_current or (delivery.kind, delivery.head) == ("revert", id):
            return True
        return undone is not None and any(
            self.finder.holds(undone, history.tree(commit.parents[0]), commit.tree)
            for later, commit in history.commits.items()
            if later != id and history.reach[later] & history.bit[id] and delivery.run in self.runs(later)
        )

    def _exempt(self, id: str) -> str:
        names = self._policy.verify.exempt
        header = b"gpgsig-sha256" if self.repo.objects.algorithm == "sha256" else b"gpgsig"
        head, gap, message = self.repo.objects.read(id).partition(b"\n\n") if names else (b"", b"", b"")
        if not (field := re.search(rb"\n%s (.*(?:\n .*)*)" % header, head)):
            return ""
        signed = head[: field.start()] + head[field.end() :] + gap + message
        key = signing.signer(signed, field[1].decode(errors="replace"), b"git")
        entries = self._trust.valid(key, namespace="git") if key else []
        return next((name for name in names for e in entries if signers.matches(e.principals, name)), "")

    def _name(self, id: str) -> str:
        return f"{id[:12]} ({one_line(self.history.commits[id].message.partition(chr(10))[0], 50)})"

    def _why_not(self, id: str) -> Iterator[Problem]:
        name, commit, finder = self._name(id), self.history.commits[id], self.finder
        broken = [
            p.within(f"Run {run}".strip()) for run in self.runs(id) for p in finder.problems.get(run, ())
        ]
        named = [run for run in sources.trailers(commit.message) if finder.copies.get(run)]
        if broken:
            yield from (problem.within(name) for problem in broken)
        elif self._noted[id]:
            yield Problem(
                "note", f"{name} has the note of run {self._noted[id][0]}, which is for other content."
            )
        elif len(commit.parents) > 1:
            yield Problem("uncovered", f"{name} is a merge with changes of its own. {_REMEDY}")
        elif named:
            now = next((copy.state for copy in finder.copies[named[0]] if copy.state), None)
            was_undone = now and now.tip < len(now.events) - 1
            how = "was rolled back" if was_undone else "delivered more, or something else"
            yield Problem(
                "rolled-back" if was_undone else "uncovered", f"{name} names run {named[0]}, which {how}."
            )
        else:
            yield Problem("uncovered", f"{name} is covered by no run. {_REMEDY}")
