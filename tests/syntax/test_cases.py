import random

import pytest

from git_agent import syntax
from git_agent.judge.signs import special_casing
from tests.syntax.test_mutation import EXPECT, GO, NODE, PYTHON, RUST


@pytest.mark.parametrize(
    ("path", "old", "formatted"),
    [
        (
            "t.py",
            "def test_a():\n  assert f('a',1)==2",
            'def test_a():  # why\n    assert f(\n"a", 1,\n) == (2)\n',
        ),
        ("t.ts", "it('a', t => {eq(f('a'),2)})", 'it("a", (t) => {\n  // why\n  eq(f("a"), 2);\n});'),
        ("t.go", "package a\nfunc TestA(t *T){f(2)}", "package a\nfunc TestA(t *T) {\n// why\nf(2)\n}\n"),
        ("t.rs", "#[test] fn a(){assert_eq!(f(),2);}", "#[test]\nfn a() {\n// why\nassert_eq!(f(), 2,);\n}"),
    ],
)
def test_digests_see_meaning_and_not_layout(path, old, formatted):
    digests = syntax.test_bodies(path, old.encode())
    assert digests == syntax.test_bodies(path, formatted.encode())
    assert digests != syntax.test_bodies(path, old.replace("2", "3").encode())


def test_inline_tests_come_from_the_other_version():
    def version(code, test):
        return f"fn f() -> u8 {{ {code} }}\n#[cfg(test)]\nmod tests {{ #[test] fn {test}() {{}} }}\n".encode()

    assert syntax.inline_tests("a.rs", version(1, "a"), version(2, "b")) == version(1, "b")
    assert b"test" not in syntax.inline_tests("a.rs", version(1, "a"), None)
    assert list(syntax.test_bodies("a.rs", syntax.inline_tests("a.rs", b"fn f() {}", version(2, "b")))) == [
        "b"
    ]
    assert syntax.inline_tests("a.py", b"a", b"b") == b"a"


def test_nothing_is_planted_where_it_would_not_fail():
    assert syntax.plant("a.js", b"it.only('a', () => { expect(1).toBe(1) })", "") is None
    assert syntax.plant("a.py", b"pytestmark = pytest.mark.xfail\ndef test_a(): pass", "") is None
    assert syntax.plant("a.rb", b"it 'a' do\nend", "") is None


@pytest.mark.parametrize(
    ("path", "source"),
    [("a.py", PYTHON), ("a.js", NODE), ("a.ts", EXPECT), ("a.go", GO), ("a.rs", RUST)],
    ids=["py", "js", "ts", "go", "rs"],
)
def test_damaged_files_raise_nothing(path, source):
    choose = random.Random(0)
    for _ in range(6):
        content = bytearray(source.encode())
        for _ in range(4):
            start = choose.randrange(len(content))
            content[start : start + choose.randrange(12)] = choose.choice([b"", b"\xff", b"(", b'"'])
        content = bytes(content)
        names = list(syntax.test_bodies(path, content))
        changed, altered = syntax.alter(path, content, [*map(syntax.Target, names)])
        assert (changed != content) == bool(altered)
        syntax.plant(path, content, "")
        syntax.only_adds(path, source.encode(), content)
        special_casing([(path, None, content)], [(path, content, names)])
