"""Which values are so particular that source and a test hardly share them by chance."""

import re
from collections.abc import Iterable
from http import HTTPStatus

from git_agent.syntax.constants import Value

_COMMON = {
    *map(int, HTTPStatus),
    *(2**power + offset for power in range(65) for offset in (-1, 0, 1)),
    *(360, 365, 366, 999, 1440, 3600, 86400, 604800, 3600000, 86400000, 31536000, 1900, 1970, 9999),
    *(0o644, 0o755, 0o777, 0o666, 443, 8080, 5432, 3306, 6379),
}


def numbers(values: Iterable[Value]) -> set[Value]:
    return {value for value in values if not isinstance(value, str)}


def trivial(value: Value) -> bool:
    return value in ("", "true", "false") if isinstance(value, str) else value in (-1, 0, 1, 2)


def particular_number(value: Value, least: int = 1000) -> bool:
    """Three significant digits, or two from `least` upwards, in a number that is not well known."""
    if isinstance(value, str) or abs(value) in _COMMON:
        return False
    digits = len(re.sub(r"\D", "", str(value).partition("e")[0]).strip("0"))
    return digits >= 3 or (digits == 2 and abs(value) >= least)


def serial_number(value: Value) -> bool:
    """Text such as a card number or an ISBN, as against a date, an address or a filler like `4242 4242`."""
    digits = re.sub(r"[ ()+-]", "", value) if isinstance(value, str) else ""
    return bool(re.fullmatch(r"([A-Z]{2})?\d{9,}X?", digits)) and len(set(digits)) > 5


def words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def particular_text(value: Value) -> bool:
    """Sample data, as against a word of some vocabulary such as `utf-8`, `text/html` or `--force`."""
    return (
        isinstance(value, str)
        and len(value) >= 3
        and bool(re.search(r"\w.*\s.*\w|^\d.*\d|^\d\d|\d\D+\d", value))
    )
