"""A throwaway git directory that borrows the repository's objects.

An agent can use git in it freely. The engine never reads it and never runs git on it.
"""

import os
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from git_agent.store.git import config_entry
from git_agent.store.repo import Repo
from git_agent.workspace.files import remove

BRANCH = "refs/heads/work"


def create(folder: Path, repo: Repo, head: str, index: Path) -> None:
    remove(folder)
    for name in ("objects/info", "objects/pack", "refs/heads", "info"):
        (folder / name).mkdir(parents=True)
    files = {
        "HEAD": f"ref: {BRANCH}\n",
        BRANCH: f"{head}\n",
        "packed-refs": _tags(repo),
        "objects/info/alternates": f"{repo.objects.folder}\n",
        "config": "".join(config_entry(key, value) for key, value in _config(repo).items()),
    }
    for name, text in files.items():
        (folder / name).write_bytes(os.fsencode(text))
    shutil.copy2(index, folder / "index")
    if (repo.common / "shallow").exists():
        shutil.copy(repo.common / "shallow", folder)


def cut_off(folder: Path, repo: Repo, ids: Sequence[str]) -> None:
    """Copy what these ids reach, and stop borrowing the repository's other objects."""
    objects = folder / "objects"
    git = repo.git.using("pack.useBitmaps=false", GIT_OBJECT_DIRECTORY=str(objects))
    wanted = "".join(f"{id}\n" for id in ids).encode()
    git("pack-objects", "-q", "--revs", "--window=0", str(objects / "pack/pack"), stdin=wanted)
    (objects / "info/alternates").unlink()
    (folder / "packed-refs").unlink()


@cache
def _tags(repo: Repo) -> str:
    # Builds read their version from `git describe`.
    return "".join(f"{target} {ref}\n" for ref, target in repo.refs("refs/tags").items())


def _config(repo: Repo) -> dict[str, str]:
    name, _, address = repo.user.removesuffix(">").partition(" <")
    sha256 = {"extensions.objectFormat": "sha256"} if repo.objects.algorithm == "sha256" else {}
    return {
        "core.repositoryFormatVersion": "1",
        **sha256,
        "user.name": name,
        "user.email": address,
        "commit.gpgSign": "false",
        "core.fsmonitor": "false",
        "gc.auto": "0",
        "maintenance.auto": "false",
        "core.splitIndex": "false",
        "core.sparseCheckout": "false",
        **{key: value for key, value in repo.config.items() if key.startswith("filter.lfs.")},
        **_promisors(repo),
    }


def _promisors(repo: Repo) -> dict[str, str]:
    """In a partial clone, `git log -p` has to fetch old blobs."""
    settings: dict[str, str] = {}
    for remote in (key.removesuffix(".promisor") for key in repo.config if key.endswith(".promisor")):
        if repo.flag(f"{remote}.promisor") and (url := repo.config.get(f"{remote}.url")):
            settings |= {f"{remote}.url": url, f"{remote}.pushUrl": os.devnull, f"{remote}.promisor": "true"}
    return settings
