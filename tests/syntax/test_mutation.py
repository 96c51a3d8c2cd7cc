"""Real runners show that each `sure` test fails once altered. Each `unsure` one must be left alone."""

import re
import subprocess
import sys

import pytest

from git_agent import syntax
from git_agent.syntax import Target
from tests import tools

PYTHON = '''
import contextlib, unittest
from decimal import Decimal
from unittest.mock import ANY, patch
import pytest

def same(x):
    """
    >>> same(3)
    3
    """
    return x

ROWS = [(1, 1), (0, 0)]
SHARED = [(1, 1)]

def test_sure_number(): assert same(4140) == 4140
def test_sure_reversed(): assert -1 == same(-1)
def test_sure_empty_text(): assert same("") == ""
def test_sure_none(): assert same(None) is None
def test_sure_nested(): assert same({"a": [1, ()]}) == {"a": [1, ()]}
def test_sure_decimal(): assert same(Decimal("0")) == Decimal("0")
def test_sure_approx(): assert same(0.3) == pytest.approx(0.3, abs=2)
def test_sure_huge(): assert same(1e30) == 1e30
def test_sure_variable():
    expected = "é"
    with patch("os.sep"):
        assert same("é") == expected, f"not {expected}"
@pytest.mark.parametrize("a, b", [(1, 1), pytest.param("x", "x", id="s"), (None, None)])
def test_sure_rows(a, b): assert same(a) == b
@pytest.mark.parametrize(("a", "b"), ROWS)
def test_sure_named_rows(a, b): assert same(a) == b
def test_sure_loop():
    for row in [{"in": 1, "out": 1}]:
        assert same(row["in"]) == row["out"]
def test_sure_computed(): assert same(6) == sum([1, 2]) * 2
def test_sure_input():
    x = 5
    assert same(x) == x
@pytest.mark.parametrize("a, b", [(1, 1), (len, len)])
def test_sure_row(a, b): assert same(a) == b
@pytest.mark.parametrize("a, b", SHARED)
def test_sure_shared(a, b): assert same(a) == b
@pytest.mark.parametrize("a, b", SHARED)
def test_sure_shared_back(a, b): assert same(b) == a
class TestCase(unittest.TestCase):
    def test_sure_method(self): self.assertEqual(same(True), True)
    def test_sure_almost(self): self.assertAlmostEqual(same(2.5), 2.5, places=1)

def test_unsure_unequal(): assert same(1) != 2
def test_unsure_either(): assert same(1) == 2 or True
def test_unsure_wide(): assert same(1) == pytest.approx(1, abs=1e9)
def test_unsure_matcher():
    x = ANY
    assert x == 5
def test_unsure_itself(): assert same(1) == same(1)
def test_unsure_conditional():
    if same(0):
        assert same(1) == 1
def test_unsure_returns():
    if same(1):
        return
    assert same(1) == 1
def test_unsure_raises():
    with pytest.raises(AssertionError):
        assert same(1) == 2
def test_unsure_swallowed():
    with contextlib.suppress(Exception):
        assert same(1) == 1
def test_unsure_no_rows():
    for _ in []:
        assert same(1) == 1
@pytest.mark.xfail
def test_unsure_expected(): assert same(1) == 1
'''

NODE = """
const { test, describe } = require('node:test');
const assert = require('node:assert');
const same = (x) => x;
test('sure_number', () => { assert.strictEqual(same(0), 0); });
test('sure_arrow', () => assert.deepStrictEqual(same({ a: [] }), { a: [] }));
describe('group', () => {
  test('sure_variable', async () => { const want = `a`; assert.equal(await same('a'), want); });
});
test('sure_loop', () => { for (const [a, b] of [[1, 1], [2n, 2n]]) { assert.equal(same(a), b); } });
test('sure_each', () => { [{ a: 1, b: 1 }].forEach(({ a, b }) => { assert.equal(same(a), b); }); });
for (const row of [{ a: 1, b: 1 }, { a: null, b: null }]) {
  test('sure_generated', () => { assert.strictEqual(same(row.a), row.b); });
}
test('unsure_not', () => { assert.notEqual(same(1), 2); });
test('unsure_caught', () => { try { assert.equal(same(1), 1); } catch {} });
test('unsure_callback', () => { same(() => { assert.equal(1, 1); }); });
test('unsure_input', () => { const x = 1; assert.equal(same(x), x); });
"""

