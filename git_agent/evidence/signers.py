"""Trusted keys, in the `allowed_signers` format of ssh-keygen(1)."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from git_agent.evidence.signing import KEY_TYPE, NAMESPACE

_WORD = r'(?:"[^"]*"|[^\s"])+'
_ENTRY = re.compile(rf"\s*({_WORD})\s+(?:({_WORD})\s+)?({KEY_TYPE.decode()})\s+(\S+)")


class Signer(NamedTuple):
    principals: str
    options: str
    key: str


def parse(text: str) -> Iterator[Signer]:
    """The ed25519 entries; keys of other types cannot have signed a run."""
    for line in text.splitlines():
        if not line.lstrip().startswith("#") and (entry := _ENTRY.match(line)):
            yield Signer(entry[1], entry[2] or "", f"{entry[3]} {entry[4]}")


def entry(principal: str, key: str) -> str:
    return f'{principal} namespaces="{NAMESPACE.decode()}" {key}\n'
