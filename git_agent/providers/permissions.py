"""What an agent may do without a person, for the providers that ask or take rules."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from git_agent.config import CommandRules
from git_agent.secrets import mask


@dataclass(frozen=True)
class Permissions:
    rules: CommandRules = field(default_factory=CommandRules)
    gated: bool = False
    """A `shell` gate stands at the role."""
    approved: Collection[str] = ()
    """The commands that a person has approved, as they were shown: with secrets masked."""
    may_write: Callable[[Path], bool] = lambda path: True
    """False for a path that is certainly outside the role's scope."""

    def decide(self, command: str, *, gate: bool = True) -> Literal["deny", "ask", "allow"]:
        """Without `gate`, by the policy's rules alone."""
        verdict = self.rules.decide(command, gated=gate and self.gated)
        return "allow" if verdict == "ask" and self.is_approved(command) else verdict

    def is_approved(self, command: str) -> bool:
        return mask(command) in self.approved

    def refused(self) -> list[str]:
        """Patterns for a CLI that can refuse but not ask. An approval lifts the `ask` rules behind it."""
        asked = [
            pattern
            for pattern in self.rules.ask
            if all(CommandRules(ask=[pattern]).decide(one, gated=False) != "ask" for one in self.approved)
        ]
        patterns = [*self.rules.deny, *asked]
        return [*patterns, *(f"{pattern} *" for pattern in patterns if not pattern.endswith("*"))]
