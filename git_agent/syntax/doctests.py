"""Tests that live in documentation inside source files."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from git_agent.syntax.tree import Definition, Edit, ancestors, field, parse, parts, text, walk

if TYPE_CHECKING:
    from tree_sitter import Node

# An example and the first line of its output. Output that starts with `...` or a traceback is too loose.
_EXAMPLE = re.compile(
    rb">>> .*\n(?:[ \t]*\.\.\.(?: .*)?\n)*+[ \t]*+(?!>>>|\.\.\.|Traceback|<BLANK|\"{3}|'{3})\S"
)
_FENCED = re.compile(rb"```(?:rust)?[ \r]*\n((?:(?!.*```).*\n)+).*```")


def in_python(root: Node, name: str, within: str) -> tuple[Node, Edit] | None:
    """The docstring of the object with this dotted name, and an edit to its last example's output."""
    found = []
    for node in walk(root) if root.type == "module" else ():
        first = parts(field(node, "body"))[:1] if field(node, "name") else []
        if first and [child.type for child in parts(first[0])] == ["string"]:
            dotted = ".".join(text(n) for up in [node, *ancestors(node)][::-1] if (n := field(up, "name")))
            if re.search(rf"(^|[.:]){re.escape(dotted)}$", within if within.endswith(name) else name):
                found.append((len(dotted), first[0]))
    if not found:
        return None
    docstring = max(found, key=lambda pair: pair[0])[1]
    examples = list(_EXAMPLE.finditer(docstring.text or b""))
    if not examples or re.search(r"doctest:|skip\(", text(docstring)):
        return None
    position = docstring.start_byte + examples[-1].end() - 1
    return docstring, Edit(position, position, "x")


def in_rust(path: str, content: bytes, name: str) -> list[Definition]:
    """The one example in the documentation of the one item of this name, parsed with all else blanked."""
    item = rb"(?:\s*#\[.*\n)*[\w ()\t]*\b(?:fn|struct|enum|trait|mod) %s\b" % re.escape(name.encode())
    comment = rb"(?m)^(?:[ \t]*//!.*\n)++" if name == "crate" else rb"(?m)^(?:[ \t]*///.*\n)++(?=%s)" % item
    docs = [doc for doc in re.finditer(comment, content) if b"```" in doc[0]]
    if len(docs) != 1 or docs[0][0].count(b"```") != 2:
        return []
    if not (block := _FENCED.search(content, *docs[0].span())):
        return []
    code = re.sub(rb"(?m)^[ \t]*//[/!]( *# )?", lambda prefix: b" " * len(prefix[0]), block[1])
    root = parse(path, re.sub(rb".", b" ", content[: block.start(1)]) + code)
    return [Definition(name, (), [root], root)]
