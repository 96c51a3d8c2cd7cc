"""Timing a user's commands."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process."""


def once(user, *argv, exits=(0,)):
    with tempfile.TemporaryFile() as said:
        began = time.perf_counter()
        process = subprocess.Popen(argv, cwd=user.repo, env=user.env, stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        taken, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        said.seek(0)
        assert process.returncode in exits, f"{argv}: {said.read()[-500:]}"
    return Cost(taken, usage.ru_maxrss / 1024)


def median(user, *argv, times=11):
    """In seconds, after one run that warms the caches."""
    return statistics.median([once(user, *argv).seconds for _ in range(times + 1)][1:])


def floor(user):
    return median(user, sys.executable, "-c", "import click, pygit2")
