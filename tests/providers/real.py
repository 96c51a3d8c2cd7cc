"""The real, pinned agent CLIs, with a home of their own, a made-up key and no network."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

from git_agent.config import CommandRules, SandboxSettings, UserSettings
from git_agent.providers import registry
from git_agent.providers.permissions import Permissions
from git_agent.providers.protocol import ProviderError, Request
from git_agent.workspace.sandbox import Access, Sandbox
from tests import fake_model, tools

PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.4",
    "qwen": "@qwen-code/qwen-code@0.35.1",
    "kimi": "@moonshot-ai/kimi-code@2.12.0",
    "hermes": "hermes-agent[acp]==0.19.0",
    "gemini": "@google/gemini-cli@0.72.0",
    "opencode": "opencode-ai@1.19.5",
}
KEY = "made-up-key"
# Linked one by one, since their folders may also hold the machine's own agent CLIs.
PROGRAMS = """awk bash bwrap cat cut dirname env git grep head id ls mkdir rm sed sh sleep sort tail touch
uname unshare"""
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
NO_TELEMETRY = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
}
# Each CLI is set up for the scripted model, by a file in the home folder or by variables.
FILES = {
    ".gitconfig": "[user]\nname = test\nemail = test@example.invalid\n",
    ".codex/config.toml": CODEX_CONFIG,
    ".qwen/settings.json": NO_TELEMETRY,
    ".gemini/settings.json": {
        **NO_TELEMETRY,
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro"},
    },
    ".hermes/config.yaml": {
        "model": {
            "provider": "custom",
            "default": "scripted",
            "base_url": f"{fake_model.URL}/v1",
            "api_key": KEY,
            "context_length": 128_000,
        },
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
    },
    ".config/opencode/opencode.json": {
        "model": "scripted/scripted",
        "share": "disabled",
        "enabled_providers": ["scripted"],
        "provider": {
            "scripted": {
                "npm": "@ai-sdk/openai-compatible",
                "models": {"scripted": {}, "writing": {}},
                "options": {"baseURL": f"{fake_model.URL}/v1", "apiKey": KEY},
            }
        },
    },
}
VARIABLES = {
    **dict.fromkeys(["SCRIPTED_KEY", "ANTHROPIC_API_KEY", "KIMI_MODEL_API_KEY", "GEMINI_API_KEY"], KEY),
    **dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "npm_config_registry"], fake_model.URL),
    **dict.fromkeys(["OPENAI_BASE_URL", "KIMI_MODEL_BASE_URL"], f"{fake_model.URL}/v1"),
    **dict.fromkeys(["OPENAI_MODEL", "KIMI_MODEL_NAME"], "scripted"),
    **dict.fromkeys(["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "KIMI_DISABLE_TELEMETRY"], "1"),
    **{f"OPENCODE_DISABLE_{part}": "1" for part in ("MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")},
    "OPENAI_API_KEY": KEY,
    "HERMES_DISABLE_LAZY_INSTALLS": "1",
    "npm_config_offline": "true",
}
# Compiling their JavaScript anew would take most of the tests' time.
COMPILED = tools.TOOLS / "node-compile-cache"
SHELLS = {"claude": "Bash", "kimi": "Bash", "hermes": "terminal", "opencode": "bash", "builtin": "run"}


def shell(cli, command):
    """A step in which the model runs a command."""
    if cli == "codex":
        return {"tool": "exec_command", "input": {"cmd": command}}
    return {"tool": SHELLS.get(cli, "run_shell_command"), "input": {"command": command}}


def create(cli, path, line):
    """A step in which the model makes a file with the CLI's own editing tool."""
    if cli == "codex":
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
        return shell(cli, f"apply_patch <<'P'\n{patch}\nP")
    tool = {"claude": "Write", "kimi": "Write", "opencode": "write"}.get(cli, "write_file")
    key = {"kimi": "path", "hermes": "path", "opencode": "filePath"}.get(cli, "file_path")
    return {"tool": tool, "input": {key: str(path), "content": f"{line}\n"}}


