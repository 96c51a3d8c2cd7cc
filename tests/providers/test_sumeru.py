"""Against a stand-in for a gateway, which plays one stream for each request."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from git_agent.evidence.usage import Usage
from git_agent.providers.protocol import ProviderError
from tests.kit import reply

DONE = ("done", {"turnCount": 1, "tokens": {"in": 7, "out": 2}})
EXPIRED = (404, {"error": "session_not_found", "message": "Gone"})


def turn(text):
    return "turn", {"role": "assistant", "content": text}


class Gateway(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        server.heard.append((self.path, body, self.headers.get("Last-Event-ID")))
        if self.path.endswith("/sessions"):
            server.root = body.get("workspaceRoot")
            refused = server.root and server.refuses_root
            played = (400, {"error": "invalid_cwd"}) if refused else (201, {"id": "s/1"})
        else:
            played = server.streams.pop(0)
            played = played(Path(server.root)) if callable(played) else played
        self.send_response(played[0] if isinstance(played, tuple) else 200)
        self.send_header(
            "Content-Type", "application/json" if isinstance(played, tuple) else "text/event-stream"
        )
        self.end_headers()
        with suppress(ConnectionError):
            self.play(played)

    def play(self, played):
        if isinstance(played, tuple):
            self.wfile.write(json.dumps({"value": played[1]}).encode())
            return
        for kind, value in played:
            if kind == "silence":
                time.sleep(value)
                continue
            self.server.sent += 1
            data = json.dumps({"type": f"@sumeru/{kind}", "value": value})
            self.wfile.write(f"id: {self.server.sent}\nevent: {kind}\ndata: {data}\n\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def gateway():
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        server.heard, server.streams, server.sent, server.refuses_root = [], [], 0, False
        server.settings = {"kind": "sumeru", "url": f"http://127.0.0.1:{server.server_port}", "gateway": "g"}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_stream_is_taken_up_where_it_broke_off_or_fell_silent(ask, gateway):
    gateway.streams = [[turn("First.")], [("heartbeat", {}), turn("Last."), ("silence", 3)], [DONE]]

    answer = ask({**gateway.settings, "silence": 1}, read_only=True)

    assert (answer.text, answer.usage, answer.commands) == ("Last.", Usage(7, 2), None)
    path = "/gateways/g/sessions/s%2F1/messages"
    assert gateway.heard[1:] == [(path, {"content": "Go."}, None), (path, None, "1"), (path, None, "3")]


@pytest.mark.parametrize(
    ("streams", "message"),
    [
        ([[], []], "ended without an answer"),
        ([[DONE]], "finished without a reply"),
        ([[("turn", 1)]], "damaged `turn` event"),
        ([[("suspend", {"reason": "timeout"})]], r"suspended its agent \(timeout\)"),
        ([[("error", {"error": "adapter_error", "message": "Rate limit"})]], "Rate limit. Wait until"),
        ([(409, {"error": "session_busy"})], "HTTP 409: session_busy"),
        ([[("silence", 2)]] * 2, "silent for 0.5 s"),
    ],
)
def test_trouble_says_what_happened(ask, gateway, streams, message):
    gateway.streams = list(streams)
    with pytest.raises(ProviderError, match=message):
        ask({**gateway.settings, "silence": 0.5 if "silent" in message else 30})


def test_a_gateway_that_refuses_the_folder_serves_only_roles_that_read(ask, gateway):
    gateway.refuses_root, gateway.streams = True, [[turn("Fine."), DONE]]
    with pytest.raises(ProviderError, match=r"invalid_cwd.*A writing role needs"):
        ask(gateway.settings)
    assert ask(gateway.settings, read_only=True).text == "Fine."


def test_a_writer_elsewhere_fails_clearly_and_one_here_outlives_an_expired_conversation(user, gateway):
    def writes(root):
        (root / "notes.txt").write_text("new\n")
        return [turn("No frontmatter."), DONE]

    gateway.streams = [
        [turn(reply(files_changed=["notes.txt"])), DONE],
        writes,
        EXPIRED,
        [turn(reply()), DONE],
    ]

    run = user.create().run(writer=gateway.settings)
    assert (run["exit"], run["pending"]["kind"]) == (3, "provider")
    assert "cannot reach the worktree" in run["pending"]["reason"]

    run = user.agent("continue")
    assert user.sh(f"git diff --name-only main {run['head']}") == "notes.txt"
    assert "Your role: writer" in gateway.heard[-1][1]["content"]
    assert '"isolation":"none"' in user.sh(f"git grep -h '\"seat\"' refs/agent/runs/{run['id']}")


def test_a_writer_that_read_the_proof_may_change_nothing(ask, gateway, work):
    gateway.streams = [lambda root: [turn("Done. " + next(root.iterdir()).read_text()), DONE]]
    answer = ask(gateway.settings)
    assert (answer.text, answer.saw_worktree, list(work.iterdir())) == ("Done. ", True, [])
