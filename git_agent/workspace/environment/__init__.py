"""Giving a fresh checkout what the user's has besides its tracked files."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from git_agent.config import SandboxSettings
from git_agent.errors import UserError
from git_agent.evidence.finding import Finding
from git_agent.text import printable
from git_agent.workspace.checkout import Checkout
from git_agent.workspace.environment import builds, tools
from git_agent.workspace.environment.builds import Build
from git_agent.workspace.environment.compiled import Compiled
from git_agent.workspace.environment.copies import Copies
from git_agent.workspace.environment.layout import Copy, Link, digest, entries, stamp, text
from git_agent.workspace.environment.node import Node
from git_agent.workspace.environment.placed import Placed
from git_agent.workspace.environment.project import Plan, Project, Tree, inside
from git_agent.workspace.environment.python import Python, products
from git_agent.workspace.sandbox import Access, Sandbox


@dataclass(frozen=True)
class Prepared:
    env: Mapping[str, str]
    """Added to the user's environment."""
    access: Access
    """What the sandbox must allow, besides writing the checkout."""
    key: str
    """For the judge, a digest of all that decides test results besides the tree and the command."""
    doubts: list[Finding]


class SetupError(UserError):
    """`setup` failed."""


class Planner:
    """Asks each ecosystem once about each tree."""

    def __init__(self, project: Project, base: Tree) -> None:
        # A container has its own programs, for which the user's packages were not built.
        kinds = (
            (Copies, Compiled)
            if project.settings.mode == "container"
            else (tools.Tools, Copies, Python, Node, Compiled)
        )
        self._ecosystems = [kind(project, base) for kind in kinds]
        self._plans: dict[str, Plan] = {}

    def plan(self, tree: Tree) -> Plan:
        if tree.id not in self._plans:
            self._plans[tree.id] = Plan.of(ecosystem.plan(tree) for ecosystem in self._ecosystems)
        return self._plans[tree.id]


