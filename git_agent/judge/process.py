"""What the steps of a run say about it: discarded attempts, reviews and risky areas."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from git_agent.evidence.events import Started, Step
from git_agent.evidence.facts import Test
from git_agent.evidence.finding import Finding
from git_agent.judge.tests import MayEdit
from git_agent.text import some
from git_agent.workflow.model import PERSON, SUSPEND, Workflow

_APPROVES = re.compile(r"approved?|accept(ed)?|pass(ed)?|lgtm|ok|good|safe|secure|clean", re.I)
_OBJECTS = re.compile(r"reject|fail|den[iy]|change|need|block|fix|revis|unsafe|insecure|veto|^no", re.I)


def may_edit(workflow: Workflow, steps: Sequence[Step]) -> MayEdit:
    def is_free(step: Step) -> bool:
        role = workflow.roles.get(step.role)
        widened = any(finding.rule == "scope-widened" for finding in step.findings)
        return (
            role is None or widened or not set(role.writes or ()) <= {"source", "spec", "handoff", "memory"}
        )

    changed = {path for step in steps if is_free(step) for path in step.changed}

    def allowed(test: Test) -> bool:
        return test.file in changed if test.inline else bool(changed)

    return allowed


def discarded(attempts: Sequence[Step]) -> Iterator[Finding]:
    for step in attempts:
        why = some([offence.message for offence in step.offences], 3)
        message = f"An attempt by '{step.role}' was discarded: {why}"
        yield Finding("discarded-attempt", "reviewable", message, step.offences[0].path, step=step.id)


def noted(steps: Sequence[Step]) -> Iterator[Finding]:
    for step in steps:
        yield from (replace(finding, step=step.id) for finding in step.findings)


def approves(workflow: Workflow, review: Step) -> bool:
    """A status approves by its name, or by being the only one that does not send the work back."""
    author = workflow.roles[review.role].reviews
    onward = [s for s, edge in workflow.graph[review.role].items() if not {author, SUSPEND} & {*edge.targets}]
    if _APPROVES.fullmatch(review.status):
        return True
    return not _OBJECTS.search(review.status) and [s for s in onward if not _OBJECTS.search(s)] == [
        review.status
    ]


def reviews(start: Started, steps: Sequence[Step], tree: str) -> Iterator[Finding]:
    latest = {step.role: step for step in steps}
    for name, role in start.workflow.roles.items():
        review = latest.get(name)
        authors = [step for step in steps if step.role == role.reviews]
        if not authors or (role.security and review is None):
            continue
        if review is None:
            yield Finding(
                "review-missing", "reviewable", f"'{name}' has not reviewed the work of '{role.reviews}'."
            )
        elif not approves(start.workflow, review):
            message = f"The last review by '{name}' ended with '{review.status}'."
            yield Finding("review-rejected", "risky", message, step=review.id)
        elif review.before != tree:
            message = f"The change was edited after '{name}' reviewed it."
            yield Finding("review-outdated", "reviewable", message, step=review.id)
        elif any(_same_agent(review, author, start.policy.independence) for author in authors):
            message = f"'{name}' and '{role.reviews}' had the same {start.policy.independence}."
            yield Finding("review-not-independent", "reviewable", message, step=review.id)


def _same_agent(review: Step, author: Step, independence: str) -> bool:
    if not (review.seat and author.seat) or review.seat.vendor != author.seat.vendor:
        return False
    models = review.seat.model, author.seat.model
    other_model = all(models) and models[0] != models[1]
    return not (independence == "conversation" or (independence == "model" and other_model))


def risky_area(start: Started, steps: Sequence[Step]) -> Iterator[Finding]:
    """Work in a risky area needs a security review that comes after it."""
    unreviewed = ["the task"] if start.risky else []
    for step in steps:
        role = start.workflow.roles.get(step.role)
        if role and role.security and approves(start.workflow, step):
            unreviewed = []
        elif step.role != PERSON:
            unreviewed += step.sensitive or ["the task"] * (start.risky and bool(step.changed))
    if unreviewed:
        areas = some(list(dict.fromkeys(unreviewed)))
        message = f"This touches a risky area ({areas}) and has no security review. `-w secure` has one."
        yield Finding("risky-area", "risky", message)
