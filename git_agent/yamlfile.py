"""YAML 1.2 as people save it: bounded, with includes, and with a line for every mistake."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import inspect
from yamlcore import CCoreLoader
lazy from jsonschema import Draft202012Validator, ValidationError

from git_agent.errors import UserError, suggestion
from git_agent.text import one_line

MAX_BYTES = 1024 * 1024
MAX_VALUES = 100_000
MAX_EXPANDED = 4 * MAX_BYTES
MAX_DEPTH = 64
MAX_INCLUDES = 100

_SLIPS = {
    r"^```": "Remove the Markdown code fence.",
    r"^ *\t": "Indent with spaces, not tabs.",
    r"(^ *|:)[\xa0\u3000]": "There is a no-break or full-width space here. Type an ordinary one.",
    r"^[ -]*[\w$-]+\uff1a": "There is a full-width colon after a key. Type ': '.",
}

Keys = tuple[str | int, ...]


def read_bounded(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise UserError(f"{path} is over the limit of 1 MiB. Shorten it.")
    return content


def read_text(path: Path) -> str:
    """A text file as editors save it, with plain line ends."""
    try:
        return read_bounded(path).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


class Document:
    """Plain JSON-like data, and where each value stands. Keys are always strings."""

    def __init__(self, content: bytes | str, name: str, path: Path | None = None) -> None:
        self.name = name
        self._places: dict[Keys, str] = {}
        self._values = self._size = 0
        self.included: list[Path] = []
        self.value = self._load(content, name, (path.resolve(),) if path else (), ())

    @classmethod
    def read(cls, path: Path) -> Document:
        return cls(read_bounded(path), str(path), path)

    def place(self, keys: Sequence[str | int]) -> str:
        """FILE:LINE of the value, or of the nearest one around it."""
        prefixes = (tuple(keys[:length]) for length in range(len(keys), 0, -1))
        return next((self._places[p] for p in prefixes if p in self._places), f"{self.name}:1")

    def convert[T](self, kind: type[T]) -> T:
        """The value as that type, or an error that lists every mistake."""
        value = self.settings(kind)
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            mistakes = [f"{self.place(keys)}: {text}" for keys, text in misfits(value, kind)]
            raise UserError("\n".join(mistakes) or f"{self.name}: {error}") from error

    def settings(self, kind: type) -> Any:
        """The value without the settings that say nothing: `x-` extensions and those left empty."""
        return {} if self.value is None else _pruned(self.value, inspect.type_info(kind))

    def rename(self, keys: Keys, name: str) -> None:
        """Let the places under a misspelt key be found under the right one too."""
        for old in [old for old in self._places if old[: len(keys)] == keys]:
            self._places[(*keys[:-1], name, *old[len(keys) :])] = self._places[old]

    def _load(self, content: bytes | str, name: str, files: tuple[Path, ...], keys: Keys) -> Any:
        if len(content) > MAX_BYTES:
            raise UserError(f"{name} is over the limit of 1 MiB. Shorten it.")
        try:
            _check_depth(content, name)
            loader = CCoreLoader(content)
            node = loader.get_single_node()
            return None if node is None else self._build(node, loader, name, files, keys)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            cause = ", ".join(filter(None, (error.context, error.problem)))
            raise UserError(f"{name}:{line}: not valid YAML: {cause}. {_remedy(content, line)}") from error
        except (yaml.YAMLError, UnicodeError) as error:
            cause = one_line(str(error).partition("\n")[0])
            raise UserError(f"{name}: not valid text: {cause}. Save it as UTF-8.") from error

    def _build(self, node: yaml.Node, loader: Any, name: str, files: tuple[Path, ...], keys: Keys) -> Any:
        place = f"{name}:{node.start_mark.line + 1}"
        self._places.setdefault(keys, place)
        self._spend(place, len(node.value), len(keys))
        if not isinstance(node, yaml.ScalarNode) and node.tag.rpartition(":")[2] not in ("seq", "map"):
            raise UserError(f"{place}: the tag '{node.tag}' cannot stand on a list or mapping. Remove it.")
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, loader, name, files, (*keys, n)) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, loader, name, files, keys)
        if node.tag == "!include" and files:
            return self._include(node.value, place, files, keys)
        try:
            return loader.construct_object(node)
        except (ValueError, KeyError) as error:
            raise UserError(
                f"{place}: cannot read '{one_line(node.value, 40)}'. Put it in quotes."
            ) from error

    def _mapping(self, node: yaml.Node, loader: Any, name: str, files: tuple[Path, ...], keys: Keys) -> Any:
        mapping: dict[str, Any] = {}
        for key, item in node.value:
            at = f"{name}:{key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise UserError(f"{at}: a key must be text. Put quotes around text that starts with '{{'.")
            if key.value in mapping:
                raise UserError(f"{at}: the key '{key.value}' appears twice. Remove one.")
            self._spend(at, len(key.value), len(keys))
            self._places[(*keys, key.value)] = at
            mapping[key.value] = self._build(item, loader, name, files, (*keys, key.value))
        # YAML 1.2 has no merge key, but passing over one would lose settings such as `writes`.
        merged = mapping.get("<<")
        sources: list[Any] = merged if isinstance(merged, list) else [merged]
        if all(isinstance(source, dict) for source in sources):
            del mapping["<<"]
            for source in sources:
                mapping |= {key: item for key, item in source.items() if key not in mapping}
        return mapping

    def _spend(self, place: str, size: int, depth: int) -> None:
        self._values += 1
        self._size += size
        if self._values > MAX_VALUES or self._size > MAX_EXPANDED or depth > MAX_DEPTH:
            raise UserError(
                f"{place}: with its aliases and includes expanded, this is over the limit of "
                f"{MAX_VALUES:,} values, 4 MiB or {MAX_DEPTH} levels. Simplify it."
            )

    def _include(self, target: str, place: str, files: tuple[Path, ...], keys: Keys) -> Any:
        folder = files[-1].parent
        if "\0" in target:
            raise UserError(f"{place}: that is no file name. Name the file to include.")
        path = (folder / target).resolve()
        self.included.append(path)
        if not path.is_relative_to(folder):
            raise UserError(f"{place}: '{target}' is outside {folder}. Move it into that folder.")
        if path in files:
            raise UserError(f"{place}: '{target}' includes itself. Remove the cycle.")
        if len(self.included) > MAX_INCLUDES:
            raise UserError(f"{place}: over the limit of {MAX_INCLUDES} includes. Use fewer.")
        if not path.is_file():
            raise UserError(f"{place}: there is no file '{target}' in {folder} to include.")
        if path.suffix in (".yaml", ".yml", ".json"):
            return self._load(read_bounded(path), str(path), (*files, path), keys)
        text = read_text(path)
        self._spend(place, len(text), len(keys))
        return text


def _remedy(content: bytes | str, line: int) -> str:
    """The parser stumbles on the line of a slip, or on the next."""
    text = content if isinstance(content, str) else content.decode(errors="replace")
    near = "\n".join(text.splitlines()[max(line - 2, 0) : line])
    fitting = (remedy for sign, remedy in _SLIPS.items() if re.search(sign, near, re.MULTILINE))
    return next(fitting, "Check the indentation, and put quotes around text that holds ':', '#' or '{'.")


def _check_depth(content: bytes | str, name: str) -> None:
    # The C composer recurses without a limit; the event parser does not recurse.
    depth = 0
    for event in yaml.parse(content, CCoreLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise UserError(f"{name} is nested over the limit of {MAX_DEPTH} levels. Simplify it.")


_EMPTY: dict[type, type] = {
    inspect.StrType: str,
    inspect.ListType: list,
    inspect.DictType: dict,
    inspect.StructType: dict,
}


def _pruned(value: Any, kind: inspect.Type) -> Any:
    """Only a struct's keys are settings. Those of other mappings are data, such as names of files."""
    match kind, value:
        case inspect.Metadata(), _:
            return _pruned(value, kind.type)
        case inspect.UnionType(), _:
            for option in kind.types:
                value = _pruned(value, option)
        case inspect.ListType(), list():
            return [_pruned(item, kind.item_type) for item in value]
        case inspect.StructType(), dict():
            fields = {field.encode_name: field.type for field in kind.fields}
            given = {key: item for key, item in value.items() if item is not None and key[:2] != "x-"}
            return {key: _pruned(item, fields.get(key, inspect.AnyType())) for key, item in given.items()}
        case inspect.DictType(), dict() if not isinstance(kind.value_type, inspect.AnyType):
            empty = _EMPTY.get(type(kind.value_type))
            return {
                key: empty() if empty and item is None else _pruned(item, kind.value_type)
                for key, item in value.items()
                if empty or item is not None
            }
    return value


