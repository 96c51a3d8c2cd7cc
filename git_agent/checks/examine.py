"""Gathering the facts about a tree for one check."""

import re
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

from git_agent import scope
from git_agent.checks import crossed, flaky, probes, signs
from git_agent.checks.bench import Bench
from git_agent.checks.detect import detected, plainly
from git_agent.checks.results import Case, Report
from git_agent.checks.trees import Difference, paths_of
from git_agent.checks.trial import Trial, selection
from git_agent.config import POLICY_FILE, Command
from git_agent.errors import UserError
from git_agent.evidence.events import Checked
from git_agent.evidence.facts import FAILING, Suite
from git_agent.evidence.finding import Finding
from git_agent.judge.tests import TEST
from git_agent.text import printable
from git_agent.workspace.environment import SetupError

_START_GRACE = 2.0
_NO_RUNNER = re.compile(
    r"No module named '?(pytest|nose2?|tox|nox|coverage)'?\s*$|: (command )?not found\s*$"
)
_NO_PACKAGE = re.compile(r"No module named '[^.']+'|Cannot find (module|package) '[^./]")


class Examiner:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.repo, self.policy = bench, bench.repo, bench.policy
        self._paths, self._held_out = paths_of(self.policy), cache(scope.matcher(self.policy.held_out))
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
            self._detected[tree] = detected(self.repo, tree)
        return self._detected[tree]

    def _baseline(self, command: Command) -> Future[Report]:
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
        trials: list[Trial] = []
        suites: list[Suite] = []
        findings, output = [], ""
        try:
            for command, baseline in zip(commands, baselines, strict=True):
                repeated = None if thorough else self._fails_again(change, command, baseline.result())
                trial = repeated or self._try(check, change, command, baseline.result())
                trials.append(trial)
                suites.append(trial.suite(self._held_out, partial=repeated is not None))
                output += f"$ {plainly(command)}\n{trial.head.report.output}\n"
        except SetupError as error:
            findings.append(Finding("setup-failed", "blocked", "`setup` fails on this tree."))
            output += str(error)
        if check == TEST:
            findings += [*self.bench.doubts.get(tree, []), *signs.read(change, trials, self._held_out)]
            if self.policy.held_out and not any(suite.partial for suite in suites):
                findings += signs.unrun(change, trials, self._held_out)
        return Checked(check, tree, suites, change.changes_code, findings, self.bench.isolation), output

    def _fails_again(self, change: Difference, command: Command, base: Report) -> Trial | None:
        """A run of only what failed last time, if some of that still fails."""
        if not (failing := self._failing.get((command.dir, command.run))):
            return None
        # Whole files, because a test may need those before it.
        head = self.bench.run(change.head, command, selection(failing, (case.file for case in failing)))
        still = {case.id for case in head.cases if case.outcome in FAILING} & {case.id for case in failing}
        if not still:
            return None
        trial = Trial(self.bench, change, command, base, head)
        trial.rows = [row for row in trial.rows if row.case.id in still]
        return trial

    def _try(self, check: str, change: Difference, command: Command, base: Report) -> Trial:
        is_changed = change.head != change.base
        head = self.bench.run(change.head, command, cached=True) if is_changed else base
        trial = Trial(self.bench, change, command, base, head)
        if is_changed and head.complete:
            flaky.recheck_broken(trial)
            crossed.try_old_code(trial)
            crossed.try_old_tests(trial)
            flaky.recheck_old_tests(trial)
            if check == TEST and not any(row.is_broken for row in trial.rows):
                probes.probe(trial)
        elif is_changed and check == TEST and not (head.runner or base.complete):
            crossed.try_by_exit_code(trial)
        broken = [row.case for row in trial.rows if row.is_broken and head.narrows]
        self._failing[command.dir, command.run] = [c for c in broken if c.file and not self._held_out(c.file)]
        return trial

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
        "The tests cannot start on the unchanged code, so the environment is at fault. "
        f"`{plainly(command)}` said:"
    )
    if report.exit_code and not report.runner and (report.exit_code in (126, 127) or _NO_RUNNER.search(said)):
        raise UserError(
            f"{problem}\n{said}\nInstall what is missing, or set `checks.test` or `setup` in {POLICY_FILE} "
            "and commit it to the base. `git agent check --test COMMAND` tries a command without that."
        )
    # A runner that cannot load its own configuration reports no case at all.
    errors = [case.message if case.outcome == "error" else "" for case in report.cases] or [said]
    if report.runner and report.exit_code and all(map(_NO_PACKAGE.search, errors)):
        return f"{problem}\n{errors[0]}\nInstall what is missing, or go on if the task is to add it."
    return ""
