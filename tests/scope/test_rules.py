import pytest

from git_agent.change import ABSENT, EXECUTABLE, FILE, SUBMODULE, SYMLINK, Change
from git_agent.scope import Paths, describe, violations
from tests.scope.test_paths import MIXED


def refused(path, old, new, writes, mode=FILE, allow=()):
    """A blob's id is its text here."""
    change = Change(path, ABSENT if old is None else FILE, ABSENT if new is None else mode, old, new)
    return [found.path_class for found in violations([change], writes, Paths({}), str.encode, allow=allow)]


def test_every_kind_of_change_counts():
    for old, new, mode in [(None, "a", FILE), ("a", "b", FILE), ("a", None, FILE), ("a", "a", EXECUTABLE)]:
        assert refused("tests/a.py", old, new, ["source"], mode) == ["tests"]
        assert refused("a.py", old, new, [], mode) == ["source"]
        assert refused("tests/a.py", old, new, ["tests/*.py"], mode) == []
        assert refused("tests/a.py", old, new, [], mode, allow=["tests"]) == []
    for mode in (SYMLINK, SUBMODULE):
        assert refused("pkg/tests", None, "a", ["source"], mode) == ["tests"]
    assert refused("vendor/a.py", "a", "b", ["source", "!vendor/"]) == ["source"]


@pytest.mark.parametrize("path", MIXED)
def test_parts_of_mixed_files(path):
    old = MIXED[path]
    assert refused(path, old, old.replace("CODE", "x"), ["source"]) == []
    assert refused(path, old, old.replace("SUITE", "x"), ["source"]) == ["test-config"]
    assert refused(path, old, old.replace("SUITE", "x"), ["test-config"]) == []
    assert refused(path, old, None, ["source"]) == ["test-config"]
    assert refused(path, None, old, ["test-config"]) == ["source"]
    assert refused(path, old, "elsewhere", ["source"], SYMLINK) == ["test-config"]


# Capitals mark the places where something is inserted.
FILES = {
    "test_a.py": "from a import f\nTOP\nclass TestA:\n    ABOVE\n    def test_a(self):\n        FIRST\n"
    "        assert f(1) == abs(2)\n    MEMBER\n@pytest.mark.parametrize('x', [1, ROW])\ndef test_b(x, db):\n"
    "    assert f(x)\nEND\n",
    "a.test.js": "const { f } = require('./a');\nTOP\ndescribe('a', () => {\n  it('a', () => {\n    FIRST\n"
    "    expect(f(1)).toBe(2);\n  });\n  MEMBER\n});\nEND\n",
    "a_test.go": 'TOP\npackage a\nimport "testing"\nfunc TestA(t *testing.T) {\nFIRST\n'
    "for _, c := range []int{1, ROW} { f(c) }\n}\nEND\n",
    "tests/a.rs": "use a::f;\nTOP\nABOVE\n#[test]\nfn a() {\nFIRST\nassert!(f());\n}\nEND\n",
    "FooTest.java": "class Foo {\n  MEMBER\n  ABOVE\n  @Test\n  void a() {\n    FIRST\n    f();\n  }\n}\n",
    "a_spec.rb": "describe A do\n  it 'a' do\n    FIRST\n    f\n  end\n  MEMBER\nend\n",
    "SPEC.md": "One.\nEND\n",
}


def inserted(path, place, text):
    old, new = FILES[path], FILES[path].replace(place, text)
    for mark in ("TOP", "ABOVE", "FIRST", "MEMBER", "ROW", "END"):
        old, new = old.replace(mark, ""), new.replace(mark, "")
    return refused(path, old, new, None)


