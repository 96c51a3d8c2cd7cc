"""From a provider's name to its back end."""

import re
import shutil
from hashlib import sha256
from importlib import import_module
from typing import NamedTuple, cast
lazy from importlib.metadata import EntryPoint, entry_points

from git_agent.config import ProviderSettings, SandboxSettings, UserSettings, config_home
from git_agent.errors import UserError, suggestion
lazy from git_agent.providers.program import query
lazy from git_agent.providers.protocol import Provider

ENTRY_POINTS = "git_agent.providers"
MOCK = "mock:"
"""How the vendor of every mock begins."""


class Kind(NamedTuple):
    """A back end: the class of the same name in the module of the same name."""

    keys: tuple[str, ...]
    """The settings that it reads."""
    required: tuple[str, ...] = ()
    install: str = ""
    """For a known CLI, which needs no settings: the command that installs it."""
    login: str = ""


class Status(NamedTuple):
    name: str
    kind: str
    installed: bool
    """It is there, and its settings are usable."""
    version: str = ""
    logged_in: bool | None = None
    """Whether it has a login or a key, which no server has been asked about. None is unknown."""
    remedy: str = ""


_PROGRAM = ("argv", "model", "env", "silence")

# Known CLIs come in order of preference.
KINDS = {
    "claude": Kind(_PROGRAM, (), "npm install -g @anthropic-ai/claude-code", "claude auth login"),
    "codex": Kind(_PROGRAM, (), "npm install -g @openai/codex", "codex login"),
    "qwen": Kind(_PROGRAM, (), "npm install -g @qwen-code/qwen-code", "qwen"),
    "kimi": Kind(_PROGRAM, (), "npm install -g @moonshot-ai/kimi-code", "kimi login"),
    "gemini": Kind(_PROGRAM, (), "npm install -g @google/gemini-cli", "gemini"),
    "opencode": Kind(_PROGRAM, (), "npm install -g opencode-ai", "opencode auth login"),
    "hermes": Kind(_PROGRAM, (), "pipx install 'hermes-agent[acp]'", "hermes setup"),
    "acp": Kind(_PROGRAM, ("argv",)),
    "builtin": Kind(("url", "model", "key_env", "silence"), ("url", "model")),
    "sumeru": Kind(("url", "gateway", "silence"), ("url", "gateway")),
    "command": Kind(("argv", "model", "env"), ("argv",)),
    "mock": Kind(("script", "model"), ("script",)),
}
CLIS = [name for name, kind in KINDS.items() if kind.install]


def find(name: str, settings: UserSettings) -> Provider:
    """The provider of that name, ready to be asked."""
    entry = checked(name, settings)
    if not _present(entry):
        install = KINDS[entry.kind].install
        remedy = f"Install it{f' with `{install}`' if install else ''}, or give its path"
        raise UserError(
            f"Provider '{name}' needs the program '{(entry.argv or [entry.kind])[0]}', which is not on PATH "
            f"or not executable. {remedy} as `providers.{name}.argv` in {_file()}."
        )
    if entry.kind in KINDS:
        module = import_module(f"git_agent.providers.{entry.kind}")
        return cast("Provider", getattr(module, entry.kind.capitalize())(entry))
    try:
        return cast("Provider", plugins()[entry.kind].load()(entry))
    except Exception as error:
        raise UserError(
            f"The plug-in '{entry.kind}' does not load: {error!r}. Upgrade or reinstall its package."
        ) from error


def plugins() -> dict[str, EntryPoint]:
    """The kinds that other packages add. They cannot replace ours."""
    return {point.name: point for point in entry_points(group=ENTRY_POINTS) if point.name not in KINDS}


def names(settings: UserSettings) -> list[str]:
    """Every name that can be given as a provider, installed or not."""
    return list(dict.fromkeys([*CLIS, *settings.providers, *plugins()]))


def installed(settings: UserSettings) -> list[str]:
    """The providers that may be chosen without being named, best first."""
    entries = {name: ProviderSettings(name) for name in CLIS} | settings.providers
    # A user's own command that is missing stays in, so that they hear of it.
    usable = {name: entry for name, entry in entries.items() if entry.kind not in CLIS or _present(entry)}
    return [name for name, entry in usable.items() if entry.kind != "mock"]


