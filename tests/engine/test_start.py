"""Tests that cannot start are reported before any agent is paid."""

import pytest

from tests.kit import SHOP, write

EDIT = "echo six >> notes.txt"


def test_a_missing_runner_is_an_error_that_leaves_nothing(user):
    run = user.create({".git-agent/config.yaml": "checks: {test: no-such-runner}"}).run(writer=EDIT)
    assert run["exit"] == 2
    assert "no-such-runner" in run["error"]
    assert user.sh("git for-each-ref refs/agent refs/heads/agent; find ~/.local -name notes.txt") == ""


@pytest.mark.parametrize("path", ["tests/test_pricing.py", "conftest.py"])
def test_a_missing_package_waits_for_a_person(user, path):
    run = user.create(SHOP, write(path, "import no_such_package")).run(writer=EDIT)
    assert (run["state"], run["steps"]) == ("waiting", [])
    assert "no_such_package" in run["pending"]["reason"]
