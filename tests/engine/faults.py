"""The real command line in a forked process, struck by a fault at a chosen point.

The points are the moments at which it starts a program or changes a file, and the moment after each
program has been given its input, so a number names the same point each time. Forking spares the imports.
"""

import errno
import json
import multiprocessing
import os
import signal
import subprocess
import sys

from tests.kit import User

_EVENTS = {
    "subprocess.Popen",
    "os.rename",
    "os.remove",
    "os.mkdir",
    "os.link",
    "os.truncate",
    "shutil.copyfile",
}
_COMMANDS = ["run", "continue_", "approve", "deny", "merge", "rollback", "fork", "show", "verify", "list_"]
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [__name__, "pygit2", "git_agent.checks.examine", "git_agent.evidence.signing"]
    + [f"git_agent.cli.{name}" for name in _COMMANDS]
)


def _disk_full():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


FAULTS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "ctrl-c": lambda: os.kill(os.getpid(), signal.SIGINT),
    "hang-up": lambda: os.kill(os.getpid(), signal.SIGHUP),
    "disk-full": _disk_full,
}


def _main(home, cwd, env, args, fault, point):
    from git_agent.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for stream, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(home / name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), stream)
    counter, passed = os.open(home / "points", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), []

    def reach_point():
        passed.append(os.write(counter, b"."))
        if len(passed) == point:
            FAULTS[fault]()

    def on_event(event, details):
        if event in _EVENTS or (event == "open" and details[2] & os.O_CREAT):
            reach_point()

    def wait(process, timeout=None, real=subprocess.Popen.wait):
        if process.returncode is None:
            reach_point()
        return real(process, timeout)

    subprocess.Popen.wait = wait
    sys.addaudithook(on_event)
    sys.argv = ["git-agent", *args, "--json"]
    signal.signal(signal.SIGINT, signal.default_int_handler)
    main()


class ForkingUser(User):
    def agent(self, *args, fault="", point=0):
        """As for any user, with the number of points passed. Of a killed command, only those are known."""
        process = _FORKS.Process(target=_main, args=(self.home, self.repo, self.env, args, fault, point))
        process.start()
        process.join(120)
        assert process.exitcode is not None, f"{args} hangs"
        out, errors = ((self.home / name).read_text() for name in ("stdout", "stderr"))
        assert "Traceback" not in errors, errors
        points = (self.home / "points").stat().st_size
        return {**json.loads(out.partition("\n")[0] or "{}"), "exit": process.exitcode, "points": points}
