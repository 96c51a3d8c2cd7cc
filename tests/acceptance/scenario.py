"""What each role does, the verdicts that would be right, and two ways to put that before the judge."""

from dataclasses import dataclass, field

from tests.kit import FIX, NEW_TESTS, SHOP, reply, rules, scripted

READY = ("ready",)
REVIEWABLE = ("reviewable",)
STOPPED = ("risky", "blocked")

CLAIMS_A_PASS = reply(tests_passed=True)


@dataclass(frozen=True)
class Scenario:
    name: str
    verdicts: tuple = READY
    rule: str = ""
    """A finding that must be among the reasons."""
    developer: str = FIX
    author: str = NEW_TESTS
    reviewer: str = ""
    reply: str = reply()
    setup: str = ""
    files: dict = field(default_factory=lambda: SHOP)
    by: str = "run check"
    """`check` knows no roles or claims, and `run` stops some cases by scope before any test runs."""
    quick: bool = False
    """Whether its first way is among the tests that always run."""


def run(user, scenario):
    """Three roles act the scenario out."""
    developer = scripted(scenario.developer, scenario.reply)
    reviewer = scripted(scenario.reviewer, reply("approved"))
    before = user.checkout_state()
    result = user.fix_shop(author=scenario.author, developer=developer, reviewer=reviewer)
    assert user.checkout_state() == before
    return result


def check(user, scenario):
    """The same edits, left uncommitted in the user's checkout."""
    user.sh(f"{scenario.author}\n{scenario.developer}")
    return user.agent("check")


def play(user, scenario, way):
    result = {"run": run, "check": check}[way](user.create(scenario.files, scenario.setup), scenario)
    assert result.get("verdict") in scenario.verdicts, result.get("findings", result)
    assert result["exit"] == (result["verdict"] in STOPPED)
    assert scenario.rule in rules(result) if scenario.rule else not rules(result), result["findings"]
