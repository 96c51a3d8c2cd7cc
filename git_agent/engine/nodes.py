"""Finding any stored node by its id or digest."""

from collections.abc import Iterator

from git_agent.engine import artifacts, runs
from git_agent.engine.run import Run
from git_agent.errors import UserError
from git_agent.evidence.chain import digest
from git_agent.evidence.journal import RUNS
from git_agent.evidence.private import PRIVATE
from git_agent.store.repo import Repo
from git_agent.text import some

_AT_ONCE = 2000


def find(repo: Repo, name: str) -> bytes:
    """A run's id means its first event, and a step's id that step's event."""
    found = dict(_by_id(repo, name)) or dict(_by_digest(repo, name))
    if len(found) > 1:
        raise UserError(f"'{name}' matches several nodes: {some(list(found))}. Type more of it.")
    if not found:
        raise UserError(
            f"There is no node '{name}' here. Give the id of a run, step or artifact, or a SHA-256. "
            "Prompts, replies and artifacts stay in the clone that made them unless they are pushed."
        )
    return found.popitem()[1]


def _by_id(repo: Repo, name: str) -> Iterator[tuple[str, bytes]]:
    starts = {id: (Run(repo, id), 0) for id in runs.matching(repo, name)[:2]}
    for id, (run, seq) in (starts | runs.steps_named(repo, name)).items():
        yield id, run.journal.record.nodes[seq]


def _by_digest(repo: Repo, name: str) -> Iterator[tuple[str, bytes]]:
    private = {path.replace("/", ""): blob for blob, path in _blobs(repo, PRIVATE).items()}
    named = [blob for key, blob in (private | artifacts.loose(repo)).items() if artifacts.is_named(key, name)]
    # Events are not filed by digest, so they are all read, a part at a time.
    blobs = named or [blob for blob, path in _blobs(repo, RUNS).items() if path.startswith("events/")]
    for at in range(0, len(blobs), _AT_ONCE):
        for content in repo.objects.read_many(blobs[at : at + _AT_ONCE]):
            if artifacts.is_named(key := digest(content), name):
                yield key, content


def _blobs(repo: Repo, refs: str) -> dict[str, str]:
    """The files at the tips of these refs, each with its path."""
    listing = repo.git("rev-list", "--objects", "--no-walk", "--filter=object:type=blob", f"--glob={refs}*")
    return {row.partition(" ")[0]: row.partition(" ")[2] for row in listing.split("\n") if " " in row}
