"""How a batch scales with --jobs, on scripted agents that think for a while.

python -m benchmarks.batch [TASKS [SECONDS]]
"""

import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.kit import ONE_WRITER, User, scripted


def timed(user: User, *args: object) -> tuple[float, float]:
    """The time that passed, and the CPU time used."""
    began, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    batch = user.agent(*args)
    assert {run["state"] for run in batch["runs"]} == {"done"} and not batch["exit"], batch
    return time.monotonic() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def main(tasks: int = 8, seconds: int = 5) -> None:
    print(f"{tasks} tasks of {seconds} s, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder)).create()
        user.configure(providers={"a": scripted(f"sleep {seconds}; echo $GIT_AGENT_RUN > done.txt")})
        (file := user.home / "tasks").write_text("".join(f"task {n}\n" for n in range(tasks)))
        (workflow := user.home / "one.yaml").write_text(ONE_WRITER)
        args = ("batch", file, "-w", workflow, "--provider", "a")
        for jobs in (1, 4, 8):
            wall, cpu = timed(user, *args, "--jobs", jobs, "--fresh")
            print(f"--jobs {jobs}: {wall:5.1f} s, {cpu / tasks:.2f} s of CPU a task")
        print(f"again, with nothing left to do: {timed(user, *args)[0]:.1f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
