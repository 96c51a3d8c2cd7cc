"""An ACP agent that plays the JSON script in its argument, for what the real ones cannot be made to do."""

import json
import os
import subprocess
import sys
import time

SCRIPT = json.loads(sys.argv[1])
OPTIONS = [
    {"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})


def use(id, tool):
    """Asks, and runs the tool's `does` if it may. False if the turn was cancelled."""
    call = {"toolCallId": id, "title": "A tool", **tool}
    late = tool.get("told_late")  # OpenCode's request can overtake the update that names the command.
    update("tool_call", **call | ({"rawInput": {}} if late else {}))
    named = call if late else {"toolCallId": id}
    asking = {"sessionId": "s", "toolCall": named, "options": tool.get("options", OPTIONS)}
    send(id=id, method="session/request_permission", params=asking)
    outcome = next(m for m in map(json.loads, sys.stdin) if m.get("id") == id)["result"]["outcome"]
    if late:
        update("tool_call_update", **call)
    if outcome.get("optionId", "").startswith("allow"):
        assert outcome["optionId"] == "allow_once"
        subprocess.run(tool.get("does") or tool["rawInput"]["command"], shell=True, check=True)
    return outcome["outcome"] != "cancelled"


def prompt(id, text, script):
    time.sleep(script.get("sleep", 0))
    if "error" in script:
        return send(id=id, error=script["error"])
    if "crash" in script:
        sys.exit(script["crash"])
    say("A remark. ")
    if not all(use(f"t{number}", tool) for number, tool in enumerate(script.get("tools", []))):
        return send(id=id, result={"stopReason": "cancelled"})
    update("usage_update", used=1, size=2, cost={"amount": script.get("cost", 0), "currency": "USD"})
    send(id=id, result={"stopReason": script.get("stop", "end_turn"), "usage": script.get("usage")})
    time.sleep(0.05)  # The last words come after the response.
    return say(script.get("text", "").replace("$LENGTH", str(len(text))))


script = SCRIPT
for request in map(json.loads, sys.stdin):
    match request.get("method"):
        case "initialize":
            able = {"loadSession": "resumed" in SCRIPT}
            send(id=request["id"], result={"protocolVersion": 1, "agentCapabilities": able})
        case "session/new":
            assert os.path.samefile(request["params"]["cwd"], ".")  # noqa: PTH121
            send(id=request["id"], result={"sessionId": "s", "models": {"currentModelId": "usual"}})
        case "session/load":
            script = SCRIPT["resumed"]
            say("An earlier reply.")
            update("usage_update", used=1, size=2, cost={"amount": SCRIPT.get("cost", 0), "currency": "USD"})
            send(id=request["id"], **({"error": script["lost"]} if "lost" in script else {"result": {}}))
        case "session/set_model":
            send(id=request["id"], result={})
        case "session/prompt":
            prompt(request["id"], request["params"]["prompt"][0]["text"], script)
time.sleep(SCRIPT.get("linger", 0))
