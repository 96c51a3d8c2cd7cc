"""Edge prompts in Liquid or Mustache. Values are only ever inserted, never rendered themselves."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from git_agent.errors import UserError
from git_agent.text import one_line
from git_agent.workflow.model import STATUS

if TYPE_CHECKING:
    from liquid import BoundTemplate, Environment

_STATUS = "_status"
_MUSTACHE = re.compile(
    r"(?P<raw>{%-?\s*raw\s*-?%}.*?{%-?\s*endraw\s*-?%})"
    r"|{{{\s*(?P<triple>[^{}]*?)\s*}}}|{{\s*(?P<sigil>[&#^/!])\s*(?P<name>.*?)\s*}}",
    re.DOTALL,
)


class TemplateError(UserError):
    pass


class _List(tuple[Any, ...]):
    def __str__(self) -> str:
        return readable(self)


class _Mapping(dict[str, Any]):
    def __str__(self) -> str:
        return readable(self)


def readable(value: Any) -> str:
    """A field's value as a person would write it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {readable(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return ", ".join(f"[{readable(v)}]" if isinstance(v, list | tuple) else readable(v) for v in value)
    return value if isinstance(value, str) else json.dumps(value)


def _wrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return _Mapping({key: _wrapped(item) for key, item in value.items()})
    if isinstance(value, list):
        return _List(map(_wrapped, value))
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

    liquid = _MUSTACHE.sub(translate, source)
    return re.sub(r"{{.*?}}|{%.*?%}", lambda tag: tag[0].replace(STATUS, _STATUS), liquid, flags=re.DOTALL)


@cache
def _environment() -> "Environment":
    from liquid import Environment

    class Bounded(Environment):
        loop_iteration_limit = 100_000
        output_stream_limit = 4 * 1024 * 1024

    environment = Bounded(extra=True, strict_filters=False)
    environment.add_filter(
        "json", lambda value, indent=None: json.dumps(value, ensure_ascii=False, indent=indent)
    )
    return environment


@cache
def _parse(source: str) -> "BoundTemplate":
    from liquid.exceptions import LiquidError

    try:
        return _environment().from_string(_as_liquid(source))
    except LiquidError as error:
        raise TemplateError(f"not a valid template: {one_line(str(error.message))}") from error


def _is_plain(source: str) -> bool:
    # Liquid takes longer to import than the rest of the engine together.
    return "{{" not in source and "{%" not in source


def render(source: str, fields: Mapping[str, Any]) -> str:
    if _is_plain(source):
        return source
    from liquid.exceptions import LiquidError

    try:
        return _parse(source).render(_wrapped({**fields, _STATUS: fields.get(STATUS)}))
    except LiquidError as error:
        raise TemplateError(f"Cannot render '{one_line(source, 60)}': {error.message}") from error


def uses(source: str) -> tuple[set[str], set[str]]:
    """The fields and the filters that a template uses."""
    if _is_plain(source):
        return set(), set()
    found = _parse(source).analyze(include_partials=False)
    return {STATUS if name == _STATUS else str(name) for name in found.globals}, set(found.filters)


def filters() -> set[str]:
    return set(_environment().filters)
