"""Trusted keys, in the `allowed_signers` format of ssh-keygen(1), and revoked ones."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from math import inf
from typing import NamedTuple

from git_agent.evidence.signing import KEY_TYPE, NAMESPACE

_WORD = r'(?:"[^"]*"|[^\s"])+'
_KEY = rf"({KEY_TYPE.decode()})\s+([A-Za-z0-9+/]{{68}})(?!\S)"
_ENTRY = re.compile(rf"\s*({_WORD})\s+(?:({_WORD})\s+)?{_KEY}")
_OPTION = re.compile(r'(namespaces|valid-after|valid-before)="([^"]*)"(?:,|$)', re.IGNORECASE)
_TIME_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
REVOKED_MARK = "@revoked"


class Signer(NamedTuple):
    principals: str
    key: str
    namespaces: str = "*"
    valid_after: float = -inf
    valid_before: float = inf


def parse(text: str) -> Iterator[Signer]:
    """The ed25519 entries. One with an option that is unknown or malformed trusts nothing."""
    for line in text.split("\n"):
        if line.lstrip().startswith(("#", REVOKED_MARK)) or not (entry := _ENTRY.match(line)):
            continue
        pairs = _OPTION.findall(entry[2] or "")
        options = {name.lower(): value for name, value in pairs}
        if _OPTION.sub("", entry[2] or "") or len(options) < len(pairs):
            continue
        try:
            after = moment(options["valid-after"]) if "valid-after" in options else -inf
            before = moment(options["valid-before"]) if "valid-before" in options else inf
        except ValueError:
            continue
        yield Signer(
            entry[1].strip('"'), f"{entry[3]} {entry[4]}", options.get("namespaces", "*"), after, before
        )


def keys(text: str, mark: str = "") -> set[str]:
    """Every key on the lines that begin with the mark."""
    lines = (line.strip() for line in text.split("\n"))
    chosen = (line for line in lines if line.startswith(mark) and not line.startswith("#"))
    return {" ".join(found) for line in chosen for found in re.findall(_KEY, line)}


def moment(text: str) -> float:
    """YYYYMMDD[HHMM[SS]], in local time unless it ends in Z."""
    digits = re.sub("(?i)(Z|UTC)$", "", text)
    if not (digits.isdigit() and len(digits) in _TIME_FORMATS):
        raise ValueError(text)
    parsed = datetime.strptime(digits, _TIME_FORMATS[len(digits)])
    return (parsed if digits == text else parsed.replace(tzinfo=UTC)).timestamp()


def matches(patterns: str, name: str) -> bool:
    """OpenSSH's pattern list: commas, `*`, `?`, and `!` to rule out."""
    hits = [
        pattern
        for pattern in patterns.split(",")
        if re.fullmatch(re.escape(pattern.removeprefix("!")).replace(r"\*", ".*").replace(r"\?", "."), name)
    ]
    return bool(hits) and not any(pattern.startswith("!") for pattern in hits)


def entry(principal: str, key: str) -> str:
    return f'{principal} namespaces="{NAMESPACE.decode()}" {key}\n'
