"""What judging a change costs, in runs of the suite, once the base's results are cached.

It exits with 1 when the cost is over the limit. Meanwhile, edit nothing that is installed in this Python:
that voids the cache.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.kit import FIX, NEW_TESTS, SHOP, User

LIMIT = 1.5
ROUNDS = 3
# 200 tests of 50 ms: the shortest suite that the limit is meant for. They compute rather than sleep, so
# that a busy machine slows the suite as it slows the judge.
WORK = "    end = time.process_time() + 0.05\n    while time.process_time() < end:\n        pass\n"
SLOW_FILE = "import time\n" + "".join(f"\n\ndef test_{n}():\n{WORK}" for n in range(10))
SUITE = {f"tests/test_slow_{n}.py": SLOW_FILE for n in range(20)}


def seconds(user: User, command: str) -> float:
    began = time.perf_counter()
    user.sh(command)
    return time.perf_counter() - began


def main() -> int:
    with tempfile.TemporaryDirectory() as home:
        user = User(Path(home)).create(SHOP | SUITE)
        user.sh(NEW_TESTS + FIX)
        judge = 'git agent check --json | grep -q \'"verdict": "ready"\''
        print(f"first check, with the base to run: {seconds(user, judge):.1f} s")
        ratios = []
        for _ in range(ROUNDS):
            user.sh("echo '# A new tree, so that its results are not cached.' >> shop/pricing.py")
            suite = seconds(user, "python -m pytest -q")
            check = seconds(user, judge)
            ratios.append(check / suite)
            print(f"suite {suite:.1f} s, check {check:.1f} s: {ratios[-1]:.2f} runs")
    cost = statistics.median(ratios)
    print(f"median {cost:.2f} runs, limit {LIMIT}")
    return int(cost > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
