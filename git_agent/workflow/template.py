"""Edge prompts in Liquid or Mustache. Values are only ever inserted, never rendered themselves."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

# Liquid takes longer to import than the rest of the engine together.
lazy import liquid
lazy from liquid.exceptions import LiquidError

from git_agent.errors import UserError
from git_agent.text import one_line
from git_agent.workflow.model import STATUS

_STATUS = "_status"
_LONGEST = 4 * 1024 * 1024
_MUSTACHE = re.compile(
    r"(?P<raw>{%-?\s*raw\s*-?%}.*?{%-?\s*endraw\s*-?%})"
    r"|{{{\s*(?P<triple>[^{}]*?)\s*}}}|{{\s*(?P<sigil>[&#^/!])\s*(?P<name>.*?)\s*}}",
    re.DOTALL,
)


class TemplateError(UserError):
    pass


def readable(value: Any) -> str:
    """A field's value as a person would write it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {readable(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return ", ".join(f"[{readable(v)}]" if isinstance(v, list | tuple) else readable(v) for v in value)
    return value if isinstance(value, str) else json.dumps(value, default=_absent)


def _absent(_: object) -> None:
    """Liquid has objects of its own for what is missing, as in the result of `map`."""


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_liquid(source: str) -> str:
    sections: list[str] = []

    def translate(tag: re.Match[str]) -> str:
        sigil, name = tag["sigil"], tag["triple"] or tag["name"]
        if sigil in ("#", "^"):
            sections.append("if" if sigil == "#" else "unless")
            return f"{{% {sections[-1]} {name} %}}"
        if sigil == "/":
            return f"{{% end{sections.pop() if sections else 'if'} %}}"
        return tag["raw"] or ("" if sigil == "!" else f"{{{{ {name} }}}}")

    text = _MUSTACHE.sub(translate, source)
    return re.sub(r"{{.*?}}|{%.*?%}", lambda tag: tag[0].replace(STATUS, _STATUS), text, flags=re.DOTALL)


def _json(context: liquid.FilterContext, value: object, indent: object = 0) -> str:
    return json.dumps(value, ensure_ascii=False, indent=context.to_int(indent) or None, default=_absent)


@cache
def _environment() -> liquid.Environment:
    class Readable(liquid.Environment):
        def to_str(self, obj: object, context: liquid.RenderContext, span: liquid.Token) -> str:
            return (
                readable(obj) if isinstance(obj, dict | list | tuple) else super().to_str(obj, context, span)
            )

        def serialize(self, obj: object, context: liquid.RenderContext, span: liquid.Token) -> str:
            return self.to_str(obj, context, span)

    limits = liquid.ResourceLimits(
        max_loop_iterations=100_000, max_render_size=_LONGEST, max_assign_score=_LONGEST
    )
    environment = Readable(extra=True, strict_filters=False, resource_limits=limits)
    environment.filters["json"] = _json
    return environment


@cache
def _parse(source: str) -> liquid.Template:
    try:
        return _environment().parse(_as_liquid(source))
    except LiquidError as error:
        raise TemplateError(f"not a valid template: {one_line(str(error.args[0]))}") from error


def _is_plain(source: str) -> bool:
    return "{{" not in source and "{%" not in source


def render(source: str, fields: Mapping[str, Any]) -> str:
    if _is_plain(source):
        return source
    try:
        return _parse(source).render(_whole_numbers({**fields, _STATUS: fields.get(STATUS)}))
    except LiquidError as error:
        raise TemplateError(f"Cannot render '{one_line(source, 60)}': {error.args[0]}") from error


def uses(source: str) -> tuple[set[str], set[str]]:
    """The fields and the filters that a template uses."""
    if _is_plain(source):
        return set(), set()
    found = _parse(source).analyze(include_partials=False)
    return {STATUS if name == _STATUS else str(name) for name in found.globals}, set(found.filters)


def filters() -> set[str]:
    return set(_environment().filters)
