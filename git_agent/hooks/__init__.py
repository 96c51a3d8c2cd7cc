"""The pre-commit hook that holds commits to a scope."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from shlex import quote

from git_agent.change import Change
from git_agent.config import Policy
from git_agent.hooks import limit, scripts
from git_agent.hooks.install import users_folder
from git_agent.store.repo import Repo

_STAGE_SCOPE = "stage-scope"
_users_folder = cache(users_folder)


def arm(
    git_dir: Path,
    repo: Repo,
    policy: Policy,
    role: str,
    writes: Sequence[str] | None,
    allow: Sequence[str],
    own: Sequence[Change] = (),
) -> None:
    """Make the hook active in a stage's private git directory.

    `own` is what the role alone has changed since the base, which it may revise.
    """
    # Like the judge, it looks at all that has changed since the stage began.
    branch = (git_dir / "HEAD").read_text().removeprefix("ref: ").strip()
    since = (git_dir / branch).read_text().strip()
    limit.write(git_dir / _STAGE_SCOPE, limit.Limit(role, writes, allow), policy, since, own)
    folder, theirs = git_dir / "hooks", _users_folder(repo)
    folder.mkdir(exist_ok=True)
    for name in {"pre-commit", *scripts.present(theirs)}:
        scripts.write(folder / name, f"theirs={quote(str(theirs / name))}", scope=_STAGE_SCOPE)
    # An include at the end still wins after `npm install` has had husky set `core.hooksPath`.
    (folder / "config").write_bytes(scripts.setting(folder))
    with (git_dir / "config").open("ab") as config:
        config.write(b"[include]\n\tpath = hooks/config\n")
