"""Signed runs and trials, written straight to a repository: far more than there is time to run."""

import os
import random
from itertools import product

from git_agent.config import Policy
from git_agent.engine.run import Run
from git_agent.evals import results
from git_agent.evals.arms import Arm
from git_agent.evidence import chain, index, notes, signing
from git_agent.evidence.events import Checked, Started, Step
from git_agent.evidence.journal import Journal
from git_agent.evidence.usage import Usage
from git_agent.state.run import State
from git_agent.state.summary import summarize
from git_agent.store.objects import Entry
from git_agent.store.repo import Repo
from git_agent.workflow.model import Edge, Role, Workflow

LOOP = Workflow(
    "loop",
    {"writer": Role(max_visits=100_000), "test": Role(check="test", max_visits=100_000)},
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


def unrelated(repo, base, count):
    """Finished runs on the same base and the same file, stored in one go."""
    moves, lines = [], []
    for _ in range(count):
        state = State(events(repo, base, 1))
        journal, head = Journal(repo, state.start.run), state.now.head
        for event in state.events:
            journal.record.nodes.append(chain.link(journal.record.nodes, event))
        summary = chain.canonical(summarize(state, journal.record.decoded()[0].time)).decode()
        moves.append(journal.commit(state.start.base_tree, state.now.tree, f"Run\n\n{summary}", [head]))
        moves += index.moves(repo, state.start, head, state.events)
        lines.append((head, notes.encode(journal.record)))
    tip = notes.tip(repo)
    noted = repo.commit(notes.added(repo, tip, lines), filter(None, [tip]), "Notes")
    repo.move([*moves, (notes.NOTES, noted, tip)])


def evaluation(repo, tasks, providers, repeats):
    id, chance, files = chain.new_id(), random.Random(0), {}
    arms, names = [Arm("direct", f"agent{n}") for n in range(providers)], [f"task{n}" for n in range(tasks)]
    header = results.Header(
        chain.FORMAT, id, "", "made up", 0, arms, dict.fromkeys(names, ""), repeats, [], ""
    )
    for (number, task), (place, arm), repeat in product(enumerate(names), enumerate(arms), range(repeats)):
        folder, solved = f"trials/{number}/{place}-{repeat}", chance.random() < 0.5
        patch, usage = f"{folder}\n".encode() * 100, Usage(cost_usd=chance.random())
        facts = solved, int(not solved), True, [], "ready", True, solved, True, "", 0, usage, chance.random()
        about = chain.FORMAT, f"{id}/{folder}", task, arm.name
        content = chain.canonical(results.Trial(*about, *facts, {}, [], {results.PATCH: chain.digest(patch)}))
        files[f"{folder}/{results.RESULT}"], files[f"{folder}/{results.PATCH}"] = content, patch
        files[f"{folder}/{results.SIGNATURE}"] = signing.sign(content).encode()
    results.add(repo, id, {results.HEADER: chain.canonical(header), **files}, "Evaluation")


def recorded(repo, base, rounds):
    start, *rest = events(repo, base, rounds)
    run = Run(repo, start.run, start)
    run.record(*rest)
    return run


def opened(user):
    """The user's repository and its HEAD, with this process signing as that user."""
    os.environ.clear()
    os.environ.update(user.env)
    repo = Repo.discover(user.repo)
    return repo, repo.require("HEAD")
