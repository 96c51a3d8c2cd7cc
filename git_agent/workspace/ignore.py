"""The base's ignore rules as one list, so that nothing an agent writes can hide a file."""

import os
import re
from collections.abc import Iterator, Mapping

from git_agent.change import SYMLINK, Read
from git_agent.store.objects import Entry


def literal(path: str) -> str:
    """A pattern that matches only this path."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)


def rules(files: Mapping[str, Entry], read: Read) -> Iterator[str]:
    """Every `.gitignore` of a tree, rewritten to apply from its top. Deeper ones come later and win."""
    found = [
        path for path in files if path.rpartition("/")[2] == ".gitignore" and files[path].mode != SYMLINK
    ]
    for path in sorted(found, key=len):
        folder = path.rpartition("/")[0]
        for line in (
            os.fsdecode(read(files[path].id)).removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
        ):
            if line.strip() and not line.startswith("#"):
                yield _from_top(folder, line) if folder else line


def _from_top(folder: str, line: str) -> str:
    negation, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
    anchored = "/" in pattern.rstrip(" /")
    return f"{negation}{literal(folder)}/{pattern.removeprefix('/') if anchored else '**/' + pattern}"
