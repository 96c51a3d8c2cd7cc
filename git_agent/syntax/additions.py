"""Whether a file of tests only gained cases, with the imports and helpers that they need."""

import re
lazy import ast

lazy from tree_sitter import Node

from git_agent.syntax import javascript, rust
from git_agent.syntax.bindings import NAMES, assignments, loop, table
from git_agent.syntax.cases import DIALECTS
from git_agent.syntax.tree import (
    FUNCTIONS,
    STRINGS,
    ancestors,
    bare,
    callee,
    digest,
    field,
    language,
    parse,
    parts,
    significant,
    text,
    walk,
)

# Names that a runner looks up by itself, so that defining one bears on the old tests.
_HOOK = re.compile(
    r"(set_?up|tear_?down)(_?(module|class|method|function|test|suite))?|async(setup|teardown)|pytest(mark|_.*)"
    r"|__\w+__|load_tests|testmain|init|run|debug|fail|failureexception|skiptest|_call\w+",
    re.I,
)
# Calls that reach beyond the new code when they run as the file loads.
_MEDDLES = re.compile(
    r"(.*\.)?(setattr|delattr|exec|eval|globals|vars|_?[eE]xit|(importor)?skip|xfail|start|__enter__|spyOn"
    r"|(do)?[mM]ock(Module)?|stub\w*|method|defineProperty|assign|extend|only(\.\w+)*|fit|fdescribe|useFakeTimers)"
)
_ENDS = re.compile(r"\b([sS]kip\w*|xfail|todo|return|yield|function|global|recover|_?[eE]xit)\b")
_WRITES = {"assignment_expression", "augmented_assignment", "assignment_statement", "named_expression"}
_ASSERTION = re.compile(r"(await )?(self\.|t\.)?(assert|expect|require\.)")


def only_adds(path: str, old: bytes, new: bytes) -> bool:
    before, after = parse(path, old), parse(path, new)
    if after.has_error and not before.has_error and not _python_reads(path, new):
        return False
    try:
        return _Growth(path, before, after).grows(before, after)
    except RecursionError:
        return False


def _python_reads(path: str, content: bytes) -> bool:
    """The grammar lags behind the language, so what it calls an error may be new syntax."""
    try:
        return language(path) == "python" and bool(ast.parse(content))
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return False


class _Growth:
    def __init__(self, path: str, before: Node, after: Node) -> None:
        self.dialect = DIALECTS[language(path)]
        self.tests = self.dialect.definitions(after)
        self.bodies = {test.body for test in self.tests}
        names = [node for node in walk(before) if node.type in NAMES or node.type == "type_identifier"]
        self.members = {text(node) for node in names}
        self.names = {text(node) for node in names if not _is_label(node)}
        self.tables = _tables(after)

    def grows(self, old: Node, new: Node) -> bool:
        if digest(old) == digest(new):
            return True
        before, after = significant(old), significant(new)
        if old.type != new.type or not before or old.type in STRINGS:
            return False
        if _is_suite(new):
            return self._suite_grows(before, after)
        if new in self.tables:
            added = self._added(before, after)
            return added is not None and not any(map(_meddles, added))
        if new in self.bodies:
            added = self._added(before, after)
            last = max((node.end_byte for node in parts(new) if node not in (added or [])), default=0)
            return added is not None and all(self._checks_more(node, last) for node in added)
        return len(before) == len(after) and all(map(self.grows, before, after, strict=True))

    def _added(self, before: list[Node], after: list[Node]) -> list[Node] | None:
        """What is new, if all the old is still there in order."""
        added = []
        waiting = before[::-1]
        for node in after:
            if waiting and self.grows(waiting[-1], node) and self._same_marks(waiting[-1], node):
                waiting.pop()
            else:
                added.append(node)
        return None if waiting else added

    def _same_marks(self, old: Node, new: Node) -> bool:
        return digest(*rust.attributes(old)) == digest(*rust.attributes(new))

    def _checks_more(self, statement: Node, last: int) -> bool:
        """A further assertion in an old test, or further steps after its last."""
        is_check = _ASSERTION.match(text(statement)) or self.dialect.equality(statement)
        is_case = any(callee(node) in ("t.Run", "t.test") for node in walk(statement, FUNCTIONS))
        placed = statement.start_byte >= last or is_check or is_case
        return bool(placed) and not _ENDS.search(text(statement)) and not _meddles(statement)

    def _suite_grows(self, before: list[Node], after: list[Node]) -> bool:
        (old_imports, old_items), (new_imports, new_items) = self._sorted(before), self._sorted(after)
        fresh = {name for name, _ in new_imports - old_imports}
        if not old_imports <= new_imports or any(name[0] == "*" or name in self.names for name in fresh):
            return False
        added = self._added(old_items, new_items)
        siblings = {name for node in old_items for name in _defined(node)}
        return added is not None and all(self._stands_apart(node, siblings) for node in added)

    def _sorted(self, nodes: list[Node]) -> tuple[set[tuple[str, str]], list[Node]]:
        imports: set[tuple[str, str]] = set()
        items = []
        for node in nodes:
            if (found := self.dialect.imports(node)) is not None:
                imports |= found.items()
            elif node.type != "attribute_item" and not text(node).startswith("#![allow("):
                items.append(node)
        return imports, items

    def _stands_apart(self, node: Node, siblings: set[str]) -> bool:
        """A new test or suite, or a definition under a name that nothing old can mean."""
        if _meddles(node):
            return False
        if not (defined := _defined(node)):
            registers = any(javascript.TEST.fullmatch(callee(inner)) for inner in walk(node))
            statement = parts(node)[0] if node.type == "expression_statement" else node
            name = callee(statement)
            groups = loop(statement) or name.endswith(".forEach") or javascript.SUITE.fullmatch(name)
            main = re.fullmatch(r"if __name__ == .__main__.:\s+unittest\.main\(\)", text(node))
            return bool(main or (registers and (groups or javascript.TEST.fullmatch(name))))
        if any(test.nodes[-1] == node for test in self.tests):
            return not siblings & defined
        in_class = any(up.type == "class_definition" for up in ancestors(node))
        automatic = re.search(
            r"autouse|\bname\s*=", "".join(text(n) for n in parts(node)[:-1] if _fixture(n))
        )
        hooks = [name for name in defined if _HOOK.fullmatch(name) and (in_class or name != "run")]
        taken = self.members if in_class else self.names
        return not (automatic or hooks or defined & (taken | siblings))


