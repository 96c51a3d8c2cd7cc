import json

import pytest

from tests.evals.cluster_kit import cluster
from tests.evals.test_batch import WRITE, prepare, results
from tests.kit import until

pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


def test_a_batch_survives_the_death_of_a_worker_with_one_verified_result_for_each_task(user):
    # The first agent to get task 7 says whose it is, and hangs until that worker is killed.
    shell = f"""{WRITE}echo $(cat done.txt) $(basename $HOME) >> $shared/log
    if grep -qx task-7 done.txt && mkdir $shared/once; then basename $HOME > $shared/victim; sleep 600; fi"""
    names = [f"task-{n}" for n in range(20)]
    args = prepare(user, "\n".join(names), shell)
    with cluster(user) as (address, workers):
        args += ["--cluster", address]
        process = user.start(*args, "--json")
        try:
            victim = until(lambda: (f := user.shared / "victim").exists() and f.read_text().strip(), 300)
            next(worker for worker in workers if worker.home.name == victim).process.kill()
            batch = json.loads(process.communicate(timeout=900)[0])
        finally:
            process.kill()
        assert (results(batch), process.returncode) == (["reviewable"] * 20, 0)

        # Workers are trusted by their keys alone.
        (user.home / "one").write_text(f"one {workers[0].key}\n")
        doubted = user.agent(*args, "--signers", user.home / "one")
        assert set(results(doubted)) == {"reviewable", "failed"} and doubted["exit"] == 1

        user.sh("git commit -q --allow-empty -m unpublished")
        assert "Push it first" in user.agent(*args, "--fresh")["error"]

    log = [line.split() for line in (user.shared / "log").read_text().splitlines()]
    assert sorted(task for task, _ in log) == sorted([*names, "task-7"])
    assert len({worker for task, worker in log if task == "task-7"}) == 2
    ids = [run["id"] for run in batch["runs"]]
    listed = user.sh("git ls-remote origin 'refs/agent/runs/*' 'refs/agent/private/*'").split()[1::2]
    assert sorted(listed) == sorted(f"refs/agent/runs/{id}" for id in ids)
    assert [user.sh(f"git show agent/{id}:done.txt") for id in ids] == names

    user.sh("git clone -q -b main $(git remote get-url origin) ../third")
    user.sh("cp .git-agent/allowed_signers ../third/.git-agent/")
    third = user.home / "third"
    assert user.agent("fetch", cwd=third)["exit"] == 0
    assert user.agent("verify", ids[7], cwd=third)["ok"]
