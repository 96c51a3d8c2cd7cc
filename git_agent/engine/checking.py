"""A run's checks: asking before commands run, recording the facts, and the steps of check roles."""

import time
from functools import cached_property

from msgspec.structs import replace

from git_agent.config import SandboxSettings
from git_agent.engine.progress import Progress
from git_agent.engine.run import Run
from git_agent.evidence.chain import new_id
from git_agent.evidence.events import Checked, Step, Waiting
from git_agent.judge import tests
from git_agent.judge.wording import excerpt, fenced, results_for_agents
from git_agent.state.position import Visit
lazy from git_agent.checks.bench import Bench
lazy from git_agent.checks.examine import Examiner

_LINES_SHOWN = 45


class Checker:
    def __init__(self, run: Run, settings: SandboxSettings, progress: Progress) -> None:
        self._run, self._settings, self._progress = run, settings, progress

    @cached_property
    def examiner(self) -> Examiner:
        run = self._run
        return Examiner(
            Bench(run.repo, run.folder / "checks", run.start.base, run.start.policy, self._settings)
        )

    @cached_property
    def _may_ask(self) -> bool:
        start = self._run.start
        on_role = any(role.approve == "shell" for role in start.workflow.roles.values())
        return "shell" in start.gates or on_role or bool(start.policy.shell.ask)

    def _to_approve(self, checks: list[str], tree: str, role: str = "") -> list[str]:
        """The commands of these checks, and `setup`, if any of them needs a person's approval."""
        start, roles = self._run.start, self._run.start.workflow.roles
        if not self._may_ask:
            return []
        commands = [command.run for name in checks for command in self.examiner.commands(name, tree)]
        commands = list(dict.fromkeys(filter(None, [start.policy.setup, *commands])))
        concerned = [roles[role]] if role else [one for one in roles.values() if one.check in ("", *checks)]
        gated = "shell" in start.gates or any(one.approve == "shell" for one in concerned)
        asks = any(start.policy.shell.decide(command, gated=gated) == "ask" for command in commands)
        return commands if asks else []

    def must_ask(self, tree: str) -> bool:
        """Whether a gate stands before the tests."""
        return bool(self._to_approve([tests.TEST], tree))

    def gate(self, checks: list[str], role: str = "") -> Waiting | None:
        """The question that a person must answer before these checks may run."""
        state = self._run.state
        if not (commands := self._to_approve(checks, state.now.tree, role)):
            return None
        question = Waiting("shell", "These commands wait for approval to run.", role, commands)
        wanted = state.asking(question).hash
        return None if any(approval.hash == wanted for approval in state.now.approvals) else question

    def if_allowed(self, tree: str) -> Checked | None:
        """The test results for a tree that is not yet accepted, unless a gate stands before them."""
        return None if self.must_ask(tree) else self.facts(tests.TEST, tree, thorough=False)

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
            lines = excerpt(run.private.text(checked.output), _LINES_SHOWN)
            printed = run.private.put_text(fenced("\n".join(lines)))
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
