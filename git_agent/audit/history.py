"""The commits of a range, with what finds the runs behind them."""

from functools import cached_property

from git_agent.audit import sources
from git_agent.audit.sources import Sources
from git_agent.evidence import index
from git_agent.store.repo import Repo

_LONGEST_SPAN = 200


class History:
    """Sets of commits are bit masks, a bit for each commit's place in `order`."""

    def __init__(self, repo: Repo, head: str, *exclude: str, most: int = -1) -> None:
        self.repo, self.head = repo, head
        options = ("--topo-order", "--reverse", "--ignore-missing", f"--max-count={most}")
        listing = repo.git("rev-list", *options, head, "--not", *exclude, "--")
        self.commits = {id: repo.objects.commit(id) for id in listing.split()}
        """Parents first."""
        parents = (parent for commit in self.commits.values() for parent in commit.parents)
        self.edge = [id for id in dict.fromkeys(parents) if id not in self.commits]
        """The commits outside the range on which it builds."""
        self.order = [*self.edge, *self.commits]
        self.bit = {id: 1 << place for place, id in enumerate(self.order)}
        self._sums: dict[str, int] = {}

    @cached_property
    def reach(self) -> dict[str, int]:
        """Each commit with its ancestors."""
        found = {
            id: sum(self.bit[e] for e in self.edge if e == id or self.repo.is_ancestor(e, id))
            for id in self.edge
        }
        for id, commit in self.commits.items():
            found[id] = self.bit[id]
            for parent in commit.parents:
                found[id] |= found[parent]
        return found

    def members(self, mask: int) -> list[str]:
        return [id for id in self.order if mask & self.bit[id]]

    def tree(self, id: str) -> str:
        return self.commits[id].tree if id in self.commits else self.repo.tree_of(id)

    def fingerprint(self, old: str, new: str) -> int:
        if not self._sums:
            first = self.order[0]
            for id in self.order:
                parent = next(iter(self.commits[id].parents), first) if id in self.commits else first
                self._sums[id] = self._sums.get(parent, 0) + index.fingerprint(self.repo, parent, id)
        return self._sums[new] - self._sums[old]

    def starts(self, id: str) -> list[str]:
        """The ancestors, nearest first, from which a run's commits can lead to this one.

        A span that merges in more of the base could undo that, and still end in the run's tree.
        """
        place, outside = self.bit[id].bit_length() - 1, (1 << len(self.edge)) - 1
        near = self.order[max(len(self.edge), place - _LONGEST_SPAN) : place]
        return [
            start
            for start in (*reversed(near), *self.edge)
            if self.reach[id] & self.bit[start] and not self.reach[id] & ~self.reach[start] & outside
        ]

    def leads(self, places: Sources) -> dict[str, list[str]]:
        """For each commit, the runs that its tree, its message or a span that ends in it points to."""
        keys = {
            id: [commit.tree, *(index.key(self.fingerprint(start, id)) for start in self.starts(id))]
            for id, commit in self.commits.items()
        }
        filed = places.indexed({key for own in keys.values() for key in own})
        found = {id: [run for key in own for run in filed.get(key, ())] for id, own in keys.items()}
        return {
            id: list(dict.fromkeys([*sources.trailers(self.commits[id].message), *runs]))
            for id, runs in found.items()
        }
