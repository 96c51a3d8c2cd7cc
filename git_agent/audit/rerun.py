"""`verify --rerun`: the checks again, on this machine, with no result taken from a record or a cache."""

from collections.abc import Iterator
from contextlib import closing

from git_agent.audit.deliveries import override
from git_agent.audit.gate import Outcome
from git_agent.audit.problem import Problem
from git_agent.checks.bench import Bench
from git_agent.checks.examine import Examiner
from git_agent.checks.results import Report, Selection
from git_agent.config import Command, Policy, user_settings
from git_agent.evidence.finding import Finding
from git_agent.judge import tests
from git_agent.judge.verdict import BEST_FIRST, Verdict, verdict
from git_agent.state.run import State
from git_agent.store.repo import Repo
from git_agent.workspace.scratch import scratch_folder


class _Uncached(Bench):
    def run(
        self, tree: str, command: Command, only: Selection | None = None, *, cached: bool = False
    ) -> Report:
        return super().run(tree, command, only)


def rerun_run(repo: Repo, state: State) -> list[Problem]:
    """The checks must come out no worse than the run's verdict."""
    if not (state.has_changes and state.finished):
        return []
    found = _findings(repo, state.start.base, state.now.tree, state.start.policy, state.may_edit())
    return _worse(list(found), verdict(state.findings()))


def rerun_range(repo: Repo, outcome: Outcome) -> list[Problem]:
    """The base's checks on the whole change. What the range was excused for, it is excused for here."""
    fork = repo.git.maybe("merge-base", outcome.base, outcome.head) or outcome.base
    if (tree := repo.tree_of(outcome.head)) == repo.tree_of(fork):
        return []
    deliveries = [delivery for cover in outcome.covers for delivery in cover.deliveries]
    allowed: list[Verdict] = [outcome.policy.verify.require]
    allowed += [one.state.verdict or "ready" for one in deliveries if override(one.state)]
    if any(cover.exempt for cover in outcome.covers) or any(one.kind == "revert" for one in deliveries):
        allowed.append("reviewable")
    found = _findings(repo, fork, tree, outcome.policy, lambda test: True)
    return _worse(list(found), max(allowed, key=BEST_FIRST.index))


def _worse(findings: list[Finding], allowed: Verdict) -> list[Problem]:
    worse = [found for found in findings if BEST_FIRST.index(found.severity) > BEST_FIRST.index(allowed)]
    return [Problem("rerun", f"Run again here, the checks say {f.severity}: {f.message}") for f in worse]


def _findings(repo: Repo, base: str, tree: str, policy: Policy, may_edit: tests.MayEdit) -> Iterator[Finding]:
    with scratch_folder() as folder:
        aside = repo.writing_to(folder / "objects")
        bench = _Uncached(aside, folder / "checks", base, policy, user_settings().sandbox)
        with closing(Examiner(bench)) as examiner:
            examiner.warm_up(insist=True)
            for name in dict.fromkeys([tests.TEST, *policy.checks]):
                yield from tests.findings(examiner.examine(name, tree)[0], may_edit)
