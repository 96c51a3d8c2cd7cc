"""Whether the installed packages satisfy what a tree newly asks for, and how to install it."""

import re
from collections.abc import Iterator
from pathlib import Path

from semantic_version import NpmSpec, Version

from git_agent.text import some
from git_agent.workspace.environment.layout import text
from git_agent.workspace.environment.node import RECORDS, Node, parse
from git_agent.workspace.environment.project import Plan, Tree, join, name, parent, table

_NPM = "npm install --no-audit --no-fund"
_INSTALLERS = {
    # CI=1 lets pnpm replace `node_modules` without asking.
    "pnpm-lock.yaml": "CI=1 pnpm install --no-frozen-lockfile",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install",
    "bun.lockb": "bun install",
    "package-lock.json": _NPM,
    "npm-shrinkwrap.json": _NPM,
}
# What identifies a package both in a lock file and in the record of an install.
_PINS = {
    "pnpm-lock.yaml": r"(?m)^  ['\"]?/?(@?[^@\s'\"]+@[^\s('\":]+)",
    "yarn.lock": r'(?m)^  (?:resolved|resolution:) "(?!.*@workspace:)(.+)"',
}


def check(plan: Plan, tree: Tree, node: Node) -> None:
    for path in (change.path for change in tree.dependency_changes):
        folder = tree.nearest(path, *_INSTALLERS)
        if folder is None:
            folder = "" if "workspaces" in parse(tree.text("package.json")) else parent(path)
        # A sample or a site that nobody installed is not needed to run the tests.
        if not node.installed(folder) and (folder or _wanted(tree.base, join(folder, "package.json"))):
            continue
        if unmet := list(_unmet(tree, path, node)):
            plan.doubt(
                "dependencies-unmet", f"{path} asks for {some(unmet)}, which node_modules lacks.", path
            )
            lock = next((lock for lock in _INSTALLERS if tree.has(join(folder, lock))), "package-lock.json")
            plan.installs.append((folder, _INSTALLERS[lock]))


def _unmet(tree: Tree, path: str, node: Node) -> Iterator[str]:
    file, folder = name(path), parent(path)
    if file == "package.json":
        for package, wanted in sorted(_wanted(tree, path) - _wanted(tree.base, path)):
            if not _satisfies(_find(node, folder, package), wanted):
                yield f"{package}@{wanted}"
    elif _INSTALLERS.get(file) == _NPM:
        before = table(parse(tree.base.text(path)), "packages")
        for place, locked in table(parse(tree.text(path)), "packages").items():
            owner, found, package = place.partition("node_modules/")
            version = table(locked).get("version")
            if found and version and version != table(before, place).get("version"):
                modules = node.installed(join(folder, owner.rstrip("/")))
                have = _version(modules / package) if modules else None
                if have != version and (have or not locked.get("optional")):
                    yield f"{package}@{version}"
    elif file in _PINS:
        modules = node.installed(folder)
        record = "".join(text(modules / record) for record in RECORDS) if modules else ""
        before_pins, pins = (set(re.findall(_PINS[file], t.text(path))) for t in (tree.base, tree))
        yield from (
            pin for pin in sorted(pins - before_pins) if not re.search(rf"{re.escape(pin)}(?![\w.-])", record)
        )


def _wanted(tree: Tree, path: str) -> set[tuple[str, str]]:
    manifest = parse(tree.text(path))
    listed = table(manifest, "dependencies") | table(manifest, "devDependencies")
    return {(package, str(wanted)) for package, wanted in listed.items()}


def _find(node: Node, folder: str, package: str) -> Path | None:
    """The installed package that an import in this folder gets."""
    if (modules := node.installed(folder)) and (
        (modules / package).is_symlink() or (modules / package).exists()
    ):
        return modules / package
    return _find(node, parent(folder), package) if folder else None


def _version(package: Path) -> object:
    return parse(text(package / "package.json")).get("version")


def _satisfies(package: Path | None, wanted: str) -> bool:
    if package is None:
        return False
    if wanted.startswith(("workspace:", "file:", "link:", "catalog:")) or wanted in ("latest", "*", ""):
        return True
    try:
        return Version(str(_version(package))) in NpmSpec(re.sub(r"^npm:.+@", "", wanted))
    except ValueError:
        # A tag or an address says nothing of the version. An install from it leaves a record.
        modules = next(folder for folder in package.parents if folder.name == "node_modules")
        return any(wanted.rpartition("#")[2] in text(modules / record) for record in RECORDS)
