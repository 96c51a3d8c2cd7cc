"""Running a program with a time limit and bounded output, and ending all that it started."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    """The start and end of what it printed: stderr alone when stdout went to `on_line`."""
    timed_out: bool = False


def end_leftovers(scratch: Path) -> None:
    """End every process started by a sandbox whose scratch folder is, or lies in, this one."""
