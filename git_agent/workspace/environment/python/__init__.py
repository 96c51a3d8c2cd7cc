"""Python: an overlay for each environment that the project's tests may run in."""

import os
import shlex
import shutil
from base64 import urlsafe_b64encode
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from git_agent.config import cache_home
from git_agent.workspace.environment.layout import Layout, names, text
from git_agent.workspace.environment.project import OUTSIDE, Plan, Project, Tree, inside, join, parent
from git_agent.workspace.environment.python import products
from git_agent.workspace.environment.python.interpreter import Interpreter, inspect
from git_agent.workspace.environment.python.manifests import MANIFESTS, project_names
from git_agent.workspace.environment.python.overlay import Overlay
lazy from git_agent.workspace.environment.python.requirements import Check

_VENVS = (".venv", "venv", "env", ".env")


class Python:
    def __init__(self, project: Project, base: Tree) -> None:
        self.project, self.base = project, base
        self._folders = sorted({"", *base.folders(*MANIFESTS, ".txt", "Pipfile")})

    @cached_property
    def _names(self) -> dict[str, str]:
        return project_names(self.base)

    def _overlay(self, python: Interpreter, path: Path) -> Overlay:
        return Overlay(self.project, python, path, self._names)

    @cached_property
    def _venvs(self) -> dict[str, list[Overlay]]:
        """The virtual environments of each folder that has any."""
        found: dict[str, list[Overlay]] = {}
        for folder in self._folders:
            places = {
                join(folder, name): source / folder / name
                for source in reversed(self.project.sources)
                for name in _VENVS
                if os.path.isfile(f"{source}/{folder}/{name}/pyvenv.cfg")  # noqa: PTH113
            }
            if not places and (elsewhere := self._kept_elsewhere(folder)):
                places[join(folder, ".venv")] = elsewhere
            for path in sorted(places, key=lambda path: inside(places[path], self.project.state) is None):
                if not self.base.has(path) and (python := inspect(places[path] / "bin/python", self.project)):
                    found.setdefault(folder, []).append(self._overlay(python, self.project.path / path))
        return found

    def _kept_elsewhere(self, folder: str) -> Path | None:
        """The environment that uv or Poetry keeps for this folder outside it."""
        if self.base.has(join(folder, "uv.lock")) and (named := os.environ.get("UV_PROJECT_ENVIRONMENT")):
            return self.project.top / folder / named
        if not self.base.has(join(folder, "poetry.lock")):
            return None
        mark = urlsafe_b64encode(sha256(os.fsencode(self.project.top / folder)).digest()).decode()[:8]
        caches = [cache_home().parent / "pypoetry", Path.home() / "Library/Caches/pypoetry"]
        stores = [Path(os.environ.get("POETRY_CACHE_DIR", cache), "virtualenvs") for cache in caches]
        found = (
            Path(os.environ.get("POETRY_VIRTUALENVS_PATH", store)).glob(f"*-{mark}-py*") for store in stores
        )
        return max((venv for venvs in found for venv in venvs), key=os.path.getmtime, default=None)

    def _on_path(self, label: str, program: str | None) -> Overlay | None:
        path = self.project.state / "overlays" / label
        if (
            self.project.built
            and (built := self.project.built / OUTSIDE / "overlays" / label / "bin/python").exists()
        ):
            program = str(built)
        python = inspect(Path(program).absolute(), self.project) if program else None
        return self._overlay(python, path) if python else None

    @cached_property
    def _general(self) -> list[Overlay]:
        """The overlays whose programs are on PATH, in order."""
        found = self._venvs.get("", [])[:1]
        preferred = bool(found) and self._preferred(found[0])
        if not (preferred and _has_pytest(found[0])):
            shell = self._on_path("python", shutil.which("python"))
            if shell := shell or self._on_path("python", shutil.which("python3")):
                found.insert(1 if preferred else 0, shell)
        return found

    @cached_property
    def _pytest(self) -> Overlay | None:
        """The `pytest` on PATH, where it belongs to an interpreter of its own, as pipx arranges."""
        first = self._general[0] if self._general else None
        if (first and first.python.virtual and _has_pytest(first)) or not (script := shutil.which("pytest")):
            return None
        program = text(Path(script)).partition("\n")[0].removeprefix("#!").partition(" ")[0]
        if "/python" not in program or (first and Path(program).parent == Path(first.python.prefix, "bin")):
            return None
        return self._on_path("pytest", program)

    def _preferred(self, overlay: Overlay) -> bool:
        """The project's environment yields to another that the user has activated."""
        conda = os.environ.get("CONDA_PREFIX") if os.environ.get("CONDA_DEFAULT_ENV") != "base" else None
        prefix, active = Path(overlay.python.prefix).resolve(), os.environ.get("VIRTUAL_ENV") or conda
        return not active or prefix == Path(active).resolve() or prefix.is_relative_to(self.project.state)

    def plan(self, tree: Tree) -> Plan:
        if not any(path.endswith(".py") for known in (self.base, tree) for path in known.paths):
            return Plan()
        groups = [self._general, [self._pytest] if self._pytest else [], *self._venvs.values()]
        overlays = {overlay.path: overlay for group in groups for overlay in group}
        plan = Plan.of(overlay.plan(tree) for overlay in overlays.values())
        plan.files |= self._products
        plan.hidden = self._users_packages
        plan.programs = [overlay.path / "bin" for overlay in self._general]
        plan.env["UV_PROJECT_ENVIRONMENT"] = ".venv"
        if any(path.name == ".venv" for path in overlays):
            # uv does not see borrowed packages, and would download them all.
            plan.env["UV_NO_SYNC"] = "1"
        if self._general:
            plan.env["VIRTUAL_ENV"] = "" if self._venvs.keys() - {""} else str(self._general[0].path)
        if scripts := self._launchers():
            plan.files[self.project.state / "programs"] = scripts
            plan.programs.insert(0, self.project.state / "programs")
        if self.project.judge and tree.dependency_changes:
            self._check(plan, tree)
        return plan

    @cached_property
    def _products(self) -> dict[Path, Layout]:
        return products.find(self.project, self.base, self._folders)

    @cached_property
    def _users_packages(self) -> list[Path]:
        """Hidden, so that an interpreter with no overlay fails to import them and does not test old code."""
        roots = [root for folder in self._folders for root in (folder, join(folder, "src"))]
        found = [
            join(root, name)
            for root in roots
            for name in names(f"{self.project.top}/{root}")
            if self.base.has(join(root, name, "__init__.py"))
        ]
        return [self.project.top / path for path in found if not (self.project.top / path).is_symlink()]

    def _launchers(self) -> dict[str, Layout]:
        """Scripts for where no one overlay serves all: each folder has its own, or pytest lies in another."""
        inner = [self._venvs[folder][0] for folder in sorted(self._venvs, key=len, reverse=True) if folder]
        if not (inner or self._pytest or len(self._general) > 1):
            return {}
        local = [(shlex.quote(f"{overlay.path.parent}/"), overlay) for overlay in inner]

        def cases(program: str, overlays: list[Overlay], testing: bool, arguments: str = "") -> str:
            return "".join(
                f'{folder}*{arguments}) exec {shlex.quote(str(overlay.path / "bin" / program))} "$@";;\n'
                for folder, overlay in local + [("", overlay) for overlay in overlays + inner]
                if _has_pytest(overlay) or not testing
            )

        python = cases("python", self._general, True, "' -m pytest'") + cases("python", self._general, False)
        pytest = cases("pytest", [self._pytest] if self._pytest else self._general, True)
        script = '#!/bin/sh\ncase "$(pwd -P)/ $1 $2" in\n{}esac\necho "$0: not installed" >&2\nexit 127\n'
        bodies = {"python": python, "python3": python, "pytest": pytest}
        return {name: os.fsencode(script.format(body)) for name, body in bodies.items() if body}

    def _check(self, plan: Plan, tree: Tree) -> None:
        for change in tree.dependency_changes:
            folder = parent(change.path)
            while folder and folder not in self._venvs:
                folder = parent(folder)
            for overlay in (self._venvs[folder] if folder else self._general)[:1]:
                Check(overlay.python, {*self._names, *project_names(tree)}).add(
                    plan, tree, change.path, overlay.path
                )


def _has_pytest(overlay: Overlay) -> bool:
    return "pytest" in overlay.python.installed
