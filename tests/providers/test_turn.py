"""Streams that the real CLIs cannot be made to print on demand, played by a stand-in."""

import json

import pytest

from git_agent.providers.protocol import MAX_REPLY, MAX_TRANSCRIPT, ProviderError, SessionLostError

ID = "11111111-1111-4111-8111-111111111111"
START = {"type": "system", "subtype": "init", "session_id": ID, "model": "m"}
RESULT = {"type": "result", "is_error": False, "result": "Done."}


@pytest.fixture
def printing(home):
    def printing(*events, kind="claude", then="true"):
        lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
        (home / "stream").write_text("\n".join(lines) + "\n")
        return {"kind": kind, "argv": ["sh", "-c", f"cat ~/stream; {then}"]}

    return printing


def test_unknown_events_and_banners_are_passed_over(ask, printing):
    reply = ask(printing("Welcome!", "[1]", {"type": "new", "message": 1}, START, RESULT))
    assert (reply.text, reply.commands) == ("Done.", [])
    assert (reply.usage.input_tokens, reply.usage.cost_usd) == (None, None)


def test_a_damaged_event_voids_the_record_of_commands(ask, printing):
    assert ask(printing(START, '{"type": "assistant", "mess', RESULT)).commands is None


def test_the_transcript_is_bounded_and_the_reply_still_arrives(ask, printing):
    noise = [{"type": "user", "content": "x" * 500_000}] * 35
    reply = ask(printing(START, *noise, RESULT))
    assert (len(reply.transcript), reply.text) == (MAX_TRANSCRIPT, "Done.")


def test_half_a_surrogate_pair_can_be_stored(ask, printing):
    assert ask(printing(START, {**RESULT, "result": "a\ud83d"})).text.encode() == b"a?"


def test_a_reply_that_is_too_large(ask, printing):
    with pytest.raises(ProviderError, match="larger than"):
        ask(printing(START, {**RESULT, "result": "x" * (MAX_REPLY + 1)}))


@pytest.mark.parametrize("kind", ["claude", "codex"])
@pytest.mark.parametrize("status", [0, 9])
def test_a_stream_that_breaks_off_is_no_reply(ask, printing, kind, status):
    remark = {"type": "item.completed", "item": {"type": "agent_message", "text": "Starting."}}
    events = START, {"type": "thread.started", "thread_id": ID}, remark
    with pytest.raises(ProviderError, match=f"status {status} and no answer: crashed"):
        ask(printing(*events, kind=kind, then=f"echo crashed >&2; exit {status}"))


@pytest.mark.parametrize("session", ["--last", '{"id": "a name", "total": {}}'])
def test_a_session_from_elsewhere_is_lost_rather_than_begun_afresh(ask, printing, session):
    with pytest.raises(SessionLostError):
        ask(printing(kind="codex"), session=session)


def test_silence_ends_the_turn_and_keeps_what_was_said(ask, printing):
    settings = printing(START, then="echo 'Press a key' >&2; sleep 600")
    with pytest.raises(ProviderError, match="silent for 1 s: Press a key") as raised:
        ask({**settings, "silence": 1}, timeout=600)
    assert ID in raised.value.partial.transcript
