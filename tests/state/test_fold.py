"""The fold on random walks through a workflow."""

import random

import msgspec
import pytest

from git_agent.config import Policy
from git_agent.evidence import chain
from git_agent.evidence.events import Approved, Checked, Denied, Event, Resumed, RolledBack, Started, Step
from git_agent.evidence.finding import Finding
from git_agent.state.run import State
from git_agent.workflow.model import Edge, Role, Workflow

WORKFLOW = Workflow(
    "walk",
    {
        "planner": Role(approve="plan"),
        "writer": Role(approve="write", max_visits=3),
        "style": Role(writes=[], reviews="writer"),
        "safety": Role(writes=[], reviews="writer"),
    },
    {
        "$START": {"new": Edge("planner")},
        "planner": {"done": Edge("writer")},
        "writer": {"done": Edge(["style", "safety"], join="$END")},
        "style": {"approved": Edge("$END"), "rejected": Edge("writer")},
        "safety": {"approved": Edge("$END"), "rejected": Edge("writer")},
    },
)


def next_event(state, dice):
    name, now, pending = f"{len(state.events):013}", state.now, state.pending
    if pending and pending.is_gate:
        approves = pending.kind != "merge" and dice.random() < 0.7
        return (
            Approved("me", pending.kind, pending.hash)
            if approves
            else Denied("me", pending.kind, pending.hash, "no")
        )
    if state.name != "paused":
        return Resumed("me", "go on")
    if not now.todo:
        return Checked("test", now.tree)
    visit = dice.choice(now.todo)
    status = dice.choice([*WORKFLOW.statuses(visit.role)] * 5 + ["$SUSPEND"])
    offences = [Finding("out-of-scope", "blocked", "no")] * (dice.random() < 0.15)
    code = (
        {"tree": name, "commit": name, "changed": ["file"]} if visit.role == "writer" else {"tree": now.tree}
    )
    return Step(name, visit.role, status, now.tree, visit=visit.number, offences=offences, **code)


def picture(state):
    todo = [(visit.role, visit.number, list(visit.notes)) for visit in state.now.todo]
    return (
        state.name,
        state.verdict,
        state.pending,
        state.findings(),
        state.now.accepted(),
        state.now.head,
        todo,
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_rollback_gives_the_state_of_that_moment_and_a_replay_the_same(seed):
    dice = random.Random(seed)
    state = State([Started("RUN", "task", WORKFLOW, Policy(), "base", "tree")])
    pictures = {0: picture(state)}
    for _ in range(80):
        if dice.random() < 0.1:
            to = dice.choice(list(pictures))
            state.apply(RolledBack("ID", "me", to))
            assert picture(state) == pictures[to]
        else:
            state.apply(next_event(state, dice))
            pictures[state.tip] = picture(state)
        # An attempt that was discarded never reaches the branch.
        assert state.now.head not in {step.commit for step in state.now.discarded}
    stored = msgspec.json.decode(chain.canonical(state.events), type=list[Event])
    assert picture(State(stored)) == picture(state)
