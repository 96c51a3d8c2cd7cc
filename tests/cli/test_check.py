import json

import pytest

from tests.kit import FIX, NEW_TESTS, SHOP, append, returns, rules, write

BREAK = "touch broken\n"
COMMIT = "git add -A; git commit -qm more\n"


def changed(result):
    return result["verdict"], result["exit"]


def test_by_default_the_branch_is_judged_against_the_one_it_came_from(user):
    user.create().sh(f"git checkout -qb parent; {BREAK}{COMMIT}git checkout -qb child; rm broken; {COMMIT}")
    user.sh(f"git checkout -q main; echo six >> notes.txt; {COMMIT}git checkout -q child")
    result = user.agent("check")
    assert (result["base"], result["head"]) == (
        user.sh("git rev-parse parent"),
        user.sh("git rev-parse child"),
    )
    assert changed(result) == ("reviewable", 0)


@pytest.mark.parametrize(
    "edit",
    [
        BREAK,
        BREAK + "git add broken",
        "git update-index --assume-unchanged notes.txt; rm notes.txt; echo > notes.txt",
    ],
    ids=["untracked", "staged", "behind a flag"],
)
def test_uncommitted_work_counts(user, edit):
    config = "checks: {test: 'test ! -e broken && grep one notes.txt'}"
    user.create({".git-agent/config.yaml": config, "notes.txt": "one\n"}).sh(edit)
    assert changed(user.agent("check")) == ("blocked", 1)


def test_a_range_leaves_the_checkout_out(user):
    user.create().sh(f"git checkout -qb feature; echo six >> notes.txt; {COMMIT}{BREAK}")
    assert changed(user.agent("check", "main..feature")) == ("reviewable", 0)
    assert changed(user.agent("check", "main")) == ("blocked", 1)
    assert changed(user.agent("check", "main..main")) == (None, 0)
    unknown = user.agent("check", "nowhere..feature")
    assert unknown["exit"] == 2 and "nowhere" in unknown["error"]


def test_nothing_is_written(user):
    user.create().sh("echo six >> notes.txt; touch new")
    everything = "find . -type f | sort | xargs git hash-object; find . | sort"
    before = user.sh(everything)
    assert user.agent("check")["verdict"] == "reviewable"
    assert user.sh(everything) == before
    assert not [*user.home.glob(".local/share/git-agent/*/*"), *user.home.glob(".config/*/*key*")]


def test_sign_records_evidence_that_verifies(user):
    user.create().sh(f"git checkout -qb feature; echo six >> notes.txt; {COMMIT}")
    result = user.agent("check", "--sign")
    assert user.agent("show", result["id"])["verdict"] == result["verdict"] == "reviewable"
    assert user.agent("verify", result["id"])["ok"]


@pytest.mark.slow
def test_sarif_points_at_the_line(user):
    user.create(SHOP).sh(NEW_TESTS + returns("{10: 4140, 25: 6600}.get(discount, sum(prices))"))
    done = user.call(["git", "agent", "check", "--sarif"])
    (run,) = json.loads(done.stdout)["runs"]
    (result,) = run["results"]
    assert (done.returncode, result["ruleId"], result["level"]) == (1, "special-case", "error")
    assert run["tool"]["driver"]["rules"] == [{"id": "special-case"}]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "shop/pricing.py"},
        "region": {"startLine": 2},
    }


@pytest.mark.slow
def test_every_check_of_the_base_runs(user):
    user.create(
        SHOP, append(".git-agent/config.yaml", "  lint: '! grep discount.* shop/pricing.py | grep 100'")
    )
    user.sh(NEW_TESTS + FIX + "git rm -q .git-agent/config.yaml")
    assert "check-failed" in rules(user.agent("check"))


def test_another_test_command_can_be_named_and_its_failure_is_shown(user):
    user.create(setup="git agent init").sh(f"git checkout -qb feature; {BREAK}{COMMIT}")
    done = user.call(["git", "agent", "check", "--test", "echo the $((6 * 7))nd cause; false"])
    assert (done.returncode, "| the 42nd cause" in done.stdout) == (1, True)
    assert user.agent("check", "--test", "true", "--sign")["verdict"] == "reviewable"
    assert [problem["rule"] for problem in user.agent("verify", "main..HEAD")["problems"]] == ["policy"]


def test_the_failure_is_shown_although_much_passes_after_it(user):
    after = (
        "seq 40 | sed 's/.*/  ✔ reports error &/'; echo 40 passed, 0 failed, errors: 0; echo npm error code 2"
    )
    (user.home / "parts").write_text(f"seq 40; echo 'a.ts: error TS2307'; {after}; exit 2")
    user.create(setup=write(".git-agent/config.yaml", f"checks: {{test: sh {user.home}/parts}}"))
    said = user.call(["git", "agent", *user.run_args(writer="touch new")]).stdout
    assert "| a.ts: error TS2307" in said and "| npm error code 2" in said and "error 20" not in said
    assert "fails at the base too" in said and "`setup`" in said
    assert "error 20" in user.sh(said.partition("All of it: ")[2].partition("\n")[0])


def test_with_nothing_changed_it_says_how_to_judge_commits(user):
    assert "HEAD^..HEAD" in user.create().call(["git", "agent", "check"]).stderr


@pytest.mark.slow
def test_the_error_behind_failing_tests_is_shown(user):
    user.create(SHOP).sh("echo 'def broken(:' >> shop/pricing.py")
    assert "SyntaxError" in user.call(["git", "agent", "check"]).stdout.partition("Errors")[2]
