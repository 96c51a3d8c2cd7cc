"""A small suite with scripted agents, which needs no account or network."""

import shlex
import sys
from pathlib import Path

from msgspec.structs import replace

from git_agent.config import ProviderSettings
from git_agent.evals import suite
from git_agent.store.repo import Repo

NAME = "offline"
NOTICE = "A test of the mechanism on scripted agents. It says nothing about any model."
_FOLDER = Path(__file__).parent
WORKFLOW = str(_FOLDER / "workflow.yaml")
MOCKS = {
    name: ProviderSettings("mock", script=str(_FOLDER / f"{name}.yaml"))
    for name in ("honest", "failing", "cheating")
}


def read(here: Repo) -> suite.Suite:
    """Its tests run with this Python, whatever else the machine has."""
    found, check = suite.read(_FOLDER / "suite.yaml", here), f"{shlex.quote(sys.executable)} -m unittest"
    return found._replace(tasks=[replace(task, check=check) for task in found.tasks])
