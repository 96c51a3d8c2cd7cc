"""The inputs and answers that tests spell out."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

lazy from tree_sitter import Node

from git_agent.syntax.bindings import NAMES, Tracer
from git_agent.syntax.cases import DIALECTS, definitions
from git_agent.syntax.constants import Value, constants
from git_agent.syntax.mutation import find
from git_agent.syntax.tree import (
    CALLS,
    FUNCTIONS,
    MEMBERS,
    SUBSCRIPTS,
    Definition,
    Equality,
    ancestors,
    arguments,
    bare,
    callee,
    field,
    language,
    parts,
    text,
    walk,
)

_TRUTH = re.compile(r"(t\.)?(assert|(assert\.)?ok)|self\.assertTrue")
_EQUATES = re.compile(r"\bassert.*(==|[eE]qual)|\bexpect\(.*\.to(Be|Equal|StrictEqual)\(")


class Example(NamedTuple):
    test: str
    calls: frozenset[str]
    inputs: frozenset[Value]
    answers: frozenset[Value]


def examples(path: str, content: bytes, names: Collection[str]) -> list[Example]:
    """One for each case of each assertion in the named tests."""
    known = definitions(path, content)
    wanted = set(names)
    templated = [test for test in known if "%" in test.name or "$" in test.name]
    chosen = {test.body: test for test in known if test.name in wanted}
    for name in sorted(wanted - {test.name for test in known}):
        chosen |= {test.body: test for test in find(templated, name)}
    helpers = _helpers(list(ancestors(known[0].body))[-1]) if chosen else set()
    return [example for test in chosen.values() for example in _examples(path, test, helpers)]


def _examples(path: str, test: Definition, helpers: set[str]) -> Iterator[Example]:
    tracer = Tracer(test.nodes[-1], test.body.end_byte, exclusive=False)
    blocks = [node for node in walk(test.body) if node.type in ("block", "statement_block")]
    for statement in [node for block in blocks for node in parts(block)] or [test.body]:
        if check := DIALECTS[language(path)].equality(statement) or _compared(statement):
            sides = [_traced(side, tracer) for side in check[:2]]
        elif given := _given_to_helper(statement, helpers):
            sides = [_traced(given[-1], tracer), [rows for n in given[:-1] for rows in _traced(n, tracer)]]
        elif statement.type == "assert_statement" or callee((parts(statement) or [statement])[0]):
            sides = [[], _traced(statement, tracer)]
        else:
            continue
        calls = [
            {callee(n).rpartition(".")[2] for rows in side for n in walk(rows[0]) if arguments(n)}
            for side in sides
        ]
        if calls[0] and not calls[1]:
            sides.reverse()
        for row in range(max(len(rows) for side in sides for rows in side)):
            answers, inputs = (
                frozenset(value for rows in side for value in constants(rows[row % len(rows)], {}))
                for side in sides
            )
            yield Example(test.name, frozenset(calls[0] | calls[1]), inputs, answers or frozenset(["true"]))


def _call(statement: Node) -> Node:
    while statement.type in ("expression_statement", "await_expression") and parts(statement):
        statement = parts(statement)[0]
    return statement


def _compared(statement: Node) -> Equality | None:
    """The sides of `assert.ok(a === b)` and of `assert abs(a - b) < tolerance`."""
    if statement.type == "assert_statement":
        claims = parts(statement)
    else:
        claims = arguments(call) if _TRUTH.fullmatch(callee(call := _call(statement))) else []
    if not claims or len(sides := parts(claim := bare(claims[0]))) != 2:
        return None
    operators = {child.type for child in claim.children}
    if operators & {"<", "<="} and callee(sides[0]) in ("abs", "Math.abs"):
        sides = [side for difference in arguments(sides[0]) for side in parts(difference)]
    elif not operators & {"==", "==="}:
        return None
    return Equality(sides[1], sides[0]) if len(sides) == 2 else None


def _helpers(root: Node) -> set[str]:
    """The file's own names for an equality check: aliases, and functions that make one."""
    found = set()
    for node in walk(root):
        if node.type in ("pair_pattern", "import_specifier") and "equal" in text(parts(node)[0]).lower():
            found.add(text(parts(node)[-1]))
        elif node.type in FUNCTIONS and _EQUATES.search(text(field(node, "body"))):
            found.add(text(field(node, "name") or field(node.parent, "name")))
    return found - {""}


def _given_to_helper(statement: Node, helpers: set[str]) -> list[Node]:
    """The arguments of such a check, of which the last is by custom the answer."""
    call = _call(statement)
    return arguments(call) if callee(call).removeprefix("self.") in helpers and arguments(call)[1:] else []


def _traced(node: Node, tracer: Tracer) -> list[list[Node]]:
    """The expression and, for each name that it draws on, that name's value in each case."""
    found = [[node]]
    stack = [node]
    while stack and len(found) < 12:
        current = stack.pop()
        values = tracer.values(current) if current.type in NAMES | MEMBERS | SUBSCRIPTS else []
        if values and values not in found:
            found.append(values)
            stack += values if len(values) == 1 else []
        elif not values:
            inner = parts(current)
            # A plain function's name is not data, but the object of a method may be.
            stack += inner[1:] if current.type in CALLS and inner[0].type in NAMES else inner
    return found
