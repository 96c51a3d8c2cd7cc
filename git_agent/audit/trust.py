"""Which keys a verification trusts."""

import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from git_agent.audit.problem import Problem
from git_agent.config import SIGNERS_FILE
from git_agent.errors import UserError
from git_agent.evidence import signers, signing
from git_agent.evidence.signers import Signer
from git_agent.store.repo import Repo
from git_agent.yamlfile import read_text

REVOKED_FILE = ".git-agent/revoked_keys"
_NAMESPACE = signing.NAMESPACE.decode()


class Trust(NamedTuple):
    entries: Sequence[Signer]
    revoked: Collection[str]
    source: str
    """Where the keys come from; empty if nothing names any."""
    at: float
    """When the evidence is known to have existed. A signer can state any time, so a key must hold now too."""

    def valid(self, key: str, stated: Sequence[float] = (), namespace: str = _NAMESPACE) -> list[Signer]:
        return [
            entry
            for entry in self.entries
            if entry.key == key
            and key not in self.revoked
            and signers.matches(entry.namespaces, namespace)
            and all(entry.valid_after <= int(when) <= entry.valid_before for when in (self.at, *stated))
        ]

    def objection(self, key: str, stated: Sequence[float]) -> Problem | None:
        if self.valid(key, stated):
            return None
        if key in self.revoked:
            return Problem("revoked-key", f"It is signed by {key}, which is revoked.")
        listed = [entry for entry in self.entries if entry.key == key]
        if not listed:
            where = self.source or f"there is no {SIGNERS_FILE}"
            return Problem("untrusted-key", f"It is signed by {key}, which is not a trusted key ({where}).")
        signed = f"It is signed by the key of {listed[0].principals}"
        if not any(signers.matches(entry.namespaces, _NAMESPACE) for entry in listed):
            return Problem("untrusted-key", f"{signed}, which is not trusted for the namespace {_NAMESPACE}.")
        if self.valid(key):
            return Problem("expired-key", f"{signed}, which was not valid at the time that the events state.")
        remedy = "If you know when the evidence existed, give that time with --at."
        return Problem("expired-key", f"{signed}, which has expired or is not yet valid. {remedy}")

    def name(self, key: str) -> str:
        return next((e.principals for e in self.entries if e.key == key), "") or signing.fingerprint(key)

    def including(self, keys: Collection[str]) -> Trust:
        """These too, unless there is already a word on them."""
        unlisted = set(keys) - {entry.key for entry in self.entries}
        return self._replace(entries=[*self.entries, *(Signer("", key) for key in unlisted)])


def own_keys() -> list[str]:
    return [signing.public_key()] if signing.key_path().exists() else []


def trusted(repo: Repo, file: Path | None, at: float | None = None) -> Trust:
    """The named file's keys, or the checkout's. A repository that names none trusts the user's own."""

    def read(name: str) -> str | None:
        # A sparse checkout may leave the file out.
        return read_text(repo.top / name) if (repo.top / name).exists() else _stored(repo, "HEAD", name)

    trust = _trust(read(SIGNERS_FILE), read(REVOKED_FILE), SIGNERS_FILE, file, at)
    return trust if trust.source else trust.including(own_keys())


def trusted_at(repo: Repo, base: str, file: Path | None, at: float | None = None) -> Trust:
    """The named file's keys, or those of a range's base."""
    allowed, revoked = (_stored(repo, base, name) for name in (SIGNERS_FILE, REVOKED_FILE))
    return _trust(allowed, revoked, f"{SIGNERS_FILE} at {base[:12]}", file, at)


def _stored(repo: Repo, commit: str, name: str) -> str | None:
    content = repo.file(commit, name)
    return None if content is None else content.decode("utf-8-sig", "replace")


def _trust(
    allowed: str | None, revoked: str | None, source: str, file: Path | None, at: float | None
) -> Trust:
    lists, marked = [revoked or ""], signers.keys(allowed or "", signers.REVOKED_MARK)
    if file:
        allowed, source, beside = read_text(file), str(file), file.with_name(Path(REVOKED_FILE).name)
        lists += [read_text(beside)] if beside.exists() else []
    if any(text.startswith("SSHKRL") for text in lists):
        raise UserError("revoked_keys is a binary revocation list. List the public keys in it, one a line.")
    gone = marked | signers.keys(allowed or "", signers.REVOKED_MARK) | signers.keys("\n".join(lists))
    when = time.time() if at is None else at
    return Trust(list(signers.parse(allowed or "")), gone, "" if allowed is None else source, when)
