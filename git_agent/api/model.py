"""What the API takes and gives. Plain dataclasses, from which the OpenAPI description follows."""

from dataclasses import dataclass, field
from typing import Any, Literal

from git_agent.evidence.events import GateKind


@dataclass
class Budget:
    cost_usd: float | None = None
    tokens: int | None = None
    minutes: float | None = None


@dataclass
class Submission:
    """A task, with the options of `git agent run`."""

    task: str
    workflow: str | None = None
    providers: list[str] = field(default_factory=list)
    gates: list[GateKind] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)
    base: str | None = None
    budget: Budget = field(default_factory=Budget)
    earlier: str | None = None
    """The finished run to build on."""


@dataclass
class Resume:
    """The options of `git agent continue`."""

    hint: str = ""
    providers: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)
    budget: Budget = field(default_factory=Budget)


@dataclass
class Summary:
    id: str
    workflow: str
    state: str
    verdict: str | None
    task: str
    started: int
    pending: str | None
    """The kind of what waits."""
    needs_person: bool


@dataclass
class Usage:
    """None is unknown, which is not zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


@dataclass
class Finding:
    rule: str
    severity: str
    message: str
    path: str | None
    line: int | None
    step: str | None


@dataclass
class Step:
    id: str
    role: str
    provider: str | None
    model: str | None
    status: str
    commit: str | None
    output: dict[str, Any]
    changed: list[str]
    usage: Usage
    seconds: float
    isolation: str | None


@dataclass
class Pending:
    kind: str
    hash: str
    reason: str
    content: dict[str, Any]


@dataclass
class Run:
    """What `git agent show --json` prints."""

    id: str
    workflow: str
    task: str
    state: str
    verdict: str | None
    base: str
    head: str
    branch: str | None
    worktree: str | None
    steps: list[Step]
    next: list[str]
    findings: list[Finding]
    pending: Pending | None
    usage: Usage
    pull_request: str | None
    answer: str | None
    merged: str | None
    notices: list[str] = field(default_factory=list)
    """What the engine said while it carried out a request."""


@dataclass
class StepTexts:
    step: Step
    prompt: str
    reply: str
    transcript: str


@dataclass
class Entry:
    """An event on a run's timeline."""

    seq: int
    time: int
    type: str
    title: str
    in_force: bool
    text: str = ""
    id: str = ""
    """For a step or a rollback: what `rollback` takes to go to just before it."""
    step: Step | None = None
    offences: list[Finding] = field(default_factory=list)


@dataclass
class Claim:
    step: str
    role: str
    discarded: bool
    claim: str
    fact: str
    holds: bool | None
    """None where the engine saw nothing either way."""


@dataclass
class Test:
    id: str
    before: str
    old_code: str | None
    after: str
    note: str
    message: str


@dataclass
class Suite:
    command: str
    before: str
    after: str
    tests: list[Test]


@dataclass
class Node:
    name: str
    kind: Literal["start", "end", "agent", "check"]
    provider: str = ""
    gate: str = ""
    visits: int = 0
    current: bool = False


@dataclass
class Edge:
    source: str
    target: str
    status: str
    taken: int = 0


@dataclass
class Graph:
    nodes: list[Node]
    edges: list[Edge]


@dataclass
class Detail:
    """All that a run's page shows, as of one moment."""

    run: Run
    base_tree: str
    tree: str
    target: str
    deliver: str
    forked_from: str
    plan: str
    """The reply that waits at a gate."""
    failure: str
    """Why the run's process ended before the run did."""
    graph: Graph
    timeline: list[Entry]
    claims: list[Claim]
    suites: list[Suite]


@dataclass
class Line:
    kind: Literal["hunk", "added", "removed", "context", "note"]
    old: int | None
    new: int | None
    spans: list[tuple[str, str]]
    """Its text in pieces, each after its kind of token: keyword, string, number, comment, name or ''."""


@dataclass
class File:
    path: str
    change: str
    added: int = 0
    removed: int = 0
    lines: list[Line] = field(default_factory=list)
    left_out: int = 0
    """How many more lines there are."""


@dataclass
class Verification:
    ok: bool
    problems: list[str]


@dataclass
class Update:
    kind: Literal["event", "output", "state"]
    text: str
    """The event's title, a line of an agent's output, or the run's state."""


@dataclass
class Cost:
    run: Summary
    usage: Usage
    seconds: float


@dataclass
class Scorecard:
    """How a provider has done in a role: numbers of visits, and medians for one."""

    role: str
    provider: str
    visits: int
    first_attempt: int
    false_claims: int
    violations: int
    failed_checks: int
    interventions: int
    cost_usd: float | None
    cost_visits: int
    seconds: float


@dataclass
class Estimate:
    """A mean, and its confidence interval where there is one."""

    mean: float
    low: float | None
    high: float | None


@dataclass
class Arm:
    name: str
    trials: int
    score: Estimate | None
    solved: Estimate | None
    false_success: Estimate | None
    cost_usd: Estimate | None
    seconds: Estimate | None


@dataclass
class Evaluation:
    id: str
    suite: str
    notice: str
    planned: int
    finished: int
    arms: list[Arm]


@dataclass
class WorkflowInfo:
    name: str
    origin: Literal["repository", "user", "built in"]
    description: str
    agents: list[str]
    valid: bool


@dataclass
class Options:
    """What a new run can choose from."""

    repository: str
    workflows: list[WorkflowInfo]
    providers: list[str]


@dataclass
class WorkflowText:
    name: str
    text: str
    saves_to: str
    version: str
    """A save must name it, so that none overwrites an edit made elsewhere."""


@dataclass
class Mistake:
    line: int | None
    message: str


@dataclass
class Validation:
    runnable: bool
    mistakes: list[Mistake]
    graph: Graph | None