class Environment:
    def __init__(
        self,
        checkout: Checkout,
        base_tree: str,
        setup: str,
        settings: SandboxSettings,
        timeout: float,
        *,
        judge: bool,
    ) -> None:
        self._project = Project(checkout, settings, judge)
        self._base, self._setup, self._timeout = Tree(checkout.repo, base_tree), setup, timeout
        self._trees = {base_tree: self._base}
        self._planners: dict[Path | None, Planner] = {}
        self._builds: dict[str, Build] = {}
        self._failures: dict[str, str] = {}
        self._stamps: dict[Path, str] = {}
        self._deep_stamps: dict[tuple[Path, str], str] = {}
        self._placed = Placed(self._project)
        self.placed = self._placed.paths
        """The paths that may survive `Checkout.scrub`."""

    def prepare(self, tree: str) -> Prepared:
        """Call this when the checkout holds the tree, before each stage or test run."""
        view = self._trees.setdefault(tree, Tree(self._base.repo, tree, self._base))
        return self._for_judge(view) if self._project.judge else self._for_agent(view)

    def _plan(self, tree: Tree, built: Path | None = None) -> Plan:
        if built not in self._planners:
            self._planners[built] = Planner(replace(self._project, built=built), self._base)
        return self._planners[built].plan(tree)

    def _for_agent(self, tree: Tree) -> Prepared:
        plan = self._plan(self._base)
        self._placed.supply(plan.files, tree)
        done = self._project.state / "setup"
        if self._setup and text(done) != (label := digest(self._setup, tree.dependency_changes)):
            failure = self._run("", self._setup, plan)
            self._collect(tree)
            # An agent that broke the dependency files must be able to mend them.
            if failure and not tree.dependency_changes:
                raise SetupError(f"{failure}\nMend `setup` in .git-agent/config.yaml.")
            done.write_text(label)
        venv = self._project.path / ".venv"
        if self._setup and venv not in plan.files and (venv / "bin/python").exists():
            plan = Plan.of([Plan(programs=[venv / "bin"]), plan, Plan(env={"VIRTUAL_ENV": str(venv)})])
        return Prepared(_variables(plan), self._access(plan, installing=True), "", [])

    def _for_judge(self, tree: Tree) -> Prepared:
        key = self._users_key(tree)
        plan, failure = self._plan(tree), ""
        if self._setup or plan.installs:
            label = digest(key, tree.dependency_changes, tree.native_changes)
            if build := self._build(tree, plan, label):
                copies = {self._project.path / path: copy for path, copy in build.copies.items()}
                # What a build names is not to be trusted with opening folders in the sandbox.
                borrowed = [*plan.borrowed, build.folder]
                plan = replace(
                    Plan.of([self._plan(tree, build.folder), Plan(files=copies)]), borrowed=borrowed
                )
                key = digest(key, plan.facts)
            failure = self._failures.get(label, "")
        plan = Plan.of([plan])
        products.doubt_stale(plan, tree, self._project)
        self._placed.supply(plan.files, tree)
        doubts = [
            Finding(d.rule, d.severity, f"{d.message} {failure}".strip(), d.path)
            if d.rule == "dependencies-unmet"
            else d
            for d in dict.fromkeys(plan.doubts)
        ]
        return Prepared(_variables(plan), self._access(plan, installing=False), key, doubts)

    @cached_property
    def _sandbox(self) -> Sandbox:
        return self._project.sandbox(Access())

    def _users_key(self, tree: Tree) -> str:
        """A digest of what comes from the user. Plans are made again when their packages change."""
        plan = self._plan(tree)
        stamps = {folder: self._stamp(folder) for folder in dict.fromkeys(plan.borrowed)}
        if any(self._stamps.get(folder, now) != now for folder, now in stamps.items()):
            self._planners.clear()
            self._stamps.clear()
            return self._users_key(tree)
        self._stamps |= stamps
        copies = [(f.source, stamp(f.source)) for f in plan.files.values() if isinstance(f, Copy)]
        return digest(self._setup, self._project.settings, tools.facts(), plan.facts, stamps, copies)

    def _stamp(self, folder: Path) -> str:
        if folder.name in ("site-packages", "dist-packages", "node_modules"):
            # Any install shows at the top. Only where tests can reach the packages is more worth its time.
            shallow = stamp(folder, deep=False)
            if self._sandbox.airtight:
                return shallow
            if not (self._sandbox.stops_writes and (folder, shallow) in self._deep_stamps):
                self._deep_stamps[folder, shallow] = stamp(folder)
            return self._deep_stamps[folder, shallow]
        # The source of another project, installed editable, changes with no install.
        modules = [e for e in entries(folder) if e.name.endswith(".py") or Path(e, "__init__.py").exists()]
        return digest(*(stamp(Path(module)) for module in modules))

    def _build(self, tree: Tree, plan: Plan, label: str) -> Build | None:
        """What `setup` and the installers make of this tree; None if only installers ran, and failed."""
        labels = label[:20], digest(label, tree.id)[:20]
        for build in filter(None, (builds.find(self._project, label) for label in labels)):
            if self._sandbox.stops_writes or build.is_intact():
                return self._builds.setdefault(build.record.stamp, build)
        if label in self._failures and not self._setup:
            return None
        self._placed.supply(plan.files, tree)
        for folder, command in dict.fromkeys(plan.installs):
            if failure := self._run(folder, command, plan):
                self._failures[label] = failure
        failure = self._run("", self._setup, plan) if self._setup else ""
        made = self._collect(tree)
        if failure:
            raise SetupError(
                f"{failure}\nMend `setup` in .git-agent/config.yaml, or the files that it reads."
            )
        if label in self._failures and not self._setup:
            return None
        made = [path for path in made if not _is_as_supplied(self._project.path / path, plan)]
        build = builds.keep(self._project, made, *labels)
        self._planners.pop(build.folder, None)
        return self._builds.setdefault(build.record.stamp, build)

    def _run(self, folder: str, command: str, plan: Plan) -> str:
        """Run a command that installs or builds. Says what went wrong, if anything."""
        top = self._project.path
        own = Access((top, self._project.checkout.git_dir), tuple(self._base.repo.stores()))
        sandbox = self._project.sandbox(self._access(plan, installing=True) | own)
        env = {name: value for name, value in _variables(plan).items() if name != "UV_NO_SYNC"}
        done = sandbox.run(["sh", "-c", command], cwd=top / folder, timeout=self._timeout, env=env)
        if not done.code:
            return ""
        how = f"ran longer than {self._timeout:g} s" if done.timed_out else f"failed with status {done.code}"
        return printable(f"`{command}` {how}:\n{done.output[-1500:].strip()}")

    def _collect(self, tree: Tree) -> list[str]:
        """Note what a command left in the checkout, and undo its changes to the tree's files."""
        made = builds.products(self._project)
        self._placed.add(made)
        self._project.checkout.reset(tree.id)
        return made

    def _access(self, plan: Plan, *, installing: bool) -> Access:
        outside = tuple(file for file in plan.files if inside(file, self._project.path) is None)
        if installing:
            return Access(writable=(*plan.caches, *outside), readonly=tuple(plan.borrowed))
        return Access(
            writable=tuple(plan.caches), readonly=(*plan.borrowed, *outside), hidden=tuple(plan.hidden)
        )


def _is_as_supplied(path: Path, plan: Plan) -> bool:
    file = plan.files.get(path)
    return file.is_at(path) if isinstance(file, Copy) else isinstance(file, Link)


def _variables(plan: Plan) -> dict[str, str]:
    if not plan.programs:
        return dict(plan.env)
    return plan.env | {"PATH": os.pathsep.join([*map(str, plan.programs), plan.env.get("PATH", os.defpath)])}
