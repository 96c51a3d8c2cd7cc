"""The ignored files that `.worktreeinclude` lists."""

from functools import cached_property

from git_agent.workspace.environment.layout import Copy
from git_agent.workspace.environment.project import Plan, Project, Tree

_BORROWED = {"node_modules", ".venv", "venv"}


class Copies:
    def __init__(self, project: Project, base: Tree) -> None:
        self.project = project

    @cached_property
    def _copies(self) -> dict[str, Copy]:
        top = self.project.top
        if not (listing := top / ".worktreeinclude").is_file():
            return {}
        git = self.project.checkout.repo.git.using(GIT_LITERAL_PATHSPECS="0")
        skipped = [f":(exclude,glob)**/{folder}/**" for folder in sorted(_BORROWED)]
        listed = git.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={listing}", *skipped)
        found = self.project.ignored([path.rstrip("/") for path in listed])
        # A relative link may lead somewhere else from the new checkout.
        return {path: Copy((top / path).resolve()) for path in found}

    def plan(self, tree: Tree) -> Plan:
        return Plan(files={self.project.path / path: copy for path, copy in self._copies.items()})
