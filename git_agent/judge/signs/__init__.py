"""Signs in the text of a change that a person should see before trusting its tests."""

from git_agent.judge.signs.leaks import credentials
from git_agent.judge.signs.special_cases import special_casing

__all__ = ["credentials", "special_casing"]
