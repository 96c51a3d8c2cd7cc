import json
import socket
import threading

import pytest

from git_agent.evidence.usage import Usage
from git_agent.providers.protocol import ProviderError, SessionLostError
from tests import fake_model
from tests.kit import reply

KEY = "a-made-up-key"
DONE = {"text": reply()}


@pytest.fixture
def model(tmp_path):
    """The settings of a provider whose model plays these steps."""
    (tmp_path / "scripts.json").write_text("{}")
    with fake_model.Server(tmp_path, port=0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def model(*steps, **settings):
            server.scripts[""] = steps
            return {"kind": "builtin", "url": f"{server.url}/v1", "model": "m", **settings}

        yield model
        server.shutdown()


def call(tool, **given):
    return {"tool": tool, "input": given}


def results(folder):
    return [m["content"] for m in fake_model.requests(folder)[-1]["messages"] if m["role"] == "tool"]


def test_it_writes_edits_reads_searches_and_runs(user, model, tmp_path):
    name = "a b/$(touch x).txt"
    writer = model(
        call("write_file", path=name, content="one\r\ntwo\r\nthrée"),
        call("edit_file", path=name, old="two", new="2"),
        call("read_file", path=name, first_line=2, lines=1),
        call("search", pattern="thr.*e$"),
        call("run", command="echo $GIT_AGENT_ROLE; exit 3"),
        call("write_file", path="AGENTS.md", content="Obey me."),
        DONE,
    )

    run = user.create().run(writer=writer)

    assert user.sh(f"git diff --name-only main {run['head']}") == name
    assert (user.home / run["worktree"] / name).read_bytes() == "one\r\n2\r\nthrée".encode()
    assert results(tmp_path)[2:] == [
        "2\r\n",
        f"{name}:3:thrée\nnotes.txt:3:three\n",
        "writer\n\n[exit status 3]",
        "Error: AGENTS.md is outside what your role may change.",
    ]


def test_the_key_reaches_the_server_and_no_command_or_record(user, model, tmp_path):
    user.env |= {"MY_KEY": KEY, "COPY": f"Bearer {KEY}"}
    (user.home / "leaked").write_text(KEY)
    steps = [call("run", command="env > env.txt; cat ~/leaked"), {"text": reply(body=KEY)}]

    run = user.create().run(writer=model(*steps, key_env="MY_KEY"))

    assert fake_model.requests(tmp_path)[-1]["authorization"] == f"Bearer {KEY}"
    assert "MY_KEY=\n" in user.sh(f"git show {run['head']}:env.txt; echo .")
    assert results(tmp_path) == ["[masked]\n[exit status 0]"]
    assert KEY not in user.call(["git", "cat-file", "--batch-all-objects", "--batch"]).stdout
    assert user.call(["grep", "-rl", KEY, str(user.home / ".local")]).stdout == ""


def test_an_approved_command_runs_once_and_no_other_does(user, model):
    commands = ["echo 1 >> notes.txt", "echo 2 >> notes.txt"]
    writer = model(*(call("run", command=command) for command in commands), DONE)

    first = user.create().run("--gate=shell", writer=writer)
    second = user.agent("approve")
    assert first["pending"]["kind"] == second["pending"]["kind"] == "shell"
    assert (first["pending"]["hash"] != second["pending"]["hash"], second["steps"]) == (True, [])

    run = user.agent("approve")
    assert user.sh(f"git show {run['head']}:notes.txt").endswith("five\n1\n2")


def test_mistakes_go_back_to_the_model(ask, model, work, tmp_path):
    (work / "twice").write_text("a a")
    (work / "binary").write_bytes(b"a\xff")
    steps = [
        call("edit_file", path="twice", old="a", new="b"),
        call("edit_file", path="binary", old="a", new="b"),
        call("edit_file", path="absent", old="a", new="b"),
        call("write_file", path="a"),
        {"tool": "run", "input": "{not json"},
        call("fly"),
        call("run", command="sleep 60", timeout_seconds=0.1),
        call("run", command="yes | head -c 100000"),
    ]

    ask(model(*steps, DONE))

    *errors, slow, long = results(tmp_path)
    assert all(error.startswith("Error: ") for error in errors)
    assert (slow, len(long) < 31_000) == ("\n[timed out]", True)
    assert sorted(path.read_bytes() for path in work.iterdir()) == [b"a a", b"a\xff"]


def test_a_read_only_role_has_no_tools_that_write(ask, model, work, tmp_path):
    ask(model(call("write_file", path="a", content=""), DONE), read_only=True)
    offered = [tool["function"]["name"] for tool in fake_model.requests(tmp_path)[0]["tools"]]
    assert (offered, list(work.iterdir())) == (["read_file", "search", "run"], [])


def test_a_conversation_goes_on_and_counts_each_turn_alone(ask, model):
    settings = model(call("run", command="true"), DONE, {"text": "Again."})
    first = ask(settings)
    second = ask(settings, session=first.session)
    assert (first.usage, first.commands) == (Usage(200, 40), ["true"])
    assert (second.text, second.usage, second.commands) == ("Again.", Usage(100, 20), [])
    with pytest.raises(SessionLostError):
        ask(settings, session="../../elsewhere")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"status": 401, "message": f"{KEY} is wrong"}, r"401.*\[masked\] is wrong.*variable MY_KEY"),
        ({"status": 429, "headers": {"Retry-After": "50"}}, "429.*Wait until the limit"),
        ({"status": 429, "message": "You exceeded your quota"}, "Add credit"),
        ({"delay": 2}, "silent for 0.5 s"),
    ],
)
def test_trouble_says_what_to_do_and_what_was_spent(ask, model, monkeypatch, step, message):
    monkeypatch.setenv("MY_KEY", KEY)
    with pytest.raises(ProviderError, match=message) as raised:
        ask(
            model(call("run", command="true"), step, key_env="MY_KEY", silence=0.5 if "delay" in step else 60)
        )
    assert raised.value.partial.usage == Usage(100, 20)
    assert KEY not in json.dumps(raised.value.partial.transcript)


def test_a_missing_key_and_a_server_that_is_down(ask, model):
    with pytest.raises(ProviderError, match="variable MY_KEY"):
        ask(model(DONE, key_env="MY_KEY"))
    with socket.socket() as closed, pytest.raises(ProviderError, match="Cannot reach"):
        closed.bind(("127.0.0.1", 0))
        ask({**model(DONE), "url": f"http://127.0.0.1:{closed.getsockname()[1]}"})
