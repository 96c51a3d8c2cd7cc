"""Reading a workflow as its writer meant it, so that one slip is reported once and hides no other."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import msgspec
from msgspec.structs import replace

from git_agent.errors import suggestion
from git_agent.workflow.model import ANY_STATUS, END, START, SUSPEND, Edge, Workflow
from git_agent.workflow.validate import Mistake, declared_statuses, schema_mistakes
from git_agent.yamlfile import Document, Keys, misfits

_MISSPELT = re.compile(r"unknown key .* Did you mean '(.+)'\?", re.DOTALL)


class Draft:
    """The workflow with misspelt names put right, and with what is misshapen left out."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.mistakes: list[Mistake] = []
        self.doubtful: list[Keys] = []
        """What was left out."""
        self.workflow = self._shaped(_without_extensions(document.settings(Workflow)))
        if workflow := self.workflow:
            self._nodes(workflow)
            self._statuses(workflow)
            for node, edges in workflow.graph.items():
                for status, edge in edges.items():
                    edges[status] = self._edge(workflow, ("graph", node, status), edge)

    def _shaped(self, value: Any) -> Workflow | None:
        while True:
            try:
                return msgspec.convert(value, Workflow)
            except msgspec.ValidationError as error:
                found = list(misfits(value, Workflow)) or [((), f"{error}. Correct that value.")]
            # From the end, so that taking an item out of a list moves none that is still to come.
            mended = [self._mend(value, keys, message) for keys, message in reversed(found)]
            if not any(mended):
                return None
            value = _without_extensions(value)

    def _mend(self, value: Any, keys: Keys, message: str) -> bool:
        """Record the mistake and take it out. False where nothing can be done about it."""
        parent = _at(value, keys[:-1]) if keys else None
        is_stray = message.startswith("unknown key")
        meant = _meant(parent, keys, message)
        if not any(other[:-1] == keys for other in self._required()):
            # United Workforce passes over keys that it does not know.
            self.mistakes += {Mistake(keys, message, bool(meant) or not is_stray)} - {*self.mistakes}
        if isinstance(value, dict) and (keys == ("name",) or (not keys and "name" not in value)):
            value["name"] = "unnamed"
        elif keys and isinstance(parent, dict) and keys[-1] in parent:
            item = parent.pop(keys[-1])
            if meant:
                parent[meant] = item
                self._document.rename(keys, meant)
            elif not is_stray:
                self.doubtful.append(keys)
                parent.update({keys[1]: {}} if len(keys) == 2 and keys[0] == "roles" else {})
        elif isinstance(parent, list) and isinstance(keys[-1], int) and keys[-1] < len(parent):
            del parent[keys[-1]]
            self.doubtful.append(keys[:-1])
        else:
            return False
        return True

    def _required(self) -> list[Keys]:
        """The parts left out that their parent cannot do without."""
        return [keys for keys in self.doubtful if len(keys) == 1 or keys[::3] == ("graph", "role")]

    def _nearest(self, at: Keys, name: str, known: Iterable[str], problem: str) -> str | None:
        names = list(known)
        self.mistakes.append(Mistake(at, f"{problem} {suggestion(name, names)}"))
        return next(iter(get_close_matches(name, names, n=1)), None)

    def _nodes(self, workflow: Workflow) -> None:
        for node in [node for node in workflow.graph if node not in (START, *workflow.roles)]:
            at, edges = ("graph", node), workflow.graph.pop(node)
            unused = [name for name in (START, *workflow.roles) if name not in workflow.graph]
            if not get_close_matches(node, unused):
                self.mistakes.append(Mistake(at, f"'{node}' is not a role. Add it to `roles`, or remove it."))
                self.doubtful += [at, *(("graph", name) for name in unused)]
            elif meant := self._nearest(at, node, unused, f"'{node}' is not a role."):
                workflow.graph[meant] = edges
                self._document.rename(at, meant)

    def _statuses(self, workflow: Workflow) -> None:
        for node, edges in workflow.graph.items():
            role = workflow.roles.get(node)
            if role and role.frontmatter and any(schema_mistakes(node, role.frontmatter)):
                continue
            statuses, closed = declared_statuses(role) if role else (["new", "resume"], True)
            for status in [status for status in edges if closed and status not in (*statuses, ANY_STATUS)]:
                at, unused = ("graph", node, status), [other for other in statuses if other not in edges]
                if get_close_matches(status, unused):
                    meant = self._nearest(at, status, unused, f"'{node}' has no status '{status}'.") or ""
                    edges[meant] = edges.pop(status)
                    self._document.rename(at, meant)

    def _edge(self, workflow: Workflow, at: Keys, edge: Edge) -> Edge:
        def known(key: str, name: str, *ends: str) -> str:
            names = [*workflow.roles, *ends]
            if name in names or ("graph", name) in self.doubtful:
                return name
            if meant := self._nearest((*at, key), name, names, f"'{name}' is not a role."):
                return meant
            self.doubtful.append((*at, key))
            return name

        ends = () if len(edge.targets) > 1 or at[1] == START else (END, SUSPEND)
        targets = [known("role", target, *ends) for target in edge.targets]
        join = edge.join and known("join", edge.join, END)
        return replace(edge, role=targets if len(targets) > 1 else targets[0], join=join)


def _meant(parent: Any, keys: Keys, message: str) -> str:
    """The key of which an unknown one is surely a misspelling, if any."""
    found = _MISSPELT.fullmatch(message)
    is_near = found and get_close_matches(str(keys[-1]), [found[1]], cutoff=0.75)
    return found[1] if found and is_near and isinstance(parent, dict) and found[1] not in parent else ""


def _at(value: Any, keys: Keys) -> Any:
    try:
        for key in keys:
            value = value[key]
    except LookupError, TypeError:
        return None
    return value


def _without_extensions(value: Any) -> Any:
    """In a workflow, `x-` keys are passed over among roles and statuses as well."""
    graph = _at(value, ("graph",))
    for names in (_at(value, ("roles",)), graph, *(graph.values() if isinstance(graph, dict) else ())):
        for key in [key for key in names if key.startswith("x-")] if isinstance(names, dict) else ():
            del names[key]
    return value
