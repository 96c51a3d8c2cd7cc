"""The programs and variables that come from the user's shell."""

import os
import shutil
from pathlib import Path

from git_agent.workspace.environment.layout import stamp
from git_agent.workspace.environment.project import Plan, Project, Tree, inside

_PROGRAMS = ("node", "npm", "pnpm", "yarn", "bun", "deno", "go", "cargo", "rustc", "java", "ruby", "uv", "cc")
_SETTINGS = (
    "PYTHON",
    "PYTEST_ADDOPTS",
    "PYTEST_PLUGINS",
    "NODE_",
    "RUST",
    "CARGO_",
    "GO",
    "CGO_",
    "JAVA_",
    "LC_",
)
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH")


class Tools:
    def __init__(self, project: Project, base: Tree) -> None:
        self.project = project

    def plan(self, tree: Tree) -> Plan:
        plan = Plan()
        for variable in _SEARCH_PATHS:
            if value := os.environ.get(variable):
                plan.env[variable] = os.pathsep.join(self._moved(f, tree) for f in value.split(os.pathsep))
        return plan

    def _moved(self, folder: str, tree: Tree) -> str:
        """A folder of the user's checkout stands for the same folder of the tree."""
        path = inside(os.path.realpath(folder), self.project.top) if folder.startswith("/") else None
        if path is not None and (not path or tree.base.has(path) or path.endswith("node_modules/.bin")):
            return str(self.project.path / path)
        return folder


def facts() -> list[object]:
    programs = [stamp(Path(found).resolve()) for found in map(shutil.which, _PROGRAMS) if found]
    names = [
        name for name in sorted(os.environ) if name.startswith(_SETTINGS) or name in ("CI", "LANG", "TZ")
    ]
    return [programs, [(name, os.environ[name]) for name in names]]
