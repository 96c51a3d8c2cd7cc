"""Commands, routes and screens on a small repository, and on four that are large in one way each.

python -m benchmarks.scale [SHAPE...]
"""

import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import records
from benchmarks.timing import once
from tests.kit import FIX, NEW_TESTS, SHOP, WORKFLOW, User, reply, scripted
from tests.views_kit import CHROMIUM, QUIET, serving

ROUTES = (
    "runs",
    "costs",
    "scorecards",
    "evaluations",
    "workflows/fix",
    "runs/RUN",
    *(f"runs/RUN/{part}" for part in ("detail", "diff", "report", "verify", "steps/STEP")),
)
LIGHT = "init,config list,workflow list,workflow validate fix,memory proposals,eval list,hooks install,doctor"
LONG_DIFF = """for n in $(seq 50); do
seq 250 | sed "s/.*/def rate_&(amount):\\n    return amount * & + $n\\n\\n/" > shop/rates_$n.py; done"""


def many_files(user):
    user.write({f"data/{n // 10_000}/{n // 100}/{n}.txt": f"{n}\n" for n in range(200_000)})
    user.sh("git -c core.bigFileThreshold=1 add -A; git commit -qm data; sleep 1; git status; git gc -q")


def many_runs(user):
    records.unrelated(*records.opened(user), 10_000)
    user.sh("git gc -q")


def many_tests(user):
    tests = "".join(f"def test_{n}():\n    assert total([{n}]) == {n}\n" for n in range(100))
    user.write({f"tests/test_{n}.py": f"from shop.pricing import total\n{tests}" for n in range(200)})
    user.sh("git add -A; git commit -qm tests")


SHAPES = {
    "small": None,
    "200,000 files": many_files,
    "10,000 runs": many_runs,
    "50,000-line diff": None,
    "20,000 tests": many_tests,
}


def commands(user, developer):
    def timed(label, *args):
        cost = once(user, "git", "agent", *(args or label.split()))
        return f"`{label}`", f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"

    agents = {"author": NEW_TESTS, "developer": developer, "reviewer": scripted("", reply("approved"))}
    yield timed("run", *user.run_args(WORKFLOW, **agents))
    run = user.agent("show")
    step = run["steps"][0]["id"]
    yield from map(timed, ("list", "show", "log", "diff", "report", "why", "verify"))
    yield timed("show STEP", "show", step)
    yield timed("cas get STEP", "cas", "get", step)
    yield timed("export", "export", "--bundle", user.home / "bundle")
    yield timed("ask STEP QUESTION", "ask", step, "Why?")
    yield timed("wait")
    yield from views(user, run["id"], step)
    yield timed("approve")
    yield timed("verify BASE..HEAD", "verify", "HEAD^..HEAD")
    yield timed("check BASE..HEAD", "check", "HEAD^..HEAD")
    yield timed("blame FILE", "blame", "shop/pricing.py")
    yield timed("log COMMIT", "log", "HEAD")
    yield timed("push")
    yield timed("fetch")
    yield timed("rollback", "rollback", "--to", "developer")
    yield timed("fork STEP", "fork", step)
    yield from map(timed, ("continue", "deny -m Again", "merge --yes"))
    timed("rollback --to developer")  # Puts the fault back, for the fork that `acting` makes.
    yield timed("cancel")
    yield from acting(user, run["id"], step)
    yield from map(timed, ("providers", "gc", *LIGHT.split(",")))


def request(http, method, route, names, **body):
    path = re.sub("RUN|STEP", lambda name: names[name[0]], route)
    began = time.perf_counter()
    response = http.request(method, f"/api/{path}", json=body or None, timeout=600)
    assert response.is_success, f"{route}: {response.text}"
    return f"`{method} /api/{route}`", f"{time.perf_counter() - began:.2f} s"


def acting(user, run, step):
    """Work that goes on in the background is not part of a route's time."""
    names = {"RUN": run}

    def post(action, **body):
        return request(http, "POST", f"runs/RUN/{action}", names, **body)

    with serving(user) as http:
        yield post("fork", step=step)
        names["RUN"] = user.agent("show")["id"]
        yield post("continue")
        yield post("deny", hash=user.agent("wait")["pending"]["hash"], why="Again")
        yield post("approve", hash=user.agent("wait")["pending"]["hash"])
        yield post("rollback", to="developer")
        yield post("cancel")
        yield request(http, "POST", "runs", {}, task="Tidy up", workflow="quick", providers=["developer"])
        names["RUN"] = user.agent("show")["id"]
        yield post("stop")


def views(user, run, step):
    with serving(user) as http:
        http.get("/api/options").raise_for_status()
        yield from (request(http, "GET", route, {"RUN": run, "STEP": step}) for route in ROUTES)
        screens = Path(__file__).with_name("screens.py"), CHROMIUM, QUIET, http.link, run
        shown = user.call([sys.executable, *screens])
    assert not shown.returncode, shown.stderr
    for label, seconds in (line.split("\t") for line in shown.stdout.splitlines()):
        yield label, f"{float(seconds):.2f} s"


def measure(shape):
    with tempfile.TemporaryDirectory() as home:
        user = User(Path(home)).create(SHOP, "git config gc.auto 0; git agent init")
        if grow := SHAPES[shape]:
            # A child begins with its parent's peak of memory, so this process must stay small.
            (grower := multiprocessing.Process(target=grow, args=[user])).start()
            grower.join()
            assert grower.exitcode == 0
        user.sh("git clone -q --mirror . ../remote; git remote add origin ../remote")
        for label, cell in commands(user, FIX + LONG_DIFF * ("diff" in shape)):
            print(f"{shape}: {label} {cell}", file=sys.stderr, flush=True)
            yield label, cell


if __name__ == "__main__":
    shapes = [shape for shape in SHAPES if any(word in shape for word in sys.argv[1:] or [""])]
    columns = [dict(measure(shape)) for shape in shapes]
    print(f"| | {' | '.join(shapes)} |\n{'|---' * (len(shapes) + 1)}|")
    for label in columns[0]:
        print(f"| {label} | {' | '.join(column[label] for column in columns)} |")
