"""Running `setup` and installers, and keeping what they made out of the tests' reach."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec import Struct, json

from git_agent.workspace.environment.layout import CACHES, Copy, Layout, content, entries, stamp
from git_agent.workspace.environment.project import OUTSIDE, Project, name
from git_agent.workspace.files import remove

_KEPT = 3
_RECORD = f"{OUTSIDE}/record"
# What depends on the dependency files alone.
_INSTALLED = ("node_modules", ".egg-info", "_version.py", ".lock", "-lock.json", "-lock.yaml", "/_", ".env")


class Record(Struct):
    files: list[str]
    """Products to copy into the checkout. Installed packages are borrowed instead."""
    stamp: str


@dataclass(frozen=True)
class Build:
    """A folder, laid out like the checkout, with the products of one build."""

    folder: Path
    record: Record

    @cached_property
    def copies(self) -> dict[str, Layout]:
        return {path: Copy(self.folder / path) for path in self.record.files}

    def is_intact(self) -> bool:
        return self.record.stamp == _stamp(self.folder)


def _stamp(folder: Path) -> str:
    return stamp(folder, skip=CACHES - {OUTSIDE} | {name(_RECORD)})


def products(project: Project) -> list[str]:
    """All that the checkout holds besides its tree and caches."""
    listed = project.checkout.git.fields("ls-files", "--others", "--directory", "--no-empty-directory", "-z")
    return [path.rstrip("/") for path in listed if name(path.rstrip("/")) not in CACHES]


def find(project: Project, label: str) -> Build | None:
    folder = project.state / "builds" / label
    if not (record := content(folder / _RECORD)):
        return None
    os.utime(folder)
    return Build(folder, json.decode(record, type=Record))


def keep(project: Project, made: list[str], label: str, label_with_tree: str) -> Build:
    """Move the products out of the checkout. Any that may be built from source serve this tree alone."""
    top, builds = project.path, project.state / "builds"
    packages = [p for p in made if name(p) == "node_modules" or (top / p / "pyvenv.cfg").is_file()]
    files = [path for path in made if path not in packages]
    from_source = any(not f"/{path}".endswith(_INSTALLED) for path in files)
    folder = builds / (label_with_tree if from_source else label)
    remove(folder)
    for old in sorted(entries(builds), key=os.path.getmtime)[: 1 - _KEPT]:
        remove(Path(old, _RECORD))
        remove(Path(old))
    (folder / OUTSIDE).mkdir(parents=True)
    for path in made:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).rename(folder / path)
    if (overlays := project.state / "overlays").exists():
        overlays.rename(folder / OUTSIDE / "overlays")
    record = Record(files, _stamp(folder))
    (folder / OUTSIDE / "draft").write_bytes(json.encode(record))
    (folder / OUTSIDE / "draft").replace(folder / _RECORD)
    return Build(folder, record)
