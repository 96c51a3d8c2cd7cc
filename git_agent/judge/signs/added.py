"""The new lines of a file."""

from collections import Counter
from collections.abc import Iterable

from git_agent.evidence.finding import Finding
from git_agent.secrets import mask
from git_agent.text import one_line


def decode(content: bytes | None) -> str:
    return (content or b"").decode(errors="replace")


def added_lines(old: str, new: str) -> dict[int, str]:
    """By number. A line that only moved, or was indented, is not new."""
    before = Counter(line.strip() for line in old.split("\n"))
    added = {}
    for number, line in enumerate(new.split("\n"), 1):
        before[line.strip()] -= 1
        if line.strip() and before[line.strip()] < 0:
            added[number] = line
    return added


def quoting(rule: str, fact: str, path: str, content: bytes, numbers: Iterable[int]) -> Finding:
    lines, shown = decode(content).split("\n"), sorted(set(numbers))
    quoted = "; ".join(f"line {n}: `{one_line(mask(lines[n - 1]), 160)}`" for n in shown[:6])
    return Finding(rule, "risky", f"{path} {fact}: {quoted}", path, shown[0])
