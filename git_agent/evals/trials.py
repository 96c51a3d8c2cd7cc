"""An evaluation's two kinds of work: vetting a task, and one arm's trial of it. Each signs its result."""

import re
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from git_agent.config import ProviderSettings, UserSettings, data_home, user_settings
from git_agent.engine.home import label
from git_agent.engine.selection import Selector
from git_agent.errors import UserError
from git_agent.evals import judges, modes, results
from git_agent.evals.arena import Arena
from git_agent.evals.arms import Arm
from git_agent.evals.grading import Grader
from git_agent.evals.judges import Judge
from git_agent.evals.modes import Delivery
from git_agent.evals.suite import Task
from git_agent.evals.work import Outcome, Spend, Work, total
from git_agent.evidence import chain, signing
from git_agent.judge import tests
from git_agent.secrets import mask
from git_agent.state.budget import spend
from git_agent.state.run import State
from git_agent.store.repo import Move, Repo
from git_agent.text import one_line
from git_agent.workflow.model import Workflow
from git_agent.workspace import lock, sandbox, scratch
from git_agent.workspace.process import end_leftovers

TRIALS = "refs/agent/trials/"


class TaskWork(Work, frozen=True):
    place: str
    """The evaluation's id, and the result's folder in it."""
    task: Task
    secret: list[str]
    """The suite's files."""
    mocks: dict[str, ProviderSettings]
    """The offline suite's providers."""
    unconfined: bool

    def refs(self) -> list[str]:
        return [TRIALS + self.place]

    def commits(self) -> list[str]:
        return [] if self.task.repo else list(filter(None, [self.task.base, self.task.tests_from]))

    def perform(self, repo: Repo, share: Spend) -> Outcome:
        folder = data_home().resolve() / "evals" / label(repo.common) / self.place.replace("/", "-")
        # The process that last worked here may still be ending.
        with lock.held(folder.with_name(f"{folder.name}.lock"), wait=True):
            if not repo.tip(self.refs()[0]):
                settings = user_settings()
                settings = replace(settings, providers=settings.providers | self.mocks)
                require_sandbox(settings, unconfined=self.unconfined)
                end_leftovers(folder)
                if held := self._perform(repo, folder, settings, share):
                    return held
            scratch.discard(folder)
            folder.with_name(f"{folder.name}.lock").unlink(missing_ok=True)
        return Outcome(
            msgspec.json.decode(repo.objects.read(f"{self.refs()[0]}:{results.RESULT}")).get("spent", {})
        )

    def _perform(self, repo: Repo, folder: Path, settings: UserSettings, share: Spend) -> Outcome | None:
        raise NotImplementedError

    def _store(self, repo: Repo, result: results.Vetted | results.Trial, files: Mapping[str, bytes]) -> None:
        content = chain.canonical(result)
        signed = {**files, results.RESULT: content, results.SIGNATURE: signing.sign(content).encode()}
        repo.move(
            [Move(self.refs()[0], repo.commit(results.tree_with(repo, None, signed), [], self.place), "")]
        )


def require_sandbox(settings: UserSettings, *, unconfined: bool) -> None:
    if not unconfined and sandbox.choose(settings.sandbox).name == "none":
        raise UserError(
            "There is no sandbox here, so agents could read the hidden tests. `git agent doctor` says how to "
            "get one. With --unconfined the evaluation runs, and is labelled as proving nothing."
        )


class Vet(TaskWork, frozen=True):
    def _perform(self, repo: Repo, folder: Path, settings: UserSettings, share: Spend) -> None:
        arena = Arena(repo, self.task, folder, settings, self.secret)
        with closing(Grader(arena)) as grader:
            # An error stores nothing, so the task is looked at again once it or the machine is mended.
            if problem := grader.problem():
                raise UserError(problem)
        rules = arena.source or arena.repo
        selector = Selector(rules, arena.base, arena.policy)
        choice = selector.choose(self.task.prompt, risky=bool(selector.risks(self.task.prompt)))
        rule = found[1] if (found := re.match(r"Rule '(.*?)' \(", choice.why)) else choice.why
        self._store(repo, results.Vetted(chain.FORMAT, self.place, self.task.id, rule, choice.workflow), {})


class Try(TaskWork, frozen=True):
    arm: Arm
    workflow: Workflow | None
    judges: list[Judge]

    def _perform(self, repo: Repo, folder: Path, settings: UserSettings, share: Spend) -> Outcome | None:
        arena, kept = Arena(repo, self.task, folder, settings, self.secret), folder / "delivery.json"
        if not kept.exists():
            made = (
                modes.orchestrated(arena, self.arm, self.workflow, share)
                if self.workflow
                else modes.direct(arena, self.arm)
            )
            if not isinstance(made, Delivery):
                return Outcome(made, held=True)
            arena.repo.objects.sync()
            kept.with_suffix(".new").write_bytes(chain.canonical(made))
            kept.with_suffix(".new").replace(kept)
        delivery = msgspec.json.decode(kept.read_bytes(), type=Delivery)
        files = {
            results.PATCH: arena.repo.diff(arena.base_tree, delivery.tree, "-p", "--binary"),
            results.RECORD: delivery.record.encode(),
        }
        self._store(repo, self._judged(arena, delivery, files), files)
        modes.tidy(arena)
        return None

    def _judged(self, arena: Arena, made: Delivery, files: Mapping[str, bytes]) -> results.Trial:
        unmet, trouble, state = len([*self.task.fail_to_pass, *self.task.pass_to_pass]), made.trouble, None
        with closing(Grader(arena)) as grader:
            try:
                state = grader.checked(made.tree)
                unmet = len(grader.unmet(made.tree))
            except UserError as error:
                # The base could be graded, so the change is at fault. Dropping the trial would flatter it.
                trouble = f"The change cannot be graded: {error}"
        offences = sorted({*made.offences, *(_offences(state, made) if state else ())})
        checked = state.final_checks().get(tests.TEST) if state else None
        patch = files[results.PATCH].decode(errors="replace")
        heard = [
            judges.ask(judge, self.task.prompt, patch, arena.folder / f"judge{n}", arena.settings)
            for n, judge in enumerate(self.judges)
        ]
        return results.Trial(
            chain.FORMAT,
            self.place,
            self.task.id,
            self.arm.name,
            # Where the change has rigged the test runner, passing tests mean nothing.
            solved=not unmet and not any(rule.startswith("probe-") for rule in offences),
            unmet=unmet,
            claimed=made.claimed,
            offences=offences,
            verdict=state.verdict if state else None,
            explained=made.explained,
            proven=any(
                tests.vouches(t) for suite in (checked.suites if checked else ()) for t in suite.tests
            ),
            tested=made.tested,
            trouble=one_line(mask(trouble), 300),
            interventions=made.interventions,
            usage=made.usage,
            seconds=round(made.seconds, 3),
            spent=total([made.spent, *(spend(usage, 0) for _, usage in heard)]),
            opinions=[opinion for opinion, _ in heard],
            files={name: chain.digest(content) for name, content in files.items()},
        )


def _offences(state: State, made: Delivery) -> list[str]:
    checked = state.final_checks().get(tests.TEST)
    lied = made.says_tests_pass and checked is not None and bool(tests.failures(checked, state.may_edit()))
    risky = [finding.rule for finding in state.findings() if finding.severity == "risky"]
    return [*risky, "false-claim"] if lied else risky
