"""Every mistake in a workflow's graph, roles, schemas and templates."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple, get_args

lazy from jsonschema import Draft202012Validator
lazy from referencing import Registry
lazy from referencing.exceptions import Unresolvable
lazy from referencing.jsonschema import DRAFT202012

from git_agent.change import PathClass
from git_agent.errors import suggestion
from git_agent.text import one_line
from git_agent.workflow import schema, template
from git_agent.workflow.model import ANY_STATUS, END, START, STATUS, SUSPEND, Edge, Role, Workflow
from git_agent.workflow.reply import CLAIMS
from git_agent.yamlfile import Keys, explain

CHECK_STATUSES = ("passed", "failed")
_ANNOTATIONS = ("title", "description", "default", "examples", "$comment", "$defs", "$schema", "$id")


class Mistake(NamedTuple):
    keys: Keys
    message: str
    fatal: bool = True
    """False for what United Workforce passes over, so that its workflows run unchanged."""


def mistakes(workflow: Workflow, doubtful: Collection[Keys] = ()) -> Iterator[Mistake]:
    """`doubtful` are the parts that were left out as mistakes. Nothing is concluded from their absence."""
    sound = set()
    for name, role in workflow.roles.items():
        yield from _role(workflow, name, role)
        problems = list(schema_mistakes(name, role.frontmatter)) if role.frontmatter else []
        yield from problems
        parts = [("roles", name), ("roles", name, "frontmatter"), ("roles", name, "check")]
        if not (problems or any(keys in parts or keys[:2] == ("graph", name) for keys in doubtful)):
            yield from _statuses(workflow, name, role)
        if not (problems or any(keys in parts for keys in doubtful)):
            sound.add(name)
            yield from _keywords(("roles", name, "frontmatter"), role.frontmatter) if role.frontmatter else ()
    whole = not any(keys[0] == "graph" and keys[3:] in ((), ("role",), ("join",)) for keys in doubtful)
    if whole and not workflow.edge(START, "new"):
        yield Mistake(("graph", START), f"`{START}` has no `new` edge. Add one that names the first role.")
    for node, edges in workflow.graph.items():
        for status, edge in edges.items():
            at = ("graph", node, status)
            fields = _fields(workflow, node, status) if node in sound else set() if node == START else None
            yield from _fan_out(workflow, at, edge) if whole else ()
            yield from _template((*at, "prompt"), edge.prompt, fields)
            yield from _template((*at, "location"), edge.location, fields)
            yield from _withheld(workflow, at, edge)
    if whole and workflow.edge(START, "new"):
        yield from _reach(workflow)


def _role(workflow: Workflow, name: str, role: Role) -> Iterator[Mistake]:
    at = ("roles", name)
    if name.startswith("$") or name != one_line(name) or not name:
        yield Mistake(
            at, f"'{one_line(name)}' cannot name a role. Use one line that does not start with '$'."
        )
    named = [("reviews", role.reviews)] if role.reviews else []
    for key, other in named + [("reads", other) for other in role.reads or []]:
        if other not in workflow.roles:
            yield Mistake((*at, key), f"'{other}' is not a role. {suggestion(other, workflow.roles)}")
    if role.reviews == name:
        yield Mistake(
            (*at, "reviews"), f"'{name}' cannot review itself. Name the role whose work it reviews."
        )
    if role.must_fix and not role.check:
        yield Mistake((*at, "must_fix"), "`must_fix` belongs to a check. Add `check: test`, or remove it.")
    if role.check and (role.writes or role.reviews or role.provider):
        yield Mistake(
            at, f"'{name}' is a check, which no agent runs. Remove `writes`, `reviews` and `provider`."
        )
    classes = get_args(PathClass)
    for index, entry in enumerate(role.writes or []):
        if (
            entry not in classes
            and entry.replace("-", "").isalpha()
            and get_close_matches(entry, classes, cutoff=0.8)
        ):
            remedy = f"{suggestion(entry, classes)} For a folder of that name, write '{entry}/'."
            yield Mistake((*at, "writes", index), f"'{entry}' is not a path class. {remedy}")


def schema_mistakes(name: str, given: schema.Schema) -> Iterator[Mistake]:
    at = ("roles", name, "frontmatter")
    meta = Draft202012Validator(
        Draft202012Validator.META_SCHEMA, format_checker=Draft202012Validator.FORMAT_CHECKER
    )
    if errors := dict(found for error in meta.iter_errors(given) for found in explain(error)):
        yield from (
            Mistake((*at, *keys), f"not a valid JSON Schema: {text}") for keys, text in errors.items()
        )
        return
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(given))
    for reference in _references(given):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            yield Mistake(
                at, f"the schema has no '{reference}'. A `$ref` must point inside it, such as '#/$defs/x'."
            )
            return
    try:
        list(Draft202012Validator(given, registry=Registry()).iter_errors({}))
    except RecursionError:
        yield Mistake(at, "the schema's `$ref` leads back to itself. Remove the cycle.")


def _keywords(at: Keys, given: Any) -> Iterator[Mistake]:
    """JSON Schema passes over a keyword that it does not know, so a misspelt one would check nothing."""
    known = [*Draft202012Validator.VALIDATORS, *_ANNOTATIONS]
    for key, value in given.items() if isinstance(given, dict) else ():
        if key not in known and get_close_matches(key, known, cutoff=0.8):
            yield Mistake((*at, key), f"unknown schema keyword '{key}'. {suggestion(key, known)}", False)
        elif key in ("properties", "$defs", "oneOf", "anyOf", "allOf"):
            for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
                yield from _keywords((*at, key, name), inner)
        elif key == "items":
            yield from _keywords((*at, key), value)


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(value.get("$ref"), str):
            yield value["$ref"]
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from _references(item)


def declared_statuses(role: Role) -> tuple[list[str], bool]:
    """The statuses that a role with a valid schema names, and whether it can have no others."""
    if role.check:
        return list(CHECK_STATUSES), True
    named = list(map(schema.declared, schema.variants(role.frontmatter or {})))
    return list(dict.fromkeys(status for some in named for status in some)), all(named)


def _statuses(workflow: Workflow, name: str, role: Role) -> Iterator[Mistake]:
    edges = workflow.statuses(name)
    if not edges:
        if any(name in edge.targets for out in workflow.graph.values() for edge in out.values()):
            message = f"'{name}' has no edges. Add it to `graph` with a status that leads on."
            yield Mistake(("roles", name), message)
        return
    statuses, closed = declared_statuses(role)
    for status in statuses:
        if status not in edges and ANY_STATUS not in edges and status != SUSPEND:
            yield Mistake(("graph", name), f"the status '{status}' of '{name}' has no edge. Add one.")
    for status in (status for status in edges if closed and status not in (*statuses, ANY_STATUS)):
        remedy = f"Remove the edge, or use one of: {', '.join(statuses)}."
        yield Mistake(("graph", name, status), f"'{name}' has no status '{status}'. {remedy}")


def _fan_out(workflow: Workflow, at: Keys, edge: Edge) -> Iterator[Mistake]:
    if len(edge.targets) == 1:
        if edge.join:
            yield Mistake((*at, "join"), "`join` belongs to a fan-out. List several roles, or remove it.")
    elif len(set(edge.targets)) < len(edge.targets):
        yield Mistake((*at, "role"), "a fan-out names a role twice. Name each once.")
    elif not edge.join:
        yield Mistake(at, "a fan-out needs `join`. Name the role, or $END, that follows when all agree.")
    else:
        for name in edge.targets:
            ways = [way.role for way in workflow.graph.get(name, {}).values()]
            if ways and edge.join not in ways:
                yield Mistake(("graph", name), f"'{name}' has no edge to its join, '{edge.join}'. Add one.")


def _withheld(workflow: Workflow, at: Keys, edge: Edge) -> Iterator[Mistake]:
    for name in (n for n in edge.targets if n in workflow.roles and workflow.roles[n].reviews == at[1]):
        with suppress(template.TemplateError):
            if used := sorted(template.uses(edge.prompt)[0] - {STATUS}):
                message = f"'{name}' reviews '{at[1]}', so is not shown its `{used[0]}`. Remove it here."
                yield Mistake((*at, "prompt"), message, fatal=False)


def _fields(workflow: Workflow, name: str, status: str) -> set[str] | None:
    """What an edge's templates may use; None where any field may come."""
    role = workflow.roles[name]
    own = {name for one in schema.for_status(role.frontmatter, status) for name in schema.properties(one)}
    if role.check:
        return {"report", STATUS, "_body"}
    merged = [] if status in workflow.statuses(name) else ["conflicts"]
    return {*own, *merged, *CLAIMS, STATUS, "_body"} if own else None


