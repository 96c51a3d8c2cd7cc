"""A scripted model server, for running real agent CLIs without a model or a network.

`offline` wraps a command so that it runs beside the server, in a network namespace with only loopback.

A script is a list of steps, chosen by the model that the request names ("" stands for any other).
The server keeps no cursor: it plays step N when the request's history holds N model turns, and the
last step once the script has run out. So an error step fails every retry, and a resumed conversation
reaches a later step only if the CLI really sent its history.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

# Each command has a network of its own, so the port is always free.
PORT = 8765
URL = f"http://127.0.0.1:{PORT}"

# Every reply reports this usage.
PROMPT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 100, 30, 20
TOTAL_TOKENS = PROMPT_TOKENS + OUTPUT_TOKENS
ERROR_TYPES = {401: "authentication_error", 429: "rate_limit_error"}


@dataclass(frozen=True)
class Step:
    """One model turn, with text, a tool call or both; or, with `status`, one HTTP error."""

    text: str = ""
    tool: str = ""
    input: dict | str = field(default_factory=dict)
    """A string makes a free-form tool call, in the Responses format."""
    status: int = 200
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    delay: float = 0


def offline(folder, scripts):
    """The words to put before a command. Requests are logged in the folder."""
    (folder / "scripts.json").write_text(json.dumps(scripts))
    return ["unshare", "--map-root-user", "--net", sys.executable, __file__, str(folder)]


def requests(folder):
    """The bodies of the requests that offered tools, oldest first."""
    log = folder / "requests.jsonl"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def history(request):
    return request.get("messages") or request.get("input") or request.get("contents") or []


def offers_tools(request):
    """Tell whether tools are declared, at top level or inside the history."""
    return any(part.get("tools") for part in [request, *history(request)])


def assistant_turns(request):
    """Count the runs of consecutive model-written items in the history."""
    turns, previous = 0, False
    for item in history(request):
        is_call = item.get("type") in ("function_call", "custom_tool_call")
        current = is_call or item.get("role") in ("assistant", "model")
        turns += current and not previous
        previous = current
    return turns


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def anthropic_reply(step, model):
    """The body and the stream of events for a step, in the Anthropic Messages format."""
    blocks = []
    if step.text:
        blocks.append({"type": "text", "text": step.text})
    if step.tool:
        blocks.append({"type": "tool_use", "id": new_id("toolu"), "name": step.tool, "input": step.input})
    stop = {"stop_reason": "tool_use" if step.tool else "end_turn", "stop_sequence": None}
    usage = {
        "input_tokens": PROMPT_TOKENS - CACHED_TOKENS,
        "cache_read_input_tokens": CACHED_TOKENS,
        "cache_creation_input_tokens": 0,
        "output_tokens": OUTPUT_TOKENS,
    }
    head = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model}
    body = {**head, "content": blocks, "usage": usage, **stop}

    def events():
        opening = {**body, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
        yield {"type": "message_start", "message": opening}
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                empty = {**block, "text": ""}
                delta = {"type": "text_delta", "text": step.text}
            else:
                empty = {**block, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(step.input)}
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}
        yield {"type": "message_stop"}

    return body, list(events())


def responses_reply(step, model):
    """The body and the stream of events for a step, in the OpenAI Responses format."""
    items = []
    if step.text:
        part = {"type": "output_text", "text": step.text, "annotations": []}
        items.append({"type": "message", "id": new_id("msg"), "role": "assistant", "content": [part]})
    if step.tool:
        call = {"call_id": new_id("call"), "name": step.tool}
        if isinstance(step.input, str):
            items.append({"type": "custom_tool_call", "id": new_id("ctc"), "input": step.input, **call})
        else:
            items.append(
                {"type": "function_call", "id": new_id("fc"), "arguments": json.dumps(step.input), **call}
            )
    items = [{**item, "status": "completed"} for item in items]
    usage = {
        "input_tokens": PROMPT_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": TOTAL_TOKENS,
    }
    head = {"id": new_id("resp"), "object": "response", "created_at": int(time.time()), "model": model}
    body = {**head, "status": "completed", "output": items, "usage": usage}

    def events():
        yield {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}}
        for index, item in enumerate(items):
            is_text = item["type"] == "message"
            opening = {**item, "content": []} if is_text else item
            yield {"type": "response.output_item.added", "output_index": index, "item": opening}
            if is_text:
                where = {"item_id": item["id"], "output_index": index, "content_index": 0}
                yield {
                    "type": "response.content_part.added",
                    "part": {**item["content"][0], "text": ""},
                    **where,
                }
                yield {"type": "response.output_text.delta", "delta": step.text, **where}
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        yield {"type": "response.completed", "response": body}

    return body, [{**event, "sequence_number": n} for n, event in enumerate(events())]


def chat_reply(step, model):
    """The body and the stream of events for a step, in the OpenAI Chat Completions format."""
    message = {"role": "assistant", "content": step.text or None}
    if step.tool:
        arguments = step.input if isinstance(step.input, str) else json.dumps(step.input)
        call = {"name": step.tool, "arguments": arguments}
        message["tool_calls"] = [{"index": 0, "id": new_id("call"), "type": "function", "function": call}]
    end = {"index": 0, "finish_reason": "tool_calls" if step.tool else "stop"}
    usage = {
        "prompt_tokens": PROMPT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": TOTAL_TOKENS,
    }
    head = {"id": new_id("chatcmpl"), "created": int(time.time()), "model": model}
    parts = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{**end, "delta": {}}]},
        {"choices": [], "usage": usage},
    ]
    body = {**head, "object": "chat.completion", "choices": [{**end, "message": message}], "usage": usage}
    return body, [*({**head, "object": "chat.completion.chunk", **part} for part in parts), "[DONE]"]


def gemini_reply(step, model):
    """The body and the stream of events for a step, in the Gemini format."""
    parts = [{"text": step.text}] if step.text else []
    parts += [{"functionCall": {"name": step.tool, "args": step.input}}] if step.tool else []
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = {
        "promptTokenCount": PROMPT_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": TOTAL_TOKENS,
    }
    body = {"candidates": [candidate], "modelVersion": model, "usageMetadata": usage}
    return body, [body]


def frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


# By the last word of the path.
FORMATS = {
    "messages": anthropic_reply,
    "responses": responses_reply,
    "completions": chat_reply,
    "generateContent": gemini_reply,
    "streamGenerateContent": gemini_reply,
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        # Clients drop idle connections and are stopped mid-request.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        # 426 sends a client that tries WebSockets first straight back to HTTP.
        self.send_error(426 if self.headers.get("Upgrade", "").lower() == "websocket" else 404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        # Gemini names the model in the path, as in /models/NAME:generateContent.
        model, _, action = urlsplit(self.path).path.rpartition("/")[2].rpartition(":")
        request = {"model": model, **request, "authorization": self.headers.get("Authorization")}
        render = FORMATS.get(action)
        if render is None:
            self.send_error(404)
            return
        step = self.server.choose(request)
        time.sleep(step.delay)
        if step.status != 200:
            kind = ERROR_TYPES.get(step.status, "api_error")
            error = {"type": "error", "error": {"type": kind, "message": step.message, "code": kind}}
            self.answer(step, "application/json", json.dumps(error))
            return
        body, events = render(step, request["model"])
        if request.get("stream") or action.startswith("stream"):
            self.answer(step, "text/event-stream", "".join(map(frame, events)))
        else:
            self.answer(step, "application/json", json.dumps(body))

    def answer(self, step, content_type, text):
        payload = text.encode()
        self.send_response(step.status)
        for name, value in {
            "Content-Type": content_type,
            "Content-Length": len(payload),
            **step.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        """stderr belongs to the command."""


class Server(ThreadingHTTPServer):
    def __init__(self, folder, port=PORT):
        super().__init__(("127.0.0.1", port), Handler)
        self.scripts = json.loads((folder / "scripts.json").read_text())
        self.log = folder / "requests.jsonl"
        self.lock = threading.Lock()

    def server_bind(self):
        # HTTPServer's own would look the address up in the DNS.
        self.socket.bind(self.server_address)
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"

    def choose(self, request):
        if not offers_tools(request):  # A side request, such as for a title.
            return Step(text="ok")
        with self.lock, self.log.open("a") as log:
            print(json.dumps(request), file=log)
        steps = self.scripts.get(request["model"]) or self.scripts[""]
        return Step(**steps[min(assistant_turns(request), len(steps) - 1)])


def main(folder, *command):
    with socket.socket() as control:  # ip link set lo up
        set_flags, up = 0x8914, 1
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))
    threading.Thread(target=Server(Path(folder)).serve_forever, daemon=True).start()
    return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
