"""The record of what the engine has put in a checkout."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from git_agent.workspace.environment.layout import Layout, sync, text
from git_agent.workspace.environment.project import Project, Tree, inside, parent
from git_agent.workspace.files import remove


class Placed:
    def __init__(self, project: Project) -> None:
        self._project, self._top = project, project.path
        self._record = project.state / "placed"
        self.paths: list[str] = json.loads(text(self._record) or "[]")
        project.checkout.ignore(self.paths)

    def add(self, paths: Iterable[str]) -> None:
        self._save(list(dict.fromkeys([*self.paths, *paths])))

    def _save(self, paths: list[str]) -> None:
        if paths != self.paths:
            self.paths[:] = paths
            self._project.checkout.ignore(paths)
            self._record.parent.mkdir(parents=True, exist_ok=True)
            draft = self._record.with_suffix(".draft")
            draft.write_text(json.dumps(paths))
            draft.replace(self._record)

    def _is_free(self, path: str, tree: Tree) -> bool:
        """The tree's own files win, and a link in it must not lead the engine's writes elsewhere."""
        folder = parent(path)
        while folder and not os.path.lexists(self._top / folder):
            folder = parent(folder)
        return (
            not tree.has(path)
            and (self._top / folder).resolve() == self._top / folder
            and (self._top / folder).is_dir()
        )

    def supply(self, files: dict[Path, Layout], tree: Tree) -> None:
        """Put these files in place. The judge gets exactly these; an agent keeps what it has changed."""
        judge = self._project.judge
        paths = {file: inside(file, self._top) for file in files if judge or not os.path.lexists(file)}
        paths = {file: path for file, path in paths.items() if path is None or self._is_free(path, tree)}
        wanted = [path for path in paths.values() if path]
        if judge:
            self.clear(tree, keep=wanted)
        self.add(wanted)
        for file in paths:
            file.parent.mkdir(parents=True, exist_ok=True)
            sync(file, files[file])

    def clear(self, tree: Tree, keep: Iterable[str] = ()) -> None:
        kept = set(keep)
        for path in self.paths:
            if path not in kept and self._is_free(path, tree):
                remove(self._top / path)
        self._save([path for path in self.paths if path in kept])
