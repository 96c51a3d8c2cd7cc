"""pytest and unittest, reached through a `sitecustomize` module."""

import re
import shlex
import shutil
from contextlib import suppress

from git_agent.checks.runners.protocol import REPORTERS, Launch, Run

LAUNCHERS = ["python", "python3", "pytest", "py.test", "coverage", "uv", "poetry", "pdm", "pipenv", "hatch"]
RESTORE_PATH = """\
case $PYTHONPATH in "$ours" | "$ours":*) ;; *) export PYTHONPATH="$ours${PYTHONPATH:+:$PYTHONPATH}" ;; esac
exec "$program" "$@"
"""
PTH = 'import os, sys; p = os.getenv("GIT_AGENT_PYTHON"); p and p not in sys.path and sys.path.insert(0, p)\n'


def prepare(launch: Launch) -> None:
    ours = launch.folder / "python"
    shutil.copytree(REPORTERS / "python", ours, ignore=shutil.ignore_patterns("__pycache__"))
    launch.prepend("PYTHONPATH", str(ours))
    # Commands overwrite PYTHONPATH: in plain sight, or in a script, after which a shim puts ours back.
    if shlex.quote(str(ours)) == str(ours):
        launch.script = re.sub(r"\bPYTHONPATH=(?=[^\s;])", lambda found: f"{found[0]}{ours}:", launch.script)
    launch.shim(LAUNCHERS, RESTORE_PATH, ours=str(ours))
    # No shim sees `.venv/bin/python`, so the checkout's own environments put it back themselves.
    launch.env["GIT_AGENT_PYTHON"] = str(ours)
    for folder in {launch.root, launch.cwd}:
        for packages in folder.glob("*env/lib/python*/site-packages"):
            if launch.relative(str(packages)):
                with suppress(OSError), (packages / "git-agent-tests.pth").open("x") as file:
                    file.write(PTH)


def read(launch: Launch) -> list[Run]:
    """Nothing beyond the journals."""
    return []
