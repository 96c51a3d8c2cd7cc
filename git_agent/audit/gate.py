"""`verify BASE..HEAD`: keys and policy from the base, and evidence from here or from the remote."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from git_agent.audit import sources
from git_agent.audit.coverage import Cover, Coverage
from git_agent.audit.finder import Finder
from git_agent.audit.history import History
from git_agent.audit.problem import Problem
from git_agent.audit.remote import Remote
from git_agent.audit.sources import Sources
from git_agent.audit.trust import Trust, trusted_at
from git_agent.config import POLICY_FILE, SIGNERS_FILE, Policy, parse_policy
from git_agent.errors import UserError
from git_agent.store.git import GitError
from git_agent.store.repo import Repo


class Outcome(NamedTuple):
    base: str
    head: str
    policy: Policy
    trust: Trust
    commits: int
    covers: list[Cover]

    @property
    def problems(self) -> list[Problem]:
        return list(dict.fromkeys(problem for cover in self.covers for problem in cover.problems))


def ends(repo: Repo, span: str, remote: Remote | None) -> tuple[str, str]:
    """The two commits, with enough history fetched to tell what lies between them."""
    names = [name or "HEAD" for name in re.split(r"\.\.\.?", span, maxsplit=1)]
    found = [repo.resolve(name) or _fetched(name, remote) for name in names]
    if _is_shallow(repo) and not (found[0] and found[1] and _is_a_line(repo, found[0], found[1])):
        problem = "This clone is shallow, so the range cannot be told"
        if not remote:
            raise UserError(f"{problem}, and there is no remote to ask. Clone with the whole history.")
        try:
            remote.download([ref for ref in remote.refs if ref.startswith("refs/heads/")][:1], "--unshallow")
        except GitError as error:
            raise UserError(f"{problem}. Run `git fetch --unshallow`. {error}") from error
        if _is_shallow(repo):
            raise UserError(f"{problem}, and '{remote.name}' has no more. Clone with the whole history.")
    base, head = (id or repo.require(name) for id, name in zip(found, names, strict=True))
    return base, head


def _fetched(name: str, remote: Remote | None) -> str | None:
    """A clone of one branch lacks the others, whether they are named by branch or by commit."""
    if not remote:
        return None
    branch = "refs/heads/" + re.sub(rf"^(refs/heads/|(refs/remotes/)?{re.escape(remote.name)}/)", "", name)
    with suppress(GitError):
        if id := name if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", name) else remote.refs.get(branch):
            remote.download([id if id == name else branch])
            return remote.repo.resolve(id)
    return None


def _is_shallow(repo: Repo) -> bool:
    return (repo.common / "shallow").exists()


def _is_a_line(repo: Repo, base: str, head: str) -> bool:
    """Whether the range is a row of commits on top of the base, which no cut-off history can change."""
    rows = [row.split() for row in repo.git("rev-list", "--parents", head, f"^{base}").splitlines()]
    return all(len(row) == 2 for row in rows) and (rows[-1][1] if rows else head) == base


def verify_range(
    repo: Repo, base: str, head: str, remote: Remote | None, signers: Path | None, at: float | None = None
) -> Outcome:
    """`repo` is a scratch view."""
    policy, trust = parse_policy(repo.file(base, POLICY_FILE)), trusted_at(repo, base, signers, at)
    history = History(repo, head, base)
    if not history.commits:
        return Outcome(base, head, policy, trust, 0, [])
    if not trust.source:
        raise UserError(
            f"The base, {base[:12]}, has no {SIGNERS_FILE}, so no key is trusted. "
            "Commit one there with `git agent init`, or name one with --signers."
        )
    # The remote's notes hold every run, so they are the last resort.
    for places in [Sources(repo), *(Sources(repo, remote, with_notes=n) for n in (False, True) if remote)]:
        coverage = Coverage(history, finder := Finder(places, trust), trust, policy, base)
        outcome = Outcome(base, head, policy, trust, len(history.commits), coverage.covers())
        # A note can be older than the run's journal, which may take it back.
        runs = {delivery.run for cover in outcome.covers for delivery in cover.deliveries}
        if not outcome.problems and all(places.journals(run) for run in runs):
            return outcome
    for id in (cover.commit for cover in outcome.covers if cover.problems):
        for run in (run for run in coverage.runs(id) if run in finder.unreadable):
            raise finder.unreadable[run]
        lacking = [run for run in sources.trailers(history.commits[id].message) if not finder.copies.get(run)]
        if lacking and not remote:
            raise UserError(
                f"{id[:12]} names run {lacking[0]}, which is not here. Push or fetch its evidence."
            )
    return outcome
