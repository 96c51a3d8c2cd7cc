"""Writing hooks that do our part and then run the user's hook of the same name."""

import os
from pathlib import Path

from git_agent.config import shipped
from git_agent.store.git import config_entry

OURS = ("pre-commit", "pre-push")
# Git behaves otherwise, or is much slower, merely because one of these exists.
COSTLY = ("push-to-checkout", "proc-receive", "reference-transaction", "post-index-change")
NAMES = (
    *OURS,
    *COSTLY,
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-merge-commit", "prepare-commit-msg"),
    *("commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "post-rewrite"),
    *("pre-receive", "update", "post-receive", "post-update", "pre-auto-gc", "sendemail-validate"),
    *("p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit"),
)
_HEADER = "#!/bin/sh\n# Written by git agent; `git agent hooks uninstall` takes it away.\n"


def present(folder: Path) -> list[str]:
    return [name for name in NAMES if os.access(folder / name, os.X_OK)]


def is_ours(hook: Path) -> bool:
    return hook.is_file() and hook.read_bytes().startswith(_HEADER.encode())


def write(hook: Path, find_theirs: str, *, scope: str = "") -> None:
    """`find_theirs` is shell that sets `theirs` to the path of the user's hook."""
    body = '[ ! -x "$theirs" ] || exec "$theirs" "$@"\n'
    if hook.name == "pre-commit":
        check = (shipped("hooks") / "check-scope").read_text().partition("\n")[2]
        body = f"check_scope() (\n{check})\ncheck_scope {scope} || exit\n{body}"
    elif hook.name == "pre-push":
        body = (shipped("hooks") / "pre-push").read_text()
    draft = hook.with_suffix(".new")
    draft.write_bytes(os.fsencode(f"{_HEADER}{find_theirs}\n{body}"))
    draft.chmod(0o755)
    draft.replace(hook)


def setting(folder: Path) -> bytes:
    """A config file that makes git take its hooks from the folder."""
    return os.fsencode(config_entry("core.hooksPath", str(folder)))
