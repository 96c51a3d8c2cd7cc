"""Every mistake in a workflow's graph, roles, schemas and templates."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple, get_args

from git_agent.config import PathClass
from git_agent.errors import suggestion
from git_agent.text import one_line
from git_agent.workflow import schema, template
from git_agent.workflow.model import ANY_STATUS, END, START, STATUS, SUSPEND, Edge, Role, Workflow
from git_agent.workflow.reply import CLAIMS
from git_agent.yamlfile import Keys

CHECK_STATUSES = ("passed", "failed")


class Mistake(NamedTuple):
    keys: Keys
    message: str
    fatal: bool = True
    """False for what United Workforce passes over, so that its workflows run unchanged."""


def mistakes(workflow: Workflow) -> Iterator[Mistake]:
    sound = set()
    for name, role in workflow.roles.items():
        yield from _role(workflow, name, role)
        problems = list(_schema(name, role.frontmatter)) if role.frontmatter else []
        yield from problems
        if not problems:
            sound.add(name)
            yield from _statuses(workflow, name, role)
    if not workflow.edge(START, "new"):
        yield Mistake(("graph", START), f"`{START}` has no `new` edge. Add one that names the first role.")
    for node, edges in workflow.graph.items():
        if node != START and node not in workflow.roles:
            yield Mistake(
                ("graph", node), f"'{node}' is not a role. {suggestion(node, [*workflow.roles, START])}"
            )
        for status, edge in edges.items():
            fields = _fields(workflow.roles[node], status) if node in sound else None
            yield from _targets(workflow, ("graph", node, status), edge)
            yield from _template(("graph", node, status, "prompt"), edge.prompt, fields)
            yield from _template(("graph", node, status, "location"), edge.location, fields)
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


def _schema(name: str, given: schema.Schema) -> Iterator[Mistake]:
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    at = ("roles", name, "frontmatter")
    meta = Draft202012Validator(
        Draft202012Validator.META_SCHEMA, format_checker=Draft202012Validator.FORMAT_CHECKER
    )
    if errors := {(tuple(error.absolute_path), error.message) for error in meta.iter_errors(given)}:
        for keys, message in sorted(errors, key=str):
            yield Mistake(
                (*at, *keys), f"not a valid JSON Schema: {one_line(message)}. Correct that keyword."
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


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(value.get("$ref"), str):
            yield value["$ref"]
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from _references(item)


def _statuses(workflow: Workflow, name: str, role: Role) -> Iterator[Mistake]:
    edges = workflow.statuses(name)
    if not edges:
        yield Mistake(
            ("roles", name), f"'{name}' has no edges. Add it to `graph` with a status that leads on."
        )
        return
    variants = schema.variants(role.frontmatter or {})
    statuses = CHECK_STATUSES if role.check else [s for variant in variants for s in schema.declared(variant)]
    for status in statuses:
        if status not in edges and ANY_STATUS not in edges and status != SUSPEND:
            yield Mistake(("graph", name), f"the status '{status}' of '{name}' has no edge. Add one.")
    if role.check or all(map(schema.declared, variants)):
        for status in (status for status in edges if status not in (*statuses, ANY_STATUS)):
            yield Mistake(
                ("graph", name, status), f"'{name}' has no status '{status}'. {suggestion(status, statuses)}"
            )


def _targets(workflow: Workflow, at: Keys, edge: Edge) -> Iterator[Mistake]:
    fans_out = len(edge.targets) > 1
    ends = [] if fans_out or at[1] == START else [END, SUSPEND]
    for target in edge.targets:
        if target not in (*workflow.roles, *ends):
            yield Mistake(
                (*at, "role"), f"'{target}' is not a role. {suggestion(target, [*workflow.roles, *ends])}"
            )
    if len(set(edge.targets)) < len(edge.targets):
        yield Mistake((*at, "role"), "a fan-out names a role twice. Name each once.")
    if fans_out and edge.join not in (*workflow.roles, END):
        remedy = suggestion(edge.join, [*workflow.roles, END])
        yield Mistake(
            (*at, "join"), f"a fan-out needs `join`: where to go when all its roles agree. {remedy}"
        )


def _fields(role: Role, status: str) -> set[str] | None:
    """What an edge's templates may use; None where any field may come."""
    own = {name for one in schema.for_status(role.frontmatter, status) for name in schema.properties(one)}
    if role.check:
        return {"report", STATUS, "_body"}
    return {*own, *CLAIMS, STATUS, "_body"} if own else None


def _template(at: Keys, source: str, fields: set[str] | None) -> Iterator[Mistake]:
    try:
        used, filters = template.uses(source)
    except template.TemplateError as error:
        yield Mistake(at, f"{error}. Put literal braces between {{% raw %}} and {{% endraw %}}.")
        return
    for name in sorted(filters - template.filters() if filters else ()):
        yield Mistake(at, f"unknown filter '{name}'. {suggestion(name, template.filters())}", fatal=False)
    for name in sorted(used - fields) if fields is not None else ():
        message = f"'{at[1]}' has no field '{name}' with this status. {suggestion(name, fields or ())}"
        yield Mistake(at, message, fatal=at[-1] == "prompt")


def _reach(workflow: Workflow) -> Iterator[Mistake]:
    reached = [START]
    for node in reached:
        targets = {target for edge in workflow.graph.get(node, {}).values() for target in edge.targets}
        reached += targets.difference(reached)
    for name in (name for name in workflow.roles if name not in reached):
        yield Mistake(("roles", name), f"no edge leads to '{name}'. Add one, or remove the role.")
    if END not in reached:
        yield Mistake(("graph",), f"no edge leads to `{END}`, so a run cannot finish. Add one.", fatal=False)
