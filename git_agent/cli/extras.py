"""Commands that need one of the package's extras."""

import shlex
import sys
from importlib.util import find_spec

from git_agent.errors import UserError


def require(extra: str, *libraries: str) -> None:
    if all(map(find_spec, libraries)):
        return
    # The libraries are named, and not `git-agent[extra]`, since an index may give that name to another.
    installer = (
        [sys.executable, "-m", "pip", "install"]
        if find_spec("pip")
        else ["uv", "pip", "install", "--python", sys.executable]
    )
    command = shlex.join([*installer, *libraries])
    raise UserError(f"This needs git-agent's `{extra}` extra. Install it with: {command}")
