"""Node: a `node_modules` of links to the installed packages, with the project's own from the tree."""

import json
import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from git_agent.workspace.environment.layout import CACHES, Copy, Layout, Link, content, digest, entries, text
from git_agent.workspace.environment.project import Plan, Project, Tree, inside, join, table
lazy from git_agent.workspace.environment.node.requirements import check

DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
RECORDS = (".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml")
"""Where package managers note what they installed."""
# Shown these, a package manager would take the links for its own work and write through them.
_BOOKKEEPING = re.compile(r"\.(package-lock\.json|modules\.yaml|pnpm.*|yarn-.*|store|bun|ignored.*)$")


def parse(source: str) -> dict[str, Any]:
    try:
        return table(json.loads(source or "{}"))
    except ValueError, RecursionError:
        return {}


def _has_packages(modules: Path) -> bool:
    """A runner makes one just for its cache."""
    with suppress(OSError), os.scandir(modules) as found:
        return any(entry.name[0] != "." for entry in found)
    return False


class Node:
    def __init__(self, project: Project, base: Tree) -> None:
        self.project, self.base = project, base
        self._layouts: dict[Path, Layout] = {}

    def installed(self, folder: str) -> Path | None:
        """The `node_modules` that stands in for this folder's."""
        # Node also looks above the project, which serves a worktree that lies inside the main one.
        above = self.project.top.parents if not folder and self.base.has("package.json") else ()
        places = (source / folder / "node_modules" for source in (*self.project.sources, *above))
        return max((place for place in places if place.is_dir()), key=_has_packages, default=None)

    def plan(self, tree: Tree) -> Plan:
        plan = Plan()
        for folder in sorted({"", *self.base.folders("package.json"), *tree.folders("package.json")}):
            if source := self.installed(folder):
                if source not in self._layouts:
                    self._layouts[source] = self._mirror(source)
                plan.files[self.project.path / folder / "node_modules"] = self._layouts[source]
                plan.borrowed.append(source.resolve())
                if source.is_relative_to(self.project.state):
                    plan.facts += [digest(content(source / record)) for record in RECORDS]
        if self.project.judge and tree.dependency_changes:
            check(plan, tree, self)
        return plan

    @cached_property
    def own(self) -> dict[str, str]:
        """The folder of each package that the tree holds and that another in it may name."""
        folders = self.base.folders("package.json")
        manifests = {f: parse(self.base.text(join(f, "package.json"))) for f in folders if len(folders) > 1}
        named = {str(manifest.get("name")): folder for folder, manifest in manifests.items()}
        found = {name: folder for name, folder in named.items() if self._links("", name, folder)}
        for folder, manifest in manifests.items():
            for name, wanted in (pair for part in DEPENDENCIES for pair in table(manifest, part).items()):
                protocol, _, path = str(wanted).partition(":")
                if protocol == "file" and (target := os.path.normpath(join(folder, path))) in manifests:
                    found[name] = target
                elif name in named and (protocol == "workspace" or self._links(folder, name, named[name])):
                    found[name] = named[name]
        return found

    def _links(self, folder: str, name: str, target: str) -> bool:
        """Whether the installed package is a link to that folder, in this clone or another."""
        if not ((source := self.installed(folder)) and (source / name).is_symlink()):
            return False
        real = os.path.realpath(source / name)
        is_alike = real.endswith(f"/{target}") and "/node_modules/" not in real
        return is_alike or self._in_tree(source / name) == target

    def _in_tree(self, path: Path) -> str | None:
        """Where in the tree a link leads, if it leads to the project's own files."""
        if not path.is_symlink():
            return None
        target = os.path.realpath(path)
        for top in (self.project.path, *self.project.sources):
            if (found := inside(target, top)) is not None:
                return None if "node_modules" in found.split("/") else found
        shared = (inside(target, top) for top in self._lenders)
        return next((found for found in shared if found == "" or (found and self.base.has(found))), None)

    @cached_property
    def _lenders(self) -> set[Path]:
        """The checkouts in which the packages were installed, which need not be the user's present one."""
        found = {folder: self.installed(folder) for folder in ("", *self.base.folders("package.json"))}
        places = {folder: os.path.realpath(place) for folder, place in found.items() if place}
        return {Path(p.removesuffix(join(folder, "node_modules"))) for folder, p in places.items()}

    def _mirror(self, source: Path, scope: str = "") -> dict[str, Layout]:
        layout: dict[str, Layout] = {}
        for entry in entries(source):
            name = entry.name
            if name[0] == "." and (name in CACHES or _BOOKKEEPING.match(name)):
                continue
            if name == ".bin":
                layout[name] = {e.name: self._program(e) for e in entries(entry.path)}
            elif name[0] == "@":
                layout[name] = self._mirror(Path(entry), f"{name}/")
            else:
                layout[name] = self._package(entry, scope + name)
        return layout

    def _package(self, entry: os.DirEntry[str], name: str) -> Layout:
        own = self._in_tree(Path(entry)) if entry.is_symlink() else None
        if own is None and name in self.own:
            # A link into pnpm's store leads to a published version, unless it was made from a folder.
            target = os.path.realpath(entry)
            is_published = entry.is_symlink() and "/node_modules/" in target and "@file+" not in target
            own = None if is_published else self.own[name]
        if own is not None:
            return Link(str(self.project.path / own))
        if not self._needs_own(entry.path):
            return Link(os.path.realpath(entry) if entry.is_symlink() else entry.path)
        # Node resolves imports from where a file really is, so a link would lead to the user's copy.
        real = Path(entry).resolve()
        package: dict[str, Layout] = {e.name: Copy(Path(e)) for e in entries(real)}
        if entry.is_symlink():  # pnpm keeps a package's dependencies beside it
            beside = real.parents[name.count("/")]
            package["node_modules"] = {
                e.name: self._siblings(e) for e in entries(beside) if e.name not in (name, ".bin")
            }
        return package

    def _siblings(self, entry: os.DirEntry[str], scope: str = "") -> Layout:
        if entry.name[0] == "@":
            return {e.name: self._siblings(e, f"{entry.name}/") for e in entries(entry.path)}
        own = self.own.get(scope + entry.name)
        return Link(os.path.realpath(entry) if own is None else str(self.project.path / own))

    def _needs_own(self, package: str) -> bool:
        """Whether an installed package depends on one of the project's own."""
        if not self.own:
            return False
        source = text(Path(package, "package.json"))
        if not any(f'"{name}"' in source for name in self.own):
            return False
        manifest = parse(source)
        return any(
            self.own.keys() & table(manifest, section) for section in ("dependencies", "peerDependencies")
        )

    def _program(self, entry: os.DirEntry[str]) -> Layout:
        """npm links a program into its package. pnpm writes a script that holds paths."""
        if entry.is_symlink():
            return Link(os.readlink(entry))  # noqa: PTH115
        script = text(Path(entry))
        if not script.startswith("#!"):
            return Link(entry.path)
        folder = str(Path(entry).parent)
        script = re.sub(
            r"\$basedir(?=(/\.\.)+(/node_modules)?/\.pnpm/)",
            lambda _: re.sub(r'([$`"\\])', r"\\\1", folder),
            script,
        )
        return os.fsencode(script)
