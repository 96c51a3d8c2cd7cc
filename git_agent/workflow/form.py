"""The reply format, as a role is told it."""

from typing import Any

from git_agent.workflow import schema
from git_agent.workflow.model import ANY_STATUS, STATUS, SUSPEND, Workflow
from git_agent.workflow.template import readable


def reply_format(workflow: Workflow, role: str) -> str:
    role_schema = workflow.roles[role].frontmatter
    statuses = [status for status in workflow.statuses(role) if status != ANY_STATUS]
    if ANY_STATUS in workflow.statuses(role):
        declared = [status for one in schema.variants(role_schema or {}) for status in schema.declared(one)]
        statuses += declared or ["done"]
    forms = [_form(status, role_schema) for status in dict.fromkeys(statuses) if status != SUSPEND]
    forms.append(f"---\n{STATUS}: {SUSPEND}\nreason: <what you need from a person>\n---")
    return (
        "End with one message that begins with YAML frontmatter in one of these forms, then Markdown. "
        "Put quotes around a value that holds `:` or `#`.\n\n" + "\n\n".join(forms) + "\n\n"
        "You may add `files_changed` (a list of paths), `tests_run` and `tests_passed` (true or false). "
        "The engine checks these claims and discards a step that makes a false one. "
        "You may add `memory`, a lasting fact about this project for a person to keep."
    )


def _form(status: str, role_schema: schema.Schema | None) -> str:
    lines = ["---", f"{STATUS}: {status}"]
    for variant in schema.for_status(role_schema, status)[:1]:
        needed = schema.required(variant)
        fields = {name: field for name, field in schema.properties(variant).items() if name != STATUS}
        lines += [
            f"{name}: <{_kind(field)}{'' if name in needed else '; optional'}>"
            for name, field in fields.items()
        ]
    return "\n".join([*lines, "---"])


def _kind(field: Any) -> str:
    """A field's schema in a few words."""
    if not isinstance(field, dict):
        return "any value"
    limits = {key: value for key, value in field.items() if key not in ("type", "description", "title")}
    words = [readable(field.get("type", "")), field.get("description"), limits and readable(limits)]
    return ", ".join(str(word) for word in words if word) or "any value"
