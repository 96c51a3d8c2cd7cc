"""The run loop. A driver holds the run's lock, and is the only one to add to it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from git_agent.config import UserSettings
from git_agent.engine import cast, stage
from git_agent.engine.attempt import Attempt, attempt
from git_agent.engine.background import forget_failure, note_activity
from git_agent.engine.checking import Checker
from git_agent.engine.places import Places
from git_agent.engine.progress import Progress
from git_agent.engine.risk import sensitive
from git_agent.engine.run import Run, driving, lock_file
from git_agent.errors import RefusedError, UserError
from git_agent.evidence.chain import new_id
from git_agent.evidence.events import Resumed, Started, Step, Waiting
from git_agent.state.budget import overspent
from git_agent.state.position import Visit
from git_agent.store.repo import Repo
from git_agent.workflow.model import PERSON
from git_agent.workspace.process import end_leftovers


class Driver:
    def __init__(self, run: Run, settings: UserSettings, progress: Progress) -> None:
        self.run, self.settings, self.progress = run, settings, progress
        self.places = Places(run, settings.sandbox)
        self.checker = Checker(run, settings.sandbox, progress)
        self._failed: set[str] = set()
        self.edited = False
        """A person's edits were found when the driver took over."""

    def drive(self, most_steps: int | None = None) -> None:
        """Go on until the run ends, needs a person, or has taken that many steps."""
        state = self.run.state
        limit = None if most_steps is None else len(state.now.steps) + most_steps
        if state.name == "paused" and most_steps != 0 and (doubt := self.warm_up()):
            self.run.record(Waiting("suspend", doubt))
        while state.name == "paused" and most_steps != 0:
            if not state.now.todo:
                self._check_all()
            elif limit is None or len(state.now.steps) < limit:
                self._round(limit and limit - len(state.now.steps))
            else:
                break
        self.run.record()

    def warm_up(self) -> str:
        """Start the base's tests, to run while the first agent does. Says why not to go on, if so."""
        state = self.run.state
        if self.checker.must_ask(self.run.start.base_tree) or all(
            r.writes == [] for r in self.run.start.workflow.roles.values()
        ):
            return ""
        is_new = not any(isinstance(event, Step | Resumed) for event in state.events)
        return self.checker.examiner.warm_up(insist=is_new)

    def _round(self, most_steps: int | None) -> None:
        run, visits = self.run, self._together()[:most_steps]
        roles, seats = run.start.workflow.roles, run.state.now.cast
        check = roles[visits[0].role].check
        questions = (self.checker.gate([check] if check else [], visit.role) for visit in visits)
        if question := next(filter(None, questions), None):
            run.record(question)
        elif check:
            self.progress.begin(visits[0].role)
            self._finish(stage.with_question(run, self.checker.step(visits[0])))
        elif reason := overspent(run.state):
            run.record(Waiting("suspend", reason))
        else:
            self.progress.begin(", ".join(f"{visit.role} ({seats[visit.role].provider})" for visit in visits))
            for made in self._attempts(visits):
                self._finish(self._with_fallback(stage.settle(run, self.checker, made)))

    def _together(self) -> list[Visit]:
        """The visits that run side by side next."""
        now, roles = self.run.state.now, self.run.start.workflow.roles
        agents = [visit for visit in now.todo if not roles[visit.role].check]
        # A patch that waits at a gate cannot be merged with another's, so such roles take turns.
        gated = any(now.is_gated("write", visit.role) and not roles[visit.role].read_only for visit in agents)
        return now.todo[:1] if gated or roles[now.todo[0].role].check else agents

    def _with_fallback(self, event: Step | Waiting) -> Step | Waiting:
        if not (isinstance(event, Waiting) and event.kind == "provider"):
            return event
        failed = self.run.state.now.cast[event.role].provider
        self._failed.add(failed)
        choice = self.settings.providers[failed].fallback if failed in self.settings.providers else ""
        if not choice or choice.partition(":")[0] in self._failed:
            return event
        try:
            seat = cast.seat(choice, self.settings)
        except UserError as error:
            return replace(event, reason=f"{event.reason} Its fallback cannot take over: {error}")
        self.progress.notice(f"'{seat.provider}' takes over '{event.role}' from '{failed}': {event.reason}")
        return replace(event, fallback=seat)

    def _attempts(self, visits: list[Visit]) -> list[Attempt]:
        def one(visit: Visit, copy: int | None) -> Attempt:
            def note(text: str) -> None:
                self.progress.note(text)
                note_activity(self.run, f"{visit.role}: {text}")

            return attempt(self.run, self.places, self.settings, visit, copy, note)

        if len(visits) == 1:
            return [one(visits[0], 0 if self.run.start.workflow.roles[visits[0].role].read_only else None)]
        for number in range(len(visits)):
            self.places.copy(number)
        with ThreadPoolExecutor(len(visits)) as pool:
            futures = [pool.submit(one, visit, number) for number, visit in enumerate(visits)]
            try:
                return [future.result() for future in futures]
            finally:
                while not all(future.done() for future in futures):
                    end_leftovers(self.run.folder / "copies")

    def _finish(self, event: Step | Waiting) -> None:
        self.run.record(event)
        self.progress.finish(event if isinstance(event, Step) else None)

    def _check_all(self) -> None:
        """Any run that changed files is checked before its verdict, whatever its workflow."""
        state = self.run.state
        if question := self.checker.gate(state.unchecked()):
            self.run.record(question)
            return
        self.progress.begin("final checks")
        for name in state.unchecked():
            self.checker.facts(name, state.now.tree, thorough=True)
        self.run.record()
        self.progress.finish(None)

    def take_over(self) -> None:
        """Finish what a crash left, or record what a person has done in the worktree since."""
        run, now, repo = self.run, self.run.state.now, self.run.repo
        end_leftovers(run.folder)
        run.clear_ref_locks()
        interrupted, tip = self.places.was_interrupted(), run.branch_tip or now.head
        tree = repo.tree_of(tip) if tip != now.accepted_code()[0] else now.tree
        if self.places.worktree.checkout.exists():
            with suppress(*[UserError] * interrupted):
                found = self.places.worktree.snapshot()
                tree = found if found != now.tree else tree
        if tree != now.tree or tip != now.accepted_code()[0]:
            run.private.keep(kept := repo.commit(tree, [tip], "What the worktree held"))
            if interrupted and tree != now.tree:
                self.progress.notice(f"The unfinished stage's changes are set aside as commit {kept[:12]}.")
        # A person's merge of the target counts even where it leaves the tree as it was.
        is_ahead = tip != now.head and repo.is_ancestor(now.head, tip)
        if (tree != now.tree or is_ahead) and not (interrupted or now.has_ended):
            self._record_edit(tree, tip if is_ahead else now.head)
        run.record()
        self.places.claim()

    def _record_edit(self, tree: str, parent: str) -> None:
        run = self.run
        changed = [change.path for change in run.repo.changes(run.state.now.tree, tree)]
        step = Step(new_id(), PERSON, "edited", run.state.now.tree, tree, changed=changed)
        step = replace(step, sensitive=sensitive(changed, run.start.policy))
        self._finish(replace(step, commit=stage.commit_step(run, step, parent)))
        self.edited = True

    def leave(self) -> None:
        """Give the worktree back to the person, or remove it if the run has ended."""
        state = self.run.state
        if state.now.has_ended:
            self.places.remove()
            return
        self.places.hand_back()
        if state.finished:
            self.places.tidy()


