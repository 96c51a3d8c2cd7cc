"""A workflow as text: YAML, a graph for a terminal or for Mermaid, and the JSON Schema of the format."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
import yaml

from git_agent.workflow.model import START, Edge, Workflow

STARTER = """\
name: NAME
description: One role writes the tests, one makes them pass, the engine runs them, and a third reviews.
roles:
  author:
    goal: Write tests that fail until the task is done.
    writes: [tests, test-config] # path classes or patterns; [] is read-only
  developer:
    goal: Make the tests pass.
    procedure: |
      1. Make the smallest change that is right for every input.
      2. If a test is wrong, reply `tests_wrong` and say why.
    writes: [source]
    max_visits: 3
  test:
    check: test # no agent: the engine runs it
  reviewer:
    goal: Decide whether the change does the task and is fit to merge.
    writes: []
    reviews: developer # another provider, and none of the developer's own account
graph:
  # A role replies with one of its statuses, and that edge says who comes next.
  $START:
    new: { role: author, prompt: Write the tests. }
  author:
    done: { role: developer, prompt: Make the new tests pass. }
  developer:
    done: { role: test }
    tests_wrong: { role: author, prompt: Correct the tests. }
  test:
    passed: { role: reviewer, prompt: Review the change. }
    failed: { role: developer, prompt: "The tests fail: {{ report }}" }
  reviewer:
    approved: { role: $END }
    rejected: { role: developer, prompt: Deal with the review. }
"""


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML knows only what YAML 1.1 reads as a number, which `1e3` and `0o7` are not.
        style = "|" if "\n" in text else "'" if re.match(r"[-+.]?\d", text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(workflow: Workflow) -> str:
    """One file that stands alone, with includes and aliases written out."""
    plain = msgspec.to_builtins(workflow)
    last = {key: plain.pop(key) for key in ("roles", "graph")}
    return yaml.dump(plain | last, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def _in_order(workflow: Workflow) -> list[str]:
    return sorted(workflow.graph, key=lambda node: node != START)


def as_lines(workflow: Workflow) -> Iterator[str]:
    width = max(len(status) for edges in workflow.graph.values() for status in edges)
    for node in _in_order(workflow):
        role, edges = workflow.roles.get(node), workflow.graph[node]
        yield f"{node} (check: {role.check})" if role and role.check else node
        for number, (status, edge) in enumerate(edges.items(), 1):
            branch = "└" if number == len(edges) else "├"
            yield f"{branch}─ {status.ljust(width)} → {_targets(workflow, edge)}"


def _targets(workflow: Workflow, edge: Edge) -> str:
    if len(edge.targets) == 1:
        return edge.targets[0]
    names = (f"{name} (if risky)" if workflow.roles[name].security else name for name in edge.targets)
    return f"{' + '.join(names)}, then {edge.join}"


def as_mermaid(workflow: Workflow) -> Iterator[str]:
    edges = [(n, s, e) for n in _in_order(workflow) for s, e in workflow.graph[n].items()]
    names = dict.fromkeys([START, *workflow.roles, *(name for _, _, e in edges for name in e.targets)])
    # A role's own name may be one of Mermaid's keywords, such as `end`.
    ids = {name: f"n{number}" for number, name in enumerate(names)}
    yield "flowchart TD"
    for name, id in ids.items():
        role = workflow.roles.get(name)
        opening, closing = ("([", "])") if role is None else ("{{", "}}") if role.check else ("[", "]")
        yield f"  {id}{opening}{_label(name)}{closing}"
    for node, status, edge in edges:
        arrow = "==>" if len(edge.targets) > 1 else "-->"
        yield f"  {ids[node]} {arrow}|{_label(status)}| {' & '.join(ids[name] for name in edge.targets)}"


def _label(text: str) -> str:
    return '"' + re.sub(r"[^\w $-]", lambda char: f"#{ord(char[0])};", text) + '"'


def json_schema() -> dict[str, Any]:
    generated = msgspec.json.schema(Workflow)
    definitions = generated["$defs"]
    definitions["Edge"]["properties"]["location"]["type"] = ["string", "null"]
    for definition in definitions.values():
        definition["patternProperties"] = {"^(x-|<<$)": {}}
    for names in ("roles", "graph"):
        definitions["Workflow"]["properties"][names]["patternProperties"] = {"^x-": {}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **generated}
