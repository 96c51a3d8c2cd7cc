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
    runs = [
        (not negated, _any_of([line.removeprefix("!") for line in run], flags))
        for negated, run in groupby(reversed(lines), lambda line: line.startswith("!"))
    ]

    def decide(path: str, slash: str) -> bool:
        parent, _, name = path.rpartition("/")
        for verdict, (by_name, by_path) in runs:
            if by_name.fullmatch(name + slash) or by_path.fullmatch(path + slash):
                return verdict
        return bool(parent) and folder(parent)

    @cache
    def folder(path: str) -> bool:
        return decide(path, "/")

    return lambda path: folder(path[:-1]) if path.endswith("/") else decide(path, "")


def _any_of(patterns: list[str], flags: int) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """One expression for the patterns that look at a name, and one for those that look at a path."""
    names, paths = ["(?!)"], ["(?!)"]
    for pattern in patterns:
        body = pattern.removesuffix("/")
        *folders, last = re.sub(r"^\.?/", "", body).split("/")
        start = "".join("(?:[^/]+/)*" if part == "**" else _component(part) + "/" for part in folders)
        end = ".*[^/]" if last == "**" else "(?=[^/])" + _component(last)
        (paths if "/" in body else names).append(start + end + ("/" if body != pattern else "/?"))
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
