"""pytest and unittest, reached through a `sitecustomize` module."""

import re
import shlex
import shutil

from git_agent.checks.runners.protocol import REPORTERS, Launch, Run

LAUNCHERS = ["python", "python3", "pytest", "py.test", "coverage", "uv", "poetry", "pdm", "pipenv", "hatch"]
RESTORE_PATH = """\
case $PYTHONPATH in "$ours" | "$ours":*) ;; *) export PYTHONPATH="$ours${PYTHONPATH:+:$PYTHONPATH}" ;; esac
exec "$program" "$@"
"""


def prepare(launch: Launch) -> None:
    ours = launch.folder / "python"
    shutil.copytree(REPORTERS / "python", ours, ignore=shutil.ignore_patterns("__pycache__"))
    launch.prepend("PYTHONPATH", str(ours))
    # Commands overwrite PYTHONPATH: in plain sight, or in a script, after which a shim puts ours back.
    if shlex.quote(str(ours)) == str(ours):
        launch.script = re.sub(r"\bPYTHONPATH=(?=[^\s;])", lambda found: f"{found[0]}{ours}:", launch.script)
    launch.shim(LAUNCHERS, RESTORE_PATH, ours=str(ours))


def read(launch: Launch) -> list[Run]:
    """Nothing beyond the journals."""
    return []
