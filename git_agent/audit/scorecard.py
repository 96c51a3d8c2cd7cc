"""Scorecards from the latest runs whose evidence verifies. Each journal commit is verified once."""

from functools import partial
lazy from concurrent.futures import ThreadPoolExecutor

import msgspec

from git_agent import cache
from git_agent.audit.scratch import scratch
from git_agent.audit.trust import Trust, own_keys, trusted
from git_agent.audit.verify import verify_journal
from git_agent.engine import home, scorecard
from git_agent.engine.scorecard import Card, Sample
from git_agent.errors import UserError
from git_agent.evidence.journal import RUNS
from git_agent.store.repo import Repo

LATEST = 500
AT_A_START = 20
"""The most runs that are verified while another waits to start. The rest follow at later starts."""


class _Cache(msgspec.Struct):
    trust: str
    runs: dict[str, list[Sample]]
    """By run and journal commit."""


def load(repo: Repo, most_new: int | None = None) -> dict[tuple[str, str], Card]:
    latest = ("--sort=-committerdate", f"--count={LATEST}")
    listing = repo.git("for-each-ref", *latest, "--format=%(refname:lstrip=3) %(objectname)", RUNS)
    if not (journals := listing.splitlines()):
        return {}
    trust = trusted(repo, None).including(own_keys())
    # What was verified holds only while the same keys are trusted.
    keys = repr([entry for entry in trust.entries if entry in trust.valid(entry.key)])
    entry = f"scorecards/{home.label(repo.common)}.json"
    kept = cache.recall(entry, _Cache)
    known = kept.runs if kept and kept.trust == keys else {}
    if new := [journal for journal in journals if journal not in known][:most_new]:
        # Most of a verification is waiting for git.
        with scratch(repo) as view, ThreadPoolExecutor(4) as pool:
            known |= zip(new, pool.map(partial(_samples, view, trust=trust), new), strict=True)
    known = {journal: known[journal] for journal in journals if journal in known}
    if new:
        cache.keep(entry, _Cache(keys, known))
    return scorecard.cards(sample for samples in known.values() for sample in samples)


def _samples(repo: Repo, journal: str, trust: Trust) -> list[Sample]:
    run, tip = journal.split(" ")
    try:
        _, state, problems = verify_journal(repo, run, tip, trust)
    except UserError:  # A later format, or objects that this clone lacks.
        return []
    return scorecard.samples(state.events) if state and not problems else []
