"""The changes that a verified run stands for, and whether a commit holds one of them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from git_agent.audit.problem import Problem
from git_agent.checks.detect import detected
from git_agent.config import Policy
from git_agent.evidence.events import Merged, RolledBack
from git_agent.judge.tests import TEST
from git_agent.judge.verdict import BEST_FIRST
from git_agent.state.run import State
from git_agent.store.repo import Repo

_STRICTEST_FIRST = ("provider", "model", "conversation")


class Delivery(NamedTuple):
    state: State
    kind: Literal["run", "check", "revert"]
    base: str
    head: str
    undone_by: Delivery | None = None
    """For a merge that was rolled back, its revert; for a revert, the merge that came after."""
    is_current: bool = True

    @property
    def run(self) -> str:
        return self.state.start.run


def deliveries(repo: Repo, state: State) -> list[Delivery]:
    """The latest first."""
    found = _change(repo, state) if state.has_changes else []
    later = None
    for seq, event in reversed(list(enumerate(state.events))):
        if isinstance(event, RolledBack) and event.revert:
            parent = repo.objects.commit(event.revert).parents[0]
            found.append(later := Delivery(state, "revert", parent, event.revert, later, later is None))
        elif isinstance(event, Merged) and later is None and state.now.merged:
            later = found[0]
        elif isinstance(event, Merged):
            revert = later if later and later.kind == "revert" else None
            then = _change(repo, State(state.events[: seq + 1]))
            found += [one._replace(undone_by=revert, is_current=False) for one in then]
            later = found[-len(then)]
    return found


def _change(repo: Repo, state: State) -> list[Delivery]:
    """From the base, and from each later commit of the target that a person merged into the run."""
    start, head = state.start, state.now.head
    merges = repo.git("rev-list", "--merges", "--parents", head, f"^{start.base}").splitlines()
    bases = [id for row in merges for id in row.split()[2:] if repo.is_ancestor(start.base, id)]
    return [
        Delivery(state, "check" if start.is_check else "run", base, head) for base in (*bases, start.base)
    ]


def applied(repo: Repo, old: str, new: str, onto: str) -> str | None:
    """The tree `onto` with the change between two commits made to it, if that goes without conflict."""
    tree, conflicts = repo.merge_trees(repo.tree_of(old), onto, repo.tree_of(new))
    return None if conflicts else tree


def override(state: State) -> str:
    """The reason that a person gave for merging the present tree whatever its verdict."""
    last = next((one for one in reversed(state.now.approvals) if one.kind == "merge"), None)
    return last.override.strip() if last and (state.now.merged or state.now.proposed) else ""


def objections(repo: Repo, delivery: Delivery, policy: Policy, base: str) -> Iterator[Problem]:
    """Why the delivery is not enough for the policy at the base of a range."""
    state, name = delivery.state, f"Run {delivery.run}"
    if delivery.kind == "revert":
        return
    verdict, required = state.verdict, policy.verify.require
    if verdict is None or (verdict != "blocked" and not state.delivered()):
        was_undone = any(isinstance(event, RolledBack) for event in state.events) and not state.now.cancelled
        rule, how = ("rolled-back", "was rolled back") if was_undone else ("verdict", f"is {state.name}")
        yield Problem(rule, f"{name} {how}, and has no verdict.")
    elif BEST_FIRST.index(verdict) > BEST_FIRST.index(required) and not override(state):
        why = state.findings()[0].message
        yield Problem("verdict", f"{name} is {verdict}, and the base asks for {required}: {why}")
    if weaker := list(_weaker(repo, state.start.policy, policy, base)):
        remedy = "Judge the change under that with `git agent check BASE..HEAD --sign`."
        yield Problem("policy", f"{name} was not held to the base's {', '.join(weaker)}. {remedy}")


def _weaker(repo: Repo, pinned: Policy, policy: Policy, base: str) -> Iterator[str]:
    """The settings in which the pinned policy may ask for less."""
    for name in dict.fromkeys([TEST, *policy.checks]):
        wanted, used = policy.commands(name), pinned.commands(name)
        if name == TEST and (name in policy.checks) != (name in pinned.checks):
            found = detected(repo, base)
            wanted, used = (wanted, found) if name in policy.checks else (found, used)
        # One more test command could supply the proof that the base's do not give.
        if any(command not in used for command in wanted) or (name == TEST and len(used) != len(wanted)):
            yield f"`checks.{name}`"
    if pinned.setup != policy.setup:
        yield "`setup`"
    if pinned.paths != policy.paths:
        yield "`paths`"
    for key in ("held_out", "sensitive"):
        ours, theirs = getattr(pinned, key), getattr(policy, key)
        # With `!`, order matters and a pattern more can match less.
        if ours != theirs and (set(theirs) - set(ours) or any(p.startswith("!") for p in ours)):
            yield f"`{key}`"
    if _STRICTEST_FIRST.index(pinned.independence) > _STRICTEST_FIRST.index(policy.independence):
        yield "`independence`"
