"""Real programs for the slow tests, installed once into `.tools/` at the top of the checkout."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parents[1] / ".tools"


def installed(name, *commands):
    """The folder in which the commands have been run. Parallel test workers wait for each other."""
    folder = TOOLS / re.sub(r"[^\w.-]+", "-", name).strip("-")
    done = folder.with_name(f"{folder.name}.done")
    TOOLS.mkdir(exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            for command in commands:
                subprocess.run([word.format(folder=folder) for word in command], cwd=folder, check=True)
            done.touch()
    return folder


def npm(*packages, node=None):
    """A folder whose `node_modules` holds these pinned packages. `node` is the folder of the Node to use."""
    first = ["env", f"PATH={node}:{os.environ['PATH']}"] if node else []
    return installed(" ".join(packages), [*first, "npm", "install", "--prefix", ".", "--no-audit", *packages])


def conda(*packages):
    """The `bin` folder of an environment with these conda-forge packages."""
    create = ["micromamba", "create", "-qy", "-p", "{folder}/env", "-c", "conda-forge", *packages]
    return installed(" ".join(packages), create) / "env/bin"


def pypi(*packages, python=None):
    """The `bin` folder of a virtual environment with these packages. `python` names another version."""
    interpreter = str(conda(f"python={python}") / "python") if python else sys.executable
    install = ["{folder}/env/bin/pip", "install", "-q", *packages]
    return installed(" ".join(packages), [interpreter, "-m", "venv", "env"], install) / "env/bin"
