"""Reading and editing tests in Python, JavaScript, TypeScript, Go and Rust. Parsers load on first use."""

from git_agent.syntax.additions import only_adds
from git_agent.syntax.cases import plant, test_bodies
from git_agent.syntax.mutation import Target, alter
from git_agent.syntax.rust import inline_tests
from git_agent.syntax.tree import understands

__all__ = ["Target", "alter", "inline_tests", "only_adds", "plant", "test_bodies", "understands"]
