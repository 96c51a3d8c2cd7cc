"""Finding any stored node by its id or digest."""

from collections.abc import Iterator

from git_agent.engine import artifacts, runs
from git_agent.engine.run import Run
from git_agent.errors import UserError
from git_agent.evidence.chain import digest
from git_agent.store.repo import Repo
from git_agent.text import some


def find(repo: Repo, name: str) -> bytes:
    """A run's id means its first event, and a step's id that step's event."""
    found: dict[str, bytes] = {}
    for id, content in _matching(repo, name):
        # A fork repeats its parent's steps; the parent comes first.
        found.setdefault(id, content)
    if len(found) > 1:
        raise UserError(f"'{name}' matches several nodes: {some(list(found))}. Type more of it.")
    if not found:
        raise UserError(
            f"There is no node '{name}' here. Give the id of a run, step or artifact, or a SHA-256. "
            "Prompts, replies and artifacts stay in the clone that made them unless they are pushed."
        )
    return found.popitem()[1]


def _matching(repo: Repo, name: str) -> Iterator[tuple[str, bytes]]:
    for key, blob in artifacts.loose(repo).items():
        if artifacts.is_named(key, name):
            yield key, repo.objects.read(blob)
    for run in (Run(repo, summary.id) for summary in reversed(runs.summaries(repo)) if summary.workflow):
        for node, raw in zip(run.nodes, run.journal.record.nodes, strict=True):
            id = getattr(node.event, "id", "") if node.seq else run.id
            if runs.has_prefix(id, name) or artifacts.is_named(digest(raw), name):
                yield id or digest(raw), raw
        for path in repo.files(run.private.tip) if run.private.tip else ():
            key = path.replace("/", "")
            if artifacts.is_named(key, name) and (content := run.private.get(key)) is not None:
                yield key, content
