"""Files that a build puts inside a package, which git ignores and imports need."""

import re
from pathlib import Path

from git_agent.workspace.environment.layout import Copy, Layout, names
from git_agent.workspace.environment.project import Plan, Project, Tree, join, parent

PRODUCT = re.compile(r"(?:(?:^|/)_{0,2}version_{0,2}\.py|\.so)$")


def find(project: Project, tree: Tree, folders: list[str]) -> dict[Path, Layout]:
    """The products that the user's checkout holds for the projects in these folders."""
    roots = [root for folder in folders for root in (folder, join(folder, "src"), join(folder, "python"))]
    packages = [parent(path) for path in tree.paths if path.endswith("/__init__.py")]
    found = [
        join(folder, name)
        for folder in dict.fromkeys(roots + packages)
        for name in names(f"{project.top}/{folder}")
        if name.endswith((".so", "version.py", "version__.py", ".egg-info"))
    ]
    found = [path for path in found if (PRODUCT.search(path) or path.endswith("info")) and not tree.has(path)]
    return {project.path / path: Copy(project.top / path) for path in project.ignored(found)}


def doubt_stale(plan: Plan, tree: Tree, project: Project) -> None:
    """An extension module that was built elsewhere does not hold a change to its source."""
    copied = [
        path.name
        for path, file in plan.files.items()
        if isinstance(file, Copy) and path.suffix == ".so" and not file.source.is_relative_to(project.state)
    ]
    if copied and tree.native_changes:
        plan.doubt(
            "foreign-code",
            f"{copied[0]} was built before {tree.native_changes[0].path} changed. "
            "Set `setup` to a command that builds it.",
            tree.native_changes[0].path,
        )
