"""A real Dask scheduler and workers on loopback. Each worker has its own home, key and clone."""

import json
import subprocess
import sys
from contextlib import contextmanager

from tests.kit import User, until

_SCHEDULER = """
import asyncio, sys
from distributed import Scheduler
async def main():
    async with Scheduler(host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0",
                         scheduler_file=sys.argv[1]) as scheduler:
        await scheduler.finished()
asyncio.run(main())
"""
_WORKER = "--host 127.0.0.1 --no-nanny --no-dashboard --dashboard-address 127.0.0.1:0 --nthreads 1"
_KEY = "from git_agent.evidence import signing; print(signing.public_key())"


@contextmanager
def cluster(user, count=2):
    """Gives the user's repository a remote. Yields the address and the workers, whose keys it trusts."""
    folder, processes = user.home.parent, []

    def start(who, *argv):
        env = who.env | {"TMPDIR": str(who.home), "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}
        with (who.home / "dask.log").open("a") as log:
            processes.append(subprocess.Popen(argv, env=env, cwd=who.home, stdout=log, stderr=log))
        return processes[-1]

    def address():
        text = (folder / "scheduler.json").read_text() if (folder / "scheduler.json").exists() else ""
        return text.endswith("}") and json.loads(text)["address"]

    user.sh(f"git init -q --bare {folder}/shop.git; git remote add origin {folder}/shop.git")
    user.sh("git push -q origin main")
    try:
        start(user, sys.executable, "-c", _SCHEDULER, str(folder / "scheduler.json"))
        scheduler, workers = until(address), [User(folder / f"worker{n}") for n in range(count)]
        for worker in workers:
            worker.configure(**user.settings)
            worker.key = worker.sh(f"python -c '{_KEY}'")
            argv = ["-m", "distributed.cli.dask_worker", scheduler, *_WORKER.split()]
            worker.process = start(worker, sys.executable, *argv)
        user.write({".git-agent/allowed_signers": "".join(f"{w.home.name} {w.key}\n" for w in workers)})
        until(lambda: all("Registered to" in (w.home / "dask.log").read_text() for w in workers), 120)
        yield scheduler, workers
    finally:
        for process in processes:
            process.kill()
            process.wait()
