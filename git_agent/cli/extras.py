"""Commands that need one of the package's extras."""

import shlex
import sys
from importlib.metadata import requires
from importlib.util import find_spec

from git_agent.errors import UserError


def require(extra: str) -> None:
    from packaging.requirements import Requirement

    every = map(Requirement, requires("git-agent") or [])
    needed = [
        r for r in every if r.marker and r.marker.evaluate({"extra": extra}) and not r.marker.evaluate()
    ]
    if all(find_spec(requirement.name) for requirement in needed):
        return
    # The libraries are named, and not `git-agent[extra]`, since an index may give that name to another.
    installer = (
        [sys.executable, "-m", "pip", "install"]
        if find_spec("pip")
        else ["uv", "pip", "install", "--python", sys.executable]
    )
    command = shlex.join([*installer, *(f"{r.name}{r.specifier}" for r in needed)])
    raise UserError(f"This needs git-agent's `{extra}` extra. Install it with: {command}")
