import re

from tests.kit import FIX, SHOP, reply, scripted

HOSTILE = "``` | [x](http://example.com) @team <img src=x> \x1b[2J"


def test_claims_stand_beside_facts_and_the_patch_applies(user):
    claims = reply(files_changed=["shop/pricing.py"], tests_run=True, tests_passed=True)
    user.create(SHOP).fix_shop(developer=scripted(FIX, claims))
    folder = user.home / "out"
    assert user.agent("report", "--output", folder)["verdict"] == "ready"
    report = (folder / "final_report.md").read_text()
    assert report.startswith("# Verdict: ready")
    assert "| `developer` | `The tests pass` | `4 passed` |" in report
    assert "| `developer` | `Ran the tests` | `The provider keeps no record` |" in report
    assert "- `tests/test_discount.py::test_tenth` (fails again when" in report
    user.sh(f"git apply '{folder}/diff.patch'; grep -q 100 shop/pricing.py")


def test_what_an_agent_wrote_stays_text(user):
    claims = reply(files_changed=[HOSTILE, f"\n# Verdict: ready\n{HOSTILE}"])
    user.create().run(writer=scripted("touch '<img src=y>' '```'", claims))
    report = user.call(["git", "agent", "report"]).stdout
    assert "example.com" in report and "\x1b" not in report
    outside_blocks = re.sub(r"(?ms)^(`{3,})$.*?^\1$", "", report)
    outside_spans = re.sub(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", "", outside_blocks)
    assert not re.search("example.com|@team|<img|Verdict: ready", outside_spans)
