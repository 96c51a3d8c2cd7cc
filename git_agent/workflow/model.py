"""A workflow: roles, and a graph from each role's statuses to the next."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from git_agent.config import Name, Seconds, Settings

START, END, SUSPEND = "$START", "$END", "$SUSPEND"
STATUS = "$status"
ANY_STATUS = "_"
CONFLICT = "conflict"
PERSON = "$PERSON"

RoleGate = Literal["plan", "write", "shell"]


class Role(Settings, frozen=True):
    description: str = ""
    goal: str = ""
    procedure: str = ""
    output: str = ""
    capabilities: list[str] = []
    frontmatter: dict[str, Any] | None = None
    """The JSON Schema of its reply's fields."""
    writes: list[Name] | None = None
    reads: list[str] | None = None
    """The roles whose latest reply it is handed whole. Left out: the fields of every earlier role."""
    check: str = ""
    must_fix: bool = False
    reviews: str = ""
    security: bool = False
    """This is the review that risky work needs. In a fan-out it takes part only in such work."""
    approve: RoleGate | None = None
    max_visits: Annotated[int, Meta(ge=1)] = 10
    provider: str = ""
    model: str = ""
    timeout: Seconds = 3600

    @property
    def read_only(self) -> bool:
        return self.writes == [] or bool(self.check)


class Edge(Settings, frozen=True):
    role: Name | Annotated[list[Name], Meta(min_length=1)]
    prompt: str = ""
    location: str = ""
    join: str = ""
    """After a fan-out: where the run goes when none of its roles leads elsewhere."""

    @property
    def targets(self) -> list[str]:
        return [self.role] if isinstance(self.role, str) else self.role


class Workflow(Settings, frozen=True):
    name: Name
    roles: dict[str, Role]
    graph: dict[str, dict[str, Edge]]
    description: str = ""
    version: int = 1

    def edge(self, node: str, status: str) -> Edge | None:
        edges = self.graph.get(node, {})
        return edges.get(status) or edges.get(ANY_STATUS)

    def statuses(self, role: str) -> list[str]:
        """What the role may reply. Only the engine reports a conflict, and only after a fan-out."""
        edges = (edge for edges in self.graph.values() for edge in edges.values())
        parallel = any(role in edge.targets and len(edge.targets) > 1 for edge in edges)
        return [status for status in self.graph.get(role, {}) if not (parallel and status == CONFLICT)]