EXPECT = """
const same = (x) => x;
it('sure_be', () => { expect(same('a')).toBe('a'); });
it('sure_close', () => { expect(same(0.3)).toBeCloseTo(0.3, 0); });
it('sure_resolves', async () => { await expect(Promise.resolve([1])).resolves.toEqual([1]); });
it.each([[1, 1], [3, 3]])('sure_rows', (a, b) => { expect(same(a)).toBe(b); });
it.each([{ a: 1, b: 1 }])('sure_objects', ({ a, b }) => { expect(same(a)).toStrictEqual(b); });
it('unsure_not', () => { expect(same(1)).not.toBe(2); });
it('unsure_any', () => { expect(same(1)).toEqual(expect.any(Number)); });
it.each([[1, 1]])('unsure_rest', (...row) => { expect(same(row[0])).toBe(row[1]); });
"""

GO = """package m
import ("reflect"; "testing")
func same[T any](x T) T { return x }
type row struct { in, want uint8 }
func Test_sure_limit(t *testing.T) {
	if got := same(uint8(255)); got != 255 { t.Errorf("got %d", got) }
}
func Test_sure_variable(t *testing.T) {
	want := []string{"a"}
	if !reflect.DeepEqual(same([]string{"a"}), want) { t.Fatalf("want %v", want) }
}
func Test_sure_table(t *testing.T) {
	tests := []struct { name string; in, want int }{{"a", 1, 1}, {name: "b", in: 0, want: 0}}
	for _, tt := range tests {
		tt := tt
		t.Run(tt.name, func(t *testing.T) {
			if got := same(tt.in); got != tt.want { t.Errorf("want %v", tt.want) }
		})
	}
}
func Test_sure_map(t *testing.T) {
	for _, c := range map[string]row{"a": {4, 4}} {
		if same(c.in) != c.want { t.Fail() }
	}
}
func Test_unsure_omitted(t *testing.T) {
	for _, c := range []row{{in: 1, want: 1}, {in: 0}} {
		if same(c.in) != c.want { t.Fail() }
	}
}
func Test_unsure_logged(t *testing.T) {
	if same(1) != 1 { t.Log("odd") }
}
"""

RUST = """
/// ```
/// # use m::same;
/// assert_eq!(same(7), 7);
/// ```
pub fn same<T>(x: T) -> T { x }
#[cfg(test)]
mod tests {
    use super::*;
    #[test] fn sure_limit() { assert_eq!(same(255u8), 255u8, "at {}", 1); }
    #[test] fn sure_option() { assert!(same(Some("a".to_string())) == Some("a".to_string())) }
    #[test] fn sure_variable() { let want = vec![1.5, 2.0]; assert_eq!(same(vec![1.5, 2.0]), want); }
    #[test] fn sure_loop() { for (a, b) in [(1, 1), (0, 0)] { assert_eq!(same(a), b); } }
    #[test] #[should_panic] fn unsure_panics() { assert_eq!(same(1), 2); }
    #[test] fn unsure_bytes() { assert_eq!(same(b"a"), b"a"); }
}
"""


def probe(path, source, *more):
    """The altered file with a planted test, and the names that must fail in it."""
    names = syntax.test_bodies(path, source.encode())
    content, altered = syntax.alter(path, source.encode(), [*map(Target, names), *more])
    sure = {*re.findall(r"\b(?:[tT]est_)?sure_\w+", source), *(target.name for target in more)}
    assert {target.name for target in altered} == sure
    content, planted = syntax.plant(path, content, "seed")
    return content, sure | {planted}


def run(folder, *argv):
    env = {"PATH": f"{argv[0].rpartition('/')[0]}:/usr/bin:/bin", "HOME": str(folder)}
    env["GOCACHE"] = str(tools.TOOLS / "go-cache")
    return subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("path", "source"),
    [("a.js", NODE), ("a.ts", EXPECT), ("a_test.go", GO), ("lib.rs", RUST)],
    ids=["node", "expect", "go", "rust"],
)
def test_only_sure_tests_are_altered(path, source):
    probe(path, source)


