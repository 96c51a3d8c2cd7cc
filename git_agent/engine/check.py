"""The judge on work that was made anywhere: a range of commits, or the present checkout."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from git_agent import scope
from git_agent.checks.bench import Bench
from git_agent.checks.examine import Examiner
from git_agent.config import POLICY_FILE, UserSettings, parse_policy
from git_agent.engine.progress import Progress
from git_agent.engine.run import Run
from git_agent.errors import UserError
from git_agent.evidence.chain import new_id
from git_agent.evidence.events import Started, Step
from git_agent.judge.tests import TEST
from git_agent.store.repo import Repo
from git_agent.workflow.model import PERSON, Workflow
from git_agent.workspace.scratch import scratch_folder

_TRUNKS = ("main", "master", "trunk", "develop")


@contextmanager
def checked(
    repo: Repo, span: str | None, settings: UserSettings, progress: Progress, *, sign: bool, test: str | None
) -> Iterator[Run]:
    """The result, as a run. Unless it is signed, nothing reaches the repository."""
    with scratch_folder() as folder:
        repo = repo if sign else repo.writing_to(folder / "objects")
        base, head = _ends(repo, span, folder)
        run = _run(repo, base, head, test)
        examiner = Examiner(Bench(repo, folder / "checks", base, run.start.policy, settings.sandbox))
        progress.begin(run.start.task)
        try:
            if run.state.has_changes:
                examiner.warm_up(insist=True)
            for name in run.state.unchecked():
                facts, output = examiner.examine(name, run.state.now.tree)
                run.add(replace(facts, output=run.private.put_text(output)))
        finally:
            examiner.close()
            progress.finish(None)
        if sign and run.state.has_changes:
            run.record()
        yield run


def _run(repo: Repo, base: str, head: str, test: str | None) -> Run:
    before, tree = repo.tree_of(base), repo.tree_of(head)
    policy = parse_policy(repo.file(base, POLICY_FILE))
    policy = replace(policy, checks=policy.checks | {TEST: test}) if test else policy
    start = Started(
        new_id(), f"check {base[:12]}..{head[:12]}", Workflow("check", {}, {}), policy, base, before
    )
    run = Run(repo, start.run, start)
    if changed := [change.path for change in repo.changes(before, tree)]:
        run.add(Step(new_id(), PERSON, "edited", before, tree, head, changed=changed))
    return run


def _ends(repo: Repo, span: str | None, folder: Path) -> tuple[str, str]:
    left, *right = re.split(r"\.\.\.?", span or "", maxsplit=1)
    head = repo.require(next(filter(None, right), "HEAD"))
    start = repo.require(left or "HEAD") if span else _origin(repo, head)
    if not (base := repo.git.maybe("merge-base", start, head)):
        raise UserError(
            f"'{span}' has no common ancestor here. In a shallow clone, run `git fetch --unshallow`."
        )
    return base, head if right or repo.bare else _with_uncommitted(repo, head, folder / "index")


def _origin(repo: Repo, head: str) -> str:
    """Where the present branch left the one that it came from."""
    name = repo.branch().removeprefix("refs/heads/")
    remote_default = repo.git("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD").split()
    trunks = [*remote_default, *_TRUNKS]
    if name in remote_default or (name in _TRUNKS[:3] and not remote_default):
        return repo.resolve("@{upstream}") or head
    moves = (repo.git.maybe("reflog", "--format=%gs", "HEAD") or "").split("\n")
    came_from = [
        m[1]
        for line in moves
        if (m := re.fullmatch(rf"checkout: moving from (\S+) to {re.escape(name)}", line))
    ]
    patterns = [
        f"refs/{place}/{other}"
        for other in {*trunks, *came_from[-1:]} - {name}
        for place in ("heads", "remotes/*")
    ]
    others = repo.refs(*patterns) or {
        ref: at for ref, at in repo.refs("refs/heads").items() if ref != repo.branch()
    }
    # Given several commits, this is the nearest fork point among them.
    if others and (base := repo.git.maybe("merge-base", head, *others.values())):
        return base
    if name and not others:
        return repo.resolve("@{upstream}") or head
    raise UserError("Cannot tell which branch this one came from. Name it: `git agent check BASE..HEAD`.")


def _with_uncommitted(repo: Repo, head: str, index: Path) -> str:
    git = repo.git.using("core.splitIndex=false", "core.safecrlf=false", GIT_INDEX_FILE=str(index))
    if (repo.git_dir / "index").exists():
        shutil.copy2(repo.git_dir / "index", index)
    else:
        git("read-tree", head)

    def update(paths: list[str], *options: str) -> None:
        if paths:
            git("update-index", *options, "-z", "--stdin", stdin=os.fsencode("\0".join(paths) + "\0"))

    # Either flag would hide an edit. A file that a sparse checkout leaves out keeps its own.
    flagged = [row[2:] for row in git.fields("ls-files", "-v", "-z") if row[0] != "H"]
    for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
        update([path for path in flagged if os.path.lexists(repo.top / path)], flag)
    git("add", "--update")
    untracked = git.fields("ls-files", "--others", "--exclude-standard", "-z")
    is_cache = scope.matcher(scope.CACHES)
    update([path for path in untracked if not path.endswith("/") and not is_cache(path)], "--add")
    tree = git("write-tree")
    return head if tree == repo.tree_of(head) else repo.commit(tree, [head], "Uncommitted changes")
