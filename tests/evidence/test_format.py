"""A run stored in format 1, which every later version must open. Never make the fixture again."""

import re
from pathlib import Path

import msgspec

from git_agent.evidence.chain import Node
from git_agent.evidence.record import Tail

FIXTURE = Path(__file__).with_name("format-1.bundle")


def test_format_1_still_opens(user):
    user.sh(f"git clone -q {FIXTURE} .")
    [id] = user.agent("fetch")["fetched"]
    run = user.agent("show", id)
    assert (run["state"], run["verdict"]) == ("merged", "ready")
    assert [step["role"] for step in run["steps"]] == ["author", "developer", "test", "reviewer"]
    assert user.agent("verify", id, "--offline")["problems"] == []
    # The index that the bundle came with must still lead from a squash to the run.
    user.sh("git for-each-ref --format='delete %(refname)' refs/agent refs/notes | git update-ref --stdin")
    user.sh("git checkout -q $(git commit-tree -m squash -p HEAD~2 HEAD^{tree})")
    key = user.sh(f"git ls-remote {FIXTURE} 'refs/agent/index/*'")
    assert user.agent("verify", "HEAD^..HEAD")["covered"][0]["run"] == id
    user.agent("fetch")
    assert (
        sorted(re.findall(r"refs/\S+", key))
        == user.sh("git for-each-ref --format='%(refname)' refs/agent/index").split()
    )


def test_every_stored_field_is_documented():
    text = (Path(__file__).parents[2] / "docs/format.md").read_text()
    _, kinds = msgspec.json.schema_components([Node, Tail])
    # The workflow and the policy are stored as people write them, and have pages of their own.
    written = ("Workflow", "Role", "Edge", "Policy", "Command", "CommandRules", "VerifyRules")
    fields = {f for name, kind in kinds.items() if name not in written for f in kind["properties"]}
    assert sorted(field for field in fields if f"`{field}`" not in text) == []
