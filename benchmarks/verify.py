"""How long `git agent verify` takes on a long run, and on a range beside many unrelated runs."""

import tempfile
from pathlib import Path

from benchmarks import records
from benchmarks.timing import floor, median
from tests.kit import User

EVENTS, UNRELATED = 10_000, 1000
TRUST = "git agent init >/dev/null"


def long_run(user):
    repo, base = records.opened(user)
    run, unit = records.recorded(repo, base, EVENTS // 3 + 1), floor(user)
    for storage in ("loose objects", "packed, as in a clone"):
        taken = median(user, "git", "agent", "verify", run.id, times=3)
        print(f"{len(run.nodes):,} events, {storage}: {taken:.2f} s, {taken / unit:.1f} × floor (limit 20)")
        repo.git("gc", "-q")


def one_range(user):
    repo, base = records.opened(user)
    squash = repo.commit(records.recorded(repo, base, 2).state.now.tree, [base], "Squashed")
    repo.move([("refs/heads/main", squash, base)])
    user.sh("git clone -q --no-local . ../ci")
    for company in ("alone", f"beside {UNRELATED:,} runs"):
        for place, folder in {"here": ".", "in a clone without evidence": "../ci"}.items():
            taken = median(user, "git", "-C", folder, "agent", "verify", f"{base}..{squash}", times=5)
            print(f"A squash, {company}, {place}: {taken * 1000:.0f} ms", flush=True)
        if company == "alone":
            records.unrelated(repo, base, UNRELATED)
            repo.git("gc", "-q")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top:
        users = [User(Path(top, name)).create({"README": ""}, TRUST) for name in ("long", "many")]
        for user in users:
            user.sh("git rm -q .git-agent/config.yaml; git commit -qm 'No checks'")
        long_run(users[0])
        one_range(users[1])
