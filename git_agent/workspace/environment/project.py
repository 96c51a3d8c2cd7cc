"""What the ecosystems are given, and what they answer."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from git_agent.change import Change
from git_agent.config import SandboxSettings
from git_agent.evidence.finding import Finding
from git_agent.store.repo import Repo
from git_agent.workspace.checkout import Checkout
from git_agent.workspace.environment.layout import Layout
from git_agent.workspace.sandbox import Access, Sandbox

OUTSIDE = ".git"
"""Where `Project.built` keeps what lay outside the checkout. No tree can hold this name."""
_DEPENDENCY_FILES = (
    *("pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "poetry.lock", "pdm.lock", "environment.yml"),
    *("Pipfile", "Pipfile.lock", "package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock"),
    *("bun.lock", "bun.lockb", "pnpm-lock.yaml", "pnpm-workspace.yaml", "Cargo.toml", "Cargo.lock"),
    *("go.mod", "go.sum", "Gemfile", "Gemfile.lock", "composer.json", "composer.lock"),
    *("pom.xml", "build.gradle", "build.gradle.kts"),
)
_REQUIREMENTS = re.compile(r"(requirements/?|constraints)[^/]*\.txt$")
_NATIVE = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f", ".f90", ".cu")


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def name(path: str) -> str:
    return path.rpartition("/")[2]


def join(*parts: str) -> str:
    return "/".join(filter(None, parts))


def _lists_dependencies(path: str) -> bool:
    return name(path) in _DEPENDENCY_FILES or bool(_REQUIREMENTS.search(path))


class Tree:
    """The paths of a tree, and how it differs from the base."""

    def __init__(self, repo: Repo, id: str, base: Tree | None = None) -> None:
        self.repo, self.id, self.base = repo, id, base or self

    @cached_property
    def changes(self) -> list[Change]:
        return self.repo.changes(self.base.id, self.id)

    @cached_property
    def paths(self) -> list[str]:
        return self.repo.paths(self.id)

    def has(self, path: str) -> bool:
        """Whether this is a file or folder of the tree."""
        at, below = bisect_left(self.paths, path), bisect_left(self.paths, f"{path}/")
        return self.paths[at : at + 1] == [path] or "".join(self.paths[below : below + 1]).startswith(
            f"{path}/"
        )

    @cached_property
    def dependency_changes(self) -> list[Change]:
        return [change for change in self.changes if _lists_dependencies(change.path)]

    @cached_property
    def native_changes(self) -> list[Change]:
        """Changes to what an extension module may be compiled from."""
        return [change for change in self.changes if change.path.endswith(_NATIVE)]

    @cached_property
    def dependency_files(self) -> list[str]:
        if self.base is not self and not self.dependency_changes:
            return self.base.dependency_files
        endings = (".txt", *_DEPENDENCY_FILES)
        # A last letter is much quicker to look up than so many endings.
        letters = {ending[-1] for ending in endings}
        found = [path for path in self.paths if path[-1] in letters and path.endswith(endings)]
        return [path for path in found if _lists_dependencies(path) and "node_modules/" not in path]

    def folders(self, *names: str) -> list[str]:
        """The folders that hold a dependency file whose name ends in one of these."""
        return sorted({parent(path) for path in self.dependency_files if path.endswith(names)})

    def nearest(self, path: str, *names: str) -> str | None:
        """The innermost folder above the path that holds one of these files."""
        while path:
            path = parent(path)
            if any(self.has(join(path, file)) for file in names):
                return path
        return None

    def text(self, path: str) -> str:
        found = self.repo.file(self.id, path) if self.has(path) else None
        return (found or b"").decode("utf-8-sig", "replace")


@dataclass(frozen=True)
class Project:
    checkout: Checkout
    settings: SandboxSettings
    judge: bool
    built: Path | None = None
    """A folder, laid out like the checkout, with what was installed and built for this tree."""

    @property
    def top(self) -> Path:
        """The user's checkout."""
        return self.checkout.repo.top

    @cached_property
    def path(self) -> Path:
        """The checkout that holds the tree."""
        return self.checkout.path.resolve()

    @cached_property
    def state(self) -> Path:
        return self.checkout.state.resolve() / "environment"

    @property
    def sources(self) -> list[Path]:
        """Where to look for installed packages, best first."""
        return [self.built, self.top] if self.built else [self.top]

    def ignored(self, paths: list[str]) -> list[str]:
        """Those that git ignores in the user's checkout."""
        if not paths:
            return []
        git = self.checkout.repo.git.using(GIT_LITERAL_PATHSPECS="0")
        # Without `./`, a name that begins with a colon would be read as a pathspec's magic.
        asked = os.fsencode("".join(f"./{path}\0" for path in paths))
        answer = git.attempt("check-ignore", "-z", "--stdin", stdin=asked).stdout
        return [path.removeprefix("./") for path in os.fsdecode(answer).split("\0")[:-1]]

    def sandbox(self, access: Access) -> Sandbox:
        return Sandbox(self.settings, self.state / "scratch", access, for_project=True)


@dataclass
class Plan:
    """What one ecosystem wants for one tree."""

    files: dict[Path, Layout] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    programs: list[Path] = field(default_factory=list)
    """Folders for the front of PATH."""
    caches: list[Path] = field(default_factory=list)
    """Folders that even the judge's tests may write."""
    borrowed: list[Path] = field(default_factory=list)
    """The installed packages that `files` lead to."""
    hidden: list[Path] = field(default_factory=list)
    """The user's copy of code that the judge's tests must take from the tree."""
    facts: list[object] = field(default_factory=list)
    """What else decides test results."""
    doubts: list[Finding] = field(default_factory=list)
    installs: list[tuple[str, str]] = field(default_factory=list)
    """The folder and shell command of each install that would end a `dependencies-unmet` doubt."""

    def doubt(self, rule: str, message: str, path: str | None = None) -> None:
        self.doubts.append(Finding(rule, "reviewable", message, path))

    @classmethod
    def of(cls, plans: Iterable[Plan]) -> Plan:
        whole = cls()
        for plan in plans:
            whole.files |= plan.files
            whole.env |= plan.env
            for listed in ("programs", "caches", "borrowed", "hidden", "facts", "doubts", "installs"):
                getattr(whole, listed).extend(getattr(plan, listed))
        return whole


def table(value: Any, *keys: str) -> dict[str, Any]:
    """A mapping inside a parsed manifest; empty where the manifest holds anything else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def inside(path: Path | str, folder: Path) -> str | None:
    """The path from the folder, if it lies in it."""
    whole, prefix = f"{os.fspath(path)}/", f"{folder}/"
    return whole[len(prefix) : -1] if whole.startswith(prefix) else None
