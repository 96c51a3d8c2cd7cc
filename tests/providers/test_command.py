import pytest

from git_agent.providers.protocol import ProviderError


def command(script, **settings):
    return {"kind": "command", "argv": ["sh", "-c", script], **settings}


def test_it_gets_the_prompt_the_folder_and_the_environment(ask, work):
    prompt = "é $(touch x) `y`\n" * 20_000
    script = 'cat; echo "$PWD $GIT_AGENT_ROLE $GIT_AGENT_ATTEMPT $GIT_AGENT_MODEL $MINE"; echo aside >&2'

    reply = ask(command(script, env={"MINE": "set"}, model="small"), attempt=2, prompt=prompt, model="big")

    assert reply.text == f"{prompt}{work} developer 2 big set\n"
    assert (reply.session, reply.commands, reply.usage.cost_usd) == ("", None, None)
    assert reply.transcript == "aside\n"


def test_silence_is_an_empty_reply(ask):
    assert ask(command("true"), prompt="unread " * 100_000).text == ""


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo partial; echo no key >&2; exit 7", "status 7: no key"),
        ("echo no key; exit 1", "status 1: no key"),
        ("echo no key >&2", "no reply: no key"),
        (r"printf '\033[2Jred' >&2; exit 1", r"\\x1b\[2Jred"),
        ("yes endless", "larger than 1 MiB"),
        ("while :; do printf %9999s; done", "larger than 1 MiB"),
    ],
)
def test_a_failure_gives_the_programs_own_words(ask, script, message):
    with pytest.raises(ProviderError, match=message):
        ask(command(script))


def test_a_time_out(ask):
    with pytest.raises(ProviderError, match=r"timed out after 0\.2 s.*`timeout`"):
        ask(command("sleep 60"), timeout=0.2)


def test_a_program_missing_from_the_worktree(ask):
    with pytest.raises(ProviderError, match=r"\./agent"):
        ask({"kind": "command", "argv": ["./agent"]})


def test_a_key_in_the_providers_settings_reaches_no_record(user):
    script = 'cat >/dev/null; echo "$ACME_KEY" >&2; test -e ~/ok && '
    script += 'printf -- "---\\n\\$status: done\\n---\\n$ACME_KEY"'
    writer = {"kind": "command", "argv": ["sh", "-c", script], "env": {"ACME_KEY": "a-made-up-key"}}

    assert "[masked]" in user.create().run(writer=writer)["pending"]["reason"]
    (user.home / "ok").touch()
    assert user.agent("continue")["state"] == "done"
    assert "a-made-up-key" not in user.call(["git", "cat-file", "--batch-all-objects", "--batch"]).stdout
