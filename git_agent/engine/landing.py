"""Putting a commit on the user's branch: the only place that touches their checkout."""

from typing import NamedTuple

from git_agent.engine import folders, home
from git_agent.engine.run import Run
from git_agent.errors import RefusedError
from git_agent.evidence.events import Event
from git_agent.store.git import GitError
from git_agent.store.repo import Move, Repo

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class Target(NamedTuple):
    ref: str
    commit: str
    checkout: Repo | None
    """Where it is checked out, if anywhere."""

    @property
    def name(self) -> str:
        return self.ref.removeprefix("refs/heads/")


def target(repo: Repo, ref: str) -> Target:
    """A run that began on a detached HEAD goes to whatever is checked out now."""
    if home.is_shadow(repo):
        folders.catch_up(repo)
    ref = ref or repo.branch() or "HEAD"
    if not (commit := repo.resolve(ref)):
        name = ref.removeprefix("refs/heads/")
        raise RefusedError(
            f"The branch '{name}' that this run is for is gone. Create it again with `git branch`."
        )
    folder = next(
        (path for path, branch in repo.worktrees().items() if branch == ref and path.is_dir()), None
    )
    is_here = ref in ("HEAD", repo.branch()) and not repo.bare
    checkout = repo if is_here else Repo.discover(folder, env={}) if folder else None
    # During a rebase HEAD is detached, and the branch is about to be replaced.
    rebases = (
        path for under in ("", "worktrees/*/") for path in repo.common.glob(f"{under}rebase-*/head-name")
    )
    busy = checkout and any((checkout.git_dir / name).exists() for name in _UNDER_WAY)
    if busy or (not checkout and any(path.read_text().strip() == ref for path in rebases)):
        raise RefusedError(
            "A merge, rebase or cherry-pick is under way on the target. Finish or abort it first."
        )
    return Target(ref, commit, checkout)


def commit(repo: Repo, tree: str, parents: list[str], message: str) -> str:
    """A commit for the user's history, with their identity and, if they sign, their signature."""
    name, _, address = repo.user.removesuffix(">").partition(" <")
    known = repo.git.maybe("var", "GIT_AUTHOR_IDENT")
    git = repo.git if known else repo.git.using(f"user.name={name}", f"user.email={address}")
    options = [word for parent in parents for word in ("-p", parent)] + ["-S"] * repo.flag("commit.gpgsign")
    try:
        return git("commit-tree", *options, tree, stdin=message.encode(errors="replace"))
    except GitError as error:
        raise RefusedError(f"Nothing was changed, because the commit could not be made. {error}") from error


def land(run: Run, onto: Target, new: str, *events: Event) -> None:
    """Move the target to the commit and record the events: both or neither, whenever we die."""
    run.announce(new, onto.ref, *events)
    try:
        _advance(run, onto, new)
    except GitError as error:
        said = str(error).partition("failed: ")[2].removeprefix("error: ").removesuffix("Aborting").strip()
        raise RefusedError(f"Nothing was changed, because '{onto.name}' cannot be updated. {said}") from error
    run.record(*events)


def _advance(run: Run, onto: Target, new: str) -> None:
    reason = f"git agent: run {run.id}"
    if not onto.checkout:
        run.repo.move([Move(onto.ref, new, onto.commit)], reason)
        return
    if onto.checkout.resolve("HEAD") != onto.commit or onto.ref not in ("HEAD", onto.checkout.branch()):
        raise RefusedError(f"'{onto.name}' moved meanwhile, so nothing was changed. Try again.")
    run.repo.objects.sync()
    git = onto.checkout.git.using(f"branch.{onto.name}.mergeOptions=", GIT_REFLOG_ACTION=reason)
    safe = ("--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures")
    git("merge", "-q", "--ff-only", *safe, new)
