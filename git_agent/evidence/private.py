"""Prompts, replies, transcripts, test output and discarded work, under `refs/agent/private/`."""

import re

from git_agent.change import FILE
from git_agent.evidence import limits
from git_agent.evidence.chain import digest
from git_agent.store.objects import Entry
from git_agent.store.repo import Move, Repo
lazy from git_agent.secrets import mask

PRIVATE = "refs/agent/private/"
_PATH = re.compile("[0-9a-f]/[0-9a-f]/[0-9a-f]{62}")


class Private:
    """Nodes by their SHA-256. Events hold only that digest."""

    def __init__(self, repo: Repo, run: str, tip: str = "") -> None:
        self.repo, self.run, self.tip = repo, run, tip
        self._new: dict[str, bytes] = {}
        self._commits: list[str] = []

    def put(self, content: bytes) -> str:
        self._new[key := digest(content)] = content
        return key

    def put_text(self, text: str) -> str:
        """Store text with its secrets masked. Empty text has the empty digest."""
        return self.put(mask(text).encode(errors="replace")) if text else ""

    def keep(self, commit: str) -> None:
        """Keep a commit reachable that no branch holds."""
        self._commits.append(commit)

    def get(self, key: str) -> bytes | None:
        if key in self._new:
            return self._new[key]
        if not (self.tip and re.fullmatch("[0-9a-f]{64}", key)):
            return None
        content = self.repo.file(self.tip, _path(key))
        return content if content is not None and digest(content) == key else None

    def text(self, key: str) -> str:
        return (self.get(key) or b"").decode(errors="replace")

    def commit(self) -> list[Move]:
        """Store what was added since the last time. The returned move, if any, makes it so."""
        if not (self._new or self._commits):
            return []
        objects = self.repo.objects
        entries = {_path(key): Entry(FILE, objects.write(content)) for key, content in self._new.items()}
        tree = objects.edit_tree(self.repo.tree_of(self.tip) if self.tip else None, entries)
        commit = self.repo.commit(
            tree, filter(None, [self.tip, *self._commits]), f"Private nodes of {self.run}"
        )
        move = Move(PRIVATE + self.run, commit, self.tip)
        self.tip, self._new, self._commits = commit, {}, []
        return [move]


def united(repo: Repo, ours: str, theirs: str) -> str:
    """A commit with the nodes of both. `Private.get` checks each against its digest."""
    if not (ours and theirs) or repo.is_ancestor(theirs, ours):
        return ours or theirs
    if repo.is_ancestor(ours, theirs):
        return theirs
    files = limits.listing(repo, theirs, PRIVATE) | limits.listing(repo, ours, PRIVATE)
    entries = {path: Entry(FILE, blob.id) for path, blob in files.items() if _PATH.fullmatch(path)}
    return repo.commit(repo.objects.edit_tree(None, entries), [ours, theirs], "Private nodes of two clones")


def _path(key: str) -> str:
    return f"{key[0]}/{key[1]}/{key[2:]}"
