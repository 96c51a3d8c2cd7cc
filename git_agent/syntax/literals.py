"""Turning an expected value into another of the same type."""

import math
import re

lazy from tree_sitter import Node

from git_agent.syntax.bindings import Tracer
from git_agent.syntax.tree import (
    NUMBERS,
    SEQUENCES,
    STRINGS,
    Edit,
    ancestors,
    arguments,
    bare,
    callee,
    field,
    number,
    parts,
    text,
)

_OPPOSITES = {"True": "False", "False": "True", "true": "false", "false": "true"}
# Only where nothing checks types before the test runs.
_UNTYPED = {"None": "False", "null": "0", "undefined": "0", "[]": "[0]", "()": "(0,)", "{}": '{"x": 0}'}
# Calls whose results differ whenever their one argument does. The project's own may ignore it.
_FAITHFUL = re.compile(
    r"list|tuple|(decimal\.)?Decimal|(pathlib\.)?Path|Some|Ok|Err|String::from|u?int\d*|float(32|64)"
)
_CONVERTS = re.compile(r".*\.(to_string|to_owned|to_vec|into)")
_COLLECTIONS = SEQUENCES | {"dictionary", "object", "literal_value", "composite_literal", "set"}
_MEMBERS = {"pair", "keyed_element"}


def wrong(node: Node, tracer: Tracer, approximate: bool = False) -> list[Edit]:
    """Edits after which the expression has another value in every case; none if that is not sure."""
    edits = [_wrong(value, tracer, approximate) for value in tracer.values(node) or [bare(node)]]
    return [edit for each in edits for edit in each] if all(edits) else []


def _wrong(node: Node, tracer: Tracer, approximate: bool) -> list[Edit]:
    if node.type in NUMBERS:
        new = _number(node, approximate)
    elif node.type in STRINGS:
        return [] if approximate else _string(node)
    elif inner := _inner(node):
        return next(filter(None, (wrong(item, tracer, approximate) for item in inner)), [])
    else:
        untyped = list(ancestors(node))[-1].type in ("module", "program")
        new = "" if approximate else (_OPPOSITES | (_UNTYPED if untyped else {})).get(text(node), "")
    return [Edit(node.start_byte, node.end_byte, new)] if new else []


def _inner(node: Node) -> list[Node]:
    """The parts of which any one decides the value, the last first."""
    if node.type in ("unary_operator", "unary_expression", "reference_expression"):
        return parts(node)[-1:] if text(node)[0] in "-&" else []
    if node.type == "concatenated_string" or node.type in _MEMBERS:
        return parts(node)[-1:]
    if _FAITHFUL.fullmatch(callee(node)) and len(arguments(node)) == 1:
        return arguments(node)
    if _CONVERTS.fullmatch(callee(node)) and not arguments(node):
        return parts(field(node, "function"))[:1]
    if node.type not in _COLLECTIONS or field(node, "length"):
        return []
    items = parts(field(node, "body") or node)
    keys = [text(parts(item)[0] if item.type in _MEMBERS else item).strip("'\"") for item in items]
    # A repeated or spread member could hide the altered one.
    merges = node.type in ("dictionary", "object", "set")
    if merges and (len(set(keys)) < len(keys) or any(key.startswith(("*", "...")) for key in keys)):
        return []
    return items[::-1]


def _number(node: Node, approximate: bool) -> str:
    value = number(node)
    if value is None or not math.isfinite(value if isinstance(value, float) else 0):
        return ""
    # Halving keeps it within its type, and far enough away for a float to show it.
    other = int(value) * 3 + 1000 if approximate else int(value) // 2 if value >= 1 else 1
    suffix = re.search(r"([iu](\d+|size)|n|(?<![a-fA-F])f(32|64))$", text(node))
    if suffix and text(node).startswith("0x") and suffix[0][0] == "f":
        suffix = None
    return f"{other}{'.0' * isinstance(value, float)}{suffix[0] if suffix else ''}"


def _string(node: Node) -> list[Edit]:
    opening = re.match(r"""(\w*#*(?:"{3}(?=[\s\S]{3})|'{3}(?=[\s\S]{3})|["'`]))(\d?)""", text(node))
    # The length of a Rust byte string is part of its type.
    if not opening or (node.type.endswith("_literal") and opening[1][0] in "bc"):
        return []
    position = node.start_byte + len(opening[1])
    return [Edit(position, position, "1" if opening[2] else "x")]
