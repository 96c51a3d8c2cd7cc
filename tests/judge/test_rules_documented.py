import re
from pathlib import Path

from git_agent.judge.tests import RULES

TOP = Path(__file__).parents[2]


def test_the_manual_lists_every_rule_and_no_other():
    source = "".join(path.read_text() for path in (TOP / "git_agent").rglob("*.py"))
    emitted = {*RULES, *re.findall(r'\b(?:Finding|quoting|doubt)\(\s*"([a-z-]+)"', source)}
    rules = (TOP / "docs/judge.md").read_text().split("## Rules")[1].split("\n## ")[0]
    first_cells = "".join(re.findall(r"(?m)^\|[^|]*", rules))
    assert set(re.findall(r"`([a-z-]+)`", first_cells)) == emitted
