"""Tests that live in documentation inside source files."""

import re

lazy from tree_sitter import Node

from git_agent.syntax.tree import Definition, Edit, ancestors, apply, field, parse, parts, text, walk

# An example and the first line of its output. Output that starts with `...` or a traceback is too loose.
_EXAMPLE = re.compile(
    rb">>> .*\n(?:[ \t]*\.\.\.(?: .*)?\n)*+[ \t]*+(?!>>>|\.\.\.|Traceback|<BLANK|\"{3}|'{3})\S"
)
_FENCED = re.compile(rb"```(?:rust)?[ \r]*\n((?:(?!.*```).*\n)+).*```")


def _docstrings(root: Node) -> dict[str, Node]:
    """By the dotted name of their class or function."""
    found = {}
    for node in walk(root) if root.type == "module" else ():
        first = parts(field(node, "body"))[:1] if field(node, "name") else []
        if first and [child.type for child in parts(first[0])] == ["string"]:
            names = (field(up, "name") for up in [node, *ancestors(node)][::-1])
            found[".".join(text(name) for name in names if name)] = first[0]
    return found


def _examples(docstring: Node) -> str:
    """Each example with its output, without the prose around them."""
    blocks = re.findall(r"(?m)>>> .*(?:\n[ \t]*\S.*)*", text(docstring).rstrip("\"'"))
    return " ".join(" ".join(blocks).split())


def python_bodies(path: str, content: bytes) -> dict[str, str]:
    """The examples of each documented class and function, by its plain name."""
    bodies: dict[str, str] = {}
    for dotted, docstring in _docstrings(parse(path, content)).items() if b">>> " in content else ():
        name = dotted.rpartition(".")[2]
        bodies[name] = bodies.get(name, "") + _examples(docstring)
    return {name: body for name, body in bodies.items() if body}


def python_graft(path: str, source: bytes | None, tests: bytes | None) -> bytes | None:
    """The code of `source` with the examples of `tests`, where both document the same thing."""
    if not (source and tests and b">>> " in source + tests):
        return source
    own, other = (_docstrings(parse(path, content)) for content in (source, tests))
    differing = [name for name in own.keys() & other.keys() if _examples(own[name]) != _examples(other[name])]
    return apply(source, (Edit(own[n].start_byte, own[n].end_byte, text(other[n])) for n in differing))


def in_python(root: Node, name: str, within: str) -> tuple[Node, Edit] | None:
    """The docstring of the object with this dotted name, and an edit to its last example's output."""
    found = [
        (len(dotted), docstring)
        for dotted, docstring in _docstrings(root).items()
        if re.search(rf"(^|[.:]){re.escape(dotted)}$", within if within.endswith(name) else name)
    ]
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
