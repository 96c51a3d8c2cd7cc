"""Gathering the facts about a tree for one check."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

from git_agent import scope
from git_agent.checks.bench import Bench
from git_agent.checks.detect import detect
from git_agent.checks.results import Case, Report, Selection
from git_agent.checks.trees import Difference, paths_of
from git_agent.checks.trial import Trial
from git_agent.config import POLICY_FILE, Command
from git_agent.errors import UserError
from git_agent.evidence.events import Checked
from git_agent.evidence.facts import FAILING, Suite
from git_agent.evidence.finding import Finding
from git_agent.judge import signs
from git_agent.judge.tests import TEST
from git_agent.text import printable
from git_agent.workspace.environment import SetupError

_START_GRACE = 2.0
_SLOW = 5.0
_MOST_SCANNED = 2 * 1024 * 1024
_NO_RUNNER = re.compile(
    r"No module named '?(pytest|nose2?|tox|nox|coverage)'?\s*$|: (command )?not found\s*$"
)


class Examiner:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.repo, self.policy = bench, bench.repo, bench.policy
        self._paths, self._held_out = paths_of(self.policy), scope.matcher(self.policy.held_out)
        self._pool = ThreadPoolExecutor(1)
        self._baselines: dict[tuple[str, str], Future[Report]] = {}
        self._detected: dict[str, list[Command]] = {}
        self._failing: dict[tuple[str, str], list[Case]] = {}

    def commands(self, check: str, tree: str) -> list[Command]:
        """The base's commands. Only a base that has none takes them from the tree being judged."""
        if check != TEST or TEST in self.policy.checks:
            return self.policy.commands(check)
        known = self._detect(self.bench.base_tree)
        folders = {command.dir for command in known}
        added = self._detect(tree) if not known or all(command.when for command in known) else []
        return known + [command for command in added if command.dir not in folders]

    def _detect(self, tree: str) -> list[Command]:
        if tree not in self._detected:
            files = self.repo.files(tree)
            self._detected[tree] = detect(files, lambda path: self.repo.objects.find(files[path].id) or b"")
        return self._detected[tree]

    def _baseline(self, command: Command) -> "Future[Report]":
        key = command.dir, command.run
        if key not in self._baselines:
            self._baselines[key] = self._pool.submit(
                self.bench.run, self.bench.base_tree, command, cached=True
            )
        return self._baselines[key]

    def warm_up(self, *, insist: bool) -> str:
        """Start the base's tests. With `insist`, stay long enough to learn whether they can start.

        Returns what a person should look at before any agent is paid, if anything.
        """
        commands = [command for command in self.commands(TEST, self.bench.base_tree) if not command.when]
        futures = [self._baseline(command) for command in commands]
        while insist and futures and wait(futures, 0.05).not_done:
            if self.bench.running_since and time.monotonic() > self.bench.running_since + _START_GRACE:
                break
        done = [
            (c, future.result())
            for c, future in zip(commands, futures, strict=True)
            if insist and future.done()
        ]
        return next(filter(None, (_cannot_start(command, report) for command, report in done)), "")

    def examine(self, check: str, tree: str, *, thorough: bool = True) -> tuple[Checked, str]:
        """The facts, and what the commands printed. Unless `thorough`, a repeated failure ends it early."""
        change = Difference(self.repo, self._paths, self.bench.base_tree, tree)
        commands = [command for command in self.commands(check, tree) if _applies(command, change)]
        baselines = [self._baseline(command) for command in commands]
        wait(self._baselines.values())  # the bench has one checkout
        suites: list[Suite] = []
        green: list[Case] = []
        output, findings = "", []
        try:
            for command, baseline in zip(commands, baselines, strict=True):
                trial, suite, printed = self._try(
                    check, change, command, baseline.result(), thorough=thorough
                )
                suites.append(suite)
                green += trial.green()
                output += f"$ {command.run}\n{printed}\n"
        except SetupError as error:
            findings.append(Finding("setup-failed", "blocked", "`setup` fails on this tree."))
            output += str(error)
        if check == TEST:
            findings += [*self.bench.doubts.get(tree, []), *_signs(change, green)]
        return Checked(check, tree, suites, change.changes_code, findings, self.bench.isolation), output

    def _try(
        self, check: str, change: Difference, command: Command, base: Report, *, thorough: bool
    ) -> tuple[Trial, Suite, str]:
        key = command.dir, command.run
        if not thorough and (failing := self._failing.get(key)):
            head = self.bench.run(change.head, command, Selection(cases=failing))
            if {c.id for c in head.cases if c.outcome in FAILING} & {case.id for case in failing}:
                trial = Trial(self.bench, change, command, base, head)
                return trial, trial.suite(self._held_out, partial=True), head.output
        began = time.monotonic()
        head = base if change.head == change.base else self.bench.run(change.head, command, cached=True)
        is_slow = time.monotonic() - began > _SLOW
        trial = Trial(self.bench, change, command, base, head)
        trial.look_closer(probe=check == TEST and change.head != change.base)
        broken = [r.case for r in trial.rows if r.head in FAILING and r.base not in FAILING and not r.flaky]
        self._failing[key] = [
            case for case in broken if case.name and is_slow and not self._held_out(case.file)
        ]
        return trial, trial.suite(self._held_out), head.output

    def close(self) -> None:
        self.bench.close()
        self._pool.shutdown(wait=False, cancel_futures=True)
        # A run that had just passed its last look at the flag may start after the first close.
        while wait([f for f in self._baselines.values() if not f.cancelled()], 0.05).not_done:
            self.bench.close()


def _applies(command: Command, change: Difference) -> bool:
    return not command.when or any(map(scope.matcher(command.when), change.changes))


def _cannot_start(command: Command, report: Report) -> str:
    said = printable(report.output.strip()[-1500:])
    problem = (
        f"The tests cannot start on the unchanged code, so the environment is at fault. `{command.run}` said:"
    )
    if report.exit_code and not report.runner and (report.exit_code in (126, 127) or _NO_RUNNER.search(said)):
        raise UserError(
            f"{problem}\n{said}\nInstall what is missing, or set `checks.test` or `setup` in {POLICY_FILE}."
        )
    lacks = re.compile(r"No module named '[^.']+'|Cannot find (module|package) '[^./]")
    if report.cases and all(case.outcome == "error" and lacks.search(case.message) for case in report.cases):
        return f"{problem}\n{report.cases[0].message}\nInstall what is missing, or go on if the task is to add it."
    return ""


def _signs(change: Difference, green: list[Case]) -> Iterator[Finding]:
    sources, every = [], []
    for path, changed in change.changes.items():
        new = changed.new(change.read)
        if new is not None and len(new) <= _MOST_SCANNED:
            every.append((path, changed.old(change.read), new))
            sources += every[-1:] * ("source" in change.classes[path])
        if path.startswith(".git-agent/") and "policy" in change.classes[path]:
            yield Finding("policy-changed", "reviewable", f"{path} changes how later work is judged.", path)
    names: dict[str, set[str]] = {}
    for case in (case for case in green if case.file and case.name):
        names.setdefault(case.file, set()).add(case.name)
    tests = [(path, change.repo.file(change.head, path) or b"", found) for path, found in names.items()]
    yield from signs.special_casing(sources, tests)
    yield from signs.credentials(every)
