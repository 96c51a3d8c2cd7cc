"""An agent's reply: frontmatter that fits the role's schema, and a body."""

import re
from itertools import islice, pairwise
from typing import Any, NamedTuple

lazy from jsonschema import Draft202012Validator
lazy from referencing import Registry

from git_agent.errors import UserError
from git_agent.workflow import schema
from git_agent.workflow.model import ANY_STATUS, STATUS, SUSPEND, Workflow
from git_agent.yamlfile import Document, explain

CLAIMS = ("files_changed", "tests_run", "tests_passed")
_ALWAYS_KEPT = (*CLAIMS, "memory")
_DELIMITER = re.compile(r"^(?:---+|```(?:ya?ml)?)[ \t]*$", re.MULTILINE)
_OPEN_FENCE = re.compile(r"^(`{3,})(?:ya?ml|md|markdown|text)?\s*\Z", re.MULTILINE)
_MOST_BLOCKS = 200


class InvalidReplyError(Exception):
    """Says what the agent must correct."""


class Parsed(NamedTuple):
    status: str
    fields: dict[str, Any]
    body: str


def parse(text: str, workflow: Workflow, role: str) -> Parsed:
    fields, body = split(text)
    statuses = workflow.statuses(role)
    status = fields.get(STATUS, ANY_STATUS)
    status = str(status).lower() if isinstance(status, bool) else str(status)
    if status == SUSPEND:
        return Parsed(SUSPEND, {"reason": str(fields.get("reason") or body or "No reason was given.")}, body)
    if status not in statuses and ANY_STATUS not in statuses:
        wrong = f"cannot be '{status}'" if STATUS in fields else "is missing"
        raise InvalidReplyError(f"`{STATUS}` {wrong}. It must be one of: {', '.join(statuses)}.")
    if role_schema := workflow.roles[role].frontmatter:
        fields = _validated(fields, role_schema, status)
    return Parsed(status, {name: value for name, value in fields.items() if name != STATUS}, body)


def split(text: str) -> tuple[dict[str, Any], str]:
    """The frontmatter and what follows it. A preamble or a code fence around it is passed over."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    blocks, problems = [], []
    for opening, closing in islice(pairwise(_DELIMITER.finditer(text)), _MOST_BLOCKS):
        block = text[opening.end() : closing.start()]
        try:
            value = Document(block.removeprefix("\n"), "frontmatter").value
        except UserError as error:
            problems += [str(error)] if STATUS in block else []
            value = None
        if isinstance(value, dict):
            blocks.append((value, _body(text[: opening.start()], text[closing.end() :].strip())))
        # After frontmatter in its proper place, all else is body, whatever that quotes.
        if not _OPEN_FENCE.sub("", text[: opening.start()]) and STATUS in block and (blocks or problems):
            break
    with_status = [block for block in blocks if STATUS in block[0]]
    if problems:
        raise InvalidReplyError(problems[0])
    if len({str(fields[STATUS]) for fields, _ in with_status}) > 1:
        raise InvalidReplyError(
            f"There are several frontmatter blocks, each with another `{STATUS}`. Give one."
        )
    if not blocks:
        raise InvalidReplyError(
            f"There is no frontmatter: `{STATUS}` and the fields between two `---` lines."
        )
    return (with_status or blocks)[0]


def _body(before: str, after: str) -> str:
    """What follows the frontmatter; from an agent that puts that last, what precedes it."""
    fence = _OPEN_FENCE.search(before)
    # An even number of fences before it means that this one closes a block of the preamble.
    if fence and len(re.findall("^```", before, re.MULTILINE)) % 2:
        before, ticks = before[: fence.start()], fence[1]
        first, _, rest = after.partition("\n")
        after = rest if first.strip() == ticks else after.removesuffix(ticks)
    return after.strip() or before.strip()


def _validated(fields: dict[str, Any], role_schema: schema.Schema, status: str) -> dict[str, Any]:
    failures = []
    for variant in schema.for_status(role_schema, status):
        known = schema.properties(variant)
        kept = {name: value for name, value in fields.items() if name in known or not known}
        # An empty registry keeps a `$ref` from reaching the network.
        errors = Draft202012Validator(variant, registry=Registry()).iter_errors(kept)
        failures.append(
            [text.replace("the document", "frontmatter") for e in errors for _, text in explain(e)]
        )
        if not failures[-1]:
            return {**{name: fields[name] for name in _ALWAYS_KEPT if name in fields}, **kept}
    raise InvalidReplyError("\n".join(min(failures, key=len)[:20]))