class Machine:
    """A user's machine on which these CLIs are installed and logged in."""

    def __init__(self, top, clis=("claude", "codex")):
        self.top, self.home, self.bin = top, top / "home", top / "home/bin"
        self.bin.mkdir(parents=True)
        node = tools.conda("nodejs=26")
        (self.bin / "node").symlink_to(node / "node")
        for cli in clis:
            package = PACKAGES[cli]
            folder = (
                tools.pypi(package, python="3.13")  # Hermes installs on none later.
                if "==" in package
                else tools.npm(package, node=node) / "node_modules/.bin"
            )
            (self.bin / cli).symlink_to(folder / cli)
        for name in PROGRAMS.split():
            if path := shutil.which(name):
                (self.bin / name).symlink_to(path)
        for name, content in FILES.items():
            self.write(name, content)
        COMPILED.mkdir(exist_ok=True)
        self.write(".config/git-agent/config.yaml", {"sandbox": {"writable": [str(COMPILED)]}})
        self.env = {
            "NODE_COMPILE_CACHE": str(COMPILED),
            "HOME": str(self.home),
            "PATH": str(self.bin),
            "LANG": "C.UTF-8",
            "SHELL": str(self.bin / "bash"),
            "GIT_CONFIG_NOSYSTEM": "1",
            **VARIABLES,
        }

    def write(self, name, content):
        """Make a file in the home folder, from text or as JSON."""
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def git(self, cwd, *words):
        return subprocess.check_output(["git", *map(str, words)], cwd=cwd, env=self.env, text=True).strip()

    def offline(self, scripts, argv, **options):
        """Run a command beside the scripted model."""
        argv = [*fake_model.offline(self.top, scripts), *argv]
        return subprocess.run(argv, env=self.env, stdout=subprocess.PIPE, timeout=300, check=False, **options)

    def agent(self, cwd, *words, scripts=None):
        """The JSON of a `git agent` command, with its exit status under `exit`."""
        if not (link := self.bin / "git-agent").exists():
            link.symlink_to(Path(sys.executable).with_name("git-agent"))
        done = self.offline(scripts or {}, ["git", "agent", *words, "--json"], cwd=cwd, input=b"")
        return {**json.loads(done.stdout), "exit": done.returncode}

    def requests(self):
        return fake_model.requests(self.top)

    def worktree(self, name="work"):
        """As in a stage, its `.git` is a file that leads to a git directory outside it."""
        path = self.top / name
        if not path.exists():
            self.git(self.top, "init", "-q", f"--separate-git-dir={path}.git", path)
        return path

    def ask(self, cli, steps, *, cwd=None, mode="auto", rules=None, **request):
        """The reply to one turn. Its progress notes are left in `notes`."""
        request = {"prompt": "Go.", "read_only": False, "timeout": 60, "env": {}, **request}
        question = (cli, mode, self.top / "scratch", cwd or self.worktree(), rules or {}, request)
        argv = [sys.executable, "-m", __name__]
        done = self.offline({"": steps}, argv, input=pickle.dumps(question), cwd=Path(__file__).parents[2])
        assert done.returncode == 0
        answer, self.notes, self.isolation = pickle.loads(done.stdout)
        if isinstance(answer, Exception):
            raise answer
        return answer


def _answer(cli, mode, scratch, cwd, rules, request):
    request["permissions"] = Permissions(CommandRules(**rules))
    provider = registry.find(cli, UserSettings())
    access = Access(writable=(cwd, Path(f"{cwd}.git"), COMPILED)) | provider.access()
    sandbox = Sandbox(SandboxSettings(mode), scratch, access)
    notes = []
    try:
        answer = provider.ask(Request(cwd=cwd, sandbox=sandbox, progress=notes.append, **request))
    except ProviderError as error:
        answer = error
    return answer, notes, sandbox.isolation


if __name__ == "__main__":
    pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