def _fixture(node: Node) -> bool:
    return node.type == "decorator" and "fixture" in text(node)


def _is_label(name: Node) -> bool:
    """The name of an attribute or keyword argument, which no definition can shadow."""
    parent = name.parent
    keyword = parent and parent.type == "keyword_argument" and field(parent, "name") == name
    return bool(keyword) or field(parent, "attribute") == name


def _is_suite(node: Node) -> bool:
    owner = node.parent
    if not owner or (owner.type in ("class_definition", "mod_item") and node == field(owner, "body")):
        return True
    call = owner.parent and owner.parent.parent
    return node.type == "statement_block" and bool(javascript.SUITE.fullmatch(callee(call)))


def _defined(node: Node) -> set[str]:
    node = field(node, "definition") or field(node, "declaration") or node
    if node.type == "type_declaration":
        return {text(field(spec, "name")) for spec in parts(node)}
    if node.type == "impl_item":
        return {text(field(node, "type"))}
    if receiver := field(node, "receiver"):
        return {f"{text(receiver).split()[-1].strip('*()')}.{text(field(node, 'name'))}"}
    if name := field(node, "name"):
        return {text(name)}
    declared = [spec for spec in parts(node) if spec.type in ("variable_declarator", "var_spec")]
    return {name for bound in assignments(node) for name in bound.routes} | {
        text(name) for spec in declared if (name := field(spec, "name")) and name.type in NAMES
    }


def _meddles(node: Node) -> bool:
    """Whether the part of this that runs on loading can change what other tests do."""
    for inner in walk(node, FUNCTIONS | {"decorator"}) if node.type not in FUNCTIONS else ():
        target = field(inner, "left")
        stores = inner.type in _WRITES or (inner.type == "assignment" and target and target.type not in NAMES)
        if _MEDDLES.fullmatch(callee(inner)) and not re.fullmatch(r"(it|test|describe)\.skip", callee(inner)):
            return True
        if (stores and re.search(r"[.\[]", text(target))) or re.match(r"only:\s*true", text(inner)):
            return True
        # A suite's callback runs at once.
        call = inner.parent and inner.parent.parent if inner.type in FUNCTIONS else None
        if (body := field(inner, "body")) and javascript.SUITE.fullmatch(callee(call)) and _meddles(body):
            return True
    return False


def _tables(root: Node) -> set[Node]:
    """The literals whose rows are cases."""
    nodes = list(walk(root))
    sources = [bare(bound.value) for node in nodes if (bound := loop(node) or table(node))]
    names = {text(source) for source in sources}
    sources += [
        bare(bound.value) for node in nodes for bound in assignments(node) if names & set(bound.routes)
    ]
    rows = {"list", "tuple", "array", "array_expression", "composite_literal"}
    return {field(source, "body") or source for source in sources if source.type in rows}
