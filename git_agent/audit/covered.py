"""What covers a range, as data and in words."""

from typing import Any

from git_agent.audit.coverage import Cover
from git_agent.audit.deliveries import override
from git_agent.store.repo import Repo
from git_agent.text import one_line


def entries(repo: Repo, cover: Cover) -> list[dict[str, Any]]:
    if cover.exempt:
        return [{"commit": cover.commit, "by": "exempt", "signer": cover.exempt}]
    found, tree = [], repo.tree_of(cover.builds_on[0])
    for one in cover.deliveries:
        same_base, merged = tree == repo.tree_of(one.base), one.state.now.merged
        tree = repo.tree_of(one.head) if same_base else ""
        found.append(
            {
                "commit": cover.commit,
                "by": one.kind,
                "run": one.run,
                "task": one_line(one.state.start.task, 70),
                "verdict": None if one.kind == "revert" else one.state.verdict,
                "override": (one.kind != "revert" and override(one.state)) or None,
                "same_base": same_base,
                "checked_here": same_base or bool(merged and merged.tree == repo.tree_of(cover.commit)),
            }
        )
    return found


def sentence(entry: dict[str, Any]) -> str:
    commit = entry["commit"][:12]
    if entry["by"] == "exempt":
        return f"{commit} is signed by {entry['signer']}, who is exempt."
    if entry["by"] == "revert":
        return f"{commit} is the rollback of run {entry['run']}."
    row = f"{commit} is {entry['by']} {entry['run']}, {entry['verdict']}: {entry['task']}"
    row += f" (overridden: {one_line(entry['override'])})" if entry["override"] else ""
    checks = "ran again at the merge" if entry["checked_here"] else "did not run"
    return (
        row if entry["same_base"] else f"{row} (the same change on another base, where its checks {checks})"
    )
