"""The Python API, on which the dashboard and the terminal UI are built. docs/dashboard.md describes it."""

from git_agent.api.client import Client
from git_agent.api.model import Budget, Detail, Resume, Run, Submission, Summary, Update
from git_agent.engine.decide import StaleError
from git_agent.errors import RefusedError, UserError

__all__ = [
    "Budget",
    "Client",
    "Detail",
    "RefusedError",
    "Resume",
    "Run",
    "StaleError",
    "Submission",
    "Summary",
    "Update",
    "UserError",
]
