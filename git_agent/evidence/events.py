"""The events of a run. docs/format.md describes how they are stored."""

from typing import Any, Literal

from msgspec import Struct

from git_agent.config import Budget, Policy
from git_agent.evidence.facts import Fact, Suite
from git_agent.evidence.finding import Finding
from git_agent.evidence.usage import Usage
from git_agent.workflow.model import Workflow

GateKind = Literal["plan", "write", "shell", "merge"]


class Seat(Fact, frozen=True):
    """Who takes a role."""

    provider: str
    vendor: str
    """Equal for providers that are the same agent under different names."""
    model: str = ""


class BaseEvent(
    Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="type", tag=str.lower
):
    pass


class Started(BaseEvent, frozen=True):
    run: str
    task: str
    workflow: Workflow
    policy: Policy
    base: str
    base_tree: str
    target: str = ""
    """The full name of the branch to merge into; empty for a detached HEAD."""
    cast: dict[str, Seat] = {}
    allow: list[str] = []
    gates: list[GateKind] = []
    budget: Budget = Budget()
    risky: bool = False
    """The task's own words put it in a risky area."""
    selection: str = ""
    """Why this workflow was chosen."""
    memory: dict[str, str] = {}
    briefing: str = ""
    """The digest of what every role is told besides the task, such as an issue or a design."""
    forked_from: str = ""

    @property
    def is_check(self) -> bool:
        """Whether this judges work that was made elsewhere."""
        return not self.workflow.roles


class Step(BaseEvent, frozen=True):
    """An agent's attempt at a role, a check role's result, or a person's edit."""

    id: str
    role: str
    status: str
    before: str
    """The tree that it started from."""
    tree: str
    commit: str | None = None
    visit: int = 0
    output: dict[str, Any] = {}
    changed: list[str] = []
    offences: list[Finding] = []
    """Why it was discarded; empty for an accepted step."""
    findings: list[Finding] = []
    sensitive: list[str] = []
    """The changed paths that lie in a risky area."""
    question: str = ""
    """What it asks a person, when it suspends the run."""
    seat: Seat | None = None
    session: str = ""
    turns: int = 0
    ran_tests: bool | None = None
    """By the provider's own record of commands; None where there is none."""
    usage: Usage = Usage()
    seconds: float = 0
    isolation: str = ""
    prompt: str = ""
    """This and the next two are digests of private nodes."""
    reply: str = ""
    transcript: str = ""
    artifacts: list[str] = []
    """The digests of the private nodes that it handed on with `cas put`."""


class Checked(BaseEvent, frozen=True):
    check: str
    tree: str
    suites: list[Suite] = []
    changes_code: bool = False
    findings: list[Finding] = []
    """Signs in the change itself, and doubts about the environment."""
    isolation: str = ""
    output: str = ""
    """The digest of what the commands printed."""


class Waiting(BaseEvent, frozen=True):
    """A stage could not finish, and needs a person."""

    kind: Literal["suspend", "provider", "shell"]
    reason: str
    role: str = ""
    commands: list[str] = []
    turns: int = 0
    usage: Usage = Usage()
    transcript: str = ""
    fallback: Seat | None = None
    """Who takes the role over, in which case nobody need wait."""


class Resumed(BaseEvent, frozen=True):
    by: str
    hint: str = ""
    allow: list[str] = []
    cast: dict[str, Seat] = {}
    budget: Budget = Budget()
    pause: bool = False
    """The run is taken up but stays paused, as a new fork does."""


class Approved(BaseEvent, frozen=True):
    by: str
    kind: GateKind
    hash: str
    override: str = ""


class Denied(BaseEvent, frozen=True):
    by: str
    kind: GateKind
    hash: str
    why: str = ""


class Merged(BaseEvent, frozen=True):
    commit: str
    tree: str
    onto: str
    """The target's commit before the merge."""
    target: str
    squash: bool = False
    checks: list[Checked] = []
    """The merged tree against the target, where that had moved."""


class Proposed(BaseEvent, frozen=True):
    """The approved change was pushed, and a pull request opened for it."""

    url: str
    commit: str


class RolledBack(BaseEvent, frozen=True):
    id: str
    by: str
    to: int
    """The number of the last event that stays in force."""
    revert: str | None = None


class Cancelled(BaseEvent, frozen=True):
    by: str


Event = (
    Started
    | Step
    | Checked
    | Waiting
    | Resumed
    | Approved
    | Denied
    | Merged
    | Proposed
    | RolledBack
    | Cancelled
)
