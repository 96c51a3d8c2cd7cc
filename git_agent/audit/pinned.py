"""Whether a run's pinned workflow is one that the engine would have started."""

from collections.abc import Iterator

from msgspec.structs import replace

from git_agent.workflow import validate
from git_agent.workflow.model import END, START, SUSPEND, Edge, Workflow


def mistakes(workflow: Workflow) -> Iterator[str]:
    """Schemas and templates are left out: they steer agents, and have no say in the order of steps."""
    roles = {name: replace(role, frontmatter=None) for name, role in workflow.roles.items()}
    graph = {
        node: {status: Edge(edge.role, join=edge.join) for status, edge in edges.items()}
        for node, edges in workflow.graph.items()
    }
    ends = {
        name for edges in graph.values() for edge in edges.values() for name in (*edge.targets, edge.join)
    }
    if unknown := sorted((ends - {"", END, SUSPEND} | graph.keys() - {START}) - roles.keys()):
        yield f"'{unknown[0]}' is not a role."
    elif roles or graph:
        found = validate.mistakes(replace(workflow, roles=roles, graph=graph))
        yield from (mistake.message for mistake in found if mistake.fatal)