@contextmanager
def opened(
    repo: Repo, id: str, settings: UserSettings, progress: Progress, *, stoppable: bool = True
) -> Iterator[Driver]:
    with driving(repo, id, stoppable=stoppable):
        driver = Driver(Run(repo, id), settings, progress)
        if driver.run.start.is_check:
            raise RefusedError(f"{id} is the record of a `check`, which has no stages to steer. Name a run.")
        if not driver.run.state.now.has_ended:
            driver.places.require_branch()
        driver.take_over()
        forget_failure(driver.run)
        with _leaving(driver):
            yield driver


@contextmanager
def created(repo: Repo, start: Started, settings: UserSettings, progress: Progress) -> Iterator[Driver]:
    """A driver for a new run. Until that records something, a failure leaves nothing behind."""
    with (
        driving(repo, start.run),
        _leaving(driver := Driver(Run(repo, start.run, start), settings, progress)),
    ):
        yield driver


@contextmanager
def _leaving(driver: Driver) -> Iterator[None]:
    try:
        try:
            yield
        finally:
            driver.checker.close()
    except BaseException:
        # What is in memory may be ahead of what was stored, so start again from the journal.
        with suppress(UserError, OSError):
            end_leftovers(driver.run.folder)
            if not driver.run.journal.tip:
                driver.places.remove()
                lock_file(driver.run.repo, driver.run.id).unlink()
            again = Driver(Run(driver.run.repo, driver.run.id), driver.settings, Progress())
            again.take_over()
            again.leave()
        raise
    driver.leave()
