"""Reading the files that describe a Python project, without running them."""

import re
from typing import Any
lazy import tomllib

from git_agent.workspace.environment.project import Tree, join, table
from git_agent.workspace.environment.python.interpreter import canonical

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")


def toml(tree: Tree, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(tree.text(path))
    except tomllib.TOMLDecodeError:
        return {}


def project_names(tree: Tree) -> dict[str, str]:
    """The name of each project in the tree, with its folder."""
    found: dict[str, str] = {}
    for folder in tree.folders(*MANIFESTS):
        manifest = toml(tree, join(folder, "pyproject.toml"))
        name = table(manifest, "project").get("name") or table(manifest, "tool", "poetry").get("name")
        stated = (
            re.search(r"^name\s*=\s*([\w.-]+)", tree.text(join(folder, "setup.cfg")), re.MULTILINE)
            or re.search(r"""\bname\s*=\s*["']([\w.-]+)["']""", tree.text(join(folder, "setup.py")))
            or ["", ""]
        )
        # A sample project among the tests may share its name with a real dependency.
        if (name := name or stated[1]) and not re.search(
            r"(^|/)(tests?|fixtures|testdata|_?vendor)/", folder
        ):
            found.setdefault(canonical(str(name)), folder)
    return found


def scripts(tree: Tree, folder: str) -> dict[str, str]:
    manifest = toml(tree, join(folder, "pyproject.toml"))
    declared = table(manifest, "tool", "poetry", "scripts") | table(manifest, "project", "scripts")
    return {name: str(target) for name, target in declared.items()}
