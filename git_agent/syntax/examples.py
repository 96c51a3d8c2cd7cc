"""The inputs and answers that tests spell out."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from git_agent.syntax.bindings import NAMES, Tracer
from git_agent.syntax.cases import DIALECTS, definitions
from git_agent.syntax.constants import Value, constants
from git_agent.syntax.mutation import find
from git_agent.syntax.tree import (
    CALLS,
    MEMBERS,
    SUBSCRIPTS,
    Definition,
    arguments,
    callee,
    language,
    parts,
    walk,
)

if TYPE_CHECKING:
    from tree_sitter import Node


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
    return [example for test in chosen.values() for example in _examples(path, test)]


def _examples(path: str, test: Definition) -> Iterator[Example]:
    tracer = Tracer(test.nodes[-1], test.body.end_byte, exclusive=False)
    blocks = [node for node in walk(test.body) if node.type in ("block", "statement_block")]
    for statement in [node for block in blocks for node in parts(block)] or [test.body]:
        if check := DIALECTS[language(path)].equality(statement):
            sides = [_traced(side, tracer) for side in check[:2]]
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
