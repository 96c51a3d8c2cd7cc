"""A workflow: roles, and a graph from each role's statuses to the next."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from git_agent.config import Name, Seconds, Settings

START, END, SUSPEND = "$START", "$END", "$SUSPEND"
STATUS = "$status"
ANY_STATUS = "_"
CONFLICT = "conflict"
PERSON = "$PERSON"

RoleGate = Literal["plan", "write", "shell"]


def _doc(text: str) -> Meta:
    """What an editor shows, through the published schema."""
    return Meta(description=text)


class Role(Settings, frozen=True):
    """What an agent is told and may do, or a check that the engine runs."""

    description: str = ""
    goal: str = ""
    procedure: str = ""
    output: str = ""
    capabilities: list[str] = field(default_factory=list)
    frontmatter: Annotated[dict[str, Any] | None, _doc("The JSON Schema of its reply's fields.")] = None
    writes: Annotated[list[Name] | None, _doc("Path classes and patterns it may change; [] for none.")] = None
    reads: Annotated[list[str] | None, _doc("The only roles whose latest reply it is handed.")] = None
    check: Annotated[str, _doc("No agent: the engine runs this check.")] = ""
    must_fix: Annotated[bool, _doc("The check also needs a test to go from failing to passing.")] = False
    reviews: Annotated[str, _doc("The role whose work it reviews.")] = ""
    security: Annotated[bool, _doc("The review that risky work needs. A fan-out skips it otherwise.")] = False
    approve: Annotated[RoleGate | None, _doc("A gate at which a person decides.")] = None
    max_visits: Annotated[int, Meta(ge=1, description="How often the graph may enter it.")] = 10
    provider: str = ""
    model: str = ""
    timeout: Seconds = 3600

    @property
    def is_reviewer(self) -> bool:
        return bool(self.reviews) or self.security

    @property
    def read_only(self) -> bool:
        return self.writes == [] or bool(self.check)


class Edge(Settings, frozen=True):
    """Where a status leads: a role, several at once, $END or $SUSPEND."""

    role: Name | Annotated[list[Name], Meta(min_length=1)]
    prompt: Annotated[str, _doc("A template, filled from the fields of the step before.")] = ""
    location: Annotated[str, _doc("A template for the folder in which the next role works.")] = ""
    join: Annotated[str, _doc("After a fan-out: where to go when none of its roles leads elsewhere.")] = ""

    @property
    def targets(self) -> list[str]:
        return [self.role] if isinstance(self.role, str) else self.role


class Workflow(Settings, frozen=True):
    """Roles, and a graph from each role's statuses to the next role."""

    name: Name
    roles: dict[str, Role]
    graph: dict[str, dict[str, Edge]]
    description: str = ""
    version: int = 1
    risky: Annotated[bool | None, _doc("Whether its work is risky. Left out: the task's words say.")] = None
    input: Annotated[Literal["task", "issue", "changes"], _doc("What the engine looks up first.")] = "task"
    deliver: Annotated[Literal["merge", "pull-request"], _doc("What the last approval does.")] = "merge"

    def edge(self, node: str, status: str) -> Edge | None:
        edges = self.graph.get(node, {})
        return edges.get(status) or edges.get(ANY_STATUS)

    def reached(self, node: str) -> list[str]:
        """The node and all that it leads to, the nearest first."""
        found = [node]
        for name in found:
            targets = (target for edge in self.graph.get(name, {}).values() for target in edge.targets)
            found += [target for target in dict.fromkeys(targets) if target not in found]
        return found

    def statuses(self, role: str) -> list[str]:
        """What the role may reply. Only the engine reports a conflict, and only after a fan-out."""
        edges = (edge for edges in self.graph.values() for edge in edges.values())
        parallel = any(role in edge.targets and len(edge.targets) > 1 for edge in edges)
        return [status for status in self.graph.get(role, {}) if not (parallel and status == CONFLICT)]
