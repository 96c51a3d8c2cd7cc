"""Bounds on stored evidence, which may come from anyone. They are checked before anything is read."""

import os
from typing import NamedTuple

from git_agent.evidence.chain import DamagedError
from git_agent.store.objects import MissingObjectError
from git_agent.store.repo import Repo

MAX_EVENTS = 100_000
MAX_BYTES = 128 * 1024 * 1024
"""Of one run's events, and of one note."""
_MAX_LISTING = 32 * 1024 * 1024


class Blob(NamedTuple):
    id: str
    size: int


def listing(repo: Repo, tip: str, what: str, *paths: str) -> dict[str, Blob]:
    """The files of a commit. A few small trees can name billions, so the list is cut off."""
    with repo.git.start(["ls-tree", "-r", "-t", "-l", "-z", "--full-tree", tip, "--", *paths]) as process:
        assert process.stdout
        if len(raw := process.stdout.read(_MAX_LISTING + 1)) > _MAX_LISTING:
            process.kill()
            raise DamagedError(f"{what} is oversized: it lists too many files.")
        error = os.fsdecode(process.communicate()[1]).strip()
    if process.returncode:
        raise DamagedError(f"{what} is damaged: {error}")
    files = {}
    for row in os.fsdecode(raw).split("\0")[:-1]:
        meta, _, path = row.partition("\t")
        _, kind, id, size = meta.split()
        if kind == "blob" and not size.isdigit():
            raise MissingObjectError(f"{what} lacks the object {id}. Fetch it again.")
        if kind == "blob":
            files[path] = Blob(id, int(size))
    return files


def contents(repo: Repo, files: dict[str, Blob], what: str) -> dict[str, bytes]:
    if sum(blob.size for blob in files.values()) > MAX_BYTES:
        raise DamagedError(f"{what} is oversized: the limit is {MAX_BYTES >> 20} MiB.")
    ids = [blob.id for blob in files.values()]
    return dict(zip(files, repo.objects.read_many(ids) if ids else [], strict=True))
