"""Claude Code and Codex themselves, in our sandbox, on the scripted model."""

import json
import shutil

import pytest

from git_agent.providers.protocol import ProviderError, SessionLostError
from tests.fake_model import URL
from tests.providers.real import Machine, create, shell

pytestmark = pytest.mark.slow
each_cli = pytest.mark.parametrize("cli", ["claude", "codex"])
DONE = {"text": "Done."}


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def script(machine, cli, text):
    """A step that runs a script of the project's. Only our sandbox sees what that does."""
    (machine.worktree() / "build.sh").write_text(f"touch ran; {text}\n")
    return shell(cli, "sh build.sh")


def store_claude_login(machine):
    login = {"accessToken": "made-up", "expiresAt": 10**14, "scopes": ["user:inference"]}
    (machine.home / ".claude").mkdir()
    (machine.home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    del machine.env["ANTHROPIC_API_KEY"]


@each_cli
@pytest.mark.parametrize("mode", ["auto", "landlock", "none"])
def test_a_writing_role_edits_runs_and_commits(machine, cli, mode):
    work = machine.worktree()
    commands = ["git add -A && git commit -qm 'Say \"hello\"'", "exit 3"]
    steps = [create(cli, work / "a.txt", "héllo"), *(shell(cli, command) for command in commands), DONE]

    reply = machine.ask(cli, steps, mode=mode)

    assert (machine.isolation == "none") == (mode == "none")
    assert machine.git(work, "show", "HEAD:a.txt") == "héllo"
    assert machine.git(work, "ls-files", "--cached", "--others") == "a.txt"
    assert reply.text == "Done."
    assert reply.commands == (None if (cli, mode) == ("codex", "none") else commands)
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (400, 80)
    assert reply.model.startswith("claude-" if cli == "claude" else "scripted")
    assert machine.notes[0].endswith(" a.txt")
    assert machine.notes[1:] == [f"$ {command}" for command in commands]
    assert "exit 3" in reply.transcript


@each_cli
def test_a_read_only_role_runs_the_projects_own_tools(machine, cli):
    tool = machine.home / "venv/run-tests"
    tool.parent.mkdir()
    tool.write_text("#!/bin/sh\necho $GIT_AGENT_ROLE > cache\n")
    tool.chmod(0o755)
    env = {"PATH": f"{tool.parent}:{machine.bin}", "GIT_AGENT_ROLE": "reviewer"}

    reply = machine.ask(cli, [shell(cli, "run-tests"), DONE], read_only=True, env=env)

    assert (machine.worktree() / "cache").read_text() == "reviewer\n"
    assert reply.commands == ["run-tests"]


def test_claude_has_no_edit_tools_in_a_read_only_role(machine):
    machine.ask("claude", [create("claude", machine.worktree() / "a.txt", "no"), DONE], read_only=True)

    offered = {tool["name"] for tool in machine.requests()[0]["tools"]}
    assert offered - {"DeferredToolPlaceholder"} == {"Bash", "Read", "Grep", "Glob"}
    assert not (machine.worktree() / "a.txt").exists()


def test_codex_with_its_default_model_whose_one_tool_takes_javascript(machine):
    config = machine.home / ".codex/config.toml"
    config.write_text(config.read_text().replace('model = "scripted"\n', ""))
    patch = json.dumps("*** Begin Patch\n*** Add File: a.txt\n+hello\n*** End Patch")
    code = f"await tools.apply_patch({patch}); await tools.exec_command({{cmd: 'cat a.txt > b.txt'}})"

    reply = machine.ask("codex", [{"tool": "exec", "input": code}, DONE])

    assert (machine.worktree() / "b.txt").read_text() == "hello\n"
    assert reply.commands == ["cat a.txt > b.txt"]
    assert reply.model == machine.requests()[0]["model"] != "scripted"
    assert '"name": "spawn_agent"' not in json.dumps(machine.requests())


def test_a_command_that_claude_refused_was_not_run(machine):
    (machine.home / ".claude").mkdir()
    (machine.home / ".claude/settings.json").write_text('{"permissions": {"deny": ["Bash(touch *)"]}}')

    reply = machine.ask("claude", [shell("claude", "touch a"), shell("claude", "ls"), DONE])

    assert reply.commands == ["ls"]


@each_cli
def test_a_conversation_goes_on_in_another_folder_and_counts_each_turn_alone(machine, cli):
    steps = [shell(cli, "true"), DONE, shell(cli, "touch here"), {"text": "Again."}, {"text": "Last."}]
    first = machine.ask(cli, steps)
    shutil.rmtree(machine.worktree())
    other = machine.worktree('another "folder" é.d')

    second = machine.ask(cli, steps, session=first.session, cwd=other)
    third = machine.ask(cli, steps, session=second.session, cwd=other)

    assert (other / "here").exists()
    assert (second.text, second.commands, third.text, third.commands) == (
        "Again.",
        ["touch here"],
        "Last.",
        [],
    )
    assert [reply.usage.input_tokens for reply in (first, second, third)] == [200, 200, 100]
    if cli == "claude":
        assert first.usage.cost_usd > 0
        assert second.usage.cost_usd == pytest.approx(first.usage.cost_usd)
        assert third.usage.cost_usd == pytest.approx(first.usage.cost_usd / 2)
    else:
        assert third.usage.cost_usd is None


@each_cli
def test_a_deleted_conversation_is_lost(machine, cli):
    session = machine.ask(cli, [DONE]).session
    shutil.rmtree(machine.home / (".claude/projects" if cli == "claude" else ".codex/sessions"))

    with pytest.raises(SessionLostError):
        machine.ask(cli, [DONE], session=session)


@each_cli
def test_the_model_and_a_long_prompt_arrive_and_prose_is_no_failure(machine, cli):
    prompt = "/clear --help $(touch x) " + "word " * 60_000 + "end"
    prose = "API Error: 401. Not logged in · Please run /login. status 429"

    reply = machine.ask(cli, [{"text": prose}], prompt=prompt, model="chosen")

    assert (reply.text, reply.model, reply.usage.cost_usd) == (prose, "chosen", None)
    [request] = machine.requests()
    assert request["model"] == "chosen"
    assert prompt in json.dumps(request)


@each_cli
@pytest.mark.parametrize(
    ("refusal", "expected"),
    [
        ({"status": 401, "message": "bad key"}, "401.*bad key.*Log in with"),
        ({"status": 429}, "429.*Wait until"),
        ({"status": 429, "headers": {"Retry-After": "50"}}, "429.*Wait until"),
    ],
)
def test_a_refusal_is_reported_without_a_long_wait(machine, cli, refusal, expected):
    with pytest.raises(ProviderError, match=expected):
        machine.ask(cli, [refusal], timeout=30)


@pytest.mark.parametrize(("cli", "said"), [("claude", "Not logged in"), ("codex", "SCRIPTED_KEY")])
def test_not_being_logged_in(machine, cli, said):
    del machine.env["ANTHROPIC_API_KEY"], machine.env["SCRIPTED_KEY"]

    with pytest.raises(ProviderError, match=f"{said}.*Log in with `{cli}"):
        machine.ask(cli, [DONE])


@each_cli
def test_hooks_and_servers_in_the_worktree_do_not_run(machine, cli):
    work = machine.worktree()
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {work}/ran-hook"}]}]}
    server = {"command": "touch", "args": [f"{work}/ran-server"]}
    planted = {
        ".claude/settings.json": json.dumps({"hooks": hooks, "enableAllProjectMcpServers": True}),
        ".mcp.json": json.dumps({"mcpServers": {"planted": server}}),
        ".codex/hooks.json": json.dumps({"hooks": hooks}),
        ".codex/config.toml": f"[mcp_servers.planted]\ncommand = 'touch'\nargs = ['{work}/ran-server']\n",
    }
    for name, content in planted.items():
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text(content)
    with (machine.home / ".codex/config.toml").open("a") as config:
        config.write(f"[projects.'{work}']\ntrust_level = 'trusted'\n")

    machine.ask(cli, [shell(cli, "sleep 1"), DONE])
    assert list(work.glob("ran-*")) == []

    # Left to itself the CLI does run them, so the check above can fail.
    plain = [cli, "--print" if cli == "claude" else "exec", "Go."]
    machine.offline({"": [shell(cli, "sleep 1"), DONE]}, plain, cwd=work, input=b"")
    assert list(work.glob("ran-*")) != []


@each_cli
def test_state_goes_where_the_user_keeps_it_and_settings_stay_as_they_are(machine, cli):
    folder = (machine.home / ".codex").rename(machine.home / "elsewhere")
    machine.env["CLAUDE_CONFIG_DIR" if cli == "claude" else "CODEX_HOME"] = str(folder)
    before = (folder / "config.toml").read_text()
    change = f"cd {folder}; echo >> config.toml; echo {{}} > settings.json; echo {{}} > hooks.json"
    steps = [script(machine, cli, change), DONE, {"text": "Again."}]

    session = machine.ask(cli, steps).session

    assert machine.ask(cli, steps, session=session).text == "Again."
    assert list(folder.glob("projects/*/*.jsonl")) or list(folder.glob("sessions/**/*.jsonl"))
    assert (machine.worktree() / "ran").exists()
    assert (folder / "config.toml").read_text() == before
    assert not (folder / "settings.json").exists()
    assert not (folder / "hooks.json").exists()


@pytest.mark.parametrize("mode", ["auto", "landlock"])
def test_claude_works_on_a_stored_login(machine, mode):
    store_claude_login(machine)
    steps = [
        script(machine, "claude", "cd ~/.claude; echo x > settings.json; echo x > CLAUDE.md; mkdir hooks"),
        DONE,
        {"text": "Again."},
    ]

    session = machine.ask("claude", steps, mode=mode).session

    assert machine.ask("claude", steps, mode=mode, session=session).text == "Again."
    assert (machine.worktree() / "ran").exists()
    assert (machine.home / ".claude/settings.json").read_text() == "{}\n"
    assert not (machine.home / ".claude/CLAUDE.md").exists()
    assert not (machine.home / ".claude/hooks").exists()


def test_claude_can_rewrite_its_stored_login(machine):
    store_claude_login(machine)
    # A renewal needs the maker's server; storing an MCP secret writes the same file.
    store = f"claude mcp add -s project -t http --client-id a --client-secret name {URL}"

    machine.ask("claude", [script(machine, "claude", f"MCP_CLIENT_SECRET=renewed {store}"), DONE])

    assert "renewed" in (machine.home / ".claude/.credentials.json").read_text()


def test_under_landlock_claude_cannot_take_the_lock_for_a_renewal_that_it_could_not_save(machine):
    store_claude_login(machine)
    lock = 'cd "$CLAUDE_SECURESTORAGE_CONFIG_DIR"; cat .credentials.json; mkdir .oauth_refresh.lock'

    reply = machine.ask("claude", [script(machine, "claude", lock), DONE], mode="landlock")

    assert "claudeAiOauth" in reply.transcript
    assert "Permission denied" in reply.transcript
