"""The half of the API that only looks."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from git_agent.api import detail, diffs, model, workflows
from git_agent.api.watch import Watch
from git_agent.audit import scorecard
from git_agent.audit.report import markdown
from git_agent.audit.trust import trusted
from git_agent.audit.verify import verify_run
from git_agent.config import user_settings
from git_agent.engine import home, runs
from git_agent.engine.run import Run
from git_agent.errors import UserError
from git_agent.evidence.events import Step
from git_agent.providers import registry
from git_agent.state.summary import Summary
from git_agent.store.repo import Repo
lazy from git_agent.evals import report, results, wording


class NotFoundError(UserError):
    """No one run or step has that name."""


class Reader:
    def __init__(self, folder: Path | str = ".") -> None:
        self._located = home.locate(Path(folder)).repo
        self.top = self._located.top

    def _fresh(self) -> Repo:
        """Each call has a `Repo` of its own, since one caches git's settings and keeps a process."""
        at = self._located
        return Repo(at.top, at.git_dir, at.common, at.objects.algorithm, bare=at.bare)

    @contextmanager
    def _repo(self) -> Iterator[Repo]:
        repo = self._fresh()
        with closing(repo.objects):
            yield repo

    def _id(self, name: str) -> str:
        try:
            return runs.resolve(home.Home(self._fresh()), name)
        except UserError as error:
            raise NotFoundError(str(error)) from error

    @contextmanager
    def _run(self, name: str) -> Iterator[Run]:
        with self._repo() as repo:
            yield Run(repo, self._id(name))

    def runs(self) -> list[model.Summary]:
        """Every run, the latest first."""
        with self._repo() as repo:
            found = runs.summaries(repo)
            # These have no branch: a `check`, and a run that a fetch brought.
            branches = repo.refs("refs/heads/agent/")
        return [_summary(one, f"refs/heads/agent/{one.id}" in branches) for one in found]

    def run(self, run: str) -> model.Run:
        with self._run(run) as found:
            return detail.run_of(found)

    def detail(self, run: str) -> model.Detail:
        with self._run(run) as found:
            return detail.detail(found)

    def step(self, run: str, step: str) -> model.StepTexts:
        with self._run(run) as found:
            _, event = find_step(found, step)
            texts = map(found.private.text, (event.prompt, event.reply, event.transcript))
            return model.StepTexts(detail.step_of(event), *texts)

    def diff(
        self, run: str, *, step: str = "", old: str = "", new: str = "", path: str | None = None
    ) -> list[model.File]:
        """The run's whole change, one step's, or that between two of its trees."""
        with self._run(run) as found:
            if step:
                _, event = find_step(found, step)
                old, new = event.before, event.tree
            trees = _own(found, old or found.start.base_tree), _own(found, new or found.state.now.tree)
            return diffs.between(found.repo, *trees, path)

    def file(self, run: str, path: str, *, step: str = "") -> model.File:
        """A whole file, as the run has it now or as a step left it."""
        with self._run(run) as found:
            tree = find_step(found, step)[1].tree if step else found.state.now.tree
            return diffs.whole(found.repo, _own(found, tree), path)

    def report(self, run: str) -> str:
        with self._run(run) as found:
            return markdown(found)

    def verify(self, run: str) -> model.Verification:
        with self._repo() as repo:
            problems = verify_run(repo, self._id(run), trusted(repo, None))
        return model.Verification(not problems, [problem.message for problem in problems])

    def costs(self, latest: int = 30) -> list[model.Cost]:
        """What the latest runs spent, on discarded work too."""
        found = []
        with self._repo() as repo:
            for summary in self.runs()[:latest]:
                with suppress(UserError):  # The list of runs shows which are damaged.
                    state = Run(repo, summary.id).state
                    seconds = sum(event.seconds for event in state.events if isinstance(event, Step))
                    found.append(
                        model.Cost(summary, model.Usage(*msgspec.structs.astuple(state.usage())), seconds)
                    )
        return found

    def scorecards(self) -> list[model.Scorecard]:
        """From the runs whose evidence verifies, and in which no mock took part."""
        with self._repo() as repo:
            cards = list(scorecard.load(repo).values())
        return msgspec.convert(cards, list[model.Scorecard], from_attributes=True)

    def evaluations(self) -> list[model.Evaluation]:
        """The latest five, with each arm's figures."""
        with self._repo() as repo:
            reports = [report.build(results.read(repo, header)) for header in results.headers(repo)[:5]]
        for one in reports:
            one["notice"] = " ".join(wording.warnings(one["notice"], one["untrusted"]))
        return msgspec.convert(msgspec.to_builtins(reports), list[model.Evaluation])

    def options(self) -> model.Options:
        settings = user_settings()
        names = dict.fromkeys([*registry.installed(settings), *settings.providers])
        return model.Options(self.top.name, workflows.listing(self.top), list(names))

    def workflow(self, name: str) -> model.WorkflowText:
        return workflows.read(self.top, name)

    def validate_workflow(self, name: str, text: str) -> model.Validation:
        return workflows.validate(self.top, name, text)

    def watch(self, run: str) -> Watch:
        return Watch(self._fresh(), self._id(run))

    def follow(self, run: str) -> Iterator[model.Update]:
        """The run's events and output from the start, until it ends or needs a person."""
        watch = self.watch(run)
        yield from watch.poll()
        while watch.is_driven:
            time.sleep(0.1)
            yield from watch.poll()

    def wait(self, run: str) -> model.Run:
        for _ in self.follow(run):
            pass
        return self.run(run)


def _summary(run: Summary, has_branch: bool) -> model.Summary:
    waits = has_branch and (bool(run.pending) or run.state in ("waiting", "blocked"))
    facts = run.id, run.workflow, run.state, run.verdict, run.task, run.started
    return model.Summary(*facts, run.pending or None, waits)


def find_step(run: Run, name: str) -> tuple[int, Step]:
    steps = [(n, e) for n, e in enumerate(run.state.events) if isinstance(e, Step)]
    if len(found := [(n, step) for n, step in steps if runs.has_prefix(step.id, name)]) != 1:
        raise NotFoundError(f"'{name}' names no one step of this run. `git agent log {run.id}` lists them.")
    return found[0]


def _own(run: Run, tree: str) -> str:
    if tree not in {
        run.start.base_tree,
        *(t for e in run.state.events if isinstance(e, Step) for t in (e.before, e.tree)),
    }:
        raise NotFoundError(f"'{tree}' is no tree of run {run.id}. Use one that the run names.")
    if run.repo.objects.find(tree) is None:
        raise NotFoundError("This attempt's files are private to the clone that made it. Look at it there.")
    return tree
