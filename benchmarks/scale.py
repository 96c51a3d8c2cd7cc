"""Commands, routes and screens on a small repository, and on four that are large in one way each.

python -m benchmarks.scale [SHAPE...]
"""

import multiprocessing
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import records, routes
from benchmarks.timing import once
from tests.kit import FIX, NEW_TESTS, ONE_WRITER, SHOP, WORKFLOW, User, reply, scripted, until

LIGHT = """providers,gc,init,config list,config set sandbox.mode auto,config get sandbox.mode
config unset sandbox.mode,workflow list,workflow show fix
workflow graph fix,workflow validate fix,workflow schema,workflow new team --from fix
workflow add ../one.yaml,cas put shop/pricing.py,hooks install,hooks scope source,hooks uninstall
doctor,demo,config builtin http://model.invalid MODEL"""
LONG_DIFF = """for n in $(seq 50); do
seq 250 | sed "s/.*/def rate_&(amount):\\n    return amount * & + $n\\n\\n/" > shop/rates_$n.py; done"""


def many_files(user):
    user.write({f"data/{n // 10_000}/{n // 100}/{n}.txt": f"{n}\n" for n in range(200_000)})
    user.sh("git -c core.bigFileThreshold=1 add -A; git commit -qm data; sleep 1; git status; git gc -q")


def many_runs(user):
    repo, base = records.opened(user)
    records.unrelated(repo, base, 10_000)
    records.evaluation(repo, tasks=500, providers=4, repeats=5)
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


def cost_of(user, label, *args):
    cost = once(user, "git", "agent", *(args or label.split()))
    command, comma, remark = label.partition(",")
    return f"`{command}`{comma}{remark}", f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"


def commands(user, developer):
    timed = partial(cost_of, user)
    reviewer = scripted("", reply("approved", memory="Discounts round down."))
    agents = {"author": NEW_TESTS, "developer": developer, "reviewer": reviewer}
    user.run("--steps", "0", writer="")  # The dashboard needs another run to compare with.
    yield timed("run", *user.run_args(WORKFLOW, **agents))
    run = user.agent("show")
    step = run["steps"][0]["id"]
    yield from map(timed, ("list", "show", "log", "log --follow", "diff", "report", "why", "verify"))
    yield timed("show STEP", "show", step)
    yield timed("cas get STEP", "cas", "get", step)
    yield timed("export", "export", "--bundle", user.home / "bundle")
    yield timed("ask STEP QUESTION", "ask", step, "Why?")
    yield timed("wait")
    yield from remembering(user)
    yield from routes.looking(user, run["id"], step)
    yield timed("approve")
    yield timed("verify BASE..HEAD", "verify", "HEAD^..HEAD")
    yield timed("check BASE..HEAD", "check", "HEAD^..HEAD")
    yield timed("blame FILE", "blame", "shop/pricing.py")
    yield timed("log COMMIT", "log", "HEAD")
    yield from evaluating(user)
    yield timed("push")
    yield timed("fetch")
    yield timed("rollback", "rollback", "--to", "developer")
    yield timed("fork STEP", "fork", step)
    yield from map(timed, ("continue", "deny -m Again", "merge --yes"))
    timed("rollback --to developer")  # Puts the fault back, for the fork that `acting` makes.
    yield timed("cancel")
    yield from routes.acting(user, run["id"], step)
    yield from batching(user)
    user.configure(providers={"slow": scripted("sleep 600")})
    user.agent("run", "Wait", "-w", "quick", "--provider", "slow", "--background")
    yield timed("stop")
    yield from map(timed, LIGHT.replace("\n", ",").split(","))


def remembering(user):
    timed = partial(cost_of, user)
    yield timed("memory proposals")
    yield timed(
        "memory promote ID", "memory", "promote", user.agent("memory", "proposals")["proposals"][0]["id"]
    )
    yield from map(timed, ("memory add FACT", "memory list"))
    yield timed("memory rm ID", "memory", "rm", user.agent("memory")["entries"][0]["id"])


def evaluating(user):
    """Its one task is the commit that was just merged."""
    timed, suite = partial(cost_of, user), user.home / "suite.yaml"
    yield timed("eval mine", "eval", "mine", "--tasks", "1", "-o", suite)
    for mode in ("single", "direct"):
        arm = "--mode", mode, "--provider", "developer", "-w", user.home / "one.yaml"
        yield timed(f"eval run --mode {mode}", "eval", "run", suite, *arm)
        assert user.agent("eval", "report")["arms"][0]["solved"]["mean"] == 1
    largest = max(user.agent("eval", "list")["evals"], key=lambda one: one["finished"])["id"]
    arm = f"{largest}:{user.agent('eval', 'report', largest)['arms'][0]['name']}"
    yield timed("eval list")
    yield timed("eval report --html", "eval", "report", largest, "--html", user.home / "report.html")
    yield timed("eval diff", "eval", "diff", largest, largest)
    yield timed("eval predictions", "eval", "predictions", arm)


def batching(user):
    timed, tasks = partial(cost_of, user), user.home / "tasks"
    tasks.write_text("".join(f"Fix fault {n}\n" for n in range(1000)))
    yield timed("batch --dry-run, 1,000 tasks", "batch", tasks, "--provider", "developer", "--dry-run")
    tasks.write_text("One\nTwo\n")
    both = "-w", user.home / "one.yaml", "--provider", "developer", "--jobs", "2"
    yield timed("batch, 2 tasks", "batch", tasks, *both)


def measure(shape):
    with tempfile.TemporaryDirectory() as home:
        user = User(Path(home)).create(SHOP, "git config gc.auto 0; git agent init")
        if grow := SHAPES[shape]:
            # In a process of its own, since it takes on the user's environment.
            (grower := multiprocessing.Process(target=grow, args=[user])).start()
            grower.join()
            assert grower.exitcode == 0
        (user.home / "one.yaml").write_text(ONE_WRITER)
        user.sh("git clone -q --mirror . ../remote; git remote add origin ../remote")
        for label, cell in commands(user, FIX + LONG_DIFF * ("diff" in shape)):
            print(f"{shape}: {label} {cell}", file=sys.stderr, flush=True)
            yield label, cell
            # What one command left to delete would slow down the next.
            until(lambda: not any(user.home.glob(".local/share/git-agent/scratch/*/discarded")), 600)


if __name__ == "__main__":
    shapes = [shape for shape in SHAPES if any(word in shape for word in sys.argv[1:] or [""])]
    columns = [dict(measure(shape)) for shape in shapes]
    print(f"| | {' | '.join(shapes)} |\n{'|---' * (len(shapes) + 1)}|")
    for label in columns[0]:
        print(f"| {label} | {' | '.join(column[label] for column in columns)} |")
