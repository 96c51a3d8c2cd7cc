"""The values that source spells out, through simple disguises."""

import base64
import operator
from collections.abc import Callable, Mapping
from typing import Any

lazy from tree_sitter import Node

from git_agent.syntax.tree import (
    CALLS,
    STRINGS,
    arguments,
    bare,
    callee,
    field,
    number,
    parts,
    string,
    text,
)

Value = int | float | str

_WORDS = {"true": "true", "True": "true", "false": "false", "False": "false"}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": lambda a, b: (a + 0) * (b + 0),
    "/": operator.truediv,
    "//": operator.floordiv,
    "^": operator.xor,
    "|": operator.or_,
    "<<": lambda a, b: a << min(b, 64),
    ">>": operator.rshift,
    "**": lambda a, b: float(a) ** b,
}
_CONVERSIONS: dict[str, Callable[..., Any]] = {
    "int parseInt BigInt": int,
    "float Number parseFloat Decimal": float,
    "str String from Some Ok": lambda value: value,
    "chr fromCharCode": lambda *codes: "".join(map(chr, codes)),
    "b64decode atob": lambda value: base64.b64decode(value).decode(),
    "fromhex": lambda value: bytes.fromhex(value).decode(),
}
_BY_NAME = {name: convert for names, convert in _CONVERSIONS.items() for name in names.split()}


def constant(node: Node, named: Mapping[str, Node], depth: int = 0) -> Value | None:
    """The value of an expression made of literals and of the named constants."""
    node = bare(node)
    if node.type in STRINGS:
        computed = any(part.type in ("interpolation", "template_substitution") for part in parts(node))
        return None if computed else string(node)
    if not node.named_child_count:
        if depth < 20 and (bound := named.get(text(node))):
            return constant(bound, named, depth + 5)
        return _WORDS.get(text(node), _bounded(number(node)))
    try:
        value = _computed(node, lambda part: constant(part, named, depth + 1)) if depth < 20 else None
    except TypeError, ValueError, ArithmeticError, LookupError:
        return None
    return _bounded(value)


def _bounded(value: object) -> Value | None:
    """Within what a float can hold and `str` will print."""
    return (
        value if isinstance(value, str) or (isinstance(value, int | float) and abs(value) < 1e300) else None
    )


def _computed(node: Node, value: Callable[[Node], Any]) -> Any:
    inner = parts(node)
    if node.type in ("binary_operator", "binary_expression"):
        return _OPERATORS[text(field(node, "operator"))](value(inner[0]), value(inner[1]))
    if node.type.startswith("unary_") and text(node)[0] in "+-":
        return float(value(inner[-1])) * (-1 if text(node)[0] == "-" else 1)
    if node.type == "concatenated_string":
        return "".join(map(value, inner))
    if node.type == "subscript" and text(inner[1]) == "::-1":
        return value(inner[0])[::-1]
    if node.type not in CALLS:
        return None
    name = callee(node).replace("::", ".").rpartition(".")[2]
    if name in ("decode", "to_string", "toString", "to_owned", "into"):
        return value(parts(field(node, "function"))[0])
    if name == "join":
        sides = [parts(field(node, "function"))[0], *arguments(node)]
        glue, pieces = sides if sides[0].type in STRINGS else sides[::-1]
        return str(value(glue)).join(map(value, parts(pieces))) or None
    return _BY_NAME[name](*map(value, arguments(node)))


def constants(node: Node, named: Mapping[str, Node]) -> list[Value]:
    """Every outermost constant in the node."""
    found = []
    stack, seen = [node], set()
    while stack:
        if (value := constant(current := stack.pop(), named)) is not None:
            found.append(value)
        elif current.type == "identifier" and text(current) in named and text(current) not in seen:
            seen.add(text(current))
            stack.append(named[text(current)])
        elif current.type in ("subscript", "subscript_expression", "index_expression"):
            stack += parts(current)[:1]
        else:
            stack += reversed(parts(current))
    return found
