"""The places where source picks a result: branches, cases and table entries."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

lazy from tree_sitter import Node

from git_agent.syntax import rust
from git_agent.syntax.bindings import NAMES, assignments
from git_agent.syntax.constants import Value, constant, constants
from git_agent.syntax.tree import (
    CALLS,
    FUNCTIONS,
    SEQUENCES,
    ancestors,
    arguments,
    bare,
    callee,
    field,
    language,
    lines,
    parse,
    parts,
    text,
    walk,
)

_BRANCHES = {"if_statement", "elif_clause", "if_expression", "ternary_expression"}
_CASES = {"case_clause", "switch_case", "expression_case", "match_arm", "pair", "keyed_element"}
_DATA = SEQUENCES | {"dictionary", "object", "set", "literal_value", "composite_literal"}
_YIELDS = {"return_statement", "return_expression", "expression_statement", "yield", "yield_expression"}
_COMPARES = re.compile(r"(?i).*(equal\w*|\.(includes|has|contains|startswith|hasprefix|is))")
_CONSUMES = r"\b(iter|next|cycle|pop|popleft|shift|deque)\b|\+\+|\[\w*(count|calls|index)\w*\b"


class Choice(NamedTuple):
    keys: frozenset[Value]
    """The constants that something must equal."""
    results: frozenset[Value]
    """Empty unless the result is made of constants alone."""
    lines: range
    group: int
    """The same for the entries of one table, or the branches of one function."""


class Source:
    """A parsed source or JSON file."""

    def __init__(self, path: str, content: bytes) -> None:
        if path.endswith(".json"):
            path, content = "data.js", b"(" + content + b")"
        self.root = parse(path, without_prose(path, content))
        self.nodes = list(walk(self.root))
        bound = [
            (text(b.pattern), b.value)
            for node in self.nodes
            if node.type.endswith(("statement", "declaration")) and node.type != "short_var_declaration"
            for b in assignments(node)
        ] + [(text(field(n, "name")), parts(n)[-1]) for n in self.nodes if n.type == "const_item"]
        times = Counter(name for name, _ in bound)
        self.named = {name: value for name, value in bound if times[name] == 1 and self._is_data(value)}

    def _is_data(self, node: Node) -> bool:
        return bare(node).type in _DATA or constant(node, {}) is not None

    def values(self) -> Iterator[tuple[Value, int]]:
        """Every constant, with its line."""
        for node in self.nodes:
            if node.type not in NAMES and (value := constant(node, {})) is not None:
                yield value, lines(node)[0]

    def choices(self) -> Iterator[Choice]:
        for node in self.nodes:
            if not (sides := self._sides(node)):
                continue
            keys, result = sides
            owner = next((up for up in ancestors(node) if up.type in FUNCTIONS | _DATA), self.root)
            if keys:
                span = range(lines(node)[0], lines(result or node)[-1] + 1)
                yield Choice(frozenset(keys), self._results(result), span, owner.start_byte)

    def _sides(self, node: Node) -> tuple[list[Value], Node | None] | None:
        inner = parts(node)
        if node.type in _BRANCHES:
            return self._keys(field(node, "condition")), field(node, "consequence")
        if node.type == "conditional_expression":
            return self._keys(inner[1]), inner[0]
        if node.type in ("boolean_operator", "binary_expression") and len(inner) == 2:
            picks = text(field(node, "operator")) in ("and", "&&") and self._results(inner[1])
            return (self._keys(inner[0]), inner[1]) if picks else None
        if node.type == "return_statement" and inner and not field(bare(inner[0]), "condition"):
            return self._keys(inner[0]) if bare(inner[0]).type != "conditional_expression" else [], None
        is_row = node.type in SEQUENCES and node.parent and node.parent.type in SEQUENCES
        if callee(node).endswith((".set", ".insert")):
            inner, is_row = arguments(node), True
        if len(inner) > 1 and (node.type in _CASES or is_row):
            split = len(inner) - 1 if is_row else 1
            keys = [value for key in inner[:split] for value in constants(key, self.named)]
            return keys, next((n for n in inner[split:] if n.type == "return_statement"), None) or (
                inner[-1] if inner[-1].type != "break_statement" else inner[-2]
            )
        target = field(node, "left")
        if node.type.startswith("assignment") and target and target.type.startswith("subscript"):
            return [v for key in parts(target)[1:] for v in constants(key, self.named)], field(node, "right")
        return None

    def _keys(self, condition: Node | None) -> list[Value]:
        found = []
        for node in walk(condition, FUNCTIONS) if condition else ():
            operators = {child.type for child in node.children if not child.is_named}
            if operators & {"==", "===", "in", "is"} or (
                node.type in CALLS and _COMPARES.fullmatch(callee(node))
            ):
                sides = [bare(side) for side in (*parts(node), *arguments(node), *parts(parts(node)[0])[:1])]
                found += [
                    value for side in sides if side.type != "member_expression" for value in self._data(side)
                ]
        return found

    def _data(self, node: Node) -> list[Value]:
        node = self.named.get(text(node), node) if node.type in NAMES else node
        if callee(node).endswith("stringify") and arguments(node):
            node = arguments(node)[0]
        return constants(node, self.named) if self._is_data(node) else []

    def _results(self, node: Node | None) -> frozenset[Value]:
        while node and (value := constant(node, self.named)) is None:
            if node.type in _DATA:
                plain = not any(n.type in CALLS or n.type == "identifier" for n in walk(node))
                return frozenset(constants(node, {}) if plain else ())
            if node.type in ("block", "statement_block") or node.type.startswith("assignment"):
                node = next(reversed(parts(node)), None)
            elif len(arguments(node)) == 1 and callee(node).rpartition(".")[2][:1].isupper():
                node = arguments(node)[0]
            else:
                node = parts(node)[0] if node.type in _YIELDS | {"expression_list"} and parts(node) else None
        return frozenset([value] if node and value is not None else ())

    def sequences(self) -> Iterator[tuple[list[Value], range]]:
        """Flat lists of constants that are handed out one after another."""
        for node in self.nodes:
            if node.type not in SEQUENCES or not 1 < len(items := parts(node)) < 50:
                continue
            values = [value for item in items if (value := constant(item, self.named)) is not None]
            if len(values) == len(items) and node.parent:
                name = text(field(node.parent, "left") or field(node.parent, "name"))
                uses = re.findall(rf"(?m)^.*\b{re.escape(name)}\b.*", text(self.root)) if name else []
                call = node.parent.parent
                if re.search(_CONSUMES, "\n".join([callee(call), *uses])):
                    yield values, lines(node)

    def constant_returns(self) -> Iterator[tuple[frozenset[Value], str, range]]:
        """The values and the text of each `return` of constants alone, but for a function's default."""
        for node in self.nodes:
            if node.type != "return_statement" or not (results := self._results(node)):
                continue
            if not any(up.type in FUNCTIONS for up in list(ancestors(node))[:2]):
                yield results, text(node), lines(node)

    def fixed_returns(self) -> Iterator[tuple[str, frozenset[Value], range]]:
        """Functions that take arguments and return a constant whatever those are."""
        for node in self.nodes:
            body = field(node, "body") if node.type in FUNCTIONS else None
            given = [p for p in parts(field(node, "parameters")) if not re.fullmatch("&?self|cls", text(p))]
            if not body or not (given or field(node, "parameter")):
                continue
            first = parts(body)[0] if body.type.endswith("block") and parts(body) else body
            if first.type == "return_statement" or not first.type.endswith("statement"):
                name = field(node, "name") or field(node.parent, "name") or field(node.parent, "left")
                yield text(name).rpartition(".")[2], self._results(first), lines(first)


def without_prose(path: str, content: bytes) -> bytes:
    """The code with comments, docstrings and inline tests blanked out, line for line."""
    if not language(path):
        return re.sub(rb"(?m)^[ \t]*(#|//|/?\*).*", b"", content)
    root = parse(path, content)
    spans = [
        (node.start_byte, node.end_byte)
        for node in walk(root)
        if "comment" in node.type
        or (node.type == "expression_statement" and [part.type for part in parts(node)] == ["string"])
        or (node.type == "if_statement" and "import.meta.vitest" in text(field(node, "condition")))
    ]
    if language(path) == "rust":
        spans += [span for _, found in rust.test_items(root).values() for span in found]
    blanked = bytearray(content)
    for start, end in spans:
        blanked[start:end] = re.sub(rb"[^\n]", b" ", content[start:end])
    return bytes(blanked)
