"""From a name in an assertion to the expressions that give it its values."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

lazy from tree_sitter import Node

from git_agent.syntax.tree import (
    CALLS,
    FUNCTIONS,
    MEMBERS,
    SEQUENCES,
    STRINGS,
    SUBSCRIPTS,
    ancestors,
    arguments,
    bare,
    callee,
    field,
    inside,
    number,
    parts,
    string,
    text,
    walk,
)

Step = int | str | None
"""A position, a key, or None for every row."""
Route = tuple[Step, ...]

NAMES = {"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}
_ASSIGNMENTS = {"assignment", "variable_declarator", "short_var_declaration", "let_declaration"}
_HOLDERS = {"expression_statement", "lexical_declaration", "variable_declaration"}
_SPECS = {"var_declaration", "const_declaration"}
_PATTERNS = {"pattern_list", "tuple_pattern", "list_pattern", "array_pattern", "expression_list"}
_SPREADS = {"list_splat", "dictionary_splat", "spread_element", "list_splat_pattern", "rest_pattern"}


class Binding(NamedTuple):
    pattern: Node
    routes: dict[str, Route]
    """For each name, the way to it from the value."""
    value: Node


def loop(node: Node) -> Binding | None:
    """The variables of a loop over a collection."""
    clause = next((child for child in parts(node) if child.type == "range_clause"), node)
    pattern = field(clause, "left") or field(clause, "pattern")
    value = field(clause, "right") or field(clause, "value")
    if node.type not in ("for_statement", "for_in_statement", "for_expression") or not (pattern and value):
        return None
    if text(field(node, "operator")) == "in":
        return Binding(pattern, {}, value)
    if clause is not node:
        return Binding(pattern, {text(name): (None,) for name in parts(pattern)[1:]}, value)
    return Binding(pattern, dict(_routes(pattern, (None,))), value)


def table(node: Node) -> Binding | None:
    """The parameters that `parametrize`, `each` or `forEach` fills."""
    given, function = arguments(node), field(node, "function")
    if callee(node).endswith("parametrize") and len(given) >= 2:
        listed = [string(name) for name in walk(given[0]) if name.type in STRINGS]
        names = re.findall(r"\w+", ",".join(listed))
        spread = "," in text(given[0]) or given[0].type not in STRINGS
        routes: dict[str, Route] = {name: (None, n) if spread else (None,) for n, name in enumerate(names)}
        return Binding(given[0], routes, given[1])
    callback = next((argument for argument in given if argument.type in FUNCTIONS), None)
    pattern = field(callback, "parameters") or field(callback, "parameter")
    if not pattern or not (parameters := [field(p, "pattern") or p for p in parts(pattern) or [pattern]]):
        return None
    each = callee(function).rpartition(".")[2]
    if each in ("each", "for") and (rows := arguments(function)):
        if each == "each" and len(parameters) > 1:
            found = [pair for n, p in enumerate(parameters) for pair in _routes(p, (None, n))]
            return Binding(pattern, dict(found), rows[0])
        # `each` spreads a row that is an array, so one parameter names a whole row only for objects.
        whole = each == "for" or parameters[0].type != "array_pattern"
        return Binding(pattern, dict(_routes(parameters[0], (None,))) if whole else {}, rows[0])
    if callee(node).endswith(".forEach") and (value := field(function, "object")):
        return Binding(pattern, dict(_routes(parameters[0], (None,))), value)
    return None


def assignments(statement: Node) -> Iterator[Binding]:
    for node in parts(statement) if statement.type in _HOLDERS | _SPECS else [statement]:
        pattern = field(node, "left") or field(node, "name") or field(node, "pattern")
        value = field(node, "right") or field(node, "value")
        if (node.type in _ASSIGNMENTS or statement.type in _SPECS) and pattern and value:
            yield Binding(pattern, dict(_routes(bare(pattern), ())), value)


def _routes(pattern: Node, route: Route) -> Iterator[tuple[str, Route]]:
    if pattern.type in NAMES:
        yield text(pattern), route
    elif pattern.type in _PATTERNS and not re.search(r"[\[,]\s*,|\*|\.\.", text(pattern)):
        for position, item in enumerate(parts(pattern)):
            yield from _routes(item, (*route, position))
    elif pattern.type == "object_pattern":
        for item in parts(pattern):
            yield from _routes(field(item, "value") or item, (*route, text(field(item, "key") or item)))


@lru_cache(64)
def _bindings(scope: Node) -> list[Binding]:
    calls = [parts(node)[0] for node in parts(scope) if node.type == "decorator"]
    found = list(filter(None, [loop(scope), *map(table, [scope, *calls])]))
    for statement in parts(scope):
        found += [bound for bound in assignments(statement) if text(bound.pattern) != text(bound.value)]
    return found


def _access(node: Node | None) -> tuple[Node, Step] | None:
    """For `row.key`, `row["key"]` and `row[1]`, the row and the key."""
    if not node or node.type not in MEMBERS | SUBSCRIPTS or len(parts(node)) != 2:
        return None
    row, key = parts(node)
    if isinstance(position := number(key), int):
        return row, position
    return (row, string(key)) if node.type in MEMBERS or key.type in STRINGS else None


class Tracer(NamedTuple):
    """Follows names that serve one assertion alone, so that changing their value changes no input."""

    test: Node
    end: int
    """What the test does after this byte cannot save the assertion."""
    exclusive: bool = True

    def values(self, node: Node, route: Route = ()) -> list[Node]:
        """An expression for each case; none unless every case has one."""
        node = bare(node)
        if access := _access(node):
            return self.values(access[0], (access[1], *route))
        if node.type in NAMES:
            return self._named(node, route)
        if not route:
            return [node]
        found = [self.values(item, route[1:]) for item in _select(node, route[0])]
        return [value for values in found for value in values] if all(found) else []

    def _named(self, use: Node, route: Route) -> list[Node]:
        name = text(use)
        for scope in ancestors(use):
            candidates = [
                bound
                for bound in _bindings(scope)
                if name in bound.routes and bound.value.end_byte <= use.start_byte
            ]
            if not candidates:
                continue
            bound = candidates[-1]
            others = (n for n in walk(scope) if n.type in NAMES and n != use and text(n) == name)
            if self.exclusive and any(self._interferes(other, scope, bound, route) for other in others):
                return []
            route = (*bound.routes[name], *route)
            return self.values(bound.value, route) or ([] if self.exclusive or route else [bound.value])
        return []

    def _interferes(self, other: Node, scope: Node, bound: Binding, route: Route) -> bool:
        above = [up for up in ancestors(other) if inside(up, scope) and up != scope]
        if inside(other, bound.pattern) or any(map(_only_shows, above[:4])):
            return False
        if scope.type == "decorated_definition" and any(up.type == "parameters" for up in above):
            return False
        if inside(other, self.test):
            closure = any(up.type in FUNCTIONS for up in above)
            if other.start_byte >= self.end or (other.start_byte < bound.pattern.start_byte and not closure):
                return False
        access = _access(other.parent)
        called = len(above) > 1 and above[1].type in CALLS
        return not (access and route and route[0] not in (None, access[1]) and not called)


def _only_shows(node: Node) -> bool:
    """A failure's message, a test's title, or Go's `row := row`."""
    if node.type == "template_string":
        return bool(re.fullmatch(r"(t\.)?(test|it|describe)", callee(node.parent and node.parent.parent)))
    copied = node.type == "short_var_declaration" and text(field(node, "left")) == text(field(node, "right"))
    return copied or bool(re.fullmatch(r"t\.(Error|Fatal|Log)f?|self\.subTest|subtests\.test", callee(node)))


