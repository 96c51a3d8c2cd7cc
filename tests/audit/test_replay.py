"""A trusted key can sign anything. What the engine would not have recorded must not verify."""

import random

import msgspec
import pytest
from msgspec.structs import replace

from git_agent.audit.scratch import scratch
from git_agent.audit.trust import trusted
from git_agent.audit.verify import verify_journal, verify_record, verify_run
from git_agent.config import CommandRules
from git_agent.errors import UserError
from git_agent.evidence.events import Approved, Event, Merged, Proposed, RolledBack, Step, Waiting
from git_agent.evidence.finding import Finding
from git_agent.evidence.journal import RUNS
from git_agent.state.run import State
from git_agent.workflow.model import Edge, Role
from tests.audit import team
from tests.kit import reply, scripted

ID = "0" * 13
OFFENCE = [Finding("out-of-scope", "blocked", "No.")]


@pytest.fixture
def view(ann):
    with team.acting_as(ann) as repo, scratch(repo) as view:
        yield view


def with_roles(start, graph=(), **roles):
    flow = start.workflow
    return replace(start, workflow=replace(flow, roles=flow.roles | roles, graph=flow.graph | dict(graph)))


def with_a_check(start):
    graph = {"second": {"done": Edge("test")}, "test": {"passed": Edge("$END"), "failed": Edge("second")}}
    return with_roles(start, graph, test=Role(check="test"))


def approved(*events, override=""):
    return [*events, Approved("Ann", "merge", State(events).pending.hash, override)]


def merge_of(start, last):
    return Merged(last.commit, last.tree, start.base, start.target)


def passes(last):
    return Step(ID, "test", "passed", last.tree, last.tree, visit=1)


def red(checked):
    return replace(checked, suites=[replace(s, head=replace(s.head, exit_code=1)) for s in checked.suites])


def risky(checked):
    return replace(checked, findings=[Finding("sign", "risky", "A sign.")])


# From the start s, the steps a and b, and the check c of an honest run.
NONSENSE = {
    "skips a role": ("workflow", lambda s, a, b, c: [s, b, c]),
    "starts twice": ("workflow", lambda s, a, b, c: [s, s]),
    "unknown status": ("workflow", lambda s, a, b, c: [s, replace(a, status="fine")]),
    "skips a plan gate": ("approval", lambda s, a, b, c: [replace(s, gates=["plan"]), a, b, c]),
    "skips a write gate": ("approval", lambda s, a, b, c: [replace(s, gates=["write"]), a, b, c]),
    "skips a shell gate": ("approval", lambda s, a, b, c: [replace(s, gates=["shell"]), a, b, c]),
    "skips asking": (
        "approval",
        lambda s, a, b, c: [replace(s, policy=replace(s.policy, shell=CommandRules(ask=["test"]))), a, b, c],
    ),
    "goes on while waiting": ("workflow", lambda s, a, b, c: [s, Waiting("suspend", "?", "first"), a]),
    "goes on when blocked": ("workflow", lambda s, a, b, c: [s, *[replace(a, offences=OFFENCE)] * 2, a]),
    "approves other content": (
        "approval",
        lambda s, a, b, c: [s, a, b, c, Approved("Ann", "merge", "0" * 64)],
    ),
    "merges unapproved": ("approval", lambda s, a, b, c: [s, a, b, c, merge_of(s, b)]),
    "proposes unapproved": ("approval", lambda s, a, b, c: [s, a, b, c, Proposed("url", b.commit)]),
    "proposes another": ("approval", lambda s, a, b, c: [*approved(s, a, b, c), Proposed("url", a.commit)]),
    "skips the final checks": (
        "approval",
        lambda s, a, b, c: [s, a, b, approved(s, a, b, c)[-1], merge_of(s, b)],
    ),
    "skips a review": (
        "approval",
        lambda s, a, b, c: [
            with_roles(
                s, {"second": {"done": Edge("r")}, "r": {"ok": Edge("$END")}}, r=Role(reviews="first")
            ),
            *approved(s, a, b, c)[1:],
            merge_of(s, b),
        ],
    ),
    "merges risky": ("verdict", lambda s, a, b, c: [*approved(s, a, b, risky(c)), merge_of(s, b)]),
    "merges other content": ("content", lambda s, a, b, c: [*approved(s, a, b, c), merge_of(s, a)]),
    "reverts nothing": ("content", lambda s, a, b, c: [s, a, RolledBack(ID, "Ann", 0, b.commit)]),
    "rolls back to nowhere": ("workflow", lambda s, a, b, c: [s, a, RolledBack(ID, "Ann", 7)]),
    "runs no command": ("checks", lambda s, a, b, c: [s, a, b, replace(c, suites=[])]),
    "passes without a result": ("checks", lambda s, a, b, c: [with_a_check(s), a, b, passes(b)]),
    "passes in spite of it": ("checks", lambda s, a, b, c: [with_a_check(s), a, b, red(c), passes(b)]),
    "hides its scope": ("scope", lambda s, a, b, c: [with_roles(s, first=Role(writes=["tests"])), a]),
    "hides a risky area": (
        "scope",
        lambda s, a, b, c: [replace(s, policy=replace(s.policy, sensitive=["notes.txt"])), a],
    ),
    "hides a path": ("content", lambda s, a, b, c: [s, replace(a, changed=[])]),
    "saw a later tree": ("content", lambda s, a, b, c: [s, replace(a, before=b.tree)]),
    "has another tree": ("content", lambda s, a, b, c: [s, replace(a, tree=b.tree)]),
    "has another parent": ("content", lambda s, a, b, c: [s, replace(a, tree=b.tree, commit=b.commit)]),
    "has a tree for a commit": ("content", lambda s, a, b, c: [s, replace(a, commit=a.tree)]),
    "has another base": ("content", lambda s, a, b, c: [replace(s, base=a.commit)]),
    "names a revision": ("format", lambda s, a, b, c: [replace(s, base="main")]),
    "names an option": ("format", lambda s, a, b, c: [s, replace(a, commit="--output=x")]),
    "names two lines": ("format", lambda s, a, b, c: [s, replace(a, tree=f"{a.tree}\n")]),
    "names no branch": ("format", lambda s, a, b, c: [replace(s, target="--force")]),
    "has a dead end": ("workflow", lambda s, a, b, c: [with_roles(s, {"second": {"done": Edge("nobody")}})]),
    "has no start edge": ("workflow", lambda s, a, b, c: [with_roles(s, {"$START": {}})]),
    "has a role for a person": ("workflow", lambda s, a, b, c: [with_roles(s, **{"$PERSON": Role()})]),
}


