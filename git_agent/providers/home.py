"""A private home folder for a CLI that writes all over its own."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from git_agent.providers.protocol import Request
from git_agent.workspace.files import remove
from git_agent.workspace.sandbox import Access


@dataclass(frozen=True)
class Home:
    """The CLI gets links to the user's settings and login. What else it writes stays with the run."""

    folder: Path
    """The user's own."""
    settings: tuple[str, ...]
    logins: tuple[str, ...]
    """It may renew these."""
    conversations: tuple[str, ...]
    """Patterns for what outlasts a turn. Nothing else that an agent put there reaches the next one."""

    def access(self) -> Access:
        return Access(tuple(self._present(self.logins)), tuple(self._present(self.settings)))

    def has(self, *names: str) -> bool:
        return bool(self._present(names))

    def _present(self, names: tuple[str, ...]) -> list[Path]:
        return [self.folder / name for name in names if (self.folder / name).exists()]

    def private(self, request: Request, name: str) -> Path:
        return request.sandbox.temp / name

    @contextmanager
    def lent(self, request: Request, name: str, files: Mapping[str, str] | None = None) -> Iterator[Path]:
        """The folder of that name in the sandbox's temp folder, with `files` added or in place of links."""
        home, files = self.private(request, name), files or {}
        if home.is_symlink() or not home.is_dir():
            remove(home)
            home.mkdir(mode=0o700)
        for entry in list(home.iterdir()):
            if entry.is_symlink() or not any(fnmatchcase(entry.name, kept) for kept in self.conversations):
                remove(entry)
        logins = self._present(self.logins)
        for path in (*self._present(self.settings), *logins):
            if path.name not in files:
                (home / path.name).symlink_to(path.resolve())
        for file, text in files.items():
            (home / file).write_text(text)
        try:
            yield home
        finally:
            for login in filter(Path.is_file, logins):
                _bring_back(home / login.name, login)


def _bring_back(renewed: Path, login: Path) -> None:
    """A CLI that saves by renaming has replaced the link, and the user's old token may now be void."""
    if renewed.is_file() and not (renewed.is_symlink() or renewed.parent.is_symlink()):
        draft = login.resolve().with_name(f"{login.name}.{os.getpid()}")
        draft.touch(mode=0o600)
        draft.write_bytes(renewed.read_bytes())
        draft.replace(login.resolve())
        renewed.unlink()
