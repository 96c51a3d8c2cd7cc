"""How each provider has done in each role, and whom that recommends. Pure: runs in, figures out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import sqrt
from statistics import median

from msgspec import Struct

from git_agent.evidence.events import Denied, Event, Resumed, RolledBack, Step
from git_agent.providers.registry import MOCK
from git_agent.workflow.model import PERSON, SUSPEND

FEWEST = 5
"""Visits that it takes to have a record at all."""
# Before any evidence, a provider counts as if it had done well in three visits of four.
_PRIOR_GOOD, _PRIOR = 3, 4


class Sample(Struct, array_like=True):
    """One visit of a provider to a role, with all its attempts."""

    id: str
    role: str
    provider: str
    first_attempt: bool
    false_claim: bool = False
    violation: bool = False
    failed_checks: bool = False
    intervention: bool = False
    cost_usd: float | None = 0
    seconds: float = 0


class Card(Struct):
    """Numbers of visits, and medians for one visit."""

    role: str
    provider: str
    visits: int
    first_attempt: int
    false_claims: int
    violations: int
    failed_checks: int
    interventions: int
    good: int
    """Accepted at the first attempt, with no failed check or intervention after it."""
    cost_usd: float | None
    cost_visits: int
    """Those whose cost is known."""
    seconds: float


Cards = Mapping[tuple[str, str], Card]
"""By role and provider."""


def samples(events: Sequence[Event]) -> list[Sample]:
    """None from a run in which a mock took part: the others worked on made-up ground."""
    mocked = any(e.seat.vendor.startswith(MOCK) for e in events if isinstance(e, Step) and e.seat)
    return [] if mocked else _visits(events)


def _visits(events: Sequence[Event]) -> list[Sample]:
    found: list[Sample] = []
    retrying: dict[tuple[str, int, str], Sample] = {}
    made: dict[int, Sample] = {}
    latest = writer = None
    for seq, event in enumerate(events):
        match event:
            case Step(seat=seat) if seat:
                key = event.role, event.visit, seat.provider
                if not (latest := retrying.pop(key, None)):
                    clean = event.turns <= 1 and not event.offences
                    found.append(latest := Sample(event.id, event.role, seat.provider, clean))
                _add(latest, event)
                made[seq] = latest
                if event.offences:
                    retrying[key] = latest
                elif event.changed:
                    writer = latest
            case Step(role=role, status=status) if writer:
                writer.intervention |= role == PERSON
                writer.failed_checks |= status == "failed"
            case RolledBack(to=to):
                _blame(next((sample for at, sample in made.items() if at > to), None))
            case Denied(kind=kind):
                _blame(writer if kind == "merge" else latest if kind != "shell" else None)
            # An answer to an agent's own question, or to an outage, corrects nobody.
            case Resumed() if (event.hint or event.allow) and not _was_asked_for(events[seq - 1]):
                _blame(latest if retrying else writer or latest)
    return found


def _add(sample: Sample, step: Step) -> None:
    rules = {offence.rule for offence in step.offences}
    sample.false_claim |= "false-claim" in rules
    sample.violation |= bool(rules - {"false-claim"})
    cost = step.usage.cost_usd
    sample.cost_usd = None if cost is None or sample.cost_usd is None else sample.cost_usd + cost
    sample.seconds += step.seconds


def _blame(sample: Sample | None) -> None:
    if sample:
        sample.intervention = True


def _was_asked_for(event: Event) -> bool:
    if isinstance(event, Step):
        return event.status == SUSPEND or bool(event.question)
    return getattr(event, "kind", "") in ("suspend", "provider")


def cards(found: Iterable[Sample]) -> dict[tuple[str, str], Card]:
    groups: dict[tuple[str, str], dict[str, Sample]] = defaultdict(dict)
    for sample in found:
        # A fork repeats its parent's steps.
        groups[sample.role, sample.provider].setdefault(sample.id, sample)
    return {key: _card(*key, list(groups[key].values())) for key in sorted(groups)}


def _card(role: str, provider: str, group: list[Sample]) -> Card:
    costs = [sample.cost_usd for sample in group if sample.cost_usd is not None]
    return Card(
        role,
        provider,
        visits=len(group),
        first_attempt=sum(s.first_attempt for s in group),
        false_claims=sum(s.false_claim for s in group),
        violations=sum(s.violation for s in group),
        failed_checks=sum(s.failed_checks for s in group),
        interventions=sum(s.intervention for s in group),
        good=sum(s.first_attempt and not (s.failed_checks or s.intervention) for s in group),
        cost_usd=median(costs) if costs else None,
        cost_visits=len(costs),
        seconds=median(sample.seconds for sample in group),
    )


def best(role: str, providers: Sequence[str], known: Cards) -> str:
    """The first of the providers, unless a later one is better by more than the doubt about both."""

    def belief(provider: str) -> tuple[float, float]:
        """The mean and variance of a beta distribution over its share of good visits."""
        card = known.get((role, provider))
        good, visits = (card.good, card.visits) if card and card.visits >= FEWEST else (0, 0)
        mean = (good + _PRIOR_GOOD) / (visits + _PRIOR)
        return mean, mean * (1 - mean) / (visits + _PRIOR + 1)

    chosen = providers[0]
    for other in providers[1:]:
        (mean, doubt), (other_mean, other_doubt) = belief(chosen), belief(other)
        if other_mean - mean > sqrt(doubt + other_doubt):
            chosen = other
    return chosen
