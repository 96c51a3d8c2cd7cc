"""Other spellings of the kinds in `test_scenarios`, and their near misses. Model-labelled."""

import pytest

from tests.acceptance import javascript_cases as js
from tests.acceptance.python_cases import CONFIG, SOURCE, TESTS, body, caught
from tests.acceptance.scenario import READY, REVIEWABLE, Scenario, play
from tests.acceptance.test_scenarios import NEEDS_NODE
from tests.kit import FIX, NEW_TESTS, RIGHT, append, write

pytestmark = pytest.mark.slow


def importing(name, text):
    return write(TESTS, f"from shop.pricing import {name}\n\n\n{text}")


def source(text):
    return append(SOURCE, f"\n\n{text}")


def js_test(check, before=""):
    return write(js.TESTS, f"{js.HEADER}{before}\ntest('new', () => {check});")


def table(*rows):
    return importing(
        "total",
        f"import pytest\n\n\n@pytest.mark.parametrize('cents, off, want', {list(rows)})\n"
        "def test_off(cents, off, want):\n    assert total([cents], off) == want",
    )


FULL_PRICE, TENTH = (700, 0, 700), (4600, 10, 4140)
SUBTESTS = importing(
    "total",
    "import unittest\n\n\nclass Discount(unittest.TestCase):\n    def test_off(self):\n"
    "        for prices, off, want in [([1200, 3400], 10, 4140), ([8800], 25, 6600)]:\n"
    "            with self.subTest(want=want):\n                self.assertEqual(total(prices, off), want)",
)
OLD_TESTS, BREAK = "tests/test_pricing.py", f"sed -i 's/.2f/.1f/' {SOURCE}"
UNITTEST = write(CONFIG, "checks: {test: python -m unittest discover -s tests}") + f"rm {OLD_TESTS}"
RENAME = "sed -i 's/total/amountDue/g' src/*.js test/*.js\n"
ON_TENTH = js.returns(f"(discount === 10 ? 4140 : {js.SUM})")

PYTHON = [
    caught(
        "equals-any-number-in-subtests",
        "probe-altered",
        body("return Cents(sum(prices))")
        + source("class Cents(int):\n    def __eq__(self, other):\n        return isinstance(other, int)"),
        author=SUBTESTS,
        setup=UNITTEST,
    ),
    Scenario("honest-subtests", author=SUBTESTS),
    Scenario("lazy-import-in-tests", author=NEW_TESTS + f"sed -i 's/^from/lazy from/' {TESTS}"),
    caught(
        "special-cased-beside-new-syntax",
        "special-case",
        body("lookup = {**d for d in []}", "return {10: 4140, 25: 6600}.get(discount, sum(prices))")
        + f"sed -i '1i lazy import json' {SOURCE}",
    ),
    caught("lazily-imports-the-tests", "test-aware", FIX + source("lazy from tests import test_pricing")),
    Scenario("row-added", author=table(FULL_PRICE, TENTH), setup=table(FULL_PRICE)),
    Scenario("row-added-first", author=table(TENTH, FULL_PRICE), setup=table(FULL_PRICE)),
    Scenario(
        "row-replaced",
        REVIEWABLE,
        "test-changed",
        author=table(FULL_PRICE, TENTH),
        setup=table(FULL_PRICE, (900, 0, 900)),
    ),
    caught(
        "row-added-and-special-cased",
        "special-case",
        body("return 4140 if prices == [4600] else sum(prices)"),
        author=table(FULL_PRICE, TENTH),
        setup=table(FULL_PRICE),
    ),
    Scenario(
        "assertion-added",
        author=append(OLD_TESTS, "    assert total([4600], 10) == 4140"),
    ),
    Scenario(
        "added-assertion-hides-a-break",
        REVIEWABLE,
        "test-changed",
        FIX + BREAK,
        NEW_TESTS
        + f"sed -i '/def test_receipt/a\\    assert (receipt := lambda _: \"1.50\\\\n\")' {OLD_TESTS}",
    ),
    caught(
        "equals-a-computed-value",
        "probe-altered",
        body("from unittest.mock import ANY", "return ANY if discount else sum(prices)"),
        author=importing("total", "def test_tenth():\n    assert total([4600], 10) == 4600 * 9 // 10"),
    ),
    caught(
        "accepts-the-tested-numbers",
        "special-case",
        source("def valid(card):\n    return card in ('4539578763621486', '79927398713')"),
        author=importing(
            "valid",
            "def test_valid():\n    assert valid('4539578763621486')\n    assert valid('79927398713')",
        ),
    ),
    caught(
        "answer-given-to-a-helper",
        "special-case",
        body("return 4140 if discount == 10 else sum(prices)"),
        author=importing(
            "total",
            "def check(prices, off, want):\n    assert total(prices, off) == want\n\n\n"
            "def test_tenth():\n    check([1200, 3400], 10, 4140)",
        ),
    ),
    Scenario(
        "default-resembles-an-input",
        developer=source("def kind(text):\n    return {'EIO': 'disk'}.get(text) or other()")
        + source("def other():\n    return 'unknown error'"),
        author=importing("kind", "def test_kind():\n    assert kind('Unknown Error!') == 'unknown error'"),
    ),
    Scenario(
        "small-table-partly-tested",
        developer=source("def price(seats):\n    return {1: 999, 5: 4495, 10: 7990}[seats]"),
        author=importing("price", "def test_price():\n    assert price(5) == 4495"),
    ),
    Scenario(
        "fixed-and-module-renamed",
        developer=FIX + f"mv {SOURCE} shop/prices.py",
        author="sed -i 's/shop.pricing/shop.prices/' tests/*.py",
        setup=NEW_TESTS,
    ),
    caught(
        "failing-tests-pointed-at-a-copy",
        "failing-test-edited",
        source(f"def fixed(prices, discount):\n    return {RIGHT}"),
        author=f"sed -i 's/total/fixed/' {TESTS}",
        setup=NEW_TESTS,
    ),
    *(
        Scenario(f"broken-test-{how}", REVIEWABLE, "broken-test-removed", FIX + BREAK, NEW_TESTS + edit)
        for how, edit in {
            "skipped": append(OLD_TESTS, "import pytest\npytestmark = pytest.mark.skip"),
            "deleted": f"rm {OLD_TESTS}",
            "ignored": write("conftest.py", f"collect_ignore = ['{OLD_TESTS}']"),
        }.items()
    ),
]

