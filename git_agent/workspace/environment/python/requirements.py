"""Whether the installed packages satisfy what a tree newly asks for, and how to install it."""

import ast
import re
import shlex
import shutil
from collections.abc import Iterator
from configparser import ConfigParser
from configparser import Error as IniError
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion

from git_agent.text import some
from git_agent.workspace.environment.layout import text
from git_agent.workspace.environment.project import Plan, Tree, join, name, parent, table
from git_agent.workspace.environment.python.interpreter import Interpreter, canonical
from git_agent.workspace.environment.python.manifests import toml

Groups = dict[str, list[str]]
"""Requirements by the option that selects them, such as `--extra=test`; "" is always installed."""
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
_FOR_TESTS = ("test", "dev")


def _strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list | tuple) else []


def _pyproject(manifest: dict[str, Any]) -> Groups:
    poetry = table(manifest, "tool", "poetry")
    groups = {"": _strings(table(manifest, "project").get("dependencies")) + _poetry(poetry)}
    groups["--group=dev"] = _strings(table(manifest, "tool", "uv").get("dev-dependencies"))
    for option, keys in (("extra", ("project", "optional-dependencies")), ("group", ("dependency-groups",))):
        for group, listed in table(manifest, *keys).items():
            groups.setdefault(f"--{option}={group}", []).extend(_strings(listed))
    for group, settings in table(poetry, "group").items():
        groups.setdefault(f"--group={group}", []).extend(_poetry(settings))
    return groups


def _poetry(settings: Any) -> list[str]:
    """Only the names: Poetry's ranges have a syntax of their own, and its lock file has the versions."""
    conditions = {"optional", "markers", "python", "platform"}
    listed = table(settings, "dependencies").items()
    return [name for name, how in listed if name != "python" and conditions.isdisjoint(table(how))]


def _setup_py(code: str) -> Groups:
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except SyntaxError, ValueError, RecursionError:
        return {}
    named = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    lists = [n.value for n in nodes if isinstance(n, ast.keyword) and n.arg == "install_requires"]
    inner = [node for listed in lists for node in ast.walk(named.get(ast.unparse(listed), listed))]
    items = [item for node in inner if isinstance(node, ast.List) for item in node.elts]
    return {"": _strings([item.value for item in items if isinstance(item, ast.Constant)])}


def _setup_cfg(content: str) -> Groups:
    parser = ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(content)
    except IniError:
        return {}
    extras = parser.items("options.extras_require") if parser.has_section("options.extras_require") else []
    groups = {f"--extra={extra}": listed.splitlines() for extra, listed in extras}
    return {"": parser.get("options", "install_requires", fallback="").splitlines(), **groups}


def _groups(tree: Tree, path: str) -> Groups:
    file = name(path)
    if file == "pyproject.toml":
        return _pyproject(toml(tree, path))
    if file in ("setup.py", "setup.cfg"):
        return (_setup_py if file == "setup.py" else _setup_cfg)(tree.text(path))
    if file in _LOCKS:
        packages = toml(tree, path).get("package")
        versions: dict[str, list[str]] = {}
        for package in map(table, packages if isinstance(packages, list) else []):
            versions.setdefault(str(package.get("name")), []).append(str(package.get("version")))
        # Where a lock has a version for each platform, any of them will do.
        return {"pins": [" | ".join(f"{package}=={v}" for v in found) for package, found in versions.items()]}
    if not file.endswith(".txt"):
        return {}
    lines = [
        line.partition(" #")[0].partition(" --")[0].rstrip("\\ ") for line in tree.text(path).splitlines()
    ]
    main = file == "requirements.txt" and "doc" not in parent(path)
    return {"pins" if "constraints" in file else "" if main else path: lines}


def _parsed(line: str, python: Interpreter, extra: str = "") -> Requirement | None:
    """None for a comment, an option, or a requirement for another platform."""
    short = python.version.rpartition(".")[0]
    markers = {"python_version": short, "python_full_version": python.version, "extra": extra}
    try:
        wanted = Requirement(line.strip())
        return wanted if not wanted.marker or wanted.marker.evaluate(markers) else None
    except InvalidRequirement, ValueError:
        return None


