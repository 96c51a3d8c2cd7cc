import json
import sys
from pathlib import Path

import pytest

from git_agent.config import CommandRules
from git_agent.evidence.usage import Usage
from git_agent.providers import acp_link, acp_turn
from git_agent.providers.permissions import Permissions
from git_agent.providers.protocol import NeedsApprovalError, ProviderError, SessionLostError
from tests.kit import reply, rules


def agent(silence=None, **script):
    argv = [sys.executable, "-S", str(Path(__file__).with_name("acp_agent.py")), json.dumps(script)]
    return {"kind": "acp", "argv": argv, "silence": silence}


def command(text):
    return {"kind": "execute", "rawInput": {"command": text}}


def edit(path):
    return {"kind": "edit", "locations": [{"path": path}], "does": f"echo new > {path}"}


def test_a_long_prompt_and_a_late_last_chunk_arrive_and_remarks_are_dropped(ask):
    settings = agent(tools=[command("true")], text="$LENGTH", usage={"inputTokens": 7, "outputTokens": 2})
    answer = ask(settings, prompt="é" * 2_000_000, model="other")
    assert (answer.text, answer.model, answer.commands) == ("2000000", "other", ["true"])
    assert (answer.usage, answer.session) == (Usage(7, 2), "")


def test_a_resumed_turn_leaves_out_the_replay_and_the_earlier_cost(ask):
    settings = agent(cost=1.5, resumed={"text": "Again.", "cost": 2})
    first = ask(settings)
    second = ask(settings, session=first.session)
    assert (first.model, first.usage.cost_usd) == ("usual", 1.5)
    assert (second.text, second.usage.cost_usd) == ("A remark. Again.", 0.5)


def test_a_conversation_that_is_gone_or_from_another_folder_is_lost(ask):
    settings = agent(resumed={"lost": {"code": -32002, "message": "Not found"}})
    for session in (ask(settings).session, "0000:s"):
        with pytest.raises(SessionLostError):
            ask(settings, session=session)


@pytest.mark.parametrize("tools", [[], [{"kind": "execute", "does": "true"}]])
def test_no_record_of_commands_unless_each_was_reported(ask, tools):
    assert ask(agent(tools=tools)).commands is None


def test_a_read_only_role_may_run_but_not_edit_and_a_forbidden_command_is_not_recorded(ask, work):
    tools = [edit("a"), command("echo > ran"), command("echo > no; curl x")]
    answer = ask(agent(tools=tools), read_only=True, permissions=Permissions(CommandRules(deny=["curl"])))
    assert (answer.commands, [path.name for path in work.iterdir()]) == (["echo > ran"], ["ran"])


def test_a_forbidden_command_is_not_recorded_when_it_is_announced_after_the_refusal(ask):
    tools = [command(text) | {"told_late": True} for text in ("curl x", "true")]
    assert ask(agent(tools=tools), permissions=Permissions(CommandRules(deny=["curl"]))).commands == ["true"]


def test_a_tool_of_unknown_kind_goes_to_a_person(ask, work):
    settings = agent(tools=[{"kind": "other", "title": "Deploy", "does": "echo > deployed"}])
    with pytest.raises(NeedsApprovalError) as raised:
        ask(settings)
    assert (raised.value.commands, list(work.iterdir())) == (["Deploy"], [])
    ask(settings, permissions=Permissions(approved=["Deploy"]))
    assert (work / "deployed").exists()


CHOICES = [{"optionId": name, "name": name, "kind": "allow_once"} for name in ("SQLite", "Postgres")]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ({"error": {"code": -32000, "message": "Sign in first"}}, "Sign in first. Log in"),
        ({"error": {"code": -32603, "message": "Failed", "data": {"why": "429"}}}, "429.*Wait until"),
        ({"error": {"code": -32603, "message": "Quota exceeded"}}, "Quota exceeded. Add credit"),
        ({"crash": "Out of memory"}, "status 1 and no answer: Out of memory"),
        ({"usage": [1]}, "does not follow the protocol"),
        ({"stop": "max_tokens"}, r"stopped early \(max_tokens\)"),
        ({"sleep": 60, "silence": 0.3}, "silent for 0.3 s"),
        ({"tools": [{"title": "Which?", "options": CHOICES}]}, r"asks: Which\? \(SQLite, Postgres\)"),
    ],
)
def test_trouble_says_what_happened(ask, script, message):
    with pytest.raises(ProviderError, match=message):
        ask(agent(**script))


def test_a_program_that_never_greets_is_not_waited_for(ask, monkeypatch):
    monkeypatch.setattr(acp_turn, "GREETING", 0.5)
    monkeypatch.setattr(acp_link, "_GRACE", 0.1)
    with pytest.raises(ProviderError, match=r"silent for 0\.5 s"):
        ask({"kind": "acp", "argv": ["sh", "-c", "echo 'Continue? [y/n]'; sleep 600"]}, timeout=600)


def test_an_agent_that_does_not_exit_is_ended(ask, monkeypatch):
    monkeypatch.setattr(acp_link, "_GRACE", 0.5)
    assert ask(agent(text="Done.", linger=600), timeout=300).text.endswith("Done.")


def test_at_a_shell_gate_the_agent_keeps_its_work_and_goes_on_once_approved(user):
    tools = [edit("notes.txt"), edit("AGENTS.md"), edit("../outside"), command("echo 1 > made")]
    writer = agent(tools=tools, resumed={"tools": tools[-1:], "text": reply()})

    run = user.create().run("--gate=shell", writer=writer)
    assert (run["exit"], run["pending"]["kind"], run["steps"]) == (3, "shell", [])
    assert "echo 1 > made" in user.call(["git", "agent", "show"]).stdout
    assert user.sh(f"git -C '{run['worktree']}' status --porcelain") == ""

    run = user.agent("approve")
    assert user.sh(f"git diff --name-only main {run['head']}").split() == ["made", "notes.txt"]
    assert "discarded-attempt" not in rules(run)
