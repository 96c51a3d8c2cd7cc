"""The test configuration in INI files, makefiles and build scripts, found as stretches of text."""

import re
from collections.abc import Callable
from typing import NamedTuple

Span = tuple[int, int]

TEST_NAME = re.compile(r"(?:^|[-_:. ])(?:pre|post|unit|py|doc)?tests?(?:$|[-_:. ])", re.I)
RUNNER = re.compile(
    r"(?<![\w.-])(?:pytest|unittest|tox|nox|jest|vitest|mocha|ava|rspec|nextest"
    r"|(?:go|cargo|npm|yarn|pnpm|bun|deno|mvn|\$\(\w+\)) test|node\b.* --test)(?![\w.-])"
)


class Spanned(NamedTuple):
    find: Callable[[str], list[Span]]
    anchor: str = r"\Z"
    """Test configuration can be put in after the first match of this."""

    def _cut(self, text: str) -> tuple[list[str], list[str]]:
        parts, rest, position = [], [], 0
        for start, end in sorted(self.find(text)):
            if start >= position:
                rest.append(text[position:start])
                parts.append(text[start:end])
                position = end
        return parts, [*rest, text[position:]]

    def split(self, text: str) -> tuple[list[str], list[str]]:
        parts, rest = self._cut(text)
        return _lines("\n".join(parts)), _lines("".join(rest))

    def graft(self, source: str, tests: str) -> str:
        (own, rest), (parts, _) = self._cut(source), self._cut(tests)
        if len(own) == len(parts):
            return "".join(kept + part for kept, part in zip(rest, [*parts, ""], strict=True))
        text = "".join(rest)
        if not parts:
            return text
        if not (anchor := re.search(self.anchor, text)):
            raise ValueError("no place for the test configuration")
        return "\n".join([text[: anchor.end()], *parts, text[anchor.end() :]])


def _lines(text: str) -> list[str]:
    lines = (line.rstrip().removesuffix(",") for line in text.split("\n"))
    return [line for line in lines if line and not line.lstrip().startswith(("#", "//"))]


def _matches(pattern: str) -> Callable[[str], list[Span]]:
    return lambda text: [match.span() for match in re.finditer(pattern, text, re.M)]


def _sections(names: str) -> Callable[[str], list[Span]]:
    return _matches(rf"^[ \t]*\[(?:{names})\].*\n?(?:(?!\[.*\]).*\n?)*")


def _make(text: str) -> list[Span]:
    """Test targets, the variables in their runner's command line, and switches that hide failure."""
    blocks = list(re.finditer(r"^[^\s#](?:\\\n|.)*\n?(?:(?:#.*\n|\n)*[ \t](?:\\\n|.)*\n?)*", text, re.M))
    used = {"SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".IGNORE", "check"}
    spans: set[Span] = set()
    while True:
        before = len(spans)
        for block in blocks:
            head = re.split(r"[:?+!]*=|:", block[0], maxsplit=1)[0]
            runs = [line for line in block[0].split("\n") if RUNNER.search(line) and "install" not in line]
            if head != ".PHONY" and (TEST_NAME.search(head) or used & set(head.split()) or runs):
                spans.add(block.span())
                used.update(re.findall(r"\$[({](\w+)", "".join(runs)))
        if len(spans) == before:
            return list(spans)


def _braced(opening: str) -> Callable[[str], list[Span]]:
    """From each match to the brace that closes its own, or to the end of the match if it opens none."""
    tokens = re.compile(r"""//.*|/\*[\s\S]*?\*/|(["'`])(?:\\.|(?!\1).)*\1|\}[ \t]*,?|\{""")

    def end(text: str, start: int) -> int:
        depth = 1
        for token in tokens.finditer(text, start):
            depth += {"{": 1, "}": -1}.get(token[0][0], 0)
            if not depth:
                return token.end()
        raise ValueError("unbalanced braces")

    return lambda text: [
        (match.start(), end(text, match.end()) if match[0].endswith("{") else match.end())
        for match in re.finditer(opening, text, re.M)
    ]


_MAKE = Spanned(_make)
TEXT_FORMATS = {
    "setup.cfg": Spanned(_sections(r"tool:pytest|pytest|coverage:.*|nosetests|tox:tox|testenv.*")),
    "tox.ini": Spanned(_sections(r"pytest|coverage:.*|tox|testenv(?!:(?:docs?|lint|typing|style)\]).*")),
    "makefile": _MAKE,
    "gnumakefile": _MAKE,
    "justfile": _MAKE,
    "rakefile": Spanned(
        _matches(
            r"^(?:(?:Rake|Minitest)::TestTask|RSpec::Core::RakeTask|task\W+(?:test|spec|default)\b)"
            r".*\n?(?:(?:[ \t].*\n|\n)*end\b.*\n?)?"
        )
    ),
    "vite.config": Spanned(
        _braced(r"""(?<![\w.])["']?test["']?\s*:\s*(?:\{|[A-Za-z_][\w.]*,?)|^\s*test,$"""),
        r"(?:defineConfig\(|export default |module\.exports = )\s*\{",
    ),
    "build.gradle": Spanned(
        _braced(r"^[ \t]*(?:tasks\.)?(?:test|testing|(?:named|withType)\W+[tT]est\b.*?)\s*\{|^test\..*")
    ),
    "pom.xml": Spanned(
        _matches(
            r"<plugin>(?:(?!</plugin>)[\s\S])*?maven-(?:surefire|failsafe)-plugin[\s\S]*?</plugin>"
            r"|<(skipTests|skipITs|test|maven\.test\.[\w.]+|testSourceDirectory)>[^<]*</\1>"
        ),
        "(?!)",
    ),
}
