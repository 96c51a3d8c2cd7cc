"""Nodes: events as canonical JSON, each holding the SHA-256 of the one before."""

import hashlib
import json
import os
import time
from typing import Any

import msgspec
lazy from xxhash import xxh64_intdigest

from git_agent.errors import UserError
from git_agent.evidence.events import Event
from git_agent.evidence.facts import Fact

FORMAT = 1
_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
ID = f"[{_CROCKFORD}]{{13}}"
"""The pattern of a run's or a step's id."""


class DamagedError(UserError):
    """Stored evidence that cannot be read."""


class UnknownFormatError(UserError):
    pass


class Node(Fact, frozen=True):
    format: int
    seq: int
    prev: str
    time: int
    """Milliseconds since 1970."""
    event: Event


class _Versioned(msgspec.Struct):
    format: int


def canonical(value: Any) -> bytes:
    # JSON has no NaN or infinity and UTF-8 no lone surrogates; they become text and '?'.
    plain = json.loads(json.dumps(msgspec.to_builtins(value)), parse_constant=str)
    return json.dumps(plain, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode(
        errors="replace"
    )


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def new_id() -> str:
    return as_id(xxh64_intdigest(os.urandom(16)))


def as_id(number: int) -> str:
    """64 bits in Crockford's Base32."""
    return "".join(_CROCKFORD[number >> shift & 31] for shift in range(60, -1, -5))


def link(chain: list[bytes], event: Event) -> bytes:
    """The node that follows these."""
    return canonical(
        Node(FORMAT, len(chain), digest(chain[-1]) if chain else "", time.time_ns() // 10**6, event)
    )


def decode[T](raw: bytes, kind: type[T], what: str) -> T:
    """A stored value of a format that this version knows."""
    try:
        if (version := msgspec.json.decode(raw, type=_Versioned).format) != FORMAT:
            raise UnknownFormatError(
                f"{what} is in format {version}; this git agent reads {FORMAT}. Upgrade it."
            )
        return msgspec.json.decode(raw, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DamagedError(f"{what} is damaged: {error}.") from error
