"""Listing runs, and finding the run or step that a name means."""

import msgspec

from git_agent.engine.home import Home
from git_agent.engine.run import Run, is_driven, landings
from git_agent.errors import UserError
from git_agent.evidence.events import Step
from git_agent.evidence.journal import RUNS
from git_agent.state.summary import Summary, summarize
from git_agent.store.repo import Repo
from git_agent.text import one_line, some


def summaries(repo: Repo) -> list[Summary]:
    """Every run, the latest first."""
    listing = repo.git.raw("for-each-ref", "--format=%(refname:lstrip=3)%00%(contents:body)%00", RUNS)
    fields = listing.split(b"\0")
    landing = {path.stem for path in landings(repo)}
    found = []
    for name, body in zip(fields[:-1:2], fields[1::2], strict=True):
        run = name.strip().decode(errors="replace")
        try:
            summary = msgspec.json.decode(body, type=Summary)
        except msgspec.DecodeError, UnicodeDecodeError:
            summary = _derived(repo, run)
        summary = _derived(repo, run) if run in landing or summary.id != run else summary
        if summary.state == "paused" and is_driven(repo, run):
            summary.state = "running"
        found.append(summary)
    return sorted(found, key=lambda summary: summary.started, reverse=True)


def _derived(repo: Repo, id: str) -> Summary:
    try:
        run = Run(repo, id)
    except UserError as error:
        return Summary(id, "", "blocked", None, one_line(str(error)), 0)
    return summarize(run.state, run.nodes[0].time)


def _normal(name: str) -> str:
    """Crockford's Base32 has no case, and reads these letters as digits."""
    return name.upper().translate(str.maketrans("OIL", "011"))


def matching(repo: Repo, name: str) -> list[str]:
    is_id = name.isascii() and name.isalnum()
    return [ref.removeprefix(RUNS) for ref in repo.refs(f"{RUNS}{_normal(name)}*")] if is_id else []


def resolve(home: Home, name: str | None, *, to_act: bool = False) -> str:
    """The id that a name or prefix means. No name means this worktree's run, or the latest.

    The record of a `check` can be looked at, but nobody means it when they act.
    """
    if name is None:
        latest = (one.id for one in summaries(home.repo) if not (to_act and one.workflow == "check"))
        if found := home.run or next(latest, ""):
            return found
        raise UserError('There are no runs here yet. Start one with `git agent run "TASK"`.')
    ids = matching(home.repo, name.removeprefix("agent/"))
    if len(ids) > 1:
        raise UserError(f"'{name}' matches several runs: {some(ids)}. Type more of the id.")
    if not ids:
        raise UserError(f"There is no run '{name}' here. `git agent list` shows the runs.")
    return ids[0]


def load(home: Home, name: str | None, *, to_act: bool = False) -> Run:
    return Run(home.repo, resolve(home, name, to_act=to_act))


def has_prefix(id: str, name: str) -> bool:
    return bool(name) and id.startswith(_normal(name))


def steps_named(repo: Repo, name: str) -> dict[str, tuple[Run, int]]:
    """Each step whose id begins so, with the run that made it and the number of its event."""
    found: dict[str, tuple[Run, int]] = {}
    prefix = _normal(name)
    # A fork repeats its parent's steps, and the parent is the older of the two.
    for summary in summaries(repo) if name else ():
        ids = [prefix] if summary.step_ids is None else summary.step_ids
        if summary.workflow and any(id.startswith(prefix) for id in ids):
            run = Run(repo, summary.id)
            for seq, event in enumerate(run.state.events):
                if isinstance(event, Step) and event.id.startswith(prefix):
                    found[event.id] = run, seq
    return found


def find_step(home: Home, name: str) -> tuple[Run, int]:
    found = steps_named(home.repo, name)
    if len(found) > 1:
        raise UserError(f"'{name}' matches several steps: {some(list(found))}. Type more of the id.")
    if not found and matching(home.repo, name):
        raise UserError(f"'{name}' is a run, and this needs a step. `git agent log {name}` shows their ids.")
    if not found:
        raise UserError(f"There is no run or step '{name}' here. `git agent list` and `log` show them.")
    return found.popitem()[1]
