import os
import shutil

import pytest

from git_agent.config import ProviderSettings, SandboxSettings, UserSettings
from git_agent.providers import registry
from git_agent.providers.protocol import Request
from git_agent.workspace.sandbox import Access, Sandbox


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home, whose `bin` is all of PATH."""
    programs = tmp_path / "home/bin"
    programs.mkdir(parents=True)
    for name in ("cat", "head", "mkdir", "sh", "sleep", "yes"):
        (programs / name).symlink_to(shutil.which(name))
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(programs.parent))
    monkeypatch.setenv("PATH", str(programs))
    return programs.parent


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def ask(home, work, tmp_path):
    """One turn of a newly loaded provider with these settings."""

    def ask(settings, role="developer", visit=1, attempt=1, **request):
        provider = registry.find("it", UserSettings({"it": ProviderSettings(**settings)}))
        sandbox = Sandbox(SandboxSettings("none"), tmp_path / "scratch", Access((work,)) | provider.access())
        env = {"GIT_AGENT_ROLE": role, "GIT_AGENT_VISIT": str(visit), "GIT_AGENT_ATTEMPT": str(attempt)}
        request = {"prompt": "Go.", "read_only": False, "timeout": 20, "progress": print, **request}
        return provider.ask(Request(cwd=work, sandbox=sandbox, env=env, **request))

    return ask
