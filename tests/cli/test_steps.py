"""`show STEP`, `ask` and `cas`."""

import hashlib
import json

import pytest

from tests.kit import User, reply, scripted

PAIR = """
name: pair
roles: {maker: , taker: }
graph:
  $START: {new: {role: maker}}
  maker: {done: {role: taker, prompt: "Take {{ artifact }}."}}
  taker: {done: {role: $END}}
"""
MAKER = r"""
prompt=$(cat)
case $prompt in *"A question about"*) echo spoiled > notes.txt; cat made.txt; echo "$prompt"; exit;; esac
echo made > made.txt
id=$(printf 'a\0b' | git agent cas put)
ln -s "$HOME/.gitconfig" "$GIT_AGENT_ARTIFACTS/new/link"; mkfifo "$GIT_AGENT_ARTIFACTS/new/pipe"
printf -- '---\n$status: done\nartifact: "%s"\n---\nI made it.' "$id"
"""
TAKER = r"""
git agent cas get "$(echo "$prompt" | sed -n 's/^Take \(.*\)\.$/\1/p')" > taken.bin
git agent cas get "$(echo "$prompt" | sed -n 's/^Use //p')" > given.txt
"""


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("pair")).create()
    given = user.agent("cas", "put", stdin="from a person")["id"]
    maker = {"kind": "command", "argv": ["sh", "-c", MAKER]}
    _, _, *options = user.run_args(PAIR, maker=maker, taker=scripted(TAKER, reply()))
    run = user.agent("run", f"Use {given}", *options)
    assert run["state"] == "done", run
    return user, run


def test_an_artifact_goes_from_role_to_role_and_stays_with_the_run(ran):
    user, run = ran
    assert user.sh(f"git show {run['head']}:taken.bin {run['head']}:given.txt") == "a\0bfrom a person"
    user.sh("git gc -q --prune=now")
    got = user.agent("cas", "get", run["steps"][0]["output"]["artifact"])
    assert (got["content"], got["sha256"]) == ("a\0b", hashlib.sha256(b"a\0b").hexdigest())


def test_show_and_get_read_a_step(ran):
    user, run = ran
    step = run["steps"][0]
    shown = user.agent("show", step["id"][:6].lower())
    assert ("+made" in shown["diff"], shown["artifacts"]) == (True, [step["output"]["artifact"]])
    text = user.sh(f"git agent show {step['id']}")
    assert all(part in text for part in ("# Your role: maker", "I made it.", "Usage", "+made"))
    event = json.loads(user.sh(f"git agent cas get {step['id']}"))["event"]
    assert user.agent("cas", "get", event["prompt"])["content"] == shown["prompt"]
    assert user.agent("cas", "get", "0" * 64)["exit"] == 2


def test_ask_answers_and_changes_nothing(ran):
    user, run = ran
    look = f"git for-each-ref; git count-objects -v; git status -s; cat {run['worktree']}/notes.txt"
    look += "; find ~/.local/share/git-agent -mindepth 2 -maxdepth 2 | sort"
    before = user.sh(look)
    answer = user.agent("ask", run["steps"][0]["id"], "Why {{ so }}?")["answer"]
    assert answer.startswith("made\n")
    assert all(part in answer for part in ("I made it.", "+made", "Why {{ so }}?"))
    assert user.sh(look) == before
