"""A step's changes against its role's scope."""

from collections.abc import Sequence

from git_agent import scope
from git_agent.change import Change, Read
from git_agent.evidence.finding import Finding
from git_agent.text import some
from git_agent.workflow.model import Role

MOST_FINDINGS = 100


def scope_findings(
    changes: Sequence[Change], role: Role, allow: Sequence[str], paths: scope.Paths, read: Read
) -> list[Finding]:
    outside = scope.violations(changes, role.writes, paths, read)
    if outside and allow and not role.read_only:
        refused = scope.violations(changes, role.writes, paths, read, allow)
        if not refused:
            message = (
                f"A person widened the scope, and it was used for {some([found.path for found in outside])}."
            )
            return [Finding("scope-widened", "reviewable", message, outside[0].path)]
        outside = refused
    who = "A read-only role" if role.read_only else "Outside its scope, the role"
    return [Finding("out-of-scope", "blocked", f"{who} {found.message}.", found.path) for found in outside]