@pytest.mark.parametrize(
    "edit",
    [
        (
            "test_a.py",
            "END",
            "@pytest.fixture\ndef cart():\n    return 1\ndef test_c(cart):\n    assert cart",
        ),
        ("test_a.py", "TOP", "import json\nfrom a import g\nLIMIT = 3"),
        ("test_a.py", "import f", "import g, f"),
        ("test_a.py", "TOP", "lazy import json\nlazy from a import g"),
        ("test_a.py", "END", "def test_c():\n    assert f({**d for d in g()}) == [*r for r in g()]"),
        ("test_a.py", "END", "def same[T = int](x: T):\n    return t'{x}'"),
        ("test_a.py", "MEMBER", "def test_b(self):\n        return"),
        ("test_a.py", "END", "class TestB(Base):\n    def setUp(self):\n        self.x = 1"),
        ("test_a.py", "ROW", "2"),
        ("test_a.py", "FIRST", "assert f(0) == 0"),
        ("a.test.js", "MEMBER", "it('b', async () => { jest.spyOn(a, 'b'); });"),
        ("a.test.js", "{ f }", "{ f, g }"),
        ("a.test.js", "TOP", "import defer * as b from './b';\nimport source c from './c.wasm';"),
        ("a.test.js", "TOP", "import source from './b';\nimport defer, { c } from './c';"),
        ("a.test.js", "MEMBER", "it('b', async () => { await import.source('./c.wasm'); });"),
        ("a.test.js", "END", "describe('b', () => { beforeEach(() => {}); it('c', () => {}); });"),
        ("a_test.go", "END", "func TestB(t *testing.T) {}"),
        ("a_test.go", 'import "testing"', 'import (\n"fmt"\n"testing"\n)'),
        ("a_test.go", "ROW", "2"),
        ("tests/a.rs", "TOP", "use a::{g, h};\n#[test]\nfn b() {}"),
        ("FooTest.java", "MEMBER", "@Test\n  void b() {\n    f();\n  }"),
        ("a_spec.rb", "MEMBER", "it 'b' do\n    f\n  end"),
        ("tests/a.rs", "TOP", "#![allow(clippy::eq_op)]"),
        ("SPEC.md", "END", "Two."),
    ],
)
def test_additions(edit):
    assert inserted(*edit) == []


@pytest.mark.parametrize(
    "edit",
    [
        ("test_a.py", "FIRST", "return"),
        ("test_a.py", "ABOVE", "@pytest.mark.skip"),
        ("test_a.py", "TOP", "pytestmark = pytest.mark.skip"),
        ("test_a.py", "END", "def test_b():\n    pass"),
        ("test_a.py", "END", "test_b = None"),
        ("test_a.py", "END", "del test_b"),
        ("test_a.py", "END", "def abs(x):\n    return 3"),
        ("test_a.py", "END", "from fake import f"),
        ("test_a.py", "END", "lazy from fake import f"),
        ("test_a.py", "END", "def test_c():\n    f({**d for d in g()})\ntest_b = None"),
        ("test_a.py", "END", "def test_c():\n    assert f(1 +)"),
        ("test_a.py", "END", "@pytest.fixture(autouse=True)\ndef quiet():\n    pass"),
        ("test_a.py", "END", "_ = patch('a.f').start()"),
        ("test_a.py", "END", "class Quiet:\n    TestA.test_a = None"),
        ("test_a.py", "MEMBER", "def setup_method(self):\n        pass"),
        ("test_a.py", "abs(2)", "abs(3)"),
        ("a.test.js", "FIRST", "return;"),
        ("a.test.js", "TOP", "import defer * as f from './fake';"),
        ("a.test.js", "END", "it.only('b', () => {});"),
        ("a.test.js", "END", "describe('b', () => { it.only('b', () => {}); });"),
        ("a.test.js", "END", "test('b', { only: true }, () => {});"),
        ("a.test.js", "TOP", "jest.mock('./a');"),
        ("a.test.js", "MEMBER", "beforeEach(() => {});"),
        ("a.test.js", "MEMBER", "function f() { return 2; }"),
        ("a_test.go", "FIRST", "t.Skip()"),
        ("a_test.go", "TOP", "//go:build never\n"),
        ("a_test.go", "END", "func TestMain(m *testing.M) {}"),
        ("tests/a.rs", "ABOVE", "#[ignore]"),
        ("tests/a.rs", "TOP", "#![cfg(any())]"),
        ("FooTest.java", "ABOVE", "@Disabled"),
        ("FooTest.java", "FIRST", "if (true) return;"),
        ("a_spec.rb", "FIRST", "skip"),
    ],
)
def test_insertions_that_weaken(edit):
    assert inserted(*edit) == ["tests"]


def test_describe():
    assert "read-only" in describe([])
    assert "new cases" in describe(None)
    assert describe(["tests"], ["docs/"]).startswith(
        "You may change: tests and their data; paths that match `docs/`."
    )
