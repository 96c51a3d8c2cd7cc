"""Altering a test's expected value, so that it must fail on honest code. In doubt, a test is left alone."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

lazy from tree_sitter import Node

from git_agent.syntax import doctests, go
from git_agent.syntax.bindings import Tracer, loop, table
from git_agent.syntax.cases import DIALECTS, Dialect
from git_agent.syntax.literals import wrong
from git_agent.syntax.tree import (
    FUNCTIONS,
    Definition,
    Edit,
    Equality,
    apply,
    arguments,
    callee,
    field,
    language,
    lines,
    parse,
    parts,
    text,
    understands,
    walk,
)

_JUMP = re.compile(r"(return|break|continue|goto)_(statement|expression)|yield(_expression)?")
_LEAVES = re.compile(r"(.*\.)?([sS]kip(f|Now|Test)?|SkipTest|xfail|todo|done|_?[eE]xit)")
# A value that is meant to equal many others.
_MATCHER = re.compile(
    r"\b(ANY\w*|Any\w*|any[A-Z_t]\w*|Is[A-Z]\w*\(|\w*[mM]atcher|[wW]ildcard|approx)|\.any\("
)


class Target(NamedTuple):
    name: str
    line: int = 0
    """Where it failed on the old code."""
    within: str = ""
    """The case's id, which tells tests of one name apart."""


def alter(path: str, content: bytes, tests: Sequence[Target]) -> tuple[bytes, list[Target]]:
    """The file with one wrong expected value in each test that surely notices, and those tests."""
    if not understands(path):
        return content, []
    dialect, root = DIALECTS[language(path)], parse(path, content)
    known = dialect.definitions(root)
    chosen: dict[Node, list[Edit]] = {}
    altered = []
    for target in tests:
        if language(path) == "rust" and re.search(r"(?<!\w)doc::", target.within):
            found = doctests.in_rust(path, content, target.name)
        else:
            found = find(known, target.name, target.within)
        for test in found:
            if test.body not in chosen:
                leaks = len(tests) > 1 and _tidies_up(test)
                chosen[test.body] = [] if leaks else _edits(dialect, test, target.line)
        if not found and (example := doctests.in_python(root, target.name, target.within)):
            found = [Definition(target.name, (), [], example[0])]
            chosen[example[0]] = [example[1]]
        if found and all(chosen[test.body] for test in found):
            altered.append((target, [edit for test in found for edit in chosen[test.body]]))
    return apply(content, (edit for _, edits in altered for edit in edits)), [target for target, _ in altered]


def find(known: list[Definition], name: str, within: str = "") -> list[Definition]:
    """The tests that the name may mean."""
    found = [test for test in known if test.name == name] or [t for t in known if _fills(t.name, name)]

    def fit(test: Definition) -> int:
        hits = [re.search(rf"(?<!\w){re.escape(group)}(?!\w)", within) for group in test.groups]
        return len(hits) if all(hits) else -1

    best = max(map(fit, found), default=0)
    # Without any sign of which is meant, it is all of them.
    return [test for test in found if fit(test) == best or not within]


def _fills(template: str, title: str) -> bool:
    fixed = re.split(r"%[sdifjop#$]|\$\{.*?\}|\$[\w.#]+", template)
    return len(fixed) > 1 and bool(re.fullmatch(".*".join(map(re.escape, fixed)), title, re.S))


def _tidies_up(test: Definition) -> bool:
    """A failure skips a last step that is no check, and the state left may suit another altered test."""
    steps = parts(test.body) if test.body.type.endswith("block") else []
    return len(steps) > 1 and not re.search(r"assert|expect|require\.|\bt\.|raises|[eE]qual", text(steps[-1]))


def _edits(dialect: Dialect, test: Definition, line: int) -> list[Edit]:
    if any(node.has_error for node in test.nodes) or not dialect.must_pass(test):
        return []
    exits = [node.start_byte for node in walk(test.body) if _leaves(node, test.body)]
    checks = [
        (statement, check)
        for statement in _surely_run(dialect, test, test.body)
        if statement.start_byte <= min(exits, default=statement.start_byte)
        and (check := dialect.equality(statement))
    ]
    checks.sort(key=lambda pair: (line not in lines(pair[0]), -pair[0].start_byte))
    # Only in Python can a result decide for itself what it equals.
    ways = (_falsify, _wrap) if dialect is DIALECTS["python"] else (_falsify,)
    return next(filter(None, (way(test, check) for way in ways for _, check in checks)), [])


def _falsify(test: Definition, check: Equality) -> list[Edit]:
    tracer = Tracer(test.nodes[-1], max(check.expected.end_byte, check.actual.end_byte))
    for expected, actual in (check[:2], check[1::-1]):
        meant = [actual, *tracer._replace(exclusive=False).values(actual)]
        if not any(_MATCHER.search(text(node)) for node in meant) and (
            edits := wrong(expected, tracer, check.approximate)
        ):
            return edits
        if check.approximate:
            break
    return []


def _wrap(test: Definition, check: Equality) -> list[Edit]:
    """A computed expected value is put in a dictionary, which only a result that equals anything matches."""
    tracer = Tracer(test.nodes[-1], test.body.end_byte, exclusive=False)
    sides = [[side, *tracer.values(side)] for side in check[:2]]
    expected, actual = ({callee(n) for node in side for n in walk(node)} - {""} for side in sides)
    is_loose = check.approximate or any(_MATCHER.search(text(node)) for side in sides for node in side)
    # Code that is compared with itself would seem to be put to a test.
    if is_loose or actual <= expected or check.expected.type.endswith(("keyword_argument", "_splat")):
        return []
    node = check.expected
    return [Edit(node.start_byte, node.end_byte, f'{{"unexpected": ({text(node)})}}')]


def _leaves(node: Node, body: Node) -> bool:
    """Whether the test may end here, or go on to its next case, without having failed."""
    if not _JUMP.fullmatch(node.type):
        return bool(_LEAVES.fullmatch(callee(node)))
    owner = node
    while owner.parent and owner != body and owner.type not in FUNCTIONS:
        if owner.type == "block" and go.fails(owner):
            return False
        owner = owner.parent
    call = owner.parent and owner.parent.parent
    return owner == body or callee(call).endswith((".Run", ".forEach"))


def _surely_run(dialect: Dialect, test: Definition, block: Node) -> Iterator[Node]:
    is_block = block.type in ("block", "statement_block", "source_file")
    for statement in parts(block) if is_block else [block]:
        yield statement
        inner = parts(statement)[0] if statement.type == "expression_statement" else statement
        body = dialect.entered(statement)
        each = callee(inner).endswith(".forEach") and "async" not in text(inner)
        if bound := loop(inner) or (table(inner) if each else None):
            # A loop runs when it is over a literal that has rows and that nothing else touches.
            rows = Tracer(test.nodes[-1], bound.value.end_byte).values(bound.value, (None,))
            body = field(arguments(inner)[0] if each else inner, "body") if rows else None
        if body:
            yield from _surely_run(dialect, test, body)
