"""The project's own instructions for agents.

Agent CLIs are started without the worktree's settings, so they load none of these themselves. They come
from the base, where no role can have changed them.
"""

import posixpath

from git_agent.change import SYMLINK
from git_agent.store.repo import Repo

FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")


def instructions(repo: Repo, tree: str) -> dict[str, str]:
    """Each file's text. One that only repeats or points to another is left out."""
    top = repo.objects.entries(tree)
    found: dict[str, str] = {}
    for name in (name for name in FILES if name.partition("/")[0] in top):
        content = repo.file(tree, name) or b""
        if name in top and top[name].mode == SYMLINK:
            target = posixpath.normpath(content.decode(errors="replace"))
            is_inside = target.isprintable() and not target.startswith(("/", "..")) and target != "."
            content = (is_inside and repo.file(tree, target)) or b""
        text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()
        if text and "\0" not in text and text not in found.values() and text.lstrip("@./") not in found:
            found[name] = text
    return found
