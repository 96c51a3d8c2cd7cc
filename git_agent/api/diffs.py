"""Diffs as numbered lines of highlighted tokens, so that no view parses a patch or inserts markup."""

import re
from collections.abc import Iterator
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype
from pygments.util import ClassNotFound

from git_agent.api.model import File, Line
from git_agent.errors import UserError
from git_agent.store.repo import Repo
from git_agent.text import printable

MOST_LINES = 3000
MOST_LINES_OF_ONE_FILE = 30_000
_MOST_HIGHLIGHTED = 100_000
_LONGEST_HIGHLIGHTED_LINE = 1000
_CHANGES = {"A": "added", "D": "deleted", "M": "modified", "T": "changed type"}
_TOKENS = {
    "comment": (Comment,),
    "string": (String,),
    "number": (Number,),
    "keyword": (Keyword, Operator.Word),
    "name": (Name.Function, Name.Class, Name.Decorator, Name.Tag),
}
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_NOTES = ("Binary files", "old mode", "new mode", "\\ ")


def between(repo: Repo, old: str, new: str, only: str | None = None) -> list[File]:
    """Every changed file, with the lines that fit. Asking for one path gives more of it."""
    files, room = [], MOST_LINES if only is None else MOST_LINES_OF_ONE_FILE
    for path, change, patch in _patches(repo, old, new):
        if only in (None, path):
            files.append(_file(path, change, list(_lines(patch)), room))
            room -= len(files[-1].lines)
    return files


def whole(repo: Repo, tree: str, path: str) -> File:
    """A file as the tree has it, for a finding whose line no diff shows."""
    entry = repo.files_at(tree, [path]).get(path)
    if not entry or (content := repo.objects.find(entry.id)) is None:
        raise UserError(f"The run's tree has no file {path}. A stage's own changes may show it.")
    rows = enumerate(content.decode(errors="replace").removesuffix("\n").split("\n"), 1)
    lines = [Line("context", None, n, [("", printable(row.removesuffix("\r")))]) for n, row in rows]
    return _file(path, "whole file", lines, MOST_LINES_OF_ONE_FILE)


def _patches(repo: Repo, old: str, new: str) -> Iterator[tuple[str, str, str]]:
    # Names come from the NUL-separated listing, since a patch's headers quote them.
    fields = iter(repo.diff(old, new, "--name-status", "-z").decode(errors="replace").split("\0")[:-1])
    patches = iter(("\n" + repo.diff(old, new).decode(errors="replace")).split("\ndiff --git ")[1:])
    for status in fields:
        path, patch = next(fields), next(patches)
        if status.startswith("R"):
            yield next(fields), f"renamed from {path}", patch
        else:
            # Git writes a change of type as a deletion and an addition.
            yield path, _CHANGES[status], f"{patch}\ndiff\n{next(patches)}" if status == "T" else patch


def _lines(patch: str) -> Iterator[Line]:
    old = new = 0
    in_hunk = False
    for row in patch.split("\n")[1:]:
        text = [("", printable(row[1:].removesuffix("\r")))]
        if hunk := _HUNK.match(row):
            old, new, in_hunk = int(hunk[1]) - 1, int(hunk[2]) - 1, True
            yield Line("hunk", None, None, [("", printable(row))])
        elif row.startswith(_NOTES):
            yield Line("note", None, None, [("", printable(row))])
        elif row == "diff":
            in_hunk = False
        elif in_hunk and row.startswith("+"):
            yield Line("added", None, new := new + 1, text)
        elif in_hunk and row.startswith("-"):
            yield Line("removed", old := old + 1, None, text)
        elif in_hunk and row:
            yield Line("context", old := old + 1, new := new + 1, text)


def _file(path: str, change: str, lines: list[Line], room: int) -> File:
    kinds, shown = [line.kind for line in lines], lines[:room]
    sizes = [len(line.spans[0][1]) for line in shown]
    if sizes and sum(sizes) <= _MOST_HIGHLIGHTED and max(sizes) <= _LONGEST_HIGHLIGHTED_LINE:
        _highlight(path, shown)
    return File(path, change, kinds.count("added"), kinds.count("removed"), shown, len(lines) - len(shown))


def _highlight(path: str, lines: list[Line]) -> None:
    try:
        lexer = get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        return
    for _, group in groupby(lines, lambda line: line.kind == "hunk"):
        hunk = list(group)
        for side in ("removed", "added"):
            _colour(lexer, [line for line in hunk if line.kind in (side, "context")])


def _colour(lexer: Lexer, lines: list[Line]) -> None:
    texts = ["".join(text for _, text in line.spans) for line in lines]
    rows: list[list[tuple[str, str]]] = [[]]
    for token, value in lexer.get_tokens("\n".join(texts)):
        kind = next(
            (name for name, types in _TOKENS.items() if any(is_token_subtype(token, t) for t in types)), ""
        )
        first, *rest = value.split("\n")
        rows[-1].append((kind, first))
        rows += [[(kind, part)] for part in rest]
    for line, text, row in zip(lines, texts, rows, strict=False):
        # A lexer may drop characters, and what is approved must be what is shown.
        if "".join(part for _, part in row) == text:
            runs = groupby((span for span in row if span[1]), lambda span: span[0])
            line.spans = [(kind, "".join(part for _, part in spans)) for kind, spans in runs]
