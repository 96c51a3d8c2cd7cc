"""Syntax trees, and what the languages' grammars have in common."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

lazy from tree_sitter import Language, Node, Parser

_GRAMMARS = {
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), ("javascript", "language")),
    **dict.fromkeys(("ts", "mts", "cts"), ("typescript", "language_typescript")),
    "tsx": ("typescript", "language_tsx"),
    "py": ("python", "language"),
    "go": ("go", "language"),
    "rs": ("rust", "language"),
}

CALLS = {"call", "call_expression", "new_expression"}
FUNCTIONS = {
    *("function_definition", "lambda", "function_declaration", "function_expression", "arrow_function"),
    *("method_definition", "method_declaration", "func_literal", "function_item", "closure_expression"),
}
NUMBERS = {"integer", "float", "number", "int_literal", "float_literal", "integer_literal"}
STRINGS = {"string", "template_string", "interpreted_string_literal", "raw_string_literal", "string_literal"}
SEQUENCES = {"list", "tuple", "array", "array_expression", "tuple_expression", "expression_list"}
MEMBERS = {"attribute", "member_expression", "selector_expression", "field_expression"}
SUBSCRIPTS = {"subscript", "subscript_expression", "index_expression"}
_WRAPPERS = {"parenthesized_expression", "literal_element", "as_expression", "satisfies_expression"}
# Comments that a compiler or runner acts on.
_DIRECTIVE = re.compile(r"//go:build|// \+build|@(jest|vitest)-environment|// (Unordered o|O)utput:")
_IMPORT_PHASE = re.compile(
    rb"(?m)(^[ \t]*import[ \t]|\bimport(?=\.))[ \t.]*(defer|source)(?=\(|\s*\*|\s+[\w$]+\s+from\b)"
)


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Definition(NamedTuple):
    """A test."""

    name: str
    groups: tuple[str, ...]
    """The classes, suites or modules around it."""
    nodes: list[Node]
    """All of it, with its decorators or attributes."""
    body: Node


class Equality(NamedTuple):
    """An assertion that fails unless its sides are equal."""

    expected: Node
    actual: Node
    approximate: bool = False


def language(path: str) -> str:
    grammar = _GRAMMARS.get(path.rpartition(".")[2], ("",))[0]
    return "javascript" if grammar == "typescript" else grammar


def understands(path: str) -> bool:
    return bool(language(path))


@cache
def _parser(package: str, function: str) -> Parser:
    return Parser(Language(getattr(import_module(f"tree_sitter_{package}"), function)()))


def parse(path: str, content: bytes) -> Node:
    if language(path) == "rust":
        # A macro's arguments are bare tokens. Spelled as calls of the same length, they get a tree.
        content = re.sub(rb"\b(assert(?:_eq|_ne)?)!\(", rb"\1_(", content).replace(b"vec![", b"    [")
    elif language(path) == "python" and b"lazy" in content:
        # The grammar knows no lazy imports. They are spelled as plain ones of the same length.
        content = re.sub(rb"(?m)^([ \t]*)lazy([ \t]+)(import|from)\b", rb"\1\3\2    ", content)
    elif language(path) == "javascript":
        # Nor do these know an import's phase.
        content = _IMPORT_PHASE.sub(lambda found: found[1].ljust(len(found[0])), content)
    return _parser(*_GRAMMARS[path.rpartition(".")[2]]).parse(content).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def lines(node: Node) -> range:
    return range(node.start_point[0] + 1, node.end_point[0] + 2)


def parts(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    found = []
    for child in node.named_children if node else ():
        if child.type == "statement_list":
            found += parts(child)
        elif not child.is_extra:
            found.append(child)
    return found


def bare(node: Node) -> Node:
    """Without parentheses and type assertions."""
    while (inner := parts(node)) and (
        node.type in _WRAPPERS or (node.type == "expression_list" and node.child_count == 1)
    ):
        node = inner[0]
    return node


def callee(node: Node | None) -> str:
    """What is called, without white space; empty for anything but a call."""
    called = node and node.type in CALLS and (field(node, "function") or field(node, "constructor"))
    return "".join(text(called).split()) if called else ""


def arguments(node: Node | None) -> list[Node]:
    return parts(field(node, "arguments"))


def walk(node: Node, skip: Iterable[str] = ()) -> Iterator[Node]:
    """The node and all below it in order, without entering those of the types to skip."""
    stack = [node]
    while stack:
        yield (current := stack.pop())
        if current is node or current.type not in skip:
            stack += reversed(current.named_children)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def inside(node: Node, outer: Node) -> bool:
    return outer.start_byte <= node.start_byte and node.end_byte <= outer.end_byte


def number(node: Node) -> int | float | None:
    if node.type not in NUMBERS:
        return None
    written = text(node).replace("_", "")
    written = re.sub(r"([iu](\d+|size)|n)$" if written[:2] == "0x" else r"([iuf](\d+|size)|n)$", "", written)
    try:
        return int(written, 8 if re.fullmatch(r"0\d+", written) else 0)
    except ValueError:
        return float(written) if re.fullmatch(r"[\d.]+([eE][-+]?\d+)?", written) else None


def string(node: Node) -> str:
    """What stands between a string literal's quotes."""
    match = re.fullmatch(r"""\w*(#*)("{3}|'{3}|["'`])(.*)\2\1""", text(node), re.S)
    return match[3] if match else text(node)


def significant(node: Node) -> list[Node]:
    """The children that formatting and commenting leave alone."""
    found = []
    output = False
    for child in node.children:
        if child.type == "statement_list":
            found += significant(child)
        elif child.is_extra and not child.is_error:
            directive = _DIRECTIVE.search(text(child))
            output = output or bool(directive and directive[0].endswith("utput:"))
            if directive or output:
                found.append(child)
        elif child.type.strip() not in (",", ";", "(", ")", ""):
            found.append(child)
    return found


def digest(*nodes: Node) -> str:
    """The same for code that differs only in layout, quotes and comments."""
    tokens = []
    stack = list(reversed(nodes))
    while stack:
        node = stack.pop()
        below = [] if node.type in STRINGS else significant(node)
        if len(below) == 1 and node.type in (
            "parenthesized_expression",
            "formal_parameters",
            "required_parameter",
        ):
            pass
        elif node.type in STRINGS:
            tokens.append(
                re.split("[\"']", text(node))[0].lower() + re.sub(r"\\(['\"])", r"\1", string(node))
            )
        else:
            tokens.append(f"{node.type} {len(below)}" if node.child_count else text(node))
        stack += reversed(below)
    return hashlib.sha256(repr(tokens).replace("\\r\\n", "\\n").encode()).hexdigest()[:16]


def apply(content: bytes, edits: Iterable[Edit]) -> bytes:
    for start, end, new in sorted(set(edits), reverse=True):
        content = content[:start] + new.encode() + content[end:]
    return content
