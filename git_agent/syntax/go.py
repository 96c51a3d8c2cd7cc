"""`go test`, with testify and go-cmp."""

import re

lazy from tree_sitter import Node

from git_agent.syntax.tree import (
    Definition,
    Edit,
    Equality,
    arguments,
    bare,
    callee,
    field,
    parts,
    string,
    text,
    walk,
)

FAILS = re.compile(r"t\.(Errorf?|Fatalf?|Fail|FailNow)")
_TESTIFY = re.compile(r"(assert|require)\.(Equal|Exactly)f?")
_SAME = ("reflect.DeepEqual", "slices.Equal", "maps.Equal", "cmp.Equal")


def definitions(root: Node) -> list[Definition]:
    return [
        Definition(name, (), [node], body)
        for node in parts(root)
        if re.match(r"(Test|Example|Fuzz)(?![a-z]|Main$)", name := text(field(node, "name")))
        and (body := field(node, "body"))
    ]


def must_pass(test: Definition) -> bool:
    return test.name.startswith("Test")


def fails(block: Node | None) -> bool:
    return any(FAILS.fullmatch(callee(call)) for statement in parts(block)[:1] for call in parts(statement))


def equality(statement: Node) -> Equality | None:
    if statement.type == "expression_statement":
        given = arguments(call := parts(statement)[0])
        return Equality(given[1], given[2]) if _TESTIFY.fullmatch(callee(call)) and len(given) > 2 else None
    condition = field(statement, "condition")
    if statement.type != "if_statement" or not condition or not fails(field(statement, "consequence")):
        return None
    # Either side of `||` fails the test by itself, and `err != nil` tends to come first.
    while text(field(condition, "operator")) == "||":
        condition = bare(parts(condition)[1])
    operator, sides = text(field(condition, "operator")), parts(condition)
    first = field(field(statement, "initializer"), "right")
    if first and callee(bare(first)) == "cmp.Diff" and text(condition).endswith('!= ""'):
        sides = arguments(bare(first))
    elif operator == "!" and callee(sides[0]) in _SAME:
        sides = arguments(sides[0])
    elif operator != "!=":
        return None
    return Equality(sides[1], sides[0]) if len(sides) == 2 else None


def entered(statement: Node) -> Node | None:
    call = parts(statement)[0] if statement.type == "expression_statement" else None
    return field(arguments(call)[-1], "body") if callee(call) == "t.Run" and arguments(call) else None


def failing(root: Node, words: list[str], left: str, right: str) -> tuple[Edit, str] | None:
    if not any("testing" in (imports(node) or {}) for node in parts(root)):
        return None
    name = "Test" + "".join(map(str.title, words))
    if testify := re.search(r"\b(assert|require)\.Equal\(t,", text(root)):
        check = f"{testify[0]} {right}, {left})"
    else:
        check = f'if got := {left}; got != {right} {{\n\t\tt.Errorf("got %d, want {right}", got)\n\t}}'
    return Edit(root.end_byte, root.end_byte, f"\nfunc {name}(t *testing.T) {{\n\t{check}\n}}\n"), name


def imports(statement: Node) -> dict[str, str] | None:
    if statement.type != "import_declaration":
        return None
    found = {}
    for node in walk(statement):
        if path := field(node, "path"):
            name = text(field(node, "name")) or string(path).rpartition("/")[2]
            found[f"*{text(path)}" if name in "._" else name] = string(path)
    return found
