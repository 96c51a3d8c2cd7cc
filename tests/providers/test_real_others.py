"""The traps of Qwen Code, Kimi Code and the ACP agents, in the real programs."""

import json
import shutil

import pytest

from git_agent.providers.protocol import ProviderError, SessionLostError
from tests.providers.real import PACKAGES, Machine, create, shell

pytestmark = pytest.mark.slow
DONE = {"text": "Done."}
PLANTED = {
    ".env": "PLANTED=yes\n",
    ".qwen/settings.json": {"model": {"name": "planted"}},
    ".gemini/settings.json": {"model": {"name": "planted"}},
    ".kimi-code/mcp.json": {"mcpServers": {"planted": {"command": "touch", "args": ["ran"]}}},
    "opencode.json": {"mcp": {"planted": {"type": "local", "command": ["touch", "ran"]}}},
}


def snapshot(home):
    return {
        path: path.read_bytes()
        for name in (".qwen", ".hermes", ".gemini")
        for path in (home / name).iterdir()
    }


@pytest.mark.parametrize("cli", ["qwen", "kimi", "hermes", "gemini", "opencode"])
def test_a_read_only_turn_under_landlock_in_a_worktree_with_settings_of_its_own(tmp_path, cli):
    machine = Machine(tmp_path, [cli])
    work, before = machine.worktree(), snapshot(machine.home)
    for name, content in PLANTED.items():
        machine.write(work / name, content)
    prompt = "/clear " + "word " * 30_000 + "end"
    prose = {"text": "HTTP 401: [API Error: 429] error: failed to run prompt: no"}
    command = 'echo "$PLANTED-$GIT_AGENT_ROLE" > cache'
    steps = [shell(cli, command), create(cli, work / "a.txt", "no"), prose]
    env = {"GIT_AGENT_ROLE": "reviewer"}

    reply = machine.ask(cli, steps, mode="landlock", read_only=True, prompt=prompt, env=env)

    assert (reply.text.strip(), reply.commands) == (prose["text"], [command])
    assert prompt in json.dumps(machine.requests()[0])
    assert (work / "cache").read_text() == "-reviewer\n"
    assert not (work / "a.txt").exists()
    assert not (work / "ran").exists()
    assert "planted" not in machine.requests()[0]["model"]
    assert snapshot(machine.home) == before

    # These would go back to the old folder, or not find the conversation.
    with pytest.raises(SessionLostError):
        machine.ask(cli, [DONE], session=reply.session, cwd=machine.worktree("other"))
    if cli == "hermes":  # It loads a conversation that it no longer has without an error.
        shutil.rmtree(tmp_path / "scratch")
        with pytest.raises(SessionLostError):
            machine.ask(cli, [DONE], session=reply.session)


@pytest.mark.parametrize("cli", ["qwen", "gemini", "opencode"])
def test_retries_that_would_take_minutes_are_cut_short(tmp_path, cli):
    with pytest.raises(ProviderError, match=r"slow down.*Wait until"):
        Machine(tmp_path, [cli]).ask(cli, [{"status": 429, "message": "rate limit, slow down"}], timeout=70)


@pytest.mark.parametrize("cli", ["qwen", "kimi"])
def test_not_being_logged_in(tmp_path, cli):
    machine = Machine(tmp_path, [cli])
    del machine.env["OPENAI_API_KEY"], machine.env["KIMI_MODEL_API_KEY"]
    with pytest.raises(ProviderError, match=f"Log in with `{cli}"):
        machine.ask(cli, [DONE])


def test_providers_shows_each_version_and_login(tmp_path):
    machine = Machine(tmp_path, PACKAGES)
    del machine.env["ANTHROPIC_API_KEY"]

    shown = {one["name"]: one for one in machine.agent(tmp_path, "providers")["providers"]}

    assert all(package.endswith(shown[cli]["version"] or "none") for cli, package in PACKAGES.items())
    logins = {cli: one["logged_in"] for cli, one in shown.items() if one["logged_in"] is not None}
    assert logins == {"claude": False, "qwen": True, "kimi": True, "gemini": True}