def status(name: str, settings: UserSettings) -> Status:
    """Starts a known CLI to ask for its version, which takes up to a few seconds. It asks no model."""
    entry = settings.providers.get(name) or ProviderSettings(name)
    try:
        provider = find(name, settings)
    except UserError as error:
        return Status(name, entry.kind, installed=False, remedy=str(error))
    version = ""
    if entry.kind in CLIS:
        said = query(entry, "--version")
        if not said or said.code:
            remedy = f"`{entry.kind} --version` fails. Reinstall it with `{KINDS[entry.kind].install}`."
            return Status(name, entry.kind, installed=False, remedy=remedy)
        version = next(iter(re.findall(r"\d+\.\d+[\w.+-]*", said.output)), "")
    logged_in: bool | None = getattr(provider, "logged_in", lambda: None)()
    login = KINDS.get(entry.kind, Kind(())).login
    remedy = f"Log in with `{login}`." if login else f"Set the variable {entry.key_env}."
    return Status(name, entry.kind, True, version, logged_in, remedy if logged_in is False else "")


def vendor(name: str, settings: UserSettings) -> str:
    """Two providers with the same vendor are not independent of each other."""
    match settings.providers.get(name):
        case ProviderSettings(kind="mock"):
            return MOCK + name
        case ProviderSettings(kind="builtin" | "sumeru") as entry:
            # Evidence travels, and an address may be private.
            address = f"{entry.url.rstrip('/')} {entry.gateway}"
            return f"{entry.kind}:{sha256(address.encode()).hexdigest()[:8]}"
        case ProviderSettings(kind=kind) if kind not in ("acp", "command"):
            return kind
    return name


def is_remote(name: str, settings: UserSettings) -> bool:
    return name in settings.providers and settings.providers[name].kind == "sumeru"


def confinement(name: str, settings: UserSettings) -> SandboxSettings:
    """No sandbox of ours holds a remote agent, and the record must not say that one did."""
    return SandboxSettings("none") if is_remote(name, settings) else settings.sandbox


def checked(name: str, settings: UserSettings) -> ProviderSettings:
    """The provider's settings, if they make sense for its kind."""
    entry = settings.providers.get(name)
    if entry is None:
        if name in CLIS or name in plugins():
            return ProviderSettings(name)
        if name == "builtin":
            raise UserError("Provider 'builtin' is not set up. Run `git agent config builtin URL MODEL`.")
        hint = suggestion(name, names(settings))
        raise UserError(f"Unknown provider '{name}'. {hint} Define others under `providers` in {_file()}.")
    where = f"Provider '{name}' in {_file()}"
    kind = KINDS.get(entry.kind)
    if kind is None:
        if entry.kind in plugins():
            return entry
        hint = suggestion(entry.kind, [*KINDS, *plugins()])
        raise UserError(f"{where} has the unknown kind '{entry.kind}'. {hint}")
    _check_keys(entry, kind, where)
    return entry


def _check_keys(entry: ProviderSettings, kind: Kind, where: str) -> None:
    for key in entry.__struct_fields__:
        if getattr(entry, key) and key not in ("kind", "fallback", *kind.keys):
            raise UserError(
                f"{where} sets `{key}`, but kind '{entry.kind}' takes only: {', '.join(kind.keys)}."
            )
    for key in (key for key in kind.required if not getattr(entry, key)):
        raise UserError(f"{where} is of kind '{entry.kind}', which needs `{key}`. Add it.")
    if entry.url and not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", entry.url):
        raise UserError(f"{where} needs a `url` such as http://localhost:11434/v1, with no password in it.")
    # Only the values of variables with such names are masked wherever they turn up.
    if entry.key_env and not re.fullmatch(r"([A-Za-z]\w*_)?((API)?KEY|TOKEN|SECRET)", entry.key_env):
        raise UserError(f"{where}: `key_env` must name a variable that ends in _KEY, _TOKEN or _SECRET.")


def _present(entry: ProviderSettings) -> bool:
    if entry.kind not in KINDS or "argv" not in KINDS[entry.kind].keys:
        return True
    program = (entry.argv or [entry.kind])[0]
    # A relative path is taken from the stage's worktree, which does not exist yet.
    is_relative = "/" in program and not program.startswith("/")
    return is_relative or shutil.which(program, path=entry.env.get("PATH")) is not None


def _file() -> str:
    return str(config_home() / "config.yaml")
