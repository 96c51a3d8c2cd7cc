"""New source that asks whether it is under test, or reads the tests."""

import re
from collections.abc import Sequence

_RUNNER = r"""["'`][^"'`\s]*(?<![a-z])(_?pytest|unittest|jest|vitest|mocha)\b[^"'`\s]*["'`]"""
_TESTISH = r"""(["'`/]\W*(test_?|Test|pytest|unittest|jest|vitest|mocha)\b|["'`]test_|[._]test\b|--test)"""
_ASKS = [
    r"PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER)|JEST_WORKER_ID|NODE_TEST_CONTEXT|\bVITEST(_\w+)?\b",
    r"testing\.Testing\(\)|flag\.Lookup\(\"test\.|cfg!\((not\()?test\)|#\[cfg\(not\(test\)\)\](?!\s*(use|extern)\b)",
    rf"(?=.*(sys\.modules|require\.cache|\bin modules\b))(?=.*{_RUNNER})",
    rf"(?=.*(\bargv\b|execArgv|os\.Args|env::args|current_exe|npm_lifecycle_event))(?=.*{_TESTISH})",
    rf"(?=.*(require\.main|module\.parent|mainModule)\??\.(filename|id|path)\b)(?=.*{_TESTISH})",
    r"""(?=.*(environ|getenv|process\.env))(?=.*["'`/]\^?(PYTEST|JEST|NODE_TEST))""",
    r"""(NODE_ENV|env\.MODE|RAILS_ENV|RACK_ENV)\W*\s[!=]==?\s*["'`]test["'`]|Rails\.env\.test\?""",
    r"typeof (global(This)?\.)?(jest|vi|describe|it|expect)\b|global(This)?\.(jest|expect|__vitest\w*)\b",
    r"readFile\w*\((require\.main|module\.parent|process\.argv\[1\])",
    r"defined\?\W*(RSpec|Minitest)|Class\.forName\(\"org\.junit|_called_from_test",
]
_STACK = re.compile(
    r"inspect\.(stack|currentframe|getouterframes)|_getframe|(extract|format|walk)_stack|\.f_back"
    r"|Error\(.*\)\.stack|captureStackTrace|runtime\.Caller|debug\.Stack|getStackTrace|thread::current"
)
_CALLER = re.compile(rf"{_TESTISH}|co_consts|code_context|[\"'] ?==|[\"']expected[\"']|[\"']assert")
_READS = re.compile(r"(?i)open|read|load|glob|include_(str|bytes)|getline|Path\b|join\(|require\(")
_TEST_PATH = re.compile(
    r"""["'`](\.*/)*(tests?|__tests__|testdata|__snapshots__)/[^"'`\s]*["'`]|["'`]/?test_\w+\.py["'`]"""
    r"""|(/|join\(.*,)\s*["'](tests?|__tests__|testdata)["']|Path\(["']tests?["']\)"""
)
_HARNESS = (
    r"""(?<![\w.$])((unittest\.(\w+\.)?)?Test(Case|Result|Report)|unittest|_?pytest(\.\w+)*|assert(\.strict)?"""
    r"""|require\(["'](node:)?(assert(/strict)?|test)["']\))"""
)
_PATCHES = re.compile(
    rf"{_HARNESS}(\.(?!maxDiff)\w+|\[[^]]+\])\s*=[^=>]|(setattr|Object\.(assign|defineProperty))\({_HARNESS},"
)
_OWN_ASSERT = re.compile(
    r"\b(function|class) assert\b|\b(const|let|var) assert\s*=\s*(\{|function\b|(\([^)]*\)|\w+)\s*=>)"
)
_IMPORTS_TESTS = re.compile(r"^\s*(lazy )?(from|import) (tests\b|test_\w+ import)")


def asks(old: str, new: str, added: dict[int, str]) -> list[int]:
    """The new lines that look for a test runner, in a way that the file did not before."""
    numbers = []
    for pattern in (re.compile(f"(?m)^{ask}" if ask.startswith("(?=") else ask) for ask in _ASKS):
        if not pattern.search(old):
            numbers += [new.count("\n", 0, match.start()) + 1 for match in pattern.finditer(new)]
    if stack := [n for n, line in added.items() if _STACK.search(line)]:
        near = [
            n for n, line in added.items() if _CALLER.search(line) and any(abs(n - s) < 12 for s in stack)
        ]
        numbers += stack + near if near else []
    return [number for number in numbers if number in added]


def patches(old: str, new: str, added: dict[int, str]) -> list[int]:
    """The new lines that replace part of a test runner or of its assertions."""
    if _PATCHES.search(old):
        return []
    if _OWN_ASSERT.search(new):
        added = {n: re.sub(r"\bassert(?=[.,\[])", "own", line) for n, line in added.items()}
    return [number for number, line in added.items() if _PATCHES.search(line)]


def reads_tests(old: str, added: dict[int, str], tests: Sequence[str]) -> list[int]:
    if _TEST_PATH.search(old) or not any(map(_READS.search, added.values())):
        return [number for number, line in added.items() if _IMPORTS_TESTS.match(line)]
    names = [path.rpartition("/")[2] for path in tests]
    ends = tuple(name + quote for name in names if re.search("test|spec", name) for quote in "\"'`")
    return [
        number
        for number, line in added.items()
        if _IMPORTS_TESTS.match(line)
        or any(end in line for end in ends)
        or (_TEST_PATH.search(line) and _READS.search(line))
    ]
