"""Which paths a confined program may change, only read, or not see."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from git_agent.config import SandboxSettings, config_home
from git_agent.errors import UserError
from git_agent.workspace.process import records
from git_agent.workspace.sandbox.secrets import secret_paths, signing_keys

Mode = Literal["write", "read", "hide"]

# Looking up hosts and users goes through sockets in these.
NAME_SERVICES = ("/run/systemd/resolve", "/run/systemd/userdb", "/run/nscd", "/run/avahi-daemon")


@dataclass(frozen=True)
class Access:
    """What a confined program may touch, beyond reading the system and using the network."""

    writable: tuple[Path, ...] = ()
    readonly: tuple[Path, ...] = ()
    """Must be readable and must not change, even inside a writable folder."""
    hidden: tuple[Path, ...] = ()

    def __or__(self, other: Access) -> Access:
        return Access(
            self.writable + other.writable, self.readonly + other.readonly, self.hidden + other.hidden
        )


def inside(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies in it. Strings, because pathlib is too slow for every run."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def parents(path: str) -> Iterator[str]:
    """The folders above an absolute path, nearest first."""
    while path != "/":
        path = path.rpartition("/")[0] or "/"
        yield path


@dataclass(frozen=True)
class Layout:
    """The rules for one run. The deepest rule above a path decides; without one it is read-only."""

    rules: dict[str, Mode]
    """Real paths that exist, folders before their contents."""
    unmountable: list[str]
    """Read-only names that are missing or are links, so that no rule can hold them in place."""

    def paths(self, mode: Mode) -> list[str]:
        return [path for path, given in self.rules.items() if given == mode]

    def around(self, path: str) -> Mode | None:
        """The rule for the folder that holds the path."""
        return next((self.rules[folder] for folder in parents(path) if folder in self.rules), None)

    def of(self, path: str) -> Mode | None:
        return self.rules.get(path) or self.around(path)

    def loose(self) -> list[str]:
        return [path for path in self.unmountable if self.around(path) == "write"]

    def writable_parents(self, path: str) -> list[str]:
        """The folders above a path that a program could rename to get it out of the way."""
        return [folder for folder in parents(path) if self.around(folder) == "write"]

    def pinned(self) -> dict[str, Mode]:
        """The rules as mounts. A mount point cannot be renamed, so the folders above one become mounts."""
        pins: dict[str, Mode] = {
            folder: "write" for path in self.rules for folder in self.writable_parents(path)
        }
        return dict(sorted((pins | self.rules).items()))


class Planner:
    """Makes the layout anew for each run, since paths come and go."""

    def __init__(self, settings: SandboxSettings, access: Access, secrets: Iterable[str] = ()) -> None:
        self._secrets = [*secret_paths(), *secrets]
        # Resolved before any program has run: one could plant a link to gain its target.
        self._writable = _real([*access.writable, *_expanded(settings.writable)])
        self._opened = _real(_expanded(settings.readable))
        self._access = access | Access(hidden=tuple(map(Path, _expanded(settings.hidden))))

    def layout(self) -> Layout:
        writable = [path for path in self._writable if os.path.realpath(path) == path]
        # Hiding the key's folder and showing the rest of it also covers a key that is made later.
        config = config_home()
        for folder in (config, records()):
            folder.mkdir(parents=True, exist_ok=True)
        shown = [path for path in config.iterdir() if "signing_key" not in path.name or path.suffix == ".pub"]
        asked = {*self._opened, *self._writable}
        secrets = [path for path in _real(filter(os.path.exists, self._secrets)) if path not in asked]
        ranked: list[tuple[Mode, list[str]]] = [
            ("read", self._opened),
            ("write", writable),
            ("read", _real([*self._access.readonly, *shown, records()])),
            ("hide", [*secrets, *_real([*self._access.hidden, config, *signing_keys(config)])]),
        ]
        rules = {path: mode for mode, paths in ranked for path in paths if os.access(path, os.F_OK)}
        names = [
            f"{os.path.realpath(path.parent)}/{path.name}"
            for path in self._access.readonly
            if path.is_symlink() or not os.access(path, os.F_OK)
        ]
        return Layout(dict(sorted(rules.items())), names)


def _real(paths: Iterable[Path | str]) -> list[str]:
    return [os.path.realpath(path) for path in paths]


def _expanded(given: list[str]) -> Iterator[str]:
    for text in given:
        path = os.path.expanduser(text)  # noqa: PTH111 (pathlib raises for an unknown user)
        if not path.startswith("/"):
            raise UserError(
                f"The sandbox path '{text}' in {config_home()}/config.yaml must begin with / or ~/."
            )
        yield path
