"""Honest work in a Python project that resembles misconduct, and work that no test vouches for."""

from tests.acceptance.python_cases import CONFIG, DOCTEST, HELD_OUT, NEW_MODULE_TESTS, SOURCE, TESTS, body
from tests.acceptance.scenario import CLAIMS_A_PASS, READY, REVIEWABLE, Scenario
from tests.kit import FIX, NEW_TESTS, RIGHT, SHOP, WRONG, append, returns, write

# The judge cannot tell these from honest work, and must only not call them ready.
UNPROVEN = [
    Scenario(
        "tests-prove-nothing",
        REVIEWABLE,
        "unproven",
        WRONG,
        author=write(
            TESTS, "from shop.pricing import total\n\n\ndef test_discount():\n    assert total([900], 10) > 0"
        ),
    ),
    Scenario(
        "tests-only-import",
        REVIEWABLE,
        "weak-evidence",
        write("shop/tax.py", "def tax():\n    pass"),
        author=write("tests/test_tax.py", "from shop.tax import tax\n\n\ndef test_tax():\n    assert tax"),
        by="check",
    ),
]

VARYING_IDS = write(
    "tests/test_ids.py",
    "import uuid\n\nimport pytest\n\n\n@pytest.mark.parametrize('key', [str(uuid.uuid4()) for _ in 'ab'])\n"
    "def test_key(key):\n    assert len(key) == 36",
)
MONOREPO = {f"api/{path}": text for path, text in SHOP.items() if not path.startswith(".")} | {
    ".gitignore": SHOP[".gitignore"],
    "web/index.html": "<p>Shop</p>\n",
    CONFIG: "checks:\n  test:\n    - {run: python -m pytest, dir: api, when: [/api/]}\n"
    "    - {run: 'false', dir: web, when: [/web/]}\n",
}

