"""The git remote, which is all that a cluster's workers share."""

from collections.abc import Collection
from pathlib import Path

from git_agent.config import data_home
from git_agent.engine.run import lock_file
from git_agent.errors import UserError
from git_agent.evals.work import Outcome, Spend, Work
from git_agent.evidence.chain import digest
from git_agent.store.git import Git, GitError
from git_agent.store.repo import Repo
from git_agent.workspace import lock
from git_agent.workspace.files import remove

FETCH = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


def url_of(repo: Repo, name: str) -> str:
    """The URL of a remote, which may also be given as a URL or a path."""
    url = repo.git.maybe("remote", "get-url", "--", name) or name
    if (repo.top / url).exists():
        return str((repo.top / url).resolve())
    if ":" not in url:
        raise UserError(f"Workers need a git remote, and there is none at '{url}'. Name one with --remote.")
    return url


def _listed(repo: Repo, url: str, *patterns: str) -> dict[str, str]:
    rows = (line.split("\t") for line in repo.git("ls-remote", "--refs", "--", url, *patterns).splitlines())
    return {ref: tip for tip, ref in rows}


def require(repo: Repo, url: str, commits: Collection[str]) -> None:
    """Workers can start only from what the remote has, and we publish nobody's commits unasked."""
    if not commits:
        return
    tips = "".join(f"{tip}\n" for tip in {*_listed(repo, url, "refs/heads/*", "refs/tags/*").values()})
    if tips:
        repo.git(*FETCH, "--stdin", "--", url, stdin=tips.encode())
    excluded = "".join(f"^{tip}\n" for tip in tips.split()).encode()
    for commit in commits:
        if repo.git("rev-list", "-1", "--stdin", commit, stdin=excluded):
            raise UserError(f"The remote does not have {commit[:12]}, where the work starts. Push it first.")


def fetch(repo: Repo, url: str, refs: list[str], *, force: bool = False) -> None:
    if present := [ref for ref in _listed(repo, url, *refs) if ref in refs]:
        repo.git(*FETCH, "--atomic", "--", url, *(f"{'+' * force}{ref}:{ref}" for ref in present))


def push(repo: Repo, url: str, refs: list[str]) -> None:
    """All or none, and never by force: of two workers that did the same work, only one delivers."""
    if not (present := repo.refs(*refs)):
        return
    try:
        repo.git(
            "push",
            "-q",
            "--atomic",
            "--no-follow-tags",
            "--recurse-submodules=no",
            "--",
            url,
            *(f"{r}:{r}" for r in present),
        )
    except GitError:
        if not _is_overtaken(repo, url, refs[0]):
            raise


def _is_overtaken(repo: Repo, url: str, ref: str) -> bool:
    """Whether the remote has something under this ref that we lack."""
    theirs = _listed(repo, url, ref).get(ref)
    return theirs is not None and not repo.is_ancestor(theirs, ref)


def clone(url: str, folder: Path, commits: Collection[str]) -> Repo:
    """This machine's clone of a repository, under that folder, with these commits in it."""
    top = (
        folder
        / digest(url.encode())[:12]
        / (url.rstrip("/").rpartition("/")[2].removesuffix(".git") or "repo")
    )
    with lock.held(top.parent / ".lock", wait=True):
        if not top.exists():
            remove(draft := top.with_name(".draft"))
            Git(top.parent)("clone", "-q", "--no-checkout", "--origin=origin", "--", url, str(draft))
            draft.rename(top)
        repo = Repo.discover(top, env={})
        if not all(map(repo.resolve, commits)):
            repo.git("fetch", "-q", "--force", "--tags", "--prune", "origin")
    return repo


def perform(url: str, work: Work, share: Spend) -> Outcome:
    """On a worker: take what the remote has of this work, do the rest, and deliver it."""
    repo, refs = clone(url, data_home() / "cluster", work.commits()), work.refs()
    with lock.held(lock_file(repo, f"work-{digest(refs[0].encode())[:16]}"), wait=True):
        if _is_overtaken(repo, url, refs[0]):
            work.tidy(repo)
            fetch(repo, url, refs, force=True)
        outcome = work.perform(repo, share)
        if not outcome.held:
            push(repo, url, refs)
            work.tidy(repo)
    return outcome
