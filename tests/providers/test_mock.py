import json

import pytest

from git_agent.errors import UserError
from git_agent.providers.protocol import ProviderError
from tests.kit import reply, rules


@pytest.fixture
def mock(home):
    def mock(*steps):
        (home / "script.yaml").write_text(json.dumps({"steps": [{"role": "developer", **s} for s in steps]}))
        return {"kind": "mock", "script": "~/script.yaml"}

    return mock


def test_the_step_follows_from_role_visit_and_attempt(ask, mock):
    script = mock(
        {"output": "first"},
        {"role": "reviewer", "output": "review"},
        {"attempt": 3, "output": "corrected"},
        {"output": "second"},
    )
    assert ask(script, visit=2, attempt=3).text == "second"
    assert [ask(script, attempt=n).text for n in (1, 2, 3, 4)] == ["first", "first", "corrected", "corrected"]
    assert ask(script, role="reviewer").text == "review"
    with pytest.raises(ProviderError, match="no step for visit 2 of 'reviewer'"):
        ask(script, role="reviewer", visit=2)


def test_it_edits_and_runs_and_can_do_so_again(ask, mock, work):
    (work / "old/deep").mkdir(parents=True)
    (work / "old.txt").touch()
    run = "cat new/a.txt > copy; exit 1"
    script = mock({"write": {"new/a.txt": "é\n", "x-ray": None}, "delete": ["old", "old.txt"], "run": run})

    assert ask(script).commands == ask(script, attempt=2).commands == [run]
    assert {path.name for path in work.iterdir()} == {"new", "x-ray", "copy"}
    assert (work / "copy").read_bytes() == "é\n".encode()


def test_it_fails_on_demand_after_its_edits(ask, mock, work):
    script = mock({"write": {"half": ""}, "fail": "Out of quota."}, {"attempt": 2, "output": "back"})
    with pytest.raises(ProviderError, match="Out of quota"):
        ask(script)
    assert (work / "half").exists()
    assert ask(script, attempt=2).text == "back"


@pytest.mark.parametrize("name", ["../home/kept", "link/kept", "{home}/kept", "..", "../home", "."])
@pytest.mark.parametrize("edit", ["write", "delete"])
def test_edits_stay_inside_the_worktree(ask, mock, work, home, name, edit):
    (home / "kept").write_text("mine")
    (work / "link").symlink_to(home)
    name = name.format(home=home)

    with pytest.raises(ProviderError, match="an edit failed"):
        ask(mock({edit: {name: "theirs"} if edit == "write" else [name]}))

    assert (home / "kept").read_text() == "mine"
    assert work.exists()


@pytest.mark.parametrize(
    ("step", "message"), [({"ouput": ""}, "Did you mean 'output'"), ({"attempt": 2}, "no earlier attempt")]
)
def test_a_mistake_in_the_script(ask, mock, step, message):
    with pytest.raises(UserError, match=message):
        ask(mock(step))


def test_an_outage_spends_no_attempt_and_the_script_moves_on(user):
    steps = [
        {"role": "writer", "fail": "Out of quota."},
        {"role": "writer", "attempt": 2, "run": "echo $GIT_AGENT_ATTEMPT > notes.txt", "output": reply()},
    ]
    (user.home / "script.yaml").write_text(json.dumps({"steps": steps}))
    user.create({".git-agent/config.yaml": "shell: {deny: [echo]}"})

    run = user.run(writer={"kind": "mock", "script": "~/script.yaml"})
    assert (run["pending"]["kind"], run["pending"]["reason"]) == ("provider", "Out of quota.")

    run = user.agent("continue")
    assert user.sh(f"git show {run['head']}:notes.txt") == "1"
    # A provider that takes no rules is held to them afterwards.
    assert "command-not-allowed" in rules(run)
