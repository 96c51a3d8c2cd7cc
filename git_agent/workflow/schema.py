"""Reading a role's JSON Schema: its statuses and their fields."""

from typing import Any

from git_agent.workflow.model import STATUS

Schema = dict[str, Any]


def variants(schema: Schema) -> list[Schema]:
    """The schema once for each of its alternatives."""
    key = "oneOf" if "oneOf" in schema else "anyOf"
    common = {name: value for name, value in schema.items() if name != key}
    return [{**common, "allOf": [*common.get("allOf", []), one]} for one in schema.get(key, [])] or [schema]


def _parts(schema: Any) -> list[Schema]:
    if not isinstance(schema, dict):
        return []
    return [schema, *(part for inner in schema.get("allOf", []) for part in _parts(inner))]


def properties(variant: Schema) -> dict[str, Any]:
    return {name: value for part in _parts(variant) for name, value in part.get("properties", {}).items()}


def required(variant: Schema) -> set[str]:
    return {name for part in _parts(variant) for name in part.get("required", [])}


def declared(variant: Schema) -> list[str]:
    """The statuses that it names; none where it leaves them open."""
    status = properties(variant).get(STATUS)
    if not isinstance(status, dict):
        return []
    return [str(value) for value in ([status["const"]] if "const" in status else status.get("enum", []))]


def for_status(schema: Schema | None, status: str) -> list[Schema]:
    """The alternatives that a reply with this status may follow."""
    options = variants(schema) if schema else []
    return [one for one in options if status in declared(one) or not declared(one)] or options
