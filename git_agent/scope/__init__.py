"""Path classes, and what a role may change. The pre-commit hook imports this, so it stays light."""

from git_agent.scope.names import CACHES, CLASSES, is_code
from git_agent.scope.paths import Paths
from git_agent.scope.patterns import matcher
from git_agent.scope.rules import Violation, describe, violations

__all__ = ["CACHES", "CLASSES", "Paths", "Violation", "describe", "is_code", "matcher", "violations"]
