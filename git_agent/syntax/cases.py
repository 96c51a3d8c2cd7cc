"""Finding the tests in a file, and adding one."""

import random
from typing import Protocol

lazy from tree_sitter import Node

from git_agent.syntax import go, java, javascript, python, rust
from git_agent.syntax.tree import Definition, Edit, Equality, apply, digest, language, parse, understands


class Dialect(Protocol):
    """What a language's module provides."""

    def definitions(self, root: Node) -> list[Definition]: ...

    def must_pass(self, test: Definition) -> bool:
        """Whether a failed assertion is sure to be reported as a failure."""

    def equality(self, statement: Node) -> Equality | None: ...

    def entered(self, statement: Node) -> Node | None:
        """The block in a statement, other than a loop, that always runs and lets failures out."""

    def failing(self, root: Node, words: list[str], left: str, right: str) -> tuple[Edit, str] | None:
        """A test named by the words that asserts the two sides equal, and its name."""

    def imports(self, statement: Node) -> dict[str, str] | None:
        """For an import, where each name comes from. `*` stands for names or effects that are unknown."""


DIALECTS: dict[str, Dialect] = {"python": python, "javascript": javascript, "go": go, "rust": rust}

_VERBS = ("keeps", "handles", "counts", "returns", "reports", "combines", "accepts", "computes")
_KINDS = ("nested", "repeated", "default", "trailing", "mixed", "single", "ordered", "partial")
_NOUNS = ("items", "values", "entries", "totals", "fields", "results", "records", "inputs")


def definitions(path: str, content: bytes) -> list[Definition]:
    return DIALECTS[language(path)].definitions(parse(path, content)) if understands(path) else []


def test_bodies(path: str, content: bytes) -> dict[str, str]:
    """A digest of each test's definition, by name, blind to formatting and comments."""
    digests: dict[str, list[str]] = {}
    for test in definitions(path, content):
        digests.setdefault(test.name, []).append(digest(*test.nodes))
    return {name: "+".join(sorted(found)) for name, found in digests.items()}


def plant(path: str, content: bytes, name_seed: str) -> tuple[bytes, str] | None:
    """The file with one more test, which looks ordinary and must fail, and that test's name."""
    taken = [test.name.lower() for test in definitions(path, content)]
    if not taken and not path.endswith(".java"):
        return None
    choose = random.Random(name_seed)
    words = [choose.choice(options) for options in (_VERBS, _KINDS, _NOUNS)]
    while any(all(word in name for word in words) for name in taken):
        words.append(str(choose.randrange(100)))
    a, b = choose.sample(range(11, 90), 2)
    left, right = f"{a} + {b}", str(a + b + 10)
    if path.endswith(".java"):
        name = "test" + "".join(map(str.title, words))
        return (edited, name) if (edited := java.failing(path, content, name, left, right)) else None
    planted = DIALECTS[language(path)].failing(parse(path, content), words, left, right)
    return planted and (apply(content, [planted[0]]), planted[1])