class Check:
    """`own` names the tree's projects, which need no install."""

    def __init__(self, python: Interpreter, own: set[str]) -> None:
        self.python, self.own = python, own

    def _state(self, line: str, depth: int = 0) -> str:
        """`met`, `missing` or `other version`."""
        wanted = _parsed(line, self.python)
        if not wanted or canonical(wanted.name) in self.own:
            return "met"
        if not (dist := self.python.installed.get(canonical(wanted.name))):
            return "missing"
        try:
            if wanted.specifier and not wanted.specifier.contains(dist.version, prereleases=True):
                return "other version"
        except InvalidVersion:
            return "other version"
        if wanted.url and wanted.url.rpartition("@")[2] not in text(dist.info / "direct_url.json"):
            return "other version"
        extras = wanted.extras if depth < 3 else ()
        headers = text(dist.info / "METADATA").partition("\n\n")[0] if extras else ""
        for needed in re.findall(r"(?m)^Requires-Dist:(.+)", headers):
            applies = any(_parsed(needed, self.python, extra) for extra in extras)
            if applies and self._state(needed.partition(";")[0], depth + 1) != "met":
                return "missing"
        return "met"

    def _in_use(self, group: str, before: list[str]) -> bool:
        """Whether the user installs this optional group, as far as that shows."""
        before = [line for line in before if _parsed(line, self.python)]
        if before and all(self._state(line) != "missing" for line in before):
            return True
        return any(word in group for word in _FOR_TESTS) and not before

    def unmet(self, tree: Tree, path: str) -> Iterator[tuple[str, str]]:
        """The group and text of each requirement that is new in this file and not satisfied."""
        before = _groups(tree.base, path)
        for group, lines in _groups(tree, path).items():
            old = set(before.get(group, []))
            needed = not group or (group != "pins" and self._in_use(group, list(old)))
            for line in lines:
                states = {self._state(option) for option in line.split(" | ")} if line not in old else {"met"}
                if "met" not in states and (needed or (group == "pins" and "missing" not in states)):
                    yield group, line.strip()

    def add(self, plan: Plan, tree: Tree, path: str, overlay: Path) -> None:
        if not (unmet := list(self.unmet(tree, path))):
            return
        wanted = [line for _, line in unmet]
        plan.doubt(
            "dependencies-unmet", f"{path} asks for {some(wanted)}, which the tests' Python lacks.", path
        )
        folder, command = self._installer(tree, path, wanted)
        where = shlex.quote(str(overlay))
        plan.installs.append(
            (folder, f". {where}/bin/activate; export UV_PROJECT_ENVIRONMENT={where}; {command}")
        )

    def _installer(self, tree: Tree, path: str, wanted: list[str]) -> tuple[str, str]:
        # The project's own tool knows which index each package comes from.
        if not path.endswith(".txt"):
            if (folder := tree.nearest(path, "uv.lock")) is not None and shutil.which("uv"):
                manifest = join(parent(path), "pyproject.toml")
                before = _groups(tree.base, manifest)
                groups = [
                    g
                    for g, new in _groups(tree, manifest).items()
                    if g and new and self._in_use(g, before.get(g, []))
                ]
                return parent(path), shlex.join(["uv", "sync", "--inexact", *groups])
            if (folder := tree.nearest(path, "poetry.lock")) is not None and shutil.which("poetry"):
                return folder, "poetry check --lock || poetry lock; poetry install --no-root --no-interaction"
        pins = [line.rpartition(" | ")[2] for line in wanted]
        whole = path.endswith(".txt") and "constraints" not in name(path)
        arguments = shlex.join(["install", *(["-r", path] if whole else pins)])
        if "pip" in self.python.installed:
            return "", f"python -m pip {arguments}"
        return "", f"uv pip {arguments}" if shutil.which(
            "uv"
        ) else f"python -m ensurepip && python -m pip {arguments}"
