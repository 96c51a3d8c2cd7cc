"""The real, pinned Claude Code and Codex, with a home of their own, a made-up key and no network."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

from git_agent.config import SandboxSettings, UserSettings
from git_agent.providers import registry
from git_agent.providers.protocol import ProviderError, Request
from git_agent.workspace.sandbox import Access, Sandbox
from tests import fake_model, tools

PACKAGES = {"claude": "@anthropic-ai/claude-code@2.1.358", "codex": "@openai/codex@0.177.4"}
# Linked one by one, since their folders may also hold the machine's own agent CLIs.
PROGRAMS = "awk bash bwrap cat cut env git grep head id ls mkdir node rm sed sh sleep sort tail touch unshare"
CODEX_CONFIG = f"""\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "{fake_model.URL}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""


def shell(cli, command):
    """A step in which the model runs a command."""
    if cli == "claude":
        return {"tool": "Bash", "input": {"command": command}}
    return {"tool": "exec_command", "input": {"cmd": command}}


def create(cli, path, line):
    """A step in which the model makes a file with the CLI's own editing tool."""
    if cli == "claude":
        return {"tool": "Write", "input": {"file_path": str(path), "content": f"{line}\n"}}
    return shell(cli, f"apply_patch <<'P'\n*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\nP")


class Machine:
    """A user's machine on which both CLIs are installed and logged in."""

    def __init__(self, top):
        self.top, self.home, self.bin = top, top / "home", top / "home/bin"
        self.bin.mkdir(parents=True)
        for cli, package in PACKAGES.items():
            (self.bin / cli).symlink_to(tools.npm(package) / "node_modules/.bin" / cli)
        for name in PROGRAMS.split():
            if path := shutil.which(name):
                (self.bin / name).symlink_to(path)
        (self.home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
        (self.home / ".codex").mkdir()
        (self.home / ".codex/config.toml").write_text(CODEX_CONFIG)
        self.env = {
            "HOME": str(self.home),
            "PATH": str(self.bin),
            "LANG": "C.UTF-8",
            "SHELL": str(self.bin / "bash"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "SCRIPTED_KEY": "made-up-key",
            "ANTHROPIC_API_KEY": "made-up-key",
            "ANTHROPIC_BASE_URL": fake_model.URL,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def git(self, cwd, *words):
        return subprocess.check_output(["git", *map(str, words)], cwd=cwd, env=self.env, text=True).strip()

    def offline(self, scripts, argv, **options):
        """Run a command beside the scripted model."""
        argv = [*fake_model.offline(self.top, scripts), *argv]
        return subprocess.run(argv, env=self.env, stdout=subprocess.PIPE, timeout=300, check=False, **options)

    def requests(self):
        return fake_model.requests(self.top)

    def worktree(self, name="work"):
        """As in a stage, its `.git` is a file that leads to a git directory outside it."""
        path = self.top / name
        if not path.exists():
            self.git(self.top, "init", "-q", f"--separate-git-dir={path}.git", path)
        return path

    def ask(self, cli, steps, *, cwd=None, mode="auto", **request):
        """The reply to one turn. Its progress notes are left in `notes`."""
        request = {"prompt": "Go.", "read_only": False, "timeout": 60, "env": {}, **request}
        question = (cli, mode, self.top / "scratch", cwd or self.worktree(), request)
        argv = [sys.executable, "-m", __name__]
        done = self.offline({"": steps}, argv, input=pickle.dumps(question), cwd=Path(__file__).parents[2])
        assert done.returncode == 0
        answer, self.notes, self.isolation = pickle.loads(done.stdout)
        if isinstance(answer, Exception):
            raise answer
        return answer


def _answer(cli, mode, scratch, cwd, request):
    provider = registry.find(cli, UserSettings())
    access = Access(writable=(cwd, Path(f"{cwd}.git"))) | provider.access()
    sandbox = Sandbox(SandboxSettings(mode), scratch, access)
    notes = []
    try:
        answer = provider.ask(Request(cwd=cwd, sandbox=sandbox, progress=notes.append, **request))
    except ProviderError as error:
        answer = error
    return answer, notes, sandbox.isolation


if __name__ == "__main__":
    pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
