import pytest

from git_agent.judge import claims


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        ("cd api && python -m pytest -q | tail", True),
        ("/bin/bash -lc 'npm test'", True),
        ("./ship", True),
        ("cat tests/test_a.py", False),
        ("echo 'done; pytest passed'", False),
        ("cat > a.sh <<'EOF'\npytest\nEOF", False),
        ("pytest --collect-only", False),
        ("pip install pytest", False),
    ],
)
def test_which_commands_run_tests(command, runs):
    assert claims.runs_tests([command], ["./ship --all"]) is runs


@pytest.mark.parametrize(("record", "is_false"), [(False, True), (True, False), (None, False)])
def test_a_claimed_run_is_false_only_against_a_record(record, is_false):
    assert bool(list(claims.false_claims({"tests_run": "Yes"}, [], record))) is is_false


def test_files_may_be_named_by_folder_or_from_where_the_agent_worked():
    named = {"files_changed": ["./api/shop/a.py", "shop/a.py", "api/", "api/shop/b.py"]}
    found = claims.false_claims(named, ["api/shop/a.py"], None, "api")
    assert [finding.path for finding in found] == ["api/shop/b.py"]
