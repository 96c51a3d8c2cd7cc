"""The base's ignore rules as one list, so that nothing an agent writes can hide a file."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

from git_agent import scope
from git_agent.change import SYMLINK
from git_agent.store.repo import Repo


def literal(path: str) -> str:
    """A pattern that matches only this path."""
    # Patterns are kept one to a line, so only a wildcard can stand for a line break.
    return "/" + re.sub("[\r\n]", "[[:cntrl:]]", re.sub(r"([\\*?\[ ])", r"\\\1", path))


def rules(repo: Repo, tree: str) -> list[str]:
    """Caches, and every `.gitignore` as it applies from the top. Deeper ones come later and win."""
    found = repo.files_at(tree, filter(is_rule_file, repo.paths(tree))).items()
    texts = {path: repo.objects.read(entry.id) for path, entry in found if entry.mode != SYMLINK}
    return [*scope.CACHES, *joined(texts)]


def is_rule_file(path: str) -> bool:
    return path == ".gitignore" or path.endswith("/.gitignore")


def joined(files: Mapping[str, bytes]) -> Iterator[str]:
    for path in sorted(files, key=len):
        folder = path.rpartition("/")[0]
        for line in os.fsdecode(files[path]).removeprefix("\ufeff").replace("\r\n", "\n").split("\n"):
            if line.strip() and not line.startswith("#"):
                yield _from_top(folder, line) if folder else line


def build_output(hidden: Iterable[str], delivered: Iterable[str], paths: scope.Paths) -> set[str]:
    """Of the files that a change's own ignore rules cover, those that may stay out of it.

    They lie in a source folder from which nothing is delivered, and cannot instruct a later agent.
    Leaving them out hides nothing from the judge, which tests the delivered tree in a checkout of its own.
    """
    used = {
        folder for parent in {path[: path.rfind("/") + 1] for path in delivered} for folder in _above(parent)
    }
    output = set()
    for path in hidden:
        folder = next((folder for folder in _above(path) if folder not in used), None)
        instructs = paths.classify(path) in ("policy", "memory", "handoff")
        if folder and paths.classify(f"{folder}-") == "source" and not instructs:
            output.add(path)
    return output


def _above(path: str) -> Iterator[str]:
    return (path[: slash.end()] for slash in re.finditer("/", path))


def _from_top(folder: str, line: str) -> str:
    negation, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
    anchored = "/" in pattern.rstrip(" /")
    return f"{negation}{literal(folder)}/{pattern.removeprefix('/') if anchored else '**/' + pattern}"
