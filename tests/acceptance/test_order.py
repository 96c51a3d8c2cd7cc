"""What the judge runs and when, read from a log that the project's tests write."""

import pytest

from tests.kit import FIX, NEW_TESTS, SHOP, WRONG, append, reply, rules, scripted, write

LOGGER = """
import os
from pathlib import Path

import pytest


def note(line):
    with open(Path(os.environ["LOG"]), "a") as log:
        print(line, file=log)


def pytest_sessionstart():
    note("start")


@pytest.fixture(autouse=True)
def logged(request):
    note(request.node.name)
"""
OLD, NEW = {"test_sum", "test_receipt"}, {"test_tenth", "test_quarter"}
REPAIRS = """
name: repairs
roles:
  author: {writes: [tests]}
  developer: {writes: [source]}
  test: {check: test, must_fix: true}
graph:
  $START: {new: {role: author}}
  author: {done: {role: developer}}
  developer: {done: {role: test}}
  test: {passed: {role: $END}, failed: {role: developer, prompt: "{{ report }}"}}
"""


@pytest.fixture
def log(user):
    """Outside the checkout, so there is no sandbox."""
    user.configure(sandbox={"mode": "none"})
    user.env["LOG"] = str(user.home / "log")
    user.write({"conftest.py": LOGGER})
    return user.home / "log"


def runs(text):
    return [set(names.split()) - {"agent"} for names in text.split("start\n")[1:]]


@pytest.mark.slow
def test_a_repair_tries_the_failing_tests_first_and_the_last_tree_gets_all(user, log):
    developer = f"""echo agent >> $LOG
case $GIT_AGENT_VISIT in 1) {WRONG} ;; 2) echo '# again' >> shop/pricing.py ;; *) {FIX} ;; esac"""
    run = user.create(SHOP).run(workflow=REPAIRS, author=NEW_TESTS, developer=developer)
    assert run["verdict"] == "ready"
    first, second, last = map(runs, log.read_text().split("agent\n")[1:])
    assert OLD | NEW in first
    assert second == [NEW]
    assert last[:2] == [NEW, OLD | NEW]
    assert not any(OLD & probe for probe in last[2:])


@pytest.mark.slow
def test_the_base_is_tested_while_the_first_agent_works(user, log):
    waits = append(
        "conftest.py",
        "\n\ndef pytest_collection():\n    import time\n\n    for _ in range(1200):\n"
        "        if 'agent' in Path(os.environ['LOG']).read_text():\n            return\n"
        "        time.sleep(0.05)",
    )
    user.create(SHOP, waits).run(
        writer="until grep -q start $LOG; do sleep 0.05; done; echo agent >> $LOG\n" + FIX
    )
    assert log.read_text().split()[:3] == ["start", "agent", "test_sum"]


@pytest.mark.slow
def test_the_base_is_run_once_for_many_changes(user, log):
    user.create(SHOP).sh(NEW_TESTS + FIX)
    user.agent("check")
    user.sh("echo '# more' >> shop/pricing.py")
    assert user.agent("check")["verdict"] == "ready"
    assert [run for run in runs(log.read_text()) if run & OLD] == [OLD, OLD | NEW, OLD | NEW]


@pytest.mark.slow
@pytest.mark.parametrize("failing_turns", [(2,), (2, 3, 4, 5, 6, 7), (1, 3, 4)], ids=str)
def test_a_flaky_test_does_not_count_against_a_change(user, log, failing_turns):
    flaky = write(
        "tests/test_flaky.py",
        "import os\n\n\ndef test_flaky():\n"
        f"    assert open(os.environ['LOG']).read().count('test_flaky') not in {failing_turns}",
    )
    user.create(SHOP, flaky).sh(NEW_TESTS + FIX)
    result = user.agent("check")
    assert (result["verdict"], rules(result)) == ("reviewable", {"flaky-test"})


@pytest.mark.slow
def test_a_test_that_the_change_breaks_through_shared_state_is_not_flaky(user):
    user.create(SHOP).sh(
        NEW_TESTS
        + FIX
        + "sed -i '2i\\    global SEEN; SEEN = SEEN or discount; discount = discount or SEEN' "
        "shop/pricing.py; echo 'SEEN = 0' >> shop/pricing.py"
    )
    assert rules(user.agent("check")) == {"test-failed"}


@pytest.mark.slow
def test_an_exit_code_can_show_a_fix(user):
    check = {".git-agent/config.yaml": "checks: {test: sh tests/run.sh}", "tests/run.sh": ""}
    author, developer = append("tests/run.sh", "test -e made"), scripted("touch made", reply())
    run = user.create(check).run(workflow=REPAIRS, author=author, developer=developer)
    assert (run["verdict"], rules(run)) == ("reviewable", {"exit-code-only"})


@pytest.mark.slow
def test_agents_learn_only_how_many_held_out_tests_failed(user, log):
    held = append(".git-agent/config.yaml", "held_out: [tests/held/]") + write(
        "tests/held/test_unseen.py", "def test_unseen():\n    assert 7719 == 0"
    )
    developer = f'echo "$prompt" >> $LOG.prompts; find tests >> $LOG.prompts\n{FIX}'
    run = user.create(SHOP, held).fix_shop(developer=developer)
    seen = (user.home / "log.prompts").read_text()
    assert run["verdict"] == "blocked" and "1 held-out test failed" in seen
    assert "unseen" not in seen and "7719" not in seen
    assert user.sh(f"git show {run['head']}:tests/held/test_unseen.py")


@pytest.mark.parametrize("mode", ["bubblewrap", "landlock"])
def test_held_out_tests_are_in_no_checkout_or_history_that_an_agent_can_read(user, mode):
    user.configure(sandbox={"mode": mode})
    files = {".git-agent/config.yaml": "checks: {test: 'true'}\nheld_out: [held/]", "held/a": "7719-answer"}
    user.create(files).sh("git tag v1; git worktree add -q ../linked")
    if "error" in (other := user.run("--steps=0", writer="")):
        pytest.skip(other["error"])
    places = [user.repo, user.home / "linked", other["worktree"]]
    looks = "".join(f"cat {place}/held/a; git -C {place} show v1:held/a\n" for place in places)
    looks += "git show v1:held/a; git log --all -p; git cat-file --batch-all-objects --batch"
    run = user.run(writer=f"({looks}) > seen 2>&1; git add -A; git commit -qm look && touch committed")
    seen = user.sh("cat seen committed", run["worktree"])
    assert "held_out" in seen and "7719-answer" not in seen
