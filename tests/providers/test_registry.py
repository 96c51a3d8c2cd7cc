import pytest

from git_agent.config import ProviderSettings, UserSettings
from git_agent.errors import UserError
from git_agent.providers import registry

SETTINGS = UserSettings(
    {
        "mine": ProviderSettings("command", ["cat"]),
        "other": ProviderSettings("command", ["cat"]),
        "fake": ProviderSettings("mock", script="script.yaml"),
        "opus": ProviderSettings("claude", model="opus"),
    }
)


def install(home, name):
    (home / "bin" / name).touch(mode=0o755)


def test_known_clis_come_first_and_mocks_never(home):
    assert registry.installed(UserSettings()) == []
    install(home, "codex")
    assert registry.installed(SETTINGS) == ["codex", "mine", "other"]
    install(home, "claude")
    assert registry.installed(SETTINGS) == ["claude", "codex", "mine", "other", "opus"]


def test_a_known_cli_may_live_off_the_path(home):
    (home / "wrapper").touch(mode=0o755)
    settings = UserSettings({"codex": ProviderSettings("codex", [str(home / "wrapper")])})
    assert registry.installed(settings) == ["codex"]


def test_two_names_for_one_cli_are_one_vendor():
    vendors = [registry.vendor(name, SETTINGS) for name in ("claude", "opus", "mine", "other", "fake")]
    assert vendors == ["claude", "claude", "mine", "other", "mock:fake"]


@pytest.mark.parametrize(
    ("name", "entry", "message"),
    [
        ("cluade", None, "Unknown provider 'cluade'. Did you mean 'claude'"),
        ("codex", None, "not on PATH.*npm install -g @openai/codex"),
        ("a", ProviderSettings("comand"), "unknown kind 'comand'. Did you mean 'command'"),
        ("a", ProviderSettings("command"), "needs `argv`"),
        ("a", ProviderSettings("command", ["absent"]), "'absent'.*providers.a.argv"),
        ("a", ProviderSettings("command", ["cat"], script="x"), "sets `script`.*only: argv"),
        ("a", ProviderSettings("mock"), "needs `script`"),
        ("a", ProviderSettings("mock", script="absent.yaml"), "Cannot read .*git-agent/absent.yaml"),
    ],
)
def test_a_mistake_names_its_remedy(home, name, entry, message):
    with pytest.raises(UserError, match=message):
        registry.find(name, UserSettings({name: entry} if entry else {}))


def test_status(home):
    said = 'case $1 in --version) echo "2.1.0 (Claude Code)";; *) echo \'{"loggedIn": false}\'; exit 1;; esac'
    for name, script in {"claude": said, "qwen": "exit 1"}.items():
        (home / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (home / "bin" / name).chmod(0o755)

    claude, codex, qwen, mine = (
        registry.status(name, SETTINGS) for name in ("claude", "codex", "qwen", "mine")
    )

    assert claude[2:] == (True, "2.1.0", False, "Log in with `claude auth login`.")
    assert (codex.installed, "npm install -g @openai/codex" in codex.remedy) == (False, True)
    assert (qwen.installed, "`qwen --version` fails" in qwen.remedy) == (False, True)
    assert mine[2:] == (True, "", None, "")
