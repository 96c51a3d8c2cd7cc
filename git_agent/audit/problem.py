"""Why evidence does not hold."""

from typing import NamedTuple


class Problem(NamedTuple):
    rule: str
    message: str

    def within(self, place: str) -> Problem:
        return Problem(self.rule, f"{place}: {self.message}")