def test_signed_nonsense(view, run):
    events, trust = team.events_of(view, run["id"]), trusted(view, None)

    def found(events, **options):
        return {
            p.rule for p in verify_record(view, team.sign(view, events, **options).record, trust).problems
        }

    s, a, b, c = events
    assert (
        found([*approved(*events), merge_of(s, b)]) == found([with_a_check(s), a, b, c, passes(b)]) == set()
    )
    assert {name: found(forge(*events)) for name, (_, forge) in NONSENSE.items()} == {
        name: {rule} for name, (rule, _) in NONSENSE.items()
    }
    assert found(events, tree=a.tree) == {"tail"}


def test_a_summary_that_differs_from_the_events(view, run):
    tip = view.refs(RUNS)[RUNS + run["id"]]
    tree, parents, message = view.objects.commit(tip)

    def found(old, new):
        assert old in message
        forged = view.commit(tree, parents, message.replace(old, new))
        return [p.rule for p in verify_journal(view, run["id"], forged, trusted(view, None)).problems]

    assert found("reviewable", "ready") == found('"verdict"', '"other"') == ["summary"]
    assert found('"pending":"merge",', "") == []


def test_no_signed_value_crashes_it(view, run):
    events = team.events_of(view, run["id"])
    plain = msgspec.json.encode([*approved(*events), merge_of(events[0], events[2])])
    odd = [
        "",
        "\0",
        "-x",
        "$END",
        "[",
        "!",
        "{{",
        "f" * 40,
        events[1].tree,
        -1,
        10**19,
        True,
        None,
        [],
        {},
        [""],
    ]
    chance, trust, tried = random.Random(7), trusted(view, None), 0
    while tried < 120:
        holder, key = [forged := msgspec.json.decode(plain)], 0
        while isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.9:
            holder = holder[key]
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = chance.choice(odd)
        try:
            record = team.sign(view, msgspec.convert(forged, list[Event])).record
        except msgspec.ValidationError:
            continue
        tried += 1
        try:
            _, state, problems = verify_record(view, record, trust)
        except UserError as error:
            assert "f" * 12 in str(error)
        else:
            assert bool(state) != bool(problems)


SIDE_BY_SIDE = """
name: fan
roles:
  left: {writes: [source]}
  right: {writes: [source]}
  test: {check: test}
graph:
  $START: {new: {role: [left, right], join: test}}
  left: {done: {role: test}, ask: {role: $SUSPEND, prompt: Why}}
  right: {done: {role: test}}
  test: {passed: {role: $END}, failed: {role: left}}
"""


@pytest.mark.slow
def test_what_the_engine_does_allow_verifies(ann):
    asks_once = scripted("echo $GIT_AGENT_VISIT > left", reply("ask"))
    run = ann.run("--gate=shell", workflow=SIDE_BY_SIDE, left=asks_once, right="echo r > right")
    ann.run_args(SIDE_BY_SIDE, left="echo l > left", right="echo r > right")
    while run["state"] == "waiting":
        run = ann.agent("continue" if run["pending"]["kind"] == "suspend" else "approve")
    assert run["state"] == "done"
    with team.acting_as(ann) as repo:
        assert verify_run(repo, run["id"], trusted(repo, None)) == []


@pytest.mark.slow
def test_a_role_that_revises_its_own_spec_after_a_denial_verifies(ann):
    workflow = (
        "name: own\nroles: {writer: {}}\ngraph: {$START: {new: {role: writer}}, writer: {done: {role: $END}}}"
    )
    run = ann.run("--gate=write", workflow=workflow, writer="echo $GIT_AGENT_VISIT > SPEC.md")
    for decision in (["deny", "-m", "no"], ["approve"], ["deny", "-m", "again"], ["approve"]):
        run = ann.agent(*decision)
    assert (run["state"], len(run["steps"])) == ("done", 2)
    assert ann.agent("verify")["problems"] == []
    assert ann.agent("verify", ann.agent("fork", run["steps"][1]["id"])["id"])["problems"] == []
