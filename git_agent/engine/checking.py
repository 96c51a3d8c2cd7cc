"""A run's checks: asking before commands run, recording the facts, and the steps of check roles."""

import time
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from git_agent.config import SandboxSettings
from git_agent.engine.progress import Progress
from git_agent.engine.run import Run
from git_agent.evidence.chain import new_id
from git_agent.evidence.events import Checked, Step, Waiting
from git_agent.judge import tests
from git_agent.judge.wording import fenced, results_for_agents
from git_agent.state.position import Visit

if TYPE_CHECKING:
    from git_agent.checks.examine import Examiner

_OUTPUT_SHOWN = 3000


class Checker:
    def __init__(self, run: Run, settings: SandboxSettings, progress: Progress) -> None:
        self._run, self._settings, self._progress = run, settings, progress

    @cached_property
    def examiner(self) -> "Examiner":
        from git_agent.checks.bench import Bench
        from git_agent.checks.examine import Examiner

        run = self._run
        return Examiner(
            Bench(run.repo, run.folder / "checks", run.start.base, run.start.policy, self._settings)
        )

    @cached_property
    def is_gated(self) -> bool:
        start = self._run.start
        roles = start.workflow.roles.values()
        return (
            "shell" in start.gates
            or any(role.approve == "shell" for role in roles)
            or bool(start.policy.shell.ask)
        )

    def gate(self, checks: list[str], role: str = "") -> Waiting | None:
        """The question that a person must answer before these checks, and `setup`, may run."""
        run, policy = self._run, self._run.start.policy
        if not self.is_gated:
            return None
        commands = [c.run for name in checks for c in self.examiner.commands(name, run.state.now.tree)]
        commands = list(dict.fromkeys(filter(None, [policy.setup, *commands])))
        roles = run.start.workflow.roles
        names = (
            [role]
            if role
            else [name for name in roles if roles[name].check in checks or not roles[name].check]
        )
        gated = "shell" in run.start.gates or any(roles[name].approve == "shell" for name in names)
        if not any(policy.shell.decide(command, gated=gated) == "ask" for command in commands):
            return None
        question = Waiting("shell", "These commands wait for approval to run.", role, commands)
        wanted = run.state.asking(question).hash
        return None if any(approval.hash == wanted for approval in run.state.now.approvals) else question

    def if_allowed(self, tree: str) -> Checked | None:
        """The test results for a tree that is not yet accepted, unless a gate may stand before them."""
        return None if self.is_gated else self.facts(tests.TEST, tree, thorough=False)

    def facts(self, check: str, tree: str, *, thorough: bool) -> Checked:
        run = self._run
        known = run.state.now.checks.get((check, tree))
        if known and not (thorough and any(suite.partial for suite in known.suites)):
            return known
        self._progress.note(f"running the {check} check")
        checked, output = self.examiner.examine(check, tree, thorough=thorough)
        run.add(replace(checked, output=run.private.put_text(output)))
        return run.state.now.checks[check, tree]

    def step(self, visit: Visit) -> Step:
        run, began = self._run, time.monotonic()
        role, tree = run.start.workflow.roles[visit.role], run.state.now.tree
        checked, may_edit = self.facts(role.check, tree, thorough=False), run.state.may_edit()
        failures, report = tests.failures(checked, may_edit), results_for_agents(checked, may_edit)
        unfixed = role.must_fix and not failures and not tests.shows_a_fix(checked)
        if unfixed:
            report += "\nNo test went from failing to passing, and this check needs one that does."
        # Where no test is to blame, only the output says what went wrong. It may name held-out tests.
        printed = ""
        if any(failure.path is None for failure in failures) and not run.start.policy.held_out:
            printed = run.private.put_text(fenced(run.private.text(checked.output)[-_OUTPUT_SHOWN:]))
        status = "failed" if failures or unfixed else "passed"
        seconds = round(time.monotonic() - began, 3)
        output = {"report": report}
        return Step(
            new_id(),
            visit.role,
            status,
            tree,
            tree,
            None,
            visit.number,
            output,
            seconds=seconds,
            reply=printed,
        )

    def close(self) -> None:
        if examiner := self.__dict__.pop("examiner", None):
            examiner.close()
