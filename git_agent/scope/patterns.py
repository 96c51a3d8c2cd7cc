"""Gitignore-style patterns. Importing pathspec would take the hook's whole time budget."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby

_TOKEN = re.compile(r"\\.|\*+|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]])*\]|.", re.S)
_MEMBER = re.compile(r"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", re.S)
_NAMED = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


def matcher(patterns: Sequence[str], *, ignore_case: bool = False) -> Callable[[str], bool]:
    """Whether a path, or a folder above it, matches. A path that ends in `/` is a folder.

    Unlike in git, `!` can take a file out of a folder that matched.
    """
    lines = [re.sub(r"(?<!\\) +$", "", line) for line in patterns if line.strip() and line[0] != "#"]
    flags = re.S | re.I if ignore_case else re.S
    groups = [(not negated, list(run)) for negated, run in groupby(lines[::-1], lambda line: line[0] == "!")]
    for_folders = [(verdict, _any_of(run, flags)) for verdict, run in groups]
    for_files = [(verdict, _any_of([p for p in run if p[-1] != "/"], flags)) for verdict, run in groups]

    def decide(path: str, is_folder: bool) -> bool:
        parent, _, name = path.rpartition("/")
        for verdict, (by_name, by_path) in for_folders if is_folder else for_files:
            if by_name.fullmatch(name) and by_path.fullmatch(path):
                return verdict
        return bool(parent) and folder(parent)

    @cache
    def folder(path: str) -> bool:
        return decide(path, True)

    return lambda path: folder(path[:-1]) if path.endswith("/") else decide(path, False)


def _any_of(patterns: list[str], flags: int) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """An expression for the last name, which quickly rules most paths out, and one for the whole path."""
    names, paths = ["(?!)"], ["(?!)"]
    for pattern in patterns:
        body = pattern.removeprefix("!").removesuffix("/")
        *folders, last = (re.sub(r"^\.?/", "", body) if "/" in body else f"**/{body}").split("/")
        start = "".join("(?:.*/)?" if part == "**" else _component(part) + "/" for part in folders)
        names.append(_component(last))
        paths.append(start + (".+" if last == "**" else names[-1]))
    return re.compile("|".join(names), flags), re.compile("|".join(paths), flags)


def _component(glob: str) -> str:
    return "".join(_token(token) for token in _TOKEN.findall(glob))


def _token(token: str) -> str:
    if token[0] == "*":
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if token[0] != "[" or len(token) == 1:
        return re.escape(token[-1])
    negated = token[1] in "!^"
    members = "".join(
        _NAMED.get(named, "") if named else f"{re.escape(low)}-{re.escape(max(low, high))}"
        for named, low, high in _MEMBER.findall(token[1 + negated : -1])
    )
    return f"(?!/)[{'^' * negated}{members}]" if members else "(?!)"
