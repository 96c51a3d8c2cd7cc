import io
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import msgspec
from msgspec import inspect
lazy from ruamel.yaml import YAML

from git_agent.cli import output
from git_agent.config import POLICY_FILE, Policy, UserSettings, config_home
from git_agent.errors import UserError, suggestion
from git_agent.providers import registry
from git_agent.secrets import MASK, mask
from git_agent.yamlfile import Document, read_text
lazy from git_agent.engine import home

repo_option = click.option(
    "--repo", is_flag=True, help="Use this repository's policy, not your own settings."
)


class File(NamedTuple):
    path: Path
    kind: type

    @classmethod
    def chosen(cls, repo: bool) -> File:
        if not repo:
            return cls(config_home() / "config.yaml", UserSettings)

        return cls(home.locate().repo.top / POLICY_FILE, Policy)

    def read(self) -> Any:
        return Document.read(self.path).convert(self.kind) if self.path.exists() else self.kind()


@click.group("config", invoke_without_command=True)
@repo_option
@output.json_option
@click.pass_context
def command(context: click.Context, repo: bool, as_json: bool) -> None:
    """Show and change your settings, or the repository's policy.

    \b
    git agent config set provider codex
    git agent config set --repo checks.test "make test"
    git agent config builtin http://localhost:11434/v1 qwen3-coder
    """
    if context.invoked_subcommand is None:
        context.invoke(list_, repo=repo, as_json=as_json)
    elif repo or as_json:
        raise click.UsageError(f"Put the options after `{context.invoked_subcommand}`.")


@command.command("list")
@repo_option
@output.json_option
def list_(repo: bool, as_json: bool) -> None:
    """Show every key that is set. Credentials are masked."""
    file = File.chosen(repo)
    values = dict(_flat(msgspec.to_builtins(file.read())))
    if as_json:
        output.json({"file": str(file.path), "values": values})
        return
    output.aside(f"# {file.path}" if values else f"Nothing is set in {file.path}.")
    for key, value in values.items():
        output.line(f"{key} = {_shown(value)}")


@command.command("get")
@click.argument("key")
@repo_option
@output.json_option
def get(key: str, repo: bool, as_json: bool) -> None:
    """Show the value of a key such as sandbox.mode, or its default.

    \b
    git agent config get sandbox.mode
    """
    file = File.chosen(repo)
    _type_of(file.kind, key)
    value = file.read()
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else getattr(value, part, None)
    if as_json:
        output.json({"key": key, "value": value})
    elif value is not None:
        output.line(_shown(msgspec.to_builtins(value)))


@command.command("set")
@click.argument("key")
@click.argument("value")
@repo_option
@output.json_option
def set_(key: str, value: str, repo: bool, as_json: bool) -> None:
    """Set a key. A list or mapping is given as YAML, such as '[a, b]'.

    \b
    git agent config set sandbox.hidden "[~/notes]"
    git agent config set --repo checks.test "make test"
    """
    file = File.chosen(repo)
    kinds = _type_of(file.kind, key)
    takes_text = any(isinstance(kind, inspect.StrType | inspect.LiteralType) for kind in kinds)
    # `[ -f x ]` is a command, where `[a, b]` is a list.
    is_text = takes_text and (len(kinds) == 1 or not value.startswith(("[", "{")) or value.startswith("[ "))
    values = {key: value if is_text else Document(value, "The value").value}
    match key.split("."):
        case ["providers", name, _, *_] if (
            not repo and name in {*registry.CLIS} - file.read().providers.keys()
        ):
            values = {f"providers.{name}.kind": name, **values}
    _change(file, values, as_json)


@command.command("unset")
@click.argument("key")
@repo_option
@output.json_option
def unset(key: str, repo: bool, as_json: bool) -> None:
    """Remove a key, so that its default holds.

    \b
    git agent config unset sandbox.hidden
    """
    _change(File.chosen(repo), {key: None}, as_json)


