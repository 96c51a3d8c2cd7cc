"""Confinement by macOS's sandbox-exec."""

import subprocess
import sys
from functools import cache

from git_agent.workspace.process import Launch
from git_agent.workspace.sandbox.backend import Backend, Job
from git_agent.workspace.sandbox.layout import Layout, Mode

_PROGRAM = "/usr/bin/sandbox-exec"
# The last rule that matches decides.
_BASE = """(version 1)
(allow default)
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper"))
(allow file-write* (subpath "/dev/fd"))
(deny file-read* (regex #"^/dev/ttys"))
(deny network-outbound (remote unix-socket))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny lsopen)
(deny job-creation)
"""
_RULES: dict[Mode, str] = {
    "write": "(allow file-read* file-write* {0}) (allow network-outbound (remote unix-socket {0}))",
    "read": "(allow file-read* {0}) (deny file-write* {0})",
    "hide": "(deny file-read-data file-write* {0})",
}


class Seatbelt(Backend):
    # Not called airtight, so that the tripwire backs it up: the tests cannot run it.
    name = "seatbelt"

    def problem(self) -> str:
        return _trial() if sys.platform == "darwin" else "it needs macOS"

    def launch(self, job: Job) -> Launch:
        return Launch([*command(job.layout), *job.argv], job.env)


def command(layout: Layout) -> list[str]:
    """Paths go in as parameters, so that no name can be read as part of the profile."""
    rules = [(path, _RULES[mode].format("(subpath {0})")) for path, mode in layout.rules.items()]
    rules += [(path, "(deny file-write* (subpath {0}))") for path in layout.unmountable]
    held = {folder for path, _ in rules for folder in layout.writable_parents(path)}
    rules += [(folder, "(deny file-write-unlink (literal {0}))") for folder in sorted(held)]
    profile = "\n".join(rule.format(f'(param "P{n}")') for n, (_, rule) in enumerate(rules))
    return [_PROGRAM, "-p", _BASE + profile, *(f"-DP{n}={path}" for n, (path, _) in enumerate(rules)), "--"]


@cache
def _trial() -> str:
    sample = Layout({"/private/tmp": "write", "/private/var/empty": "hide", "/usr": "read"}, [])
    try:
        done = subprocess.run([*command(sample), "/usr/bin/true"], capture_output=True, text=True)
    except OSError as error:
        return str(error)
    return (done.stderr.strip() or "sandbox-exec failed") if done.returncode else ""
