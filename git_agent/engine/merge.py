"""Merging a finished run into its target."""

from collections.abc import Callable

from git_agent.engine import decide, landing
from git_agent.engine.driver import Driver
from git_agent.engine.landing import Target
from git_agent.engine.run import Run, lock_file
from git_agent.errors import RefusedError
from git_agent.evidence.events import Checked, Merged, Proposed, RolledBack, Step
from git_agent.judge import tests
from git_agent.state.run import Pending
from git_agent.text import one_line, some
from git_agent.workspace import lock
lazy from git_agent.checks.bench import Bench
lazy from git_agent.checks.examine import Examiner
lazy from git_agent.engine import forge


def approve(driver: Driver, shown: str | None, report: Callable[[Run], str]) -> None:
    """Pass the gate whose hash was shown. At the last one, that delivers the run."""
    pending = decide.open_gate(driver, shown)
    if pending.kind == "merge":
        merge(driver, pending, report)
    else:
        driver.run.record(decide.approval(driver, pending))


def merge(
    driver: Driver,
    pending: Pending,
    report: Callable[[Run], str],
    *,
    squash: bool = False,
    override: str = "",
) -> None:
    """Deliver the run as its workflow says. `report` writes the text of a pull request."""
    run, repo, now = driver.run, driver.run.repo, driver.run.state.now
    if pending.kind != "merge":
        raise RefusedError(
            f"Run {run.id} has not finished: it waits at a {pending.kind} gate. Approve that first."
        )
    if run.state.verdict == "risky" and not override.strip():
        raise RefusedError('The verdict is risky. To merge all the same: `git agent merge --override "WHY"`.')
    if run.start.workflow.deliver == "pull-request":
        url = forge.open_pull_request(run, report(run))
        run.record(decide.approval(driver, pending, override), Proposed(url, now.head))
        return
    with lock.held(lock_file(repo, "merge"), wait=True):
        onto = landing.target(repo, run.start.target)
        tree = _merged_tree(run, onto, squash=squash)
        checks = _check(driver, onto, tree) if tree != now.tree else []
        commit = _commit(run, onto, tree, squash=squash, override=override)
        merged = Merged(commit, tree, onto.commit, onto.ref, squash, checks)
        landing.land(run, onto, commit, decide.approval(driver, pending, override), merged)


def _merged_tree(run: Run, onto: Target, *, squash: bool) -> str:
    ours = run.repo.tree_of(onto.commit)
    for base in _merge_bases(run, onto, squash=squash):
        tree, conflicts = run.repo.merge_trees(base, ours, run.state.now.tree)
        if not conflicts:
            break
    if conflicts:
        raise RefusedError(
            f"The change conflicts with '{onto.name}' in {some(conflicts)}, so nothing was changed. "
            f"Resolve that with `git merge {onto.name}` in {run.worktree}, commit, and approve again."
        )
    if tree == ours:
        raise RefusedError(f"'{onto.name}' already has this change. `git agent gc` frees the run's worktree.")
    return tree


def _merge_bases(run: Run, onto: Target, *, squash: bool) -> list[str]:
    """The trees to merge from, the safest first."""
    repo, start, events = run.repo, run.start, run.state.events
    fork = repo.git.maybe("merge-base", onto.commit, run.state.now.head)
    if not (fork and repo.is_ancestor(start.base, fork)):
        if squash:
            return [start.base_tree]
        raise RefusedError(
            f"'{onto.name}' does not hold {start.base[:12]}, where this run began, so a merge would add "
            "commits that you were not shown. `git agent merge --squash` takes only the run's change."
        )
    if fork not in {event.commit for event in events if isinstance(event, Step)}:
        return [repo.tree_of(fork)]
    # The target has some of the run's commits. If they were reverted, only its base brings them back.
    was_reverted = any(isinstance(event, RolledBack) and event.revert for event in events)
    return [start.base_tree] if was_reverted else [start.base_tree, repo.tree_of(fork)]


def _check(driver: Driver, onto: Target, tree: str) -> list[Checked]:
    """The target has moved, so the merged tree is one that no test has seen."""
    run = driver.run
    driver.places.hand_back()
    driver.progress.begin(f"checking the merge with '{onto.name}', which has moved")
    examiner = Examiner(
        Bench(run.repo, run.folder / "merge", onto.commit, run.start.policy, driver.settings.sandbox)
    )
    try:
        checks = [examiner.examine(name, tree)[0] for name in run.state.final_checks()]
    finally:
        examiner.close()
        driver.progress.finish(None)
    # Tests take long enough for a person to edit the worktree meanwhile.
    run.branch_tip = run.repo.resolve(run.branch) or ""
    driver.take_over()
    decide.open_gate(driver, None)
    if failures := [f.message for checked in checks for f in tests.failures(checked, run.state.may_edit())]:
        raise RefusedError(
            f"Merged with '{onto.name}', the change fails, so nothing was changed: {some(failures, 3)}"
        )
    return checks


def _commit(run: Run, onto: Target, tree: str, *, squash: bool, override: str) -> str:
    repo, head = run.repo, run.state.now.head
    if not squash and repo.config.get("merge.ff") == "only":
        if not repo.is_ancestor(onto.commit, head):
            raise RefusedError(
                f"'{onto.name}' has moved and your `merge.ff` is 'only'. Use `git agent merge --squash`."
            )
        return head
    task = run.start.task.partition("\n")[0]
    subject = one_line(task if squash else f"Merge agent/{run.id}: {task}", 100)
    trailers = {"Run": run.id, "Verdict": str(run.state.verdict), "Override": override}
    lines = [f"Agent-{key}: {one_line(value, 500)}" for key, value in trailers.items() if value]
    parents = [onto.commit] if squash else [onto.commit, head]
    return landing.commit(repo, tree, parents, "\n".join([subject, "", *lines, ""]))