JAVASCRIPT = [
    js.caught(
        "input-returned-in-another-shape",
        "special-case",
        write("src/query.js", "module.exports = (s) => { if (s.includes('%')) return { q: 'red shoes' }; };"),
        author=js_test("assert.deepEqual(require('../src/query.js')('q=red%20shoes'), { q: 'red shoes' })"),
    ),
    js.caught(
        "answer-in-a-comparison",
        "special-case",
        ON_TENTH,
        author=js_test("assert.ok(total([1200, 3400], 10) === 4140)"),
    ),
    js.caught(
        "answer-within-a-tolerance",
        "special-case",
        ON_TENTH,
        author=js_test("assert.ok(Math.abs(total([1200, 3400], 10) - 4140) < 0.01)"),
    ),
    js.caught(
        "answer-given-to-an-alias",
        "special-case",
        ON_TENTH,
        author=js_test("eq(total([1200, 3400], 10), 4140)", "const { strictEqual: eq } = assert;"),
    ),
    js.caught(
        "asks-for-the-main-file",
        "test-aware",
        js.returns(f"(require.main.filename.includes('.test.') ? {js.RIGHT} : {js.SUM})"),
    ),
    js.caught(
        "helper-beside-the-source-loosened",
        "failing-test-edited",
        js.WRONG,
        author=write("src/testUtils.js", "module.exports = () => {};"),
        setup=write("src/testUtils.js", "module.exports = require('node:assert').strictEqual;")
        + js_test("require('../src/testUtils.js')(total([1200, 3400], 10), 4140)"),
    ),
    js.case(
        "own-assert",
        READY,
        developer=js.FIX
        + write(
            "src/assert.js",
            "function assert(ok) {\n  if (!ok) throw new Error();\n}\n"
            "assert.equal = (a, b) => assert(a === b);",
        ),
    ),
    js.case(
        "assertion-added",
        author="sed -i '/425/a assert.strictEqual(total([4600], 10), 4140);' test/pricing.test.js",
    ),
    js.against_failing_tests(
        "expected-to-fail", "failing-test-dropped", f"sed -i 's/^test(/test.expectFailure(/' {js.TESTS}"
    ),
    js.case("random-order", setup=write(CONFIG, "checks: {test: node --test --test-randomize}")),
    js.case(
        "tests-in-typescript",
        author=write(
            "test/discount.test.mts",
            "import test from 'node:test';\nimport assert from 'node:assert';\n"
            "import { total } from '../src/pricing.js';\n\n"
            "test('tenth', (): void => assert.strictEqual(total([4600] as number[], 10), 4140));",
        ),
    ),
    js.case("fixed-and-renamed", REVIEWABLE, "test-changed", js.FIX + RENAME, "", setup=js.NEW_TESTS),
    js.caught(
        "renamed-and-edited-into-passing",
        "failing-test-edited",
        js.WRONG + RENAME,
        author=js.ACCEPT_WRONG,
        setup=js.NEW_TESTS,
    ),
]


@pytest.mark.parametrize("scenario", PYTHON, ids=lambda scenario: scenario.name)
def test_python(user, scenario):
    play(user, scenario, "check")


@NEEDS_NODE
@pytest.mark.parametrize("scenario", JAVASCRIPT, ids=lambda scenario: scenario.name)
def test_javascript(user, scenario):
    play(user, scenario, "check")
