import random

import msgspec
import pytest

from git_agent.audit import scorecard as verified
from git_agent.config import Policy, ProviderSettings, UserSettings
from git_agent.engine import cast, scorecard
from git_agent.engine.home import locate
from git_agent.engine.scorecard import Sample
from git_agent.evidence.events import Denied, Resumed, RolledBack, Seat, Step, Waiting
from git_agent.evidence.finding import Finding
from git_agent.evidence.usage import Usage
from git_agent.workflow.model import PERSON, SUSPEND, Role, Workflow
from tests.kit import reply, scripted


def step(id, status="done", visit=1, vendor="a", **fields):
    seat = Seat("a", vendor)
    return Step(id, "dev", status, "", "", visit=visit, seat=seat, **{"turns": 1, "changed": ["f"], **fields})


def card(*events):
    return msgspec.structs.asdict(scorecard.cards(scorecard.samples(events))["dev", "a"])


def test_a_visit_counts_once_with_all_its_attempts():
    lie, breach = ([Finding(rule, "blocked", "")] for rule in ("false-claim", "out-of-scope"))
    paid = {"usage": Usage(cost_usd=1), "seconds": 2}
    events = step("1", offences=lie, **paid), step("2", offences=breach, **paid), step("3", **paid)
    assert card(*events, step("4", visit=2, seconds=2), step("5", visit=3, turns=2, seconds=2)) == {
        "role": "dev",
        "provider": "a",
        "visits": 3,
        "first_attempt": 1,
        "good": 1,
        "false_claims": 1,
        "violations": 1,
        "failed_checks": 0,
        "interventions": 0,
        "cost_usd": 3,
        "cost_visits": 1,
        "seconds": 2,
    }


@pytest.mark.parametrize(
    ("after", "good"),
    [
        ([Denied("me", "merge", "", "No.")], 0),
        ([Resumed("me", "Try harder.")], 0),
        ([RolledBack("r", "me", 0)], 0),
        ([Step("p", PERSON, "edited", "", "")], 0),
        ([Step("t", "tests", "failed", "", "")], 0),
        ([Step("t", "tests", "passed", "", ""), Resumed("me")], 1),
        ([Waiting("provider", "429"), Resumed("me", "It is back.")], 1),
        ([step("2", SUSPEND, visit=2), Resumed("me", "Use SQLite.")], 2),
    ],
)
def test_what_counts_against_a_visit(after, good):
    assert card(Resumed("me"), step("1"), *after)["good"] == good


def test_a_mock_voids_the_whole_run_and_a_fork_counts_once():
    assert scorecard.samples([step("1"), step("2", vendor="mock:a")]) == []
    assert scorecard.cards(scorecard.samples([step("1")]) * 2)["dev", "a"].visits == 1


def record(role="dev", **results):
    """Cards from (good visits, visits) for each provider."""
    return scorecard.cards(
        Sample(str(n), role, name, n < good)
        for name, (good, visits) in results.items()
        for n in range(visits)
    )


@pytest.mark.parametrize(
    ("results", "chosen"),
    [
        ({}, "a"),
        ({"a": (0, 4), "b": (4, 4)}, "a"),
        ({"a": (7, 10), "b": (8, 10)}, "a"),
        ({"a": (1, 6)}, "b"),
        ({"a": (5, 10), "b": (10, 10)}, "b"),
        ({"a": (700, 1000), "b": (800, 1000)}, "b"),
    ],
)
def test_the_router_moves_only_on_clear_evidence(results, chosen):
    assert scorecard.best("dev", ["a", "b"], record(**results)) == chosen


def test_one_more_good_visit_never_loses_a_provider_the_role():
    chance = random.Random(1)
    for _ in range(200):
        (a, b) = ((chance.randint(0, visits), visits) for visits in chance.choices(range(5, 30), k=2))
        if scorecard.best("dev", ["a", "b"], record(a=a, b=b)) == "b":
            assert scorecard.best("dev", ["a", "b"], record(a=a, b=(b[0] + 1, b[1] + 1))) == "b"


@pytest.mark.usefixtures("home")
def test_a_named_provider_wins_and_a_reviewer_is_never_the_author():
    providers = {name: ProviderSettings("command", ["cat"]) for name in "ab"}
    workflow = Workflow("w", {"dev": Role(), "review": Role(reviews="dev")}, {})
    known = record(a=(0, 9), b=(9, 9)) | record("review", a=(0, 9), b=(9, 9))

    def seats(options=(), default=""):
        chosen = cast.cast(workflow, options, Policy(), UserSettings(providers, default), lambda: known)
        return [seat.provider for seat in chosen.values()]

    assert (seats(), seats(["dev=a"]), seats(default="a")) == (["b", "a"], ["a", "b"], ["a", "b"])
    assert seats(["review=b"]) == ["a", "b"]


def test_with_nothing_installed_a_named_mock_takes_the_other_roles_too(home):
    (home / "script").write_text("steps: []")
    settings = UserSettings({"m": ProviderSettings("mock", script="~/script")})
    seats = cast.cast(Workflow("w", {"dev": Role(), "ci": Role()}, {}), ["dev=m"], Policy(), settings)
    assert seats["ci"].provider == "m"


def test_only_runs_that_verify_count_and_each_is_verified_once(user, monkeypatch):
    liar = scripted("echo x > notes.txt", reply(files_changed=["absent"]))
    first = user.create().run(writer="echo new > notes.txt")
    user.run(writer=liar)

    shown = user.agent("providers")

    [counts] = shown["scorecards"]
    assert [counts[key] for key in ("visits", "first_attempt", "false_claims", "cost_usd")] == [2, 1, 1, None]
    assert [one["name"] for one in shown["providers"] if one["installed"]] == ["writer"]

    for name, value in user.env.items():
        monkeypatch.setenv(name, value)
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.delenv(f"XDG_{name}_HOME", raising=False)
    repo, real, checked = locate(user.repo).repo, verified.verify_journal, []
    monkeypatch.setattr(verified, "verify_journal", lambda *given: checked.append(given[1]) or real(*given))
    ref = f"refs/agent/runs/{first['id']}"
    user.sh(f"""export GIT_INDEX_FILE=../index; git read-tree {ref}; git rm -q --cached -f events/0000/01.json
        git update-ref {ref} $(git log -1 --format=%B {ref} | git commit-tree $(git write-tree))""")

    assert verified.load(repo)["writer", "writer"].visits == 1
    assert checked == [first["id"]]

    key = (user.home / ".config/git-agent/signing_key.pub").read_text()
    user.write({".git-agent/revoked_keys": key})
    assert verified.load(repo) == {}