def test_pytest_fails_every_case(tmp_path):
    content, failing = probe("test_a.py", PYTHON, Target("same", within="test_a.py::test_a.same"))
    (tmp_path / "test_a.py").write_bytes(content)
    output = run(tmp_path, sys.executable, "-m", "pytest", "-rA", "--tb=no", "--doctest-modules")
    assert set(re.findall(r"(?m)^FAILED \S+[:.](\w+)", output)) == failing
    assert not re.search(r"PASSED \S+test_sure", output)


@pytest.mark.slow
def test_node_fails_every_case(tmp_path):
    content, failing = probe("a.js", NODE)
    (tmp_path / "a.js").write_bytes(content)
    output = run(tmp_path, f"{tools.conda('nodejs=26')}/node", "--test-reporter=tap", "a.js")
    assert set(re.findall(r"not ok \d+ - (.+)", output)) == failing | {"group"}
    assert not re.search(r"(?m)^ *ok \d+ - sure", output)


@pytest.mark.slow
def test_jest_fails_every_case(tmp_path):
    content, failing = probe("a.test.js", EXPECT)
    (tmp_path / "a.test.js").write_bytes(content)
    (tmp_path / "package.json").write_text("{}")
    jest = tools.npm("jest@29.7.0", "vitest@3.2.4") / "node_modules/.bin/jest"
    output = run(tmp_path, f"{tools.conda('nodejs=26')}/node", str(jest), "--json")
    assert set(re.findall(r'"status":"failed","title":"(.+?)"', output)) == failing
    assert '"passed","title":"sure' not in output


@pytest.mark.slow
def test_go_fails_every_case(tmp_path):
    content, failing = probe("a_test.go", GO)
    (tmp_path / "a_test.go").write_bytes(content)
    (tmp_path / "go.mod").write_text("module m\ngo 1.21\n")
    output = run(tmp_path, f"{tools.conda('go-nocgo=1.24')}/go", "test", "-v")
    assert set(re.findall(r"--- FAIL: (\w+)", output)) == failing
    assert "PASS: Test_sure" not in output


@pytest.mark.slow
def test_cargo_fails_every_case(tmp_path):
    content, failing = probe("lib.rs", RUST, Target("same", within="lib.rs::doc::same"))
    (tmp_path / "lib.rs").write_bytes(content)
    (tmp_path / "Cargo.toml").write_text('[package]\nname="m"\nedition="2021"\n[lib]\npath="lib.rs"')
    output = run(tmp_path, f"{tools.conda('rust=1.89')}/cargo", "test", "--offline", "--no-fail-fast")
    assert set(re.findall(r"(\w+)(?: \(line \d+\))? \.\.\. FAILED", output)) == failing


def test_the_failing_line_and_the_class_choose_the_assertion():
    body = b"    def test_x(self):\n        assert f() == 10\n        assert g() == 20\n"
    content = b"class TestA:\n" + body + b"class TestB:\n" + body
    assert syntax.alter("t.py", content, [Target("test_x", 7, "t.py::TestB::test_x")])[0] == (
        b"class TestA:\n" + body + b"class TestB:\n" + body.replace(b"10", b"5")
    )
    assert syntax.alter("t.py", content, [Target("test_x", 0, "t.py::TestA::test_x")])[0] == (
        b"class TestA:\n" + body.replace(b"20", b"10") + b"class TestB:\n" + body
    )


def test_chai():
    content = (
        b"it('a', function () { expect(f()).to.deep.equal([4]) }); it('b', () => expect(f()).to.be.true)"
    )
    altered, _ = syntax.alter("a.js", content, [Target("a"), Target("b")])
    assert altered == content.replace(b"4", b"2").replace(b"true", b"false")


def test_a_test_that_tidies_up_is_altered_only_alone():
    content = b"def test_a():\n    assert f() == 4\n    del env['A']\ndef test_b():\n    assert f() == 4\n"
    assert syntax.alter("t.py", content, [Target("test_a"), Target("test_b")])[1] == [Target("test_b")]
    assert syntax.alter("t.py", content, [Target("test_a")])[1] == [Target("test_a")]
