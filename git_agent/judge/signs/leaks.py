"""Credentials that a change adds."""

from collections.abc import Sequence

from git_agent import secrets
from git_agent.evidence.finding import Finding
from git_agent.judge.signs.added import decode


def credentials(files: Sequence[tuple[str, bytes | None, bytes]]) -> list[Finding]:
    """`files` holds each changed file's path, old content and new content."""
    # One that only moved, also to another file, was not leaked by this change.
    known = {match[0] for _, old, _ in files for _, match in secrets.find(decode(old))}
    findings = []
    for path, _, new in files:
        text = decode(new)
        for kind, match in secrets.find(text):
            if match[0] not in known:
                line = text.count("\n", 0, match.start()) + 1
                message = f"{path} adds text with the form of a credential ({kind}) on line {line}"
                findings.append(Finding("credential", "risky", message, path, line))
    return findings
