"""A run's record as one line of a note in `refs/notes/agent`, so that notes merge by union."""

from collections.abc import Iterable

import msgspec

from git_agent.change import FILE
from git_agent.evidence import chain
from git_agent.evidence.facts import Fact
from git_agent.evidence.record import Record, Seal
from git_agent.store.objects import Entry
from git_agent.store.repo import Move, Repo

NOTES = "refs/notes/agent"


class _Line(Fact, frozen=True):
    format: int
    run: str
    events: list[msgspec.Raw]
    seals: list[Seal]


def encode(record: Record) -> bytes:
    return msgspec.json.encode(
        _Line(chain.FORMAT, record.run, list(map(msgspec.Raw, record.nodes)), record.seals)
    )


def decode(line: bytes, commit: str) -> Record:
    found = chain.decode(line, _Line, f"The note on {commit[:12]}")
    return Record(found.run, [bytes(raw) for raw in found.events], found.seals)


def _find(repo: Repo, tip: str, commit: str) -> tuple[str, list[bytes]]:
    # Git spreads notes over folders as they grow, and reads any depth.
    paths = ["/".join([*(commit[n : n + 2] for n in range(0, cut, 2)), commit[cut:]]) for cut in (2, 0, 4, 6)]
    for path in paths if tip else ():
        if (note := repo.file(tip, path)) is not None:
            return path, [line for line in note.split(b"\n") if line.strip()]
    return paths[0], []


def lines(repo: Repo, commit: str) -> list[bytes]:
    return _find(repo, repo.refs(NOTES).get(NOTES, ""), commit)[1]


def attach(repo: Repo, record: Record, commits: Iterable[str]) -> Move:
    """The move that notes the record on these commits, in place of the run's earlier line."""
    tip, entries = repo.refs(NOTES).get(NOTES, ""), {}
    line = encode(record)
    own = line[: line.index(b'"events"')]
    for commit in commits:
        path, present = _find(repo, tip, commit)
        note = b"\n".join([*(other for other in present if not other.startswith(own)), line, b""])
        entries[path] = Entry(FILE, repo.objects.write(note))
    tree = repo.objects.edit_tree(repo.tree_of(tip) if tip else None, entries)
    return Move(NOTES, repo.commit(tree, filter(None, [tip]), f"Evidence of run {record.run}"), tip)
