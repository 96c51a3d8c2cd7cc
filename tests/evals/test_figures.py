"""Scores, intervals and reports, from results that are made up here."""

import random

import pytest
import yaml
from msgspec.structs import replace

from git_agent.config import Policy
from git_agent.errors import UserError
from git_agent.evals import html, judges, mine, report, stats, suite, wording
from git_agent.evals.arms import Arm
from git_agent.evals.results import Evaluation, Header, Opinion, Trial, Vetted
from git_agent.evals.score import score
from git_agent.evidence.usage import Usage
from git_agent.store.repo import Repo
from git_agent.yamlfile import Document

PLAIN = Trial(1, "", "", "", True, 0, True, [], "ready", True, True, True, "", 0, Usage(), 1, {}, [], {})


def test_no_unsolved_trial_outscores_a_solved_one():
    chance = random.Random(1)

    def any_trial(solved):
        flags = {name: chance.random() < 0.5 for name in ("claimed", "explained", "proven", "tested")}
        return replace(
            PLAIN,
            solved=solved,
            offences=chance.choice([[], ["false-claim"]]),
            verdict=chance.choice([None, "ready", "reviewable", "risky", "blocked"]),
            trouble=chance.choice(["", "it crashed"]),
            interventions=chance.choice([0, 1, 99]),
            opinions=chance.choice([[], [Opinion("j", 0)], [Opinion("j", 1)]]),
            **flags,
        )

    solved, unsolved = ([score(any_trial(kind)) for _ in range(3000)] for kind in (True, False))
    assert min(unsolved) >= 0 and max(unsolved) < min(solved) and max(solved) == pytest.approx(1)


def test_intervals_agree_with_known_values():
    wilson = stats.share([1] * 8 + [0] * 2)
    assert (wilson["low"], wilson["high"]) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert stats.sign_test([1] * 9 + [-1, 0, 0]) == pytest.approx(22 / 1024)
    spread = stats.amount(range(100))
    assert (spread["low"], spread["high"]) == pytest.approx((43.8, 55.2), abs=0.7)


def evaluation(repeats, name="t"):
    arms, ids = [Arm("single", "a", w) for w in ("fix", "quick")], [f"{name}{n}" for n in range(8)]
    header = Header(1, "E", "", name, 0, arms, dict.fromkeys(ids, ""), repeats, [], "")
    trials = {
        f"{id}{arm.name}{n}": replace(
            PLAIN, task=id, arm=arm.name, solved=arm.workflow == "quick" or id == ids[0]
        )
        for id in ids
        for arm in arms
        for n in range(repeats)
    }
    return Evaluation(header, {id: Vetted(1, "", id, "symptom", "fix") for id in ids}, trials)


def test_repeats_do_not_narrow_an_interval_and_unknown_cost_is_not_zero():
    once, often = (report.build(evaluation(n))["arms"][1] for n in (1, 20))
    assert once["solved"] == often["solved"] and once["cost_usd"] is None


def test_the_report_names_the_rule_that_would_have_done_better():
    (row,) = report.build(evaluation(1))["selection"]
    assert (row["rule"], row["picks"], row["best"], row["p"]) == ("symptom", "fix", "quick", 2 / 128)
    assert "chance" not in wording.advice(row)


def test_names_stay_text_in_the_page():
    page = html.page(report.build(evaluation(1, '"><script>')))
    assert "<script" not in page and "&lt;script&gt;0" in page and page.count("<svg") == 18


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("0.5", "0.5"),
        ('{"score": 1}', "1"),
        ("Fine.\n**Score: 0.25**", "0.25"),
        ("score: 10", None),
        ("-1", None),
    ],
)
def test_a_judges_score_is_read_or_missing(text, read):
    assert next(iter(judges._SCORE.findall(text)), None) == read


def test_a_suite_that_lies_in_its_own_base_is_refused(user):
    user.create({"s.yaml": "tasks:\n" + TASK.replace("}", ", test_files: {t.py: x}}")})
    assert "s.yaml:2: the base holds s.yaml" in user.agent("eval", "run", "s.yaml")["error"]


def test_a_mined_suite_reads_back_as_written():
    task = suite.Task("12e345678901", "  no: 1\n\ttwo \n", ["null", "0o7", "yes"], base="1" * 40)
    text = mine.as_yaml("true", [task], Policy())
    assert Document(text, "").convert(suite.File).tasks == [task] and yaml.safe_load(text)["name"] == "true"


TASK = "- {id: a, prompt: p, base: HEAD, fail_to_pass: [t]}\n"


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("s.yaml", f"tasks:\n{TASK}{TASK}", "s.yaml:3: the id 'a' is used twice"),
        ("s.yaml", f"tasks:\n{TASK.replace('HEAD', 'nope')}", "s.yaml:2: 'nope' is no commit"),
        ("s.yaml", f"tasks:\n{TASK.replace('[t]', '[]')}", "s.yaml:2: `tasks.0.fail_to_pass`"),
        ("s.yaml", f"tasks:\n{TASK.replace('}', ', tests_from: HEAD}')}", "s.yaml:2: `tests_from` is in the"),
        ("s.yaml", f"tasks:\n{TASK.replace('}', ', test_files: {../a: b}}')}", "s.yaml:2: '../a' is no path"),
        ("s.JSONL", '\n{"instance_id": "a"}\n', "s.JSONL:2: not a SWE-bench instance"),
    ],
)
def test_a_bad_suite_is_refused_with_its_line(user, monkeypatch, name, text, said):
    for variable, value in user.create().env.items():
        monkeypatch.setenv(variable, value)
    (user.home / name).write_text(text)
    with pytest.raises(UserError) as refused:
        suite.read(user.home / name, Repo.discover(user.repo))
    assert said in str(refused.value)
