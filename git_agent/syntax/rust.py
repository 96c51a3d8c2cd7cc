"""`cargo test`, in files of tests and inside source files."""

import re
from collections.abc import Iterator

lazy from tree_sitter import Node

from git_agent.syntax.tree import (
    FUNCTIONS,
    Definition,
    Edit,
    Equality,
    ancestors,
    arguments,
    bare,
    callee,
    field,
    language,
    parse,
    parts,
    text,
    walk,
)

_TEST = re.compile(r"#\[(\w+::)*(test|rstest|test_case)\b")
_ONLY_IN_TESTS = re.compile(r"#\[cfg\((all\((?![^)]*\b(not|any)\()[^)]*)?(?<![\"\w-])test\s*[,)]")


def attributes(node: Node) -> list[Node]:
    found: list[Node] = []
    before = node.prev_named_sibling
    while before and (before.type == "attribute_item" or before.is_extra):
        if not before.is_extra:
            found.insert(0, before)
        before = before.prev_named_sibling
    return found


def _marked(node: Node, mark: re.Pattern[str]) -> bool:
    return any(mark.match(text(attribute)) for attribute in attributes(node))


def _modules(node: Node) -> tuple[str, ...]:
    return tuple(text(field(up, "name")) for up in ancestors(node) if up.type == "mod_item")[::-1]


def definitions(root: Node) -> list[Definition]:
    return [
        Definition(text(field(node, "name")), _modules(node), [*attributes(node), node], body)
        for node in walk(root, FUNCTIONS)
        if node.type == "function_item" and _marked(node, _TEST) and (body := field(node, "body"))
    ]


def must_pass(test: Definition) -> bool:
    return not any(re.search("should_panic|ignore", text(node)) for node in test.nodes[:-1])


def equality(statement: Node) -> Equality | None:
    call = parts(statement)[0] if statement.type == "expression_statement" else statement
    given = arguments(call)
    if attributes(statement):
        return None
    if callee(call) == "assert_" and given and text(field(bare(given[0]), "operator")) == "==":
        given = parts(bare(given[0]))
    elif callee(call) != "assert_eq_":
        return None
    return Equality(given[1], given[0]) if len(given) >= 2 else None


def entered(statement: Node) -> Node | None:
    return None


def failing(root: Node, words: list[str], left: str, right: str) -> tuple[Edit, str] | None:
    # Beside a test that no `cfg` of its own or of its module can switch off.
    for test in reversed(definitions(root)):
        marks = [text(mark) for up in ancestors(test.body) for mark in attributes(up)]
        if all(mark == "#[cfg(test)]" or not mark.startswith("#[cfg") for mark in marks):
            name, end = "_".join(words), test.body.end_byte
            return Edit(
                end, end, f"\n\n#[test]\nfn {name}() {{\n    assert_eq!({left}, {right});\n}}\n"
            ), name
    return None


def imports(statement: Node) -> dict[str, str] | None:
    return dict(_uses(parts(statement)[-1], "")) if statement.type == "use_declaration" else None


def _uses(node: Node, prefix: str) -> Iterator[tuple[str, str]]:
    if node.type in ("scoped_use_list", "use_list"):
        prefix += text(field(node, "path")) + "::" if field(node, "path") else ""
        for item in parts(field(node, "list") or node):
            yield from _uses(item, prefix)
    else:
        full = prefix + text(node)
        yield (
            (f"*{full}" if full.endswith("*") else re.split(r"::| as ", full.removesuffix("::self"))[-1]),
            full,
        )


def inline_tests(path: str, source: bytes | None, tests: bytes | None) -> bytes | None:
    """For Rust, the code of `source` with the test modules and functions of `tests`; else `source`."""
    if language(path) != "rust" or source is None or source == tests:
        return source
    own, other = test_items(parse(path, source)), test_items(parse(path, tests or b""))
    edits = []
    for module, (end, spans) in own.items():
        wanted = [(tests or b"")[start:stop] for start, stop in other.get(module, (0, []))[1]]
        # In the same places where possible, so that line numbers, which name doctests, hold.
        edits += [(start, stop, wanted.pop(0) if wanted else b"") for start, stop in spans]
        edits += [(end, end, b"\n" + b"\n".join(wanted) + b"\n")] if wanted else []
    for start, stop, new in sorted(edits, reverse=True):
        source = source[:start] + new + source[stop:]
    return source


def test_items(root: Node) -> dict[tuple[str, ...], tuple[int, list[tuple[int, int]]]]:
    """For each module, where it ends and where its items for tests are."""
    found = {}
    for block in (queue := [root]):
        items = [node for node in parts(block) if node.type != "attribute_item"]
        marked = [node for node in items if _marked(node, _TEST) or _marked(node, _ONLY_IN_TESTS)]
        code = [node for node in items if node not in marked]
        # One of a `cfg(test)` and `cfg(not(test))` pair is code.
        names = {text(field(node, "name")) for node in code if attributes(node)} - {""}
        spans = [
            (attributes(node)[0].start_byte, node.end_byte)
            for node in marked
            if text(field(node, "name")) not in names
        ]
        found[_modules(block)] = (block.end_byte - (block is not root), spans)
        queue += [body for node in code if node.type == "mod_item" and (body := field(node, "body"))]
    return found
