"""A run's record as one line of a note in `refs/notes/agent`, so that notes merge by union."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from git_agent.change import FILE
from git_agent.errors import UserError
from git_agent.evidence import chain, limits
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


def run_of(line: bytes) -> str:
    """The run that a line says it is about, even if the rest is damaged or in another format."""
    found = re.search(f'"run": ?"({chain.ID})"', line[:200].decode(errors="replace"))
    return found[1] if found else ""


def tip(repo: Repo) -> str:
    return repo.tip(NOTES)


def _find(repo: Repo, tip: str, commit: str) -> dict[str, bytes]:
    # Git spreads notes over folders as they grow, and reads any depth.
    paths = ["/".join([*(commit[n : n + 2] for n in range(0, cut, 2)), commit[cut:]]) for cut in (0, 2, 4, 6)]
    what = f"The note on {commit[:12]}"
    return limits.contents(repo, limits.listing(repo, tip, what, *paths), what) if tip else {}


def _split(notes: Iterable[bytes]) -> list[bytes]:
    return list(dict.fromkeys(line for note in notes for line in note.split(b"\n") if line.strip()))


def lines(repo: Repo, commit: str, at: str | None = None) -> list[bytes]:
    """The note on a commit, in our notes or in those with this tip."""
    return _split(_find(repo, tip(repo) if at is None else at, commit).values())


def beyond(repo: Repo, source: str, other: str) -> Iterator[tuple[str, bytes]]:
    """Each line, with its commit, that the notes at one tip have and those at the other lack."""
    has, known = (limits.listing(repo, at, NOTES) if at else {} for at in (source, other))
    for path, blob in has.items():
        commit = path.replace("/", "")
        is_note = re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit) and blob.size <= limits.MAX_BYTES
        if is_note and known.get(path) != blob:
            present = lines(repo, commit, other) if known else []
            yield from (
                (commit, line) for line in _split([repo.objects.read(blob.id)]) if line not in present
            )


def _includes(line: bytes, other: bytes) -> bool:
    try:
        return run_of(line) == run_of(other) and decode(line, "").includes(decode(other, ""))
    except UserError:
        return False


def added(repo: Repo, onto: str, new: Iterable[tuple[str, bytes]], *, checked: bool = True) -> str:
    """The tree of the notes at `onto` with these lines, each in place of the earlier states of its run.

    A line that is there in a later state is left out, if the lines at `onto` have been `checked`.
    """
    entries: dict[str, Entry | None] = {}
    notes: dict[str, list[bytes]] = {}
    for commit, line in new:
        if commit not in notes:
            found = _find(repo, onto, commit)
            entries |= dict.fromkeys(found)
            notes[commit] = _split(found.values())
        if not (checked and any(_includes(other, line) for other in notes[commit])):
            notes[commit] = [*(other for other in notes[commit] if not _includes(line, other)), line]
    for commit, note in notes.items():
        entries[f"{commit[:2]}/{commit[2:]}"] = Entry(FILE, repo.objects.write(b"\n".join([*note, b""])))
    return repo.objects.edit_tree(repo.tree_of(onto) if onto else None, entries)


def attach(repo: Repo, record: Record, commits: Iterable[str]) -> Move:
    """The move that notes the record on these commits."""
    old, line = tip(repo), encode(record)
    tree = added(repo, old, [(commit, line) for commit in commits], checked=False)
    return Move(NOTES, repo.commit(tree, filter(None, [old]), f"Evidence of run {record.run}"), old)