@command.command("builtin")
@click.argument("url")
@click.argument("model")
@click.option(
    "--key-env", metavar="VARIABLE", default="", help="The variable that holds the API key, if any."
)
@click.option("--name", default="builtin", help="The provider's name, if you set up several.")
@click.option("--default", "is_default", is_flag=True, help="Use it for every role that names no provider.")
@output.json_option
def builtin(url: str, model: str, key_env: str, name: str, is_default: bool, as_json: bool) -> None:
    """Set up the built-in agent on an OpenAI-compatible API. The key itself is never stored.

    \b
    git agent config builtin http://localhost:11434/v1 qwen3-coder --default
    """
    entry = {"kind": "builtin", "url": url, "model": model} | ({"key_env": key_env} if key_env else {})
    _change(
        File.chosen(False), {f"providers.{name}": entry} | ({"provider": name} if is_default else {}), as_json
    )
    if key_env and not os.environ.get(key_env):
        output.aside(f"{key_env} is not set here. Export it before a run.")


def _type_of(root: type, key: str) -> list[inspect.Type]:
    """The types that the key's value may have."""
    kinds = [inspect.type_info(root)]
    for part in key.split("."):
        fields = {f.name: f.type for k in kinds if isinstance(k, inspect.StructType) for f in k.fields}
        inner = fields.get(part) or next(
            (k.value_type for k in kinds if isinstance(k, inspect.DictType)), None
        )
        if inner is None or not part:
            raise UserError(
                f"Unknown key '{part}' in '{key}'. {suggestion(part, fields)}{_elsewhere(root, part)}"
            )
        kinds = list(inner.types) if isinstance(inner, inspect.UnionType) else [inner]
    return kinds


def _elsewhere(root: type, name: str) -> str:
    is_policy = root is UserSettings and name in Policy.__struct_fields__
    return " The repository's policy has that key: add --repo." if is_policy else ""


def _change(file: File, values: dict[str, Any], as_json: bool) -> None:
    """Comments and layout stay. Nothing is written unless the whole file is then valid."""
    yaml, before = YAML(), read_text(file.path) if file.path.exists() else ""
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    is_empty = Document(before, str(file.path), file.path).value is None
    tree = {} if is_empty else yaml.load(before)
    for key, value in values.items():
        if not _put(tree, key, value):
            _type_of(file.kind, key)
    text = io.StringIO()
    if is_empty or not tree:  # There is no node for comments to hang on.
        text.writelines(f"{line}\n" for line in before.splitlines() if line.lstrip().startswith("#"))
    if tree:
        yaml.dump(tree, text)
    changed: Any = Document(text.getvalue(), str(file.path), file.path).convert(file.kind)
    if file.kind is UserSettings:
        _check_providers(changed, values)
    _save(file.path.resolve(), text.getvalue())
    if as_json:
        output.json({"file": str(file.path), "changed": list(values)})
    else:
        output.line(f"Changed {' and '.join(values)} in {file.path}.")


def _put(tree: Any, key: str, value: Any) -> bool:
    """None removes the key. False if there was none to remove."""
    name, _, rest = key.partition(".")
    if not isinstance(tree, dict):
        raise UserError(f"There is no mapping to hold '{key}'. Set the key above it as a whole.")
    if value is None and name not in tree:
        return False
    if rest:
        tree[name] = {} if tree.get(name) is None else tree[name]
        return _put(tree[name], rest, value)
    if value is None:
        del tree[name]
    else:
        tree[name] = value
    return True


def _check_providers(settings: UserSettings, values: dict[str, Any]) -> None:
    """An entry that is built key by key is incomplete on the way, so only a whole one is checked."""
    for key, value in values.items():
        if key == "provider" and value:
            registry.checked(value.partition(":")[0], settings)
        elif key.startswith("providers.") and key.count(".") == 1 and value:
            registry.checked(key.removeprefix("providers."), settings)


def _save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.touch()
    if path.exists():
        shutil.copymode(path, draft)
    draft.write_bytes(text.encode())
    draft.replace(path)


def _flat(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flat(item, f"{key}.{name}" if key else name)
    elif ".env." in key and any(word in key.upper() for word in ("KEY", "TOKEN", "SECRET", "PASS")):
        yield key, MASK
    else:
        yield key, _masked(value)


def _masked(value: Any) -> Any:
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return mask(value) if isinstance(value, str) else value


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
