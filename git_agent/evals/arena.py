"""Where a trial happens: a repository that ends at the task's base, and a sandbox that hides the rest."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from git_agent.change import FILE, SYMLINK
from git_agent.config import POLICY_FILE, SandboxSettings, UserSettings, cache_home, data_home, parse_policy
from git_agent.evals import remote
from git_agent.evals.suite import Task, is_url
from git_agent.judge.tests import TEST
from git_agent.store.git import Git
from git_agent.store.objects import Entry
from git_agent.store.repo import Repo
from git_agent.workspace.checkout import Checkout
from git_agent.workspace.environment import Planner
from git_agent.workspace.environment.project import Project, Tree
from git_agent.workspace.files import remove

_HISTORY = 100
_SETTINGS = ".git-agent"
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py")
_INSTALLED = {"node_modules": "", ".venv": "pyvenv.cfg", "venv": "pyvenv.cfg", "env": "pyvenv.cfg"}


class Arena:
    """It shares no objects with the task's own repository, which holds the answer."""

    def __init__(
        self, here: Repo, task: Task, folder: Path, settings: UserSettings, secret: list[str]
    ) -> None:
        self.task, self.folder = task, folder
        self.source = _source(here, task)
        top = (
            folder / "repo" / (self.source.top.name.removesuffix(".git") or "repo" if self.source else "repo")
        )
        if not (folder / "ready").exists():
            self._create(top)
        self.repo = Repo.discover(top, env={})
        self.base = self.repo.require("HEAD")
        self.base_tree = self.repo.tree_of(self.base)
        policy = parse_policy(self.repo.file(self.base, POLICY_FILE))
        checks = policy.checks | ({TEST: task.check} if task.check else {})
        self.policy = replace(policy, checks=checks, setup=task.setup or policy.setup)
        self.settings = self._hiding(settings, [*secret, *_places(here), *_places(self.source)])

    def _create(self, top: Path) -> None:
        remove(self.folder)
        top.mkdir(parents=True)
        algorithm = self.source.objects.algorithm if self.source else "sha1"
        Git(top)("init", "-q", "--template=", "--initial-branch=main", f"--object-format={algorithm}")
        repo = Repo.discover(top, env={})
        if self.source:
            base = self.source.require(self.task.base)
            # Only version 2 of the protocol gives a commit that no ref names.
            fetch = (*remote.FETCH, f"--depth={_HISTORY}", "--", str(self.source.common), base)
            repo.git.using("protocol.version=2", "protocol.file.allow=always")(*fetch)
        else:
            files = {path: Entry(FILE, repo.objects.write(t.encode())) for path, t in self.task.files.items()}
            base = repo.commit(repo.objects.edit_tree(None, files), [], "The project")
        # Agents and tests get checkouts of their own. From this one the engine reads only settings.
        has_links = any(row.startswith(SYMLINK) for row in repo.git.fields("ls-tree", "-rz", base, _SETTINGS))
        (repo.git_dir / "info").mkdir()
        (repo.git_dir / "info/sparse-checkout").write_text("/*" if has_links else f"/*\n!/*/\n/{_SETTINGS}/")
        repo.git.using("core.sparseCheckout=true", GIT_LFS_SKIP_SMUDGE="1")("reset", "-q", "--hard", base)
        (self.folder / "ready").touch()

    def _lend_packages(self) -> Iterator[Path]:
        """Link the user's installed packages into the checkout, where the engine looks for them."""
        if not self.source:
            return
        manifests = (Path(path) for path in self.repo.paths(self.base_tree) if path.endswith(_MANIFESTS))
        for folder in {Path(), *(path.parent for path in manifests)}:
            for name, sign in _INSTALLED.items():
                packages, link = self.source.top / folder / name, self.repo.top / folder / name
                if (packages / sign).exists() and not os.path.lexists(link):
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(packages)
                if link.is_symlink() and link.readlink() == packages:
                    yield packages

    def _hiding(self, settings: UserSettings, secret: list[str]) -> UserSettings:
        # These hold other trials' work and the results of hidden tests. The engine opens what a stage needs.
        for folder in (own := (data_home(), cache_home())):
            folder.mkdir(parents=True, exist_ok=True)
        programs = [
            *self._lend_packages(),
            Path(sys.prefix),
            Path(os.environ.get("VIRTUAL_ENV") or sys.prefix),
        ]
        sandbox = replace(
            settings.sandbox,
            hidden=[*settings.sandbox.hidden, *secret, *map(str, own)],
            readable=[*settings.sandbox.readable, *(str(p.absolute()) for p in (self.repo.top, *programs))],
        )
        sandbox = replace(sandbox, hidden=[*sandbox.hidden, *self._linked_source(sandbox, secret, programs)])
        # Work that a fallback did would be credited to the provider that failed.
        providers = {name: replace(entry, fallback="") for name, entry in settings.providers.items()}
        return replace(settings, sandbox=sandbox, providers=providers)

    def _linked_source(self, settings: SandboxSettings, secret: list[str], programs: list[Path]) -> list[str]:
        """Folders of the original that an editable install names. The engine would open them as packages."""
        project = Project(Checkout(self.repo, self.repo.top, self.folder / "planning"), settings, judge=False)
        tree = Tree(self.repo, self.base_tree)
        closed, lent = ([Path(path).resolve() for path in paths] for paths in (secret, programs))
        return [
            str(folder)
            for folder in map(Path.resolve, Planner(project, tree).plan(tree).borrowed)
            if any(map(folder.is_relative_to, closed)) and not any(map(folder.is_relative_to, lent))
        ]


def _source(here: Repo, task: Task) -> Repo | None:
    if is_url(task.repo):
        return remote.clone(
            task.repo, data_home() / "sources", list(filter(None, [task.base, task.tests_from]))
        )
    return None if task.files else Repo.discover(Path(task.repo), env={}) if task.repo else here


def _places(repo: Repo | None) -> Iterator[str]:
    """Every folder on this machine that is known to hold the repository's files or history."""
    if not repo:
        return
    yield from map(str, (repo.top, *repo.stores(), *repo.worktrees()))
    urls = (url for key, url in repo.config.items() if key.startswith("remote.") and key.endswith("url"))
    paths = (repo.top / url.removeprefix("file://").removesuffix("/.git") for url in urls)
    yield from (str(path) for path in paths if path.is_dir())
