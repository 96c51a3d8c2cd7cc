"""Carrying a rename in the source over to the old tests, so that they can still be run on it."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from git_agent.syntax.tree import (
    FUNCTIONS,
    MEMBERS,
    Edit,
    apply,
    field,
    parse,
    parts,
    text,
    understands,
    walk,
)

_IMPORTS = {"import_statement", "import_from_statement", "call_expression"}
_MOST_LINES = 5000


def defined(path: str, content: bytes | None) -> set[str]:
    """The module's own name, and those that it defines outside any function."""
    if content is None or not understands(path):
        return set()
    names = {PurePosixPath(path).stem}
    for node in walk(parse(path, content), FUNCTIONS | _IMPORTS):
        target = field(node, "left") if node.type.startswith("assignment") else field(node, "name")
        if target and target.type in MEMBERS:
            target = parts(target)[-1]
        if target and target.type.endswith("identifier") and node.type not in _IMPORTS:
            names.add(text(target))
    return names


def follow(path: str, old: bytes, new: bytes, gone: Collection[str], came: Collection[str]) -> bytes:
    """The old tests, with each name that is gone replaced by the one that the new tests have there."""
    if not understands(path) or max(old.count(b"\n"), new.count(b"\n")) > _MOST_LINES:
        return old
    before, after = list(_names(path, old)), list(_names(path, new))
    a, b = [name.text for name in before], [name.text for name in after]
    if not any(name in gone for name in a):
        return old
    renamed: dict[str, str] = {}
    for kind, a_start, a_end, b_start, b_end in SequenceMatcher(None, a, b).get_opcodes():
        if kind == "replace":
            lost = [name for name in a[a_start:a_end] if name in gone]
            found = [name for name in b[b_start:b_end] if name in came]
            renamed = dict(zip(lost, found, strict=False)) | renamed
    return apply(old, (name._replace(text=renamed[name.text]) for name in before if name.text in renamed))


def _names(path: str, content: bytes) -> Iterator[Edit]:
    """Identifiers, and the modules that relative paths name. Other text may be an expected value."""
    for node in walk(parse(path, content)):
        if "identifier" in node.type and not node.child_count:
            yield Edit(node.start_byte, node.end_byte, text(node))
        elif node.type == "string_fragment" and (
            module := re.fullmatch(rb"\.\.?/(?:.*/)?([\w-]+)(\.[cm]?[jt]sx?)?", node.text or b"")
        ):
            start, end = module.span(1)
            yield Edit(node.start_byte + start, node.start_byte + end, module[1].decode())
