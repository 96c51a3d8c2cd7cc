"""Finding runs by content: a ref `refs/agent/index/<key>/<run>` for each change that a run delivered.

A key is only a hint. Whether a commit holds a run's change is decided by merging trees.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable

from git_agent.change import ABSENT, SUBMODULE
from git_agent.evidence.events import Event, Merged, RolledBack, Started
from git_agent.store.repo import Move, Repo

INDEX = "refs/agent/index/"
_KEY_BYTES = 16


def fingerprint(repo: Repo, old: str, new: str) -> int:
    """The sum of the hashes of the lines added, less those removed, each with its path.

    It is the same on any base, and that of several commits is the sum of theirs.
    """
    total = 0
    for change in repo.changes(old, new):
        lines = _lines(repo, change.new_mode, change.new_id)
        lines.subtract(_lines(repo, change.old_mode, change.old_id))
        path = os.fsencode(change.path) + b"\0"
        total += sum(
            n * int.from_bytes(hashlib.sha256(path + line).digest()) for line, n in lines.items() if n
        )
    return total


def _lines(repo: Repo, mode: str, id: str) -> Counter[bytes]:
    if mode == ABSENT:
        return Counter()
    content = id.encode() if mode == SUBMODULE else repo.objects.read(id)
    return Counter([b"\n" + mode.encode(), *content.split(b"\n")])


def key(fingerprint: int) -> str:
    return (fingerprint % (1 << 8 * _KEY_BYTES)).to_bytes(_KEY_BYTES).hex()


def moves(repo: Repo, start: Started, head: str, events: Iterable[Event]) -> list[Move]:
    """The entries for the run's present change and tree, and for its merges and their reverts."""
    spans = [(start.base, head)]
    for event in events:
        if isinstance(event, Merged):
            spans.append((event.onto, event.commit))
        elif isinstance(event, RolledBack) and event.revert:
            spans.append((f"{event.revert}^", event.revert))
    keys = {key(fingerprint(repo, old, new)) for old, new in spans if old != new}
    keys |= {repo.tree_of(head)} if head != start.base else set()
    # Only the name matters. The base is a value that no clone will ever want to change.
    return [Move(f"{INDEX}{one}/{start.run}", start.base) for one in sorted(keys)]
