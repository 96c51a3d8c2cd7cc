"""A view of a repository in which verification can merge trees and leave nothing behind."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from git_agent.store.repo import Repo

_PLAIN_MERGES = (
    f"core.attributesFile={os.devnull}",
    "merge.default=text",
    "merge.renormalize=false",
    "merge.renames=true",
    "merge.directoryRenames=conflict",
)


@contextmanager
def scratch(repo: Repo) -> Iterator[Repo]:
    """It has no work tree, whose `.gitattributes` would let a change choose how it is merged."""
    with tempfile.TemporaryDirectory(prefix="git-agent-") as name:
        folder = Path(name).resolve()
        (folder / "objects/info").mkdir(parents=True)
        # In a pre-receive hook, the pushed objects are still in quarantine.
        stores = filter(None, [str(repo.objects.folder), os.environ.get("GIT_QUARANTINE_PATH")])
        (folder / "objects/info/alternates").write_bytes(os.fsencode("\n".join([*stores, ""])))
        view = Repo(
            folder, repo.git_dir, repo.common, repo.objects.algorithm, bare=True, aside=folder / "objects"
        )
        view.git = view.git.using(
            *_PLAIN_MERGES, GIT_INDEX_FILE=str(folder / "index"), GIT_GRAFT_FILE=os.devnull
        )
        try:
            yield view
        finally:
            view.objects.close()
