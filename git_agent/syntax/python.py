"""pytest and unittest."""

import re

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
    number,
    parts,
    text,
    walk,
)

_EQUAL = re.compile(r"self\.assert(Is|(Almost|List|Dict|Tuple|Set|Sequence|MultiLine|Count)?Equal)")
# Any other decorator or context manager might swallow a failure.
_PLAIN_DECORATOR = re.compile(r"@[\w.]*\b(mark\.\w+|patch|skip\w+|parametrize|freeze_time|override_\w+)\b")
_PLAIN_CONTEXT = re.compile(
    r"(.*\.)?(open|patch(\.\w+)?|\w*Temporary\w+|isolated_filesystem|\w*[cC]lient|(app|test_request)_context"
    r"|freeze_time|redirect_std\w+|catch_warnings|closing|chdir|at_level|subTest)|subtests\.test"
)


def definitions(root: Node) -> list[Definition]:
    found = []
    for node in walk(root, FUNCTIONS):
        name, body = text(field(node, "name")), field(node, "body")
        if node.type == "function_definition" and name.startswith("test") and body and node.parent:
            classes = [text(field(up, "name")) for up in ancestors(node) if up.type == "class_definition"]
            whole = node.parent if node.parent.type == "decorated_definition" else node
            found.append(Definition(name, tuple(reversed(classes)), [whole], body))
    return found


def _marks(scope: Node) -> str:
    return "".join(text(node) for node in parts(scope) if text(node).startswith("pytestmark"))


def must_pass(test: Definition) -> bool:
    around = list(ancestors(test.body))
    decorators = [text(node) for up in around for node in parts(up) if node.type == "decorator"]
    bases = "".join(text(field(up, "superclasses")) for up in around)
    never_awaited = text(around[0]).startswith("async") and "TestCase" in bases and "Async" not in bases
    return (
        all(_PLAIN_DECORATOR.match(decorator) for decorator in decorators)
        and not re.search("xfail|indirect", "".join([*decorators, *map(_marks, around)]))
        and not never_awaited
    )


def equality(statement: Node) -> Equality | None:
    inner = bare(parts(statement)[0]) if parts(statement) else statement
    if statement.type == "assert_statement":
        while inner.type == "boolean_operator" and text(field(inner, "operator")) == "and":
            inner = bare(parts(inner)[0])
        operators = [text(node) for node in inner.children_by_field_name("operators")]
        if inner.type != "comparison_operator" or operators not in (["=="], ["is"]):
            return None
        actual, expected = map(bare, parts(inner))
        for near, other in ((expected, actual), (actual, expected)):
            if callee(near) in ("approx", "pytest.approx") and (given := arguments(near)):
                return Equality(given[0], other, True) if _tight(given[1:]) else None
        return Equality(expected, actual)
    given = arguments(inner)
    if statement.type != "expression_statement" or not _EQUAL.fullmatch(callee(inner)) or len(given) < 2:
        return None
    approximate = "Almost" in callee(inner)
    return Equality(given[1], given[0], approximate) if not approximate or _tight(given[2:]) else None


def _tight(options: list[Node]) -> bool:
    """Whether the tolerances are known to be small."""
    for option in options:
        value = number(field(option, "value") or option)
        if value is None or value > (
            10 if text(field(option, "name")) in ("abs", "delta", "places") else 0.2
        ):
            return False
    return True


def entered(statement: Node) -> Node | None:
    if statement.type != "with_statement":
        return None
    managers = [field(item, "value") for item in parts(parts(statement)[0])]
    calls = [parts(node)[0] if node and node.type == "as_pattern" else node for node in managers]
    return field(statement, "body") if all(_PLAIN_CONTEXT.fullmatch(callee(call)) for call in calls) else None


def failing(root: Node, words: list[str], left: str, right: str) -> tuple[Edit, str] | None:
    if re.search("xfail|parametrize", _marks(root)) or "def load_tests" in text(root):
        return None
    name, suite = "_".join(["test", *words]), "Test" + "".join(map(str.title, words))
    if re.search(r"(?m)^\s*class \w+\(.*TestCase|self\.assert[A-Z]", text(root)):
        imported = any((imports(node) or {}).get("unittest") == "unittest" for node in parts(root))
        code = "" if imported else "import unittest\n\n\n"
        code += f"class {suite}(unittest.TestCase):\n    def {name}(self):\n"
        code += f"        self.assertEqual({left}, {right})"
    else:
        code = f"def {name}():\n    assert {left} == {right}"
    main = [node.start_byte for node in parts(root) if text(node).startswith("if __name__")]
    position = main[-1] if main else root.end_byte
    return Edit(position, position, f"\n\n{code}\n"), name


def imports(statement: Node) -> dict[str, str] | None:
    if statement.type not in ("import_statement", "import_from_statement", "future_import_statement"):
        return None
    module = text(field(statement, "module_name"))
    found = {f"*{module}": module} if parts(statement)[-1].type == "wildcard_import" else {}
    for node in statement.children_by_field_name("name"):
        found[text(field(node, "alias") or node)] = f"{module} {text(field(node, 'name') or node)}".strip()
    return found