def _select(node: Node, step: Step) -> list[Node]:
    if node.type == "reference_expression" or re.search(r"\.(into_)?iter$", callee(node)):
        return _select(parts(field(node, "function") or node)[0], step)
    if callee(node) in ("pytest.param", "param"):
        items = [item for item in arguments(node) if item.type != "keyword_argument"]
    elif node.type in SEQUENCES | {"dictionary", "object", "literal_value", "composite_literal"}:
        items = parts(field(node, "body") or node)
    else:
        return []
    if any(item.type in _SPREADS for item in items) or field(node, "length"):
        return []
    keyed = {string(parts(i)[0]): parts(i)[-1] for i in items if i.type in ("pair", "keyed_element")}
    if step is None:
        return [] if node.type in ("dictionary", "object") else list(keyed.values()) or items
    if keyed:
        return [keyed[step]] if isinstance(step, str) and step in keyed else []
    if isinstance(step, str):
        fields = _struct_fields(node) if "literal" in node.type else []
        return [items[fields.index(step)]] if step in fields and len(fields) == len(items) else []
    return items[step : step + 1]


def _struct_fields(row: Node) -> list[str]:
    """The field names of a Go row that is written without them."""
    above = list(ancestors(row))
    kind = next((field(up, "type") for up in [row, *above] if up.type == "composite_literal"), None)
    kind = field(kind, "element") or field(kind, "value") or kind
    specs = [n for up in above for item in parts(up) if item.type == "type_declaration" for n in parts(item)]
    named = [spec for spec in specs if text(field(spec, "name")) == text(kind)]
    kind = field(named[0], "type") if len(named) == 1 else kind
    declared = [item for body in parts(kind) for item in parts(body)]
    return [text(name) for item in declared for name in item.children_by_field_name("name")]
