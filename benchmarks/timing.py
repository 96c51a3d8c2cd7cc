"""Timing a user's commands."""

import statistics
import subprocess
import sys
import tempfile
from typing import NamedTuple

# A child begins with its parent's peak of memory, so a small process starts each command.
TIMER = """
import os, sys, time
began = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(child, 0)
print(status, time.perf_counter() - began, usage.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process."""


def once(user, *argv):
    with tempfile.TemporaryFile() as said:
        timer = [sys.executable, "-Sc", TIMER, *argv]
        status, *cost = subprocess.check_output(timer, cwd=user.repo, env=user.env, stderr=said).split()
        said.seek(0)
        assert not int(status), f"{argv}: {said.read()[-500:]}"
    return Cost(*map(float, cost))


def median(user, *argv, times=11):
    """In seconds, after one run that warms the caches."""
    return statistics.median([once(user, *argv).seconds for _ in range(times + 1)][1:])


def floor(user):
    return median(user, sys.executable, "-c", "import click, pygit2")
