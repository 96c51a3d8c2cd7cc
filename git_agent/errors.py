"""Errors that reach the user as one message and an exit status, never as a traceback."""

from collections.abc import Iterable
lazy from difflib import get_close_matches


class UserError(Exception):
    """Wrong usage, configuration or input. The message names the cause and the remedy."""

    exit_code = 2


class RefusedError(UserError):
    """A decision that cannot be carried out. Nothing was changed."""

    exit_code = 1


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them."""
    names = sorted(known)
    if close := get_close_matches(word, names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
