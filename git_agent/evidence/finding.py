"""Something that a person should know before trusting a change."""

from typing import Literal

from msgspec import Struct

Severity = Literal["reviewable", "risky", "blocked"]
"""The best verdict that a run with this finding can have."""


class Finding(Struct, frozen=True, omit_defaults=True):
    rule: str
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    step: str | None = None
