"""node:test, Jest, Vitest and Mocha with assert, expect or chai; in JavaScript and TypeScript."""

import re

lazy from tree_sitter import Node

from git_agent.syntax.tree import (
    FUNCTIONS,
    STRINGS,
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
    string,
    text,
    walk,
)

TEST = re.compile(r"(t\.)?[xf]?(test|it|specify)(\.(?!describe|before|after|step|extend)\w+)*([(`].*)?")
SUITE = re.compile(r"(test\.)?[xf]?(describe|suite|context)(\.\w+)*([(`].*)?")
_ASSERT = re.compile(r"((t\.)?assert\.(strict\.)?|t\.)?(equal|strictEqual|deepEqual|deepStrictEqual)|t\.is")
_EXPECT = re.compile(
    r"expect\(.*\)(\.resolves)?\.(toBe|toEqual|toStrictEqual|toHaveLength|toBeCloseTo"
    r"|to(\.be)?(\.deep)?\.(equal|eql|eq))"
)


def _title(call: Node) -> str:
    first = arguments(call)[0]
    return re.sub(r"\\(['\"`\\])", r"\1", string(first)) if first.type in STRINGS else text(first)


def _callback(call: Node) -> Node | None:
    return next((field(node, "body") for node in arguments(call)[1:] if node.type in FUNCTIONS), None)


def _groups(node: Node) -> list[Node]:
    calls = [up for up in ancestors(node) if SUITE.fullmatch(callee(up)) or TEST.fullmatch(callee(up))]
    return [call for call in reversed(calls) if _callback(call)]


def definitions(root: Node) -> list[Definition]:
    return [
        Definition(_title(node), tuple(map(_title, _groups(node))), [node], body)
        for node in walk(root)
        if TEST.fullmatch(callee(node)) and (body := _callback(node))
    ]


def must_pass(test: Definition) -> bool:
    for call in _groups(test.body):
        options = "".join(text(node) for node in arguments(call) if node.type == "object")
        if re.search(r"\b(failing|fails?|todo|skip|expectFailure)\b", callee(call).split("(")[0] + options):
            return False
    return True


def equality(statement: Node) -> Equality | None:
    call, awaited = statement, statement.type != "expression_statement"
    while call.type in ("expression_statement", "return_statement", "await_expression") and parts(call):
        awaited = awaited or call.type == "await_expression"
        call = bare(parts(call)[0])
    name, given = callee(call), arguments(call)
    if _ASSERT.fullmatch(name) and len(given) >= 2:
        return Equality(given[1], given[0])
    # chai's `expect(x).to.be.true` is no call.
    flag = re.fullmatch(r"expect\(.*\)\.to\.be\.(true|false)", "".join(text(call).split()))
    if not flag and not ((match := _EXPECT.fullmatch(name)) and given and (awaited or not match[1])):
        return None
    subject = field(call, "function") or call
    while inner := field(subject, "object"):
        subject = inner
    if callee(subject) != "expect" or not arguments(subject):
        return None
    if flag:
        return Equality(parts(call)[-1], arguments(subject)[0])
    approximate = name.endswith("CloseTo")
    if approximate and given[1:] and number(given[1]) is None:
        return None
    return Equality(given[0], arguments(subject)[0], approximate)


def entered(statement: Node) -> Node | None:
    unguarded = statement.type == "try_statement" and not field(statement, "handler")
    return field(statement, "body") if unguarded and "return" not in text(statement) else None


def failing(root: Node, words: list[str], left: str, right: str) -> tuple[Edit, str] | None:
    calls = [name for node in walk(root) if (name := callee(node))]
    if any(re.match(r"(test|it|describe|suite)\.only|f(it|describe)$", name) for name in calls):
        return None
    test = next((match[1] for name in calls if (match := re.match(r"(test|it)($|\.)", name))), None)
    styles = [name for name in calls if _ASSERT.fullmatch(name) or _EXPECT.fullmatch(name)]
    styles += [name for name in calls if re.match(r"assert\b|expect\(", name)]
    if not test or not styles:
        return None
    if styles[0].startswith("expect("):
        check = f"expect({left}).{'to.equal' if ').to.' in styles[0] else 'toBe'}({right})"
    else:
        check = f"{styles[0] if _ASSERT.fullmatch(styles[0]) else 'assert.strictEqual'}({left}, {right})"
    name, context = " ".join(words), "t" * check.startswith("t.")
    return Edit(
        root.end_byte, root.end_byte, f"\n{test}('{name}', ({context}) => {{\n  {check};\n}});\n"
    ), name


def imports(statement: Node) -> dict[str, str] | None:
    if statement.type == "import_statement":
        source, names = field(statement, "source"), parts(statement)[0]
    elif len(parts(statement)) == 1 and callee(value := field(parts(statement)[0], "value")) == "require":
        source, names = next(iter(arguments(value)), None), parts(parts(statement)[0])[0]
    else:
        return None
    module = string(source) if source else ""
    found = {}
    for node in walk(names, ("import_specifier", "pair_pattern")):
        if node.type in ("import_specifier", "pair_pattern") or "identifier" in node.type:
            found[text((parts(node) or [node])[-1])] = f"{module} {node.type} {text(node).split()}"
    return found or {f"*{module}": module}