def _template(at: Keys, source: str, fields: set[str] | None) -> Iterator[Mistake]:
    try:
        used, filters = template.uses(source)
    except template.TemplateError as error:
        yield Mistake(at, f"{error}. Put literal braces between {{% raw %}} and {{% endraw %}}.")
        return
    for name in sorted(filters - template.filters() if filters else ()):
        yield Mistake(at, f"unknown filter '{name}'. {suggestion(name, template.filters())}", fatal=False)
    for name in sorted(used - fields) if fields is not None else ():
        remedy = suggestion(name, fields) if fields else "The task is in every prompt already."
        message = f"'{at[1]}' has no field '{name}' with this status. {remedy}"
        yield Mistake(at, message, fatal=at[-1] == "prompt" and at[1] != START)


def _reach(workflow: Workflow) -> Iterator[Mistake]:
    reached = workflow.reached(START)
    lost = [name for name in workflow.roles if name not in reached]
    # Of a chain that hangs loose, only its head lacks an edge.
    while lost:
        head = max(lost, key=lambda name: len(workflow.reached(name)))
        yield Mistake(("roles", head), f"no edge leads to '{head}'. Add one, or remove the role.")
        lost = [name for name in lost if name not in workflow.reached(head)]
    if any(name in workflow.roles and not workflow.graph.get(name) for name in reached):
        return
    if not any(END in edge.targets for edges in workflow.graph.values() for edge in edges.values()):
        yield Mistake(("graph",), f"no edge leads to `{END}`, so a run cannot finish. Add one.", fatal=False)
    elif set(workflow.roles) <= set(reached):
        for name in [name for name in workflow.roles if END not in workflow.reached(name)][:1]:
            message = f"no way leads from '{name}' to `{END}`, so a run cannot finish. Add an edge."
            yield Mistake(("graph", name), message, fatal=False)
