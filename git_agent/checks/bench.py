"""Running a check's command on any tree, in a clean checkout, with results cached."""

import time
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from git_agent import cache
from git_agent.checks.results import Report, Selection
from git_agent.checks.suite import run_tests
from git_agent.config import POLICY_FILE, Command, Policy, SandboxSettings
from git_agent.errors import UserError
from git_agent.evidence.chain import canonical, digest
from git_agent.evidence.finding import Finding
from git_agent.secrets import mask
from git_agent.store.repo import Repo
from git_agent.workspace.checkout import Checkout
from git_agent.workspace.environment import Environment
from git_agent.workspace.process import end_leftovers
from git_agent.workspace.sandbox import Access, Sandbox, choose

_CACHE_FORMAT = 2


class StoppedError(Exception):
    """The bench was closed from another thread."""


class Bench:
    def __init__(
        self, repo: Repo, folder: Path, base: str, policy: Policy, settings: SandboxSettings
    ) -> None:
        self.repo, self.policy = repo, policy
        self._folder, self._base, self._settings = folder, base, settings
        self.base_tree = repo.tree_of(base)
        self.isolation = choose(settings).name
        self.doubts: dict[str, list[Finding]] = {}
        """For each tree, why its environment may not be the right one."""
        self.running_since: float | None = None
        self._checkout = Checkout(repo, folder / repo.top.name, folder / ".state")
        self._holds = ""
        self._closed = False

    @cached_property
    def _environment(self) -> Environment:
        setup, timeout = self.policy.setup, self.policy.check_timeout
        return Environment(self._checkout, self.base_tree, setup, self._settings, timeout, judge=True)

    def run(
        self, tree: str, command: Command, only: Selection | None = None, *, cached: bool = False
    ) -> Report:
        for text in filter(None, (self.policy.setup, command.run)):
            if self.policy.shell.decide(text, gated=False) == "deny":
                raise UserError(
                    f"`shell.deny` in {POLICY_FILE} forbids `{text}`. Change the rule or the command."
                )
        self._lay(tree)
        prepared = self._environment.prepare(tree)
        self.doubts[tree] = prepared.doubts
        entry = f"results/{digest(canonical([_CACHE_FORMAT, tree, command, prepared.key]))}"
        if cached and not only and (known := cache.recall(entry, Report)):
            return known
        writable = (self._checkout.path, self._checkout.git_dir)
        access = (
            Access(writable, (self.repo.top, self.repo.objects.folder, *self.repo.stores())) | prepared.access
        )
        # Changed code must not be able to poison the caches that the base's runs read.
        scratch = self._folder / (".base" if tree == self.base_tree else ".changed")
        sandbox = Sandbox(self._settings, scratch, access, for_project=True)
        self._stop_if_closed()
        self._holds, self.running_since = "", self.running_since or time.monotonic()
        timeout = self.policy.check_timeout
        report = run_tests(
            sandbox, self._checkout.path, command, env=prepared.env, timeout=timeout, only=only
        )
        self._stop_if_closed()
        overwritten = self._checkout.git.fields("diff", "--name-only", "-z", "--ignore-submodules")
        report = replace(report, overwritten=overwritten)
        if not only and _is_lasting(report, is_base=tree == self.base_tree):
            cache.keep(entry, replace(report, output=mask(report.output)))
        return report

    def _lay(self, tree: str) -> None:
        self._stop_if_closed()
        if self._holds != tree:
            self._checkout.scrub(tree, self._environment.placed)
            head = (
                self._base if tree == self.base_tree else self.repo.commit(tree, [self._base], "The change")
            )
            self._checkout.lend(head)
            self._holds = tree

    def _stop_if_closed(self) -> None:
        if self._closed:
            raise StoppedError

    def close(self) -> None:
        self._closed = True
        end_leftovers(self._folder)


def _is_lasting(report: Report, *, is_base: bool) -> bool:
    """A failure can come from the machine, so only the base, which is rerun when it matters, keeps one."""
    if report.timed_out or (report.runner and not report.complete):
        return False
    return not report.exit_code or (is_base and any(case.outcome == "passed" for case in report.cases))
