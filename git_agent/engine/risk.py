"""Which paths lie in a risky area."""

from collections.abc import Sequence

from git_agent import scope
from git_agent.config import Policy


def sensitive(paths: Sequence[str], policy: Policy) -> list[str]:
    matches = scope.matcher(policy.sensitive, ignore_case=True)
    return [path for path in paths if matches(path)]