def misfits(value: Any, kind: type) -> Iterator[tuple[Keys, str]]:
    """Each way in which the value is not of that type."""
    for error in Draft202012Validator(msgspec.json.schema(kind)).iter_errors(value):
        yield from explain(error)


def explain(error: ValidationError) -> Iterator[tuple[Keys, str]]:
    """A schema violation in plain words, with the keys that lead to it."""
    keys = tuple(error.absolute_path)
    field = f"`{'.'.join(map(str, keys))}`" if keys else "the document"
    schema: Any = error.schema
    wanted: Any = error.validator_value
    instance: Any = error.instance
    if error.context:
        # Of several alternatives, speak of the one that has the value's type.
        unfit = {e.schema_path[0] for e in error.context if e.validator == "type" and not e.path}
        fitting = [e for e in error.context if e.schema_path[0] not in unfit] or error.context[:1]
        for inner in fitting:
            if inner.schema_path[0] == fitting[0].schema_path[0]:
                yield from explain(inner)
    elif error.validator == "additionalProperties" and "patternProperties" not in schema:
        known = schema.get("properties", {})
        for key in (key for key in instance if key not in known):
            yield (*keys, key), f"unknown key '{key}' in {field}. {suggestion(key, known)}"
    elif error.validator == "required":
        # The library reports each absent key in turn, and names it only in its message.
        key = next(key for key in wanted if error.message.startswith(repr(key)))
        known = schema.get("properties", {})
        strays = instance.keys() - known.keys() if schema.get("additionalProperties") is False else ()
        if not any(get_close_matches(stray, known, n=1) == [key] for stray in strays):
            yield keys, f"{field} has no `{key}`. Add it."
    elif error.validator == "enum":
        yield keys, f"{field} cannot be {instance!r}. {suggestion(str(instance), map(str, wanted))}"
    elif error.validator == "type":
        remedy = _quoting(wanted, instance)
        yield keys, f"{field} must be of type {wanted}, not {one_line(repr(instance), 60)}.{remedy}"
    else:
        yield keys, f"{field}: {one_line(error.message)}."


def _quoting(wanted: Any, instance: Any) -> str:
    if wanted in ("integer", "number", "boolean") and isinstance(instance, str):
        return f" Write {'true or false' if wanted == 'boolean' else 'a number'}, without quotes."
    return " Put it in quotes." if wanted == "string" and not isinstance(instance, dict | list) else ""
