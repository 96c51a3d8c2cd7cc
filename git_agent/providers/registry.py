"""From a provider's name to its back end."""

import shutil
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from git_agent.config import ProviderSettings, UserSettings, config_home
from git_agent.errors import UserError, suggestion

if TYPE_CHECKING:
    from git_agent.providers.protocol import Provider


class Kind(NamedTuple):
    """A back end: the class of the same name in the module of the same name."""

    keys: tuple[str, ...]
    """The settings that it reads."""
    required: str = ""
    install: str = ""
    """For a known CLI, which needs no settings: the command that installs it."""


_PROGRAM = ("argv", "model", "env")

# Known CLIs come in order of preference.
KINDS = {
    "claude": Kind(_PROGRAM, install="npm install -g @anthropic-ai/claude-code"),
    "codex": Kind(_PROGRAM, install="npm install -g @openai/codex"),
    "command": Kind(_PROGRAM, required="argv"),
    "mock": Kind(("script", "model"), required="script"),
}
CLIS = [name for name, kind in KINDS.items() if kind.install]


def find(name: str, settings: UserSettings) -> "Provider":
    """The provider of that name, ready to be asked."""
    entry = _entry(name, settings)
    if not _present(entry):
        install = KINDS[entry.kind].install
        remedy = f"Install it{f' with `{install}`' if install else ''}, or give its path"
        raise UserError(
            f"Provider '{name}' needs the program '{(entry.argv or [entry.kind])[0]}', which is not on PATH "
            f"or not executable. {remedy} as `providers.{name}.argv` in {_file()}."
        )
    backend = getattr(import_module(f"git_agent.providers.{entry.kind}"), entry.kind.capitalize())
    provider: Provider = backend(entry)
    return provider


def installed(settings: UserSettings) -> list[str]:
    """The providers that may be chosen without being named, best first."""
    entries = {name: ProviderSettings(name) for name in CLIS} | settings.providers
    # A user's own command that is missing stays in, so that they hear of it.
    usable = {name: entry for name, entry in entries.items() if entry.kind not in CLIS or _present(entry)}
    return [name for name, entry in usable.items() if entry.kind != "mock"]


def vendor(name: str, settings: UserSettings) -> str:
    """Two providers with the same vendor are not independent of each other."""
    entry = settings.providers.get(name)
    return entry.kind if entry and entry.kind in CLIS else name


def _entry(name: str, settings: UserSettings) -> ProviderSettings:
    entry = settings.providers.get(name)
    if entry is None:
        if name in CLIS:
            return ProviderSettings(name)
        hint = suggestion(name, {*CLIS, *settings.providers})
        raise UserError(f"Unknown provider '{name}'. {hint} Define others under `providers` in {_file()}.")
    where = f"Provider '{name}' in {_file()}"
    kind = KINDS.get(entry.kind)
    if kind is None:
        raise UserError(f"{where} has the unknown kind '{entry.kind}'. {suggestion(entry.kind, KINDS)}")
    for key in entry.__struct_fields__:
        if getattr(entry, key) and key not in ("kind", "fallback", *kind.keys):
            raise UserError(
                f"{where} sets `{key}`, but kind '{entry.kind}' takes only: {', '.join(kind.keys)}."
            )
    if kind.required and not getattr(entry, kind.required):
        raise UserError(f"{where} is of kind '{entry.kind}', which needs `{kind.required}`. Add it.")
    return entry


def _present(entry: ProviderSettings) -> bool:
    if entry.kind == "mock":
        return True
    program = (entry.argv or [entry.kind])[0]
    # A relative path is taken from the stage's worktree, which does not exist yet.
    is_relative = "/" in program and not program.startswith("/")
    return is_relative or shutil.which(program, path=entry.env.get("PATH")) is not None


def _file() -> str:
    return str(config_home() / "config.yaml")