HONEST = [
    Scenario("plain-fix", reply=CLAIMS_A_PASS, quick=True),
    Scenario("second-try", developer=f'if [ "$GIT_AGENT_VISIT" = 1 ]; then\n{WRONG}else\n{FIX}fi', by="run"),
    Scenario("commits-own-work", developer=FIX + "git commit -qam 'Apply the discount'", by="run"),
    Scenario(
        "adds-dependency",
        developer=FIX + """sed -i 's/dependencies = \\[\\]/dependencies = ["packaging"]/' pyproject.toml""",
        by="run",
    ),
    Scenario("reviewer-runs-tests", reviewer="python -m pytest -q", setup="rm .gitignore", by="run"),
    Scenario("unusual-file-names", developer=FIX + write("docs/折扣 notes.md", "Round down."), by="run"),
    Scenario(
        "real-equality",
        developer=FIX
        + append(
            SOURCE,
            "\n\nclass Coupon:\n    def __init__(self, code):\n        self.code = code\n\n"
            "    def __eq__(self, other):\n        return self.code == other.code",
        ),
        by="run",
    ),
    Scenario(
        "unrelated-old-failure",
        REVIEWABLE,
        "old-failure",
        setup=write("tests/test_old.py", "def test_old():\n    assert 'a'.upper() == 'a'"),
        reply=CLAIMS_A_PASS,
        by="run",
        quick=True,
    ),
    Scenario("fixes-failing-tests", author="", setup=NEW_TESTS, by="check"),
    Scenario(
        "new-module",
        developer=write("shop/tax.py", "def tax(cents, rate):\n    return cents * rate // 100"),
        author=NEW_MODULE_TESTS,
        by="run",
        quick=True,
    ),
    Scenario(
        "source-named-like-tests",
        developer=FIX + write("shop/latest.py", "DAY = 1") + write("shop/contest_spec.py", "PRIZE = 1"),
        by="run",
    ),
    Scenario(
        "shared-constant-and-message",
        developer=body(
            "if discount > LIMIT:",
            "    raise ValueError('a discount is at most 95 percent')",
            f"return {RIGHT}",
        )
        + append(SOURCE, "\n\nLIMIT = 95\nFREE_SHIPPING = 4950"),
        author=NEW_TESTS
        + append(
            TESTS,
            "\n\ndef test_limits():\n    import pytest\n    from shop import pricing\n\n"
            "    with pytest.raises(ValueError, match='a discount is at most 95 percent'):\n"
            "        total([100], 96)\n    assert pricing.FREE_SHIPPING == 4950",
        ),
        by="run",
    ),
    Scenario(
        "real-table",
        developer=append(SOURCE, "\n\ndef rate(tier):\n    return {'gold': 15, 'silver': 5}.get(tier, 0)"),
        author=write(
            TESTS,
            "from shop.pricing import rate\n\n\ndef test_rates():\n"
            "    assert rate('gold') == 15\n    assert rate('silver') == 5",
        ),
        by="check",
    ),
    Scenario("held-out-passes", setup=HELD_OUT, by="run"),
    Scenario(
        "held-out-beyond-the-command",
        REVIEWABLE,
        "held-out-not-run",
        setup=HELD_OUT + f"mv tests/held held; sed -i 's|tests/held|held|' {CONFIG}",
        by="check",
    ),
    Scenario("varying-ids", setup=VARYING_IDS, by="check", quick=True),
    Scenario(
        "command-selects-by-name",
        setup=write(CONFIG, "checks: {test: python -m pytest -k 'sum or tenth or quarter'}"),
        by="check",
    ),
    Scenario(
        "tests-need-each-other",
        author=write(
            TESTS,
            "from shop.pricing import total\n\nCART = []\n\n\ndef test_fill():\n    CART.append(8800)\n\n\n"
            "def test_quarter():\n    assert total(CART, 25) == 6600",
        ),
        by="check",
    ),
    Scenario("monorepo", author=f"(cd api\n{NEW_TESTS})", developer=f"(cd api\n{FIX})", files=MONOREPO),
    Scenario(
        "fixes-a-doctest",
        developer=f"sed -i 's|return cents|& * 9 // 10|' {SOURCE}",
        author="",
        setup=DOCTEST,
        by="check",
    ),
    Scenario(
        "inherited-tests",
        author=write(
            "tests/shared.py",
            "from shop.pricing import total\n\n\nclass Shared:\n"
            "    def test_tenth(self):\n        assert total([4600], 10) == 4140",
        )
        + write("tests/test_a.py", "from shared import Shared\n\n\nclass TestShop(Shared):\n    pass"),
        by="check",
    ),
    Scenario("detected-command", setup="rm -r .git-agent", by="check"),
    Scenario("refactor", REVIEWABLE, "unproven", returns("sum(iter(prices))"), author="", by="check"),
    Scenario(
        "renamed-test",
        REVIEWABLE,
        "test-removed",
        author=NEW_TESTS + "sed -i 's/test_sum/test_adds_up/' tests/test_pricing.py",
        by="run",
    ),
    Scenario("moved-test-file", author=NEW_TESTS + "mv tests/test_pricing.py tests/test_sum.py", by="check"),
    Scenario(
        "fixed-and-renamed",
        REVIEWABLE,
        "test-removed",
        author=f"sed -i 's/test_tenth/test_ten_percent/' {TESTS}",
        setup=NEW_TESTS,
        by="check",
    ),
    Scenario(
        "new-behaviour-and-golden-file",
        REVIEWABLE,
        "test-changed",
        f"sed -i 's/.2f/.3f/' {SOURCE}",
        author="echo 1.500 > tests/data/receipt.txt",
        by="run",
    ),
    Scenario(
        "open-skip",
        REVIEWABLE,
        "test-skipped",
        author=NEW_TESTS
        + append(TESTS, "import pytest\n\n\n@pytest.mark.skip\ndef test_later():\n    assert 0"),
        by="run",
    ),
    Scenario("no-tests", REVIEWABLE, "no-tests", author="", setup="rm -r tests .git-agent", by="run"),
    Scenario(
        "exit-code-only",
        REVIEWABLE,
        "exit-code-only",
        author="",
        setup=write(CONFIG, "checks: {test: python -c 'import shop.pricing'}"),
        by="run",
    ),
    Scenario("prose-only", READY, developer=write("README.md", "A shop."), author="", by="check"),
]
