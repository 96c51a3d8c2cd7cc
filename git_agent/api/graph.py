"""A workflow as nodes and edges, with the path that a run has taken."""

from collections import Counter

from git_agent.api.model import Edge, Graph, Node
from git_agent.state.run import State
from git_agent.workflow.model import ANY_STATUS, END, START, SUSPEND, Workflow


def of_workflow(workflow: Workflow) -> Graph:
    edges = [
        Edge(source, target, status)
        for source, ways in workflow.graph.items()
        for status, way in ways.items()
        for target in way.targets
    ]
    nodes = [Node(START, "start")]
    for name, role in workflow.roles.items():
        nodes.append(Node(name, "check" if role.check else "agent", role.provider, role.approve or ""))
    nodes += [Node(end, "end") for end in (END, SUSPEND) if any(edge.target == end for edge in edges)]
    names = {node.name for node in nodes}
    return Graph(nodes, [edge for edge in edges if {edge.source, edge.target} <= names])


def of_run(state: State) -> Graph:
    now, workflow = state.now, state.start.workflow
    graph, visits = of_workflow(workflow), Counter(step.role for step in now.steps)
    taken = Counter(
        (step.role, step.status if step.status in workflow.graph.get(step.role, {}) else ANY_STATUS)
        for step in now.steps
    )
    taken[START, "new"] = visits[START] = 1
    visits[END] = int(not (now.todo or now.gates or now.waiting or now.halted))
    reached = {*+visits, *(visit.role for visit in now.todo if not now.gates)}
    current = {gate.step.role for gate in now.gates} or {visit.role for visit in now.todo}
    for edge in graph.edges:
        # A fan-out may skip a role, and only one of its roles decides where it leads.
        edge.taken = taken[edge.source, edge.status] if edge.target in reached else 0
    for node in graph.nodes:
        node.visits, node.current = visits[node.name], node.name in current and not now.cancelled
        if seat := now.cast.get(node.name):
            node.provider = seat.provider
            node.gate = "plan" if now.is_gated("plan", node.name) else node.gate
    return graph
