"""How long `git agent verify` takes on a long run, and on a range beside many unrelated runs.

python benchmarks/verify.py
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from git_agent.config import SIGNERS_FILE, Policy
from git_agent.engine.run import Run
from git_agent.evidence import chain, index, notes, signing
from git_agent.evidence.events import Checked, Started, Step
from git_agent.evidence.journal import Journal
from git_agent.state.run import State
from git_agent.state.summary import summarize
from git_agent.store.objects import Entry
from git_agent.store.repo import Repo
from git_agent.workflow.model import Edge, Role, Workflow

EVENTS, UNRELATED, REPEATS = 10_000, 1000, 3
LOOP = Workflow(
    "loop",
    {"writer": Role(max_visits=EVENTS), "test": Role(check="test", max_visits=EVENTS)},
    {
        "$START": {"new": Edge("writer")},
        "writer": {"again": Edge("test"), "done": Edge("$END")},
        "test": {"passed": Edge("writer"), "failed": Edge("writer")},
    },
)


def events(repo, base, rounds):
    """Each round is a step with a commit of its own, a check of its tree, and the check's step."""
    head, tree = base, repo.tree_of(base)
    yield Started(run := chain.new_id(), "count", LOOP, Policy(), base, tree)
    for visit in range(1, rounds + 1):
        blob = Entry("100644", repo.objects.write(f"{run} {visit}\n".encode()))
        before, tree = tree, repo.objects.edit_tree(tree, {"count.txt": blob})
        head, status = repo.commit(tree, [head], "count"), "again" if visit < rounds else "done"
        yield Step(chain.new_id(), "writer", status, before, tree, head, visit, changed=["count.txt"])
        yield Checked("test", tree)
        if visit < rounds:
            yield Step(chain.new_id(), "test", "passed", tree, tree, None, visit)


def unrelated(repo, base):
    """Finished runs on the same base and the same file, stored in one go."""
    moves, lines = [], []
    for _ in range(UNRELATED):
        state = State(events(repo, base, 1))
        journal, head = Journal(repo, state.start.run), state.now.head
        for event in state.events:
            journal.record.nodes.append(chain.link(journal.record.nodes, event))
        summary = chain.canonical(summarize(state, journal.record.decoded()[0].time)).decode()
        moves.append(journal.commit(state.start.base_tree, state.now.tree, f"Run\n\n{summary}", [head]))
        moves += index.moves(repo, state.start, head, state.events)
        lines.append((head, notes.encode(journal.record)))
    tip = notes.tip(repo)
    repo.move([*moves, (notes.NOTES, repo.commit(notes.added(repo, tip, lines), [tip], "Notes"), tip)])


def recorded(repo, base, rounds):
    start, *rest = events(repo, base, rounds)
    run = Run(repo, start.run, start)
    run.record(*rest)
    return run


def measure(label, *argv, cwd=None):
    """The least CPU time, with that of every child, and the least wall time."""
    times = []
    for _ in range(REPEATS):
        began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(argv, cwd=cwd, check=True, stdout=subprocess.DEVNULL)
        times.append(
            (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used, time.perf_counter() - began)
        )
    cpu, wall = map(min, zip(*times, strict=True))
    print(f"{label:56} {cpu * 1000:6.0f} ms CPU {wall * 1000:6.0f} ms wall", flush=True)
    return cpu


def created(top):
    (top / SIGNERS_FILE).parent.mkdir(parents=True)
    (top / SIGNERS_FILE).write_text(f"bench {signing.public_key()}\n")
    subprocess.run("git init -qb main && git add -A && git commit -qm base", shell=True, cwd=top, check=True)
    repo = Repo.discover(top)
    return repo, repo.require("HEAD")


def main(home):
    for name in [name for name in os.environ if name.startswith(("XDG_", "GIT_"))]:
        del os.environ[name]
    os.environ["HOME"] = str(home)
    (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
    verify = (sys.executable, "-m", "git_agent", "verify")
    unit = measure('python -c "import click, pygit2"', sys.executable, "-c", "import click, pygit2")

    repo, base = created(home / "long")
    run = recorded(repo, base, EVENTS // 3 + 1)
    long = measure(f"{len(run.nodes):,} events", *verify, run.id, cwd=repo.top)
    repo.git("gc", "-q")
    packed = measure("the same, packed as in a clone", *verify, run.id, cwd=repo.top)
    print(f"  {long / unit:.1f} and {packed / unit:.1f} times the import; the limit is 20")

    repo, base = created(home / "many")
    squash = repo.commit(recorded(repo, base, 2).state.now.tree, [base], "Squashed")
    repo.move([("refs/heads/main", squash, base)])
    subprocess.run(["git", "clone", "-q", "--no-local", "many", "ci"], cwd=home, check=True)
    places = {"here": repo.top, "in a clone without evidence": home / "ci"}
    for company in ("alone", f"{UNRELATED:,} more runs"):
        for place, cwd in places.items():
            measure(f"a squash, {company}, {place}", *verify, f"{base}..{squash}", cwd=cwd)
        if company == "alone":
            unrelated(repo, base)
            repo.git("gc", "-q")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
