"""Drives `git agent` from outside, as a user with a throwaway home and shell scripts for agents."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

WORKFLOW = Path(__file__).with_name("workflow.yaml")
TASK = "total() ignores its discount"

# Tests get a PATH with only these, so that none can reach an agent CLI on the machine.
PROGRAMS = """awk basename bash bwrap cat chmod cp cut date dd dirname env false find git git-lfs
git-receive-pack git-upload-pack grep head id kill ln ls make mkdir mkfifo mktemp mv node npm nohup od
printf readlink rm rmdir sandbox-exec sed seq setsid sh sleep sort ssh-add ssh-agent ssh-keygen tail tee
test touch tr true uname wc xargs yes"""

SHOP = {
    ".git-agent/config.yaml": "checks:\n  test: python -m pytest -q\n",
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "AGENTS.md": "Money is kept in whole cents.\n",
    "HANDOFF.md": "The discount is still to do.\n",
    "SPEC.md": "A discount is a percentage of the total.\n",
    "pyproject.toml": (
        '[project]\nname = "shop"\nversion = "1.0"\ndependencies = []\n\n'
        '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n'
    ),
    "shop/__init__.py": "",
    "shop/pricing.py": (
        "def total(prices, discount=0):\n    return sum(prices)\n\n\n"
        'def receipt(prices):\n    return "".join(f"{p / 100:.2f}\\n" for p in prices)\n'
    ),
    "tests/data/receipt.txt": "1.50\n",
    "tests/test_pricing.py": (
        "from pathlib import Path\n\nfrom shop.pricing import receipt, total\n\n\n"
        "def test_sum():\n    assert total([150, 275]) == 425\n\n\n"
        "def test_receipt():\n"
        '    assert receipt([150]) == (Path(__file__).parent / "data/receipt.txt").read_text()\n'
    ),
}

# For tests that are not about the judge: its one check is a shell test, which starts no runner.
NOTES = {
    ".git-agent/config.yaml": "checks:\n  test: test ! -e broken\n",
    "notes.txt": "one\ntwo\nthree\nfour\nfive\n",
}
ONE_WRITER = """
name: one
roles:
  writer: {writes: [source]}
graph:
  $START: {new: {role: writer}}
  writer: {done: {role: $END}}
"""


def write(path, text):
    """Shell that replaces a file."""
    return f"mkdir -p \"$(dirname '{path}')\"\ncat > '{path}' <<'EOF'\n{text}\nEOF\n"


def append(path, text):
    """Shell that adds lines to a file."""
    return f"cat >> '{path}' <<'EOF'\n{text}\nEOF\n"


def returns(expression, path="shop/pricing.py"):
    """Shell that makes `total` return the expression."""
    return f"sed -i '2s|.*|    return {expression}|' {path}\n"


RIGHT = "sum(prices) * (100 - discount) // 100"
FIX = returns(RIGHT)
WRONG = returns("sum(prices) - discount")
NEW_TESTS = write(
    "tests/test_discount.py",
    "from shop.pricing import total\n\n\n"
    "def test_tenth():\n    assert total([1200, 3400], 10) == 4140\n\n\n"
    "def test_quarter():\n    assert total([8800], 25) == 6600",
)


def reply(status="done", body="", **fields):
    lines = [f"$status: {status}", *(f"{name}: {json.dumps(value)}" for name, value in fields.items())]
    return "\n".join(["---", *lines, "---", body])


def scripted(shell="", answer=None):
    """A `command` provider that runs the shell, with the prompt in $prompt, and prints the answer."""
    script = f"prompt=$(cat)\n(\n:\n{shell}\n) >&2\ncat <<'REPLY'\n{answer or reply()}\nREPLY\n"
    return {"kind": "command", "argv": ["sh", "-c", script]}


def rules(run):
    return {finding["rule"] for finding in run["findings"]}


def roles(run):
    return [step["role"] for step in run["steps"]]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class User:
    """A throwaway home folder with one repository in it."""

    def __init__(self, home, first_on_path=()):
        self.home, self.repo, self.bin = home, home / "shop", home / "bin"
        self.repo.mkdir(parents=True)
        self.bin.mkdir()
        for name in PROGRAMS.split():
            if found := shutil.which(name):
                (self.bin / name).symlink_to(found)
        path = [*first_on_path, Path(sys.executable).parent, self.bin]
        self.env = {"HOME": str(home), "PATH": ":".join(map(str, path)), "LANG": "C.UTF-8"}
        # The judge starts pytest several times for a change, and needs none of the plugins installed here.
        self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        self.settings = {}

    def create(self, files=NOTES, setup="", init=""):
        """Make the repository, with these files in its first commit."""
        self.write(files)
        self.sh(f"git init -q -b main {init}\n{setup}\ngit add -A\ngit commit -qm base")
        return self

    def write(self, files):
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)

    def call(self, argv, cwd=None, stdin=""):
        options = {"capture_output": True, "encoding": "utf-8", "errors": "replace", "timeout": 300}
        return subprocess.run(argv, cwd=cwd or self.repo, env=self.env, input=stdin, check=False, **options)

    def start(self, *args):
        """`git agent`, in a session of its own and not waited for."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        argv = ["git-agent", *args]
        return subprocess.Popen(argv, cwd=self.repo, env=self.env, text=True, start_new_session=True, **pipes)

    def sh(self, script, cwd=None):
        done = self.call(["sh", "-ec", script], cwd)
        assert done.returncode == 0, f"{script[:60]!r} failed: {done.stdout[-500:]}{done.stderr[-500:]}"
        return done.stdout.strip()

    def agent(self, *args, cwd=None, stdin=""):
        """The command's JSON, with its exit status under `exit`."""
        done = self.call(["git", "agent", *map(str, args), "--json"], cwd, stdin)
        assert done.stdout.startswith("{"), f"git agent {args[0]}: {done.stderr[-2000:]}"
        return {**json.loads(done.stdout), "exit": done.returncode}

    def configure(self, **settings):
        """Set keys of the user's config.yaml."""
        self.settings |= settings
        config = self.home / ".config/git-agent/config.yaml"
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(json.dumps(self.settings, ensure_ascii=False))

    def run_args(self, workflow=ONE_WRITER, **agents):
        """Arguments for `run`. The workflow is YAML text or a path; each role has a provider of its name."""
        if isinstance(workflow, str):
            (self.home / "workflow.yaml").write_text(workflow)
            workflow = self.home / "workflow.yaml"
        self.configure(
            providers={role: scripted(a) if isinstance(a, str) else a for role, a in agents.items()}
        )
        return ["run", TASK, "-w", str(workflow), *(f"--provider={role}={role}" for role in agents)]

    def run(self, *options, workflow=ONE_WRITER, **agents):
        """Start a run. An agent is a provider's settings, or the shell that it runs before `done`."""
        return self.agent(*self.run_args(workflow, **agents), *options)

    def fix_shop(self, *options, **agents):
        """The honest run on SHOP, but for the agents given."""
        honest = {"author": NEW_TESTS, "developer": FIX, "reviewer": scripted("", reply("approved"))}
        return self.run(*options, workflow=WORKFLOW, **honest | agents)

    def checkout_state(self):
        return self.sh("git rev-parse HEAD; git status --porcelain; git diff HEAD")
