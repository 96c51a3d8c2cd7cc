"""The half of the API that acts. Agents work in a process of their own, so no caller need stay."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict

from git_agent import config
from git_agent.api import detail, model, workflows
from git_agent.api.reader import Reader, find_step
from git_agent.audit import scorecard
from git_agent.audit.report import markdown
from git_agent.engine import background, decide, folders, home, start, steer
from git_agent.engine.driver import Driver, opened
from git_agent.engine.merge import approve, merge
from git_agent.engine.progress import Progress
from git_agent.engine.rollback import rollback
from git_agent.engine.run import Run
from git_agent.errors import UserError


class _Notices(Progress):
    def __init__(self) -> None:
        self.said: list[str] = []

    def notice(self, text: str) -> None:
        self.said.append(text)

    def on(self, run: Run) -> model.Run:
        result = detail.run_of(run)
        result.notices = self.said
        return result


class Client(Reader):
    """The runs of the repository at `folder`. It holds no state, and any thread may use it."""

    def submit(self, task: model.Submission | str) -> model.Run:
        """Start a run, and return once its own process has taken it."""
        given = model.Submission(task) if isinstance(task, str) else task
        _check_text(given.task, given.base or "", given.earlier or "", *given.providers, *given.allow)
        if given.workflow:
            workflows.find(self.top, given.workflow)
        settings, notices = config.user_settings(), _Notices()
        with self._repo() as repo:
            options = start.Options(
                workflow=given.workflow,
                providers=given.providers,
                gates=given.gates,
                allow=given.allow,
                base=given.base,
                budget=_budget(given.budget),
                earlier=given.earlier,
                scorecards=lambda: scorecard.load(repo, scorecard.AT_A_START),
            )
            if home.is_shadow(repo):
                folders.catch_up(repo)
            plan = start.Planner(repo, settings).plan(given.task, options)
            run = steer.begin(repo, plan, settings, Progress(), 0)
            notices.said += plan.notices
            return notices.on(background.detach(run))

    def resume(self, run: str, how: model.Resume | None = None) -> model.Run:
        """`git agent continue`."""
        given = how or model.Resume()
        _check_text(given.hint, *given.providers, *given.allow)
        budget = _budget(given.budget)
        return self._act(run, lambda d: steer.resume(d, given.hint, given.allow, given.providers, budget))

    def approve(self, run: str, hash: str) -> model.Run:
        """Pass the gate whose content has this hash. At the end, that merges."""

        return self._act(run, lambda driver: approve(driver, hash, markdown))

    def deny(self, run: str, hash: str, why: str = "") -> model.Run:
        """With a reason, the work goes back. Without one, the run ends."""
        _check_text(why)

        def deny(driver: Driver) -> None:
            decide.open_gate(driver, hash)
            decide.deny(driver, why)

        return self._act(run, deny)

    def merge(self, run: str, hash: str, *, squash: bool = False, override: str = "") -> model.Run:
        _check_text(override)
        return self._act(
            run, lambda d: merge(d, decide.open_gate(d, hash), markdown, squash=squash, override=override)
        )

    def rollback(self, run: str, to: str) -> model.Run:
        """Go to just before a step, a role's latest step, or an earlier rollback. The run stays paused."""
        return self._act(run, lambda driver: rollback(driver, to), go_on=False)

    def fork(self, run: str, step: str, providers: Sequence[str] = ()) -> model.Run:
        """A new run, paused just after this step."""
        _check_text(*providers)
        with self._run(run) as parent:
            seq, _ = find_step(parent, step)
            return detail.run_of(steer.fork(parent, seq, providers, config.user_settings(), Progress()))

    def stop(self, run: str) -> model.Run:
        """Pause the run. Its agents have ended when this returns."""
        id = self._id(run)
        with self._repo() as repo:
            steer.stop(repo, id)
        return self.run(id)

    def cancel(self, run: str) -> model.Run:
        return self._act(self.stop(run).id, steer.cancel)

    def save_workflow(self, name: str, text: str, version: str = "") -> model.WorkflowText:
        return workflows.save(self.top, name, text, version)

    def _act(self, name: str, action: Callable[[Driver], object], *, go_on: bool = True) -> model.Run:
        id, notices = self._id(name), _Notices()
        with self._repo() as repo:
            # A signal for one run would end the caller, which may serve many.
            with opened(repo, id, config.user_settings(), notices, stoppable=False) as driver:
                action(driver)
            run = driver.run
            return notices.on(background.detach(run) if go_on and run.state.name == "paused" else run)


def _budget(budget: model.Budget) -> config.Budget:
    limits = asdict(budget)
    if not all(limit is None or 0 < limit < math.inf for limit in limits.values()):
        raise UserError("A budget must be a number above 0. Give one, or leave it out.")
    return config.Budget(**limits)


def _check_text(*texts: str) -> None:
    """What no command line could hold must not come in by this way either."""
    if any("\0" in text or text.encode(errors="replace").decode() != text for text in texts):
        raise UserError("The text holds a NUL or half of a surrogate pair. Remove it.")
