"""Recognising credentials in text."""

import os
import re
from collections.abc import Iterator

_KEY_LINE = r"(?:\s|\\[rn]|[\"'+,])"
_FORMATS = {
    "private key": rf"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:{_KEY_LINE}+[\w-]+: [^\n\\]*)*"
    rf"{_KEY_LINE}*[A-Za-z0-9+/=]{{40}}[A-Za-z0-9+/=\s\\\"',]*(?:-----END [A-Z ]*-----)?",
    "AWS access key": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "AWS secret key": r"(?i:aws_?secret_?(?:access_?)?key)\W{1,5}(?P<aws>[A-Za-z0-9/+]{40})(?![\w/+])",
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}",
    "GitLab token": r"glpat-[\w-]{20,}",
    "Anthropic key": r"sk-ant-[a-z]+\d\d-[\w-]{20,}",
    "API key": r"sk-(?:(?:proj|svcacct|admin)-[\w-]{32,}|(?:or-v1-|kimi-)?[A-Za-z0-9]{32,})",
    "Google key": r"AIza[\w-]{35}|ya29\.[\w-]{40,}|GOCSPX-[\w-]{28}",
    "Slack token": r"xox[abeprs]-\d[\w-]{20,}|hooks\.slack\.com/services/T\w+/B\w+/\w{24}",
    "Stripe key": r"[sr]k_live_[A-Za-z0-9]{20,}",
    "npm token": r"npm_[A-Za-z0-9]{36}",
    "PyPI token": r"pypi-AgE[\w-]{50,}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{34,}",
    "SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
}
# Sessions and connection strings are masked, but are too common in fixtures to count as a leak.
_ALSO_MASKED = (
    r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}"
    r"|(?<=://)[^\s/:@]{1,99}:(?P<password>[^\s/@\"']{4,})(?=@)"
    r"|(?i:authorization)\W{1,5}(?i:bearer|basic) (?P<header>[\w.~+/=-]{16,})"
)
_PLACEHOLDER = re.compile(r"(?i)example|placeholder|redacted|dummy|your[_-]|changeme|x{6}|0{10}")
_SECRET_NAME = re.compile(
    r"(?i)(^|_)(\w*token|secret|\w*password|passwd|pass|passphrase|credentials?|(api)?key|pat|auth)(_|$)"
)
_NAMES_A_PLACE = re.compile(r"(?i)_(file|path|dir|sock|url|name|id|type|mode|method)$|^GIT_CONFIG_KEY_")
# A token starts a word, also after an escaped line break in JSON.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
MASK = "[masked]"


def find(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each credential of a well-known format, with its kind; no placeholders."""
    for kind, pattern in _FORMATS.items():
        for match in re.finditer(f"{_START}(?:{pattern})", text):
            if kind == "private key" or not _PLACEHOLDER.search(match[0]):
                yield kind, match


def mask(text: str) -> str:
    """The text without credentials, nor the values of this process's secret environment variables."""
    values = [
        value
        for name, value in os.environ.items()
        if len(value) >= 8 and _SECRET_NAME.search(name) and not _NAMES_A_PLACE.search(name)
    ]
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, MASK)
    return re.sub(f"{_START}(?:{'|'.join([*_FORMATS.values(), _ALSO_MASKED])})", _masked, text)


def _masked(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start(match.lastgroup or 0)] + MASK
