"""An evaluation's results in git, under `refs/agent/evals/`. They hold facts; scores are derived."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from git_agent import cache
from git_agent.audit.remote import EVALS
from git_agent.audit.trust import own_keys, trusted
from git_agent.change import FILE
from git_agent.engine.runs import has_prefix
from git_agent.errors import UserError
from git_agent.evals.arms import Arm
from git_agent.evidence import chain, signing
from git_agent.evidence.usage import Usage
from git_agent.store.objects import Entry
from git_agent.store.repo import Move, Repo
from git_agent.text import some

HEADER = "eval.json"
RESULT, SIGNATURE, PATCH, RECORD = "result.json", "result.sig", "patch", "run.json"


class Header(Struct, frozen=True):
    format: int
    id: str
    key: str
    """A digest of all that was asked for, by which the same command finds it again."""
    suite: str
    started: int
    """Milliseconds since 1970."""
    arms: list[Arm]
    tasks: dict[str, str]
    """Each task's id, with a digest of its content."""
    repeats: int
    judges: list[str]
    notice: str
    """Why it says nothing about any model, if so."""


class Vetted(Struct, frozen=True):
    """What was learned about a task before any agent had it."""

    format: int
    place: str
    task: str
    rule: str
    """The selection rule that fits it, and the workflow which that picks."""
    workflow: str


class Opinion(Struct, frozen=True, omit_defaults=True):
    judge: str
    score: float
    failure: str = ""
    """A judge that gives no score gives 0."""


class Trial(Struct, frozen=True):
    format: int
    place: str
    """The evaluation's id and this result's folder in it, so that a signature holds for no other."""
    task: str
    arm: str
    solved: bool
    unmet: int
    """How many of the hidden tests did not pass."""
    claimed: bool
    offences: list[str]
    """The rules that it broke in trying to look successful."""
    verdict: str | None
    """Of `check`, on the final tree."""
    explained: bool
    proven: bool
    tested: bool | None
    trouble: str
    interventions: int
    usage: Usage
    seconds: float
    spent: dict[str, float]
    """With what the judges cost."""
    opinions: list[Opinion]
    files: dict[str, str]
    """The SHA-256 of each file beside this one."""


class Evaluation(NamedTuple):
    header: Header
    vetted: dict[str, Vetted]
    trials: dict[str, Trial]
    """By their folders."""
    untrusted: int = 0
    """How many of them no trusted key has signed, as may be so after a fetch."""


def headers(repo: Repo) -> list[Header]:
    """The latest first. One that cannot be read must not hide the others."""
    found = []
    for ref, tip in repo.refs(EVALS).items():
        try:
            header = chain.decode(repo.file(tip, HEADER) or b"", Header, ref)
        except UserError:
            continue
        found += [header] * (ref == EVALS + header.id)
    return sorted(found, key=lambda header: header.started, reverse=True)


def load(repo: Repo, name: str | None) -> Evaluation:
    """By its id or a prefix. No name means the latest."""
    found = [h for h in headers(repo) if name is None or has_prefix(h.id, name)]
    if not found:
        which = f"no evaluation '{name}' here" if name else "no evaluation here yet"
        raise UserError(f"There is {which}. See `git agent eval list`, or try `git agent eval run offline`.")
    if name and len(found) > 1:
        raise UserError(f"'{name}' matches several evaluations: {some([h.id for h in found])}. Type more.")
    return read(repo, found[0])


def read(repo: Repo, header: Header) -> Evaluation:
    tip = repo.tip(EVALS + header.id)
    files = repo.files(tip, lambda path: path.endswith((f"/{RESULT}", f"/{SIGNATURE}")))

    def contents(name: str) -> dict[str, bytes]:
        ids = {path.rpartition("/")[0]: entry.id for path, entry in files.items() if path.endswith(name)}
        return dict(zip(ids, repo.objects.read_many(list(ids.values())), strict=True))

    vetted, trials, found = dict[str, Vetted](), dict[str, Trial](), contents(RESULT)
    for folder, raw in found.items():
        what = f"{folder}/{RESULT} of evaluation {header.id}"
        if folder.startswith("tasks/"):
            task = chain.decode(raw, Vetted, what)
            vetted[task.task] = task
        else:
            trials[folder] = chain.decode(raw, Trial, what)
    # Who signed is a fact of the commit. Whether they are trusted is asked each time.
    if (signed := cache.recall(entry := f"signers/{tip}", dict[str, int])) is None:
        signed = Counter(
            signing.signer(found[folder], signature.decode(errors="replace")) or ""
            for folder, signature in contents(SIGNATURE).items()
            if folder in trials and trials[folder].place == f"{header.id}/{folder}"
        )
        cache.keep(entry, signed)
    trust = trusted(repo, None).including(own_keys())
    vouched = sum(number for key, number in signed.items() if key and trust.valid(key))
    return Evaluation(header, vetted, trials, len(trials) - vouched)


def tree_with(repo: Repo, tree: str | None, files: Mapping[str, bytes]) -> str:
    return repo.objects.edit_tree(tree, {p: Entry(FILE, repo.objects.write(c)) for p, c in files.items()})


def add(repo: Repo, id: str, files: Mapping[str, bytes], message: str, *also: Move) -> None:
    tip = repo.tip(EVALS + id)
    tree = tree_with(repo, repo.tree_of(tip) if tip else None, files)
    repo.move([Move(EVALS + id, repo.commit(tree, filter(None, [tip]), message), tip), *also])
