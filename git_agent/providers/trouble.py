"""Saying what kept an agent from answering, and when to stop waiting for its retries."""

import re
import time

from git_agent.providers.protocol import ProviderError
from git_agent.text import one_line

PATIENCE = 20
"""Seconds from the first refusal, so that a person hears of it within 30."""


class Patience:
    def __init__(self) -> None:
        self._since: float | None = None

    def renew(self) -> None:
        """The model has answered."""
        self._since = None

    def lasts(self, delay: float | None) -> bool:
        """Whether to wait for a retry. One whose delay is not announced is taken to double the wait."""
        now = time.monotonic()
        self._since = self._since or now
        waited = now - self._since
        return waited + (waited if delay is None else delay) <= PATIENCE


def status_in(message: str) -> int | None:
    """The HTTP status that a CLI's error message names or is like. Never for an agent's own words."""
    if re.search(r"\b402\b|quota|billing|credit|balance", message, re.IGNORECASE):
        return 402
    if re.search(r"\b429\b|rate.?limit|usage limit|too many requests", message, re.IGNORECASE):
        return 429
    login = r"\b40[13]\b|\bauth|unauthori|api.?key|credential|\blog.?in\b|no (model|llm provider) configured"
    return 401 if re.search(login, message, re.IGNORECASE) else None


def refusal(name: str, login: str, message: str, status: int | None) -> ProviderError:
    """`login` is a sentence that says how to log in."""
    remedy = {
        401: login,
        403: login,
        402: "Add credit or wait until the quota resets, or choose another provider.",
        429: "Wait until the limit resets, or choose another provider.",
    }.get(status or 0, f"Check that `{name}` works on its own.")
    return ProviderError(f"{name}: {one_line(message, 1000).rstrip('.')}. {remedy}")


def log_in_with(command: str) -> str:
    return f"Log in with `{command}`, or correct its API key."


def silent(name: str, seconds: float, last_words: str = "") -> ProviderError:
    return ProviderError(
        f"{name} was silent for {seconds:g} s{last_words}. Check that it works on its own and waits for "
        "no input. If it needs longer, raise the provider's `silence`."
    )
