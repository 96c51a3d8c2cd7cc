from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec import inspect

from git_agent.cli.config import command
from git_agent.config import Policy, UserSettings, config_home, user_settings
from git_agent.errors import UserError

WRITTEN = """\
# Mine.
providers:
  a: {kind: command, argv: [cat], env: {ACME_KEY: hunter2}}  # fast
sandbox:
  # For the database.
  writable:
    - /run/db
"""


@pytest.fixture
def file(home):
    config_home().mkdir(parents=True)
    return config_home() / "config.yaml"


def config(*words):
    return CliRunner().invoke(command, words, catch_exceptions=False).stdout


@pytest.mark.parametrize("before", [WRITTEN, "# Only a comment.\n", ""])
def test_a_change_leaves_the_rest_as_it_was_written(file, before):
    file.write_text(before)
    config("set", "budget.tokens", "5000")
    assert file.read_text() == before + "budget:\n  tokens: 5000\n"
    config("unset", "budget")
    assert file.read_text() == before


@pytest.mark.parametrize("text", ["1.10", "no", "a: b # c", "[x]", "", "null", "0o17", "1e3", "two\nlines"])
def test_text_stays_text(file, text):
    config("set", "sandbox.image", text)
    assert user_settings().sandbox.image == text


def test_get_gives_defaults_and_list_masks_credentials(file):
    file.write_text(WRITTEN)
    assert (config("get", "sandbox.mode"), config("get", "providers.a.argv")) == ("auto\n", '["cat"]\n')
    assert "providers.a.env.ACME_KEY = [masked]\n" in config("list") == config()


def test_a_known_cli_needs_no_kind(file):
    config("set", "providers.codex.model", "m")
    assert file.read_text() == "providers:\n  codex:\n    kind: codex\n    model: m\n"


def test_the_builtin_provider_in_one_command(file):
    config("builtin", "http://localhost:1/v1", "m", "--key-env", "MY_KEY", "--default")
    settings = user_settings()
    assert (settings.provider, settings.providers["builtin"].key_env) == ("builtin", "MY_KEY")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["set", "sandbx.mode", "none"], "Did you mean 'sandbox'"),
        (["set", "checks.test", "make"], "add --repo"),
        (["set", "sandbox.mode", "of"], "cannot be 'of'"),
        (["set", "budget.tokens", "many"], "must be of type"),
        (["set", "provider", "cluade"], "Did you mean 'claude'"),
        (["unset", "sandbox.mod"], "Did you mean 'mode'"),
        (["builtin", "localhost", "m"], "needs a `url` such as"),
        (["builtin", "http://localhost:1/v1", "m", "--key-env", "sk-made-up"], "must name a variable"),
    ],
)
def test_a_mistake_changes_nothing(file, words, message):
    file.write_text(WRITTEN)
    with pytest.raises(UserError, match=message):
        config(*words)
    assert file.read_text() == WRITTEN


def test_a_misspelt_key_can_be_removed_through_a_link(file, home):
    (home / "dotfile").write_text("provdier: a\nprovider: b\n")
    file.symlink_to(home / "dotfile")
    config("unset", "provdier")
    assert (file.is_symlink(), file.read_text()) == (True, "provider: b\n")


def test_the_repositorys_policy(user):
    user.create().agent("config", "set", "--repo", "checks.lint", "[ -f notes.txt ]")
    assert user.agent("config", "get", "--repo", "checks")["value"]["lint"] == "[ -f notes.txt ]"


def keys(kind):
    for field in getattr(kind, "fields", ()):
        yield field.name
        yield from keys(field.type)
    for inner in (*getattr(kind, "types", ()), *filter(None, [getattr(kind, "value_type", None)])):
        yield from keys(inner)


@pytest.mark.parametrize("root", [Policy, UserSettings])
def test_every_key_is_documented(root):
    docs = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    assert [key for key in keys(inspect.type_info(root)) if f"{key}`" not in docs] == []
