"""Means with 95% intervals. The task is the unit, since repeats of one task are not independent."""

import random
from collections.abc import Callable, Sequence
from functools import lru_cache
from math import comb, sqrt
from operator import itemgetter
from statistics import NormalDist, fmean, quantiles
from typing import TypedDict

_Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 1000


class Estimate(TypedDict):
    mean: float
    low: float | None
    high: float | None
    tasks: int


def _estimate(values: Sequence[float], *ends: float) -> Estimate:
    low, high = (round(end, 6) for end in ends) if ends else (None, None)
    return {"mean": round(fmean(values), 6), "low": low, "high": high, "tasks": len(values)}


def share(values: Sequence[float]) -> Estimate | None:
    """For values from 0 to 1: Wilson's interval, which errs wide for those that lie in between."""
    if not values:
        return None
    mean, weight = fmean(values), _Z**2 / len(values)
    spread = sqrt(weight * max(mean * (1 - mean), 0) + weight**2 / 4)
    low, high = ((mean + weight / 2 + way * spread) / (1 + weight) for way in (-1, 1))
    return _estimate(values, max(0.0, low), high)


def amount(values: Sequence[float]) -> Estimate | None:
    """For any values: a seeded bootstrap. One value has no interval."""
    if len(values) < 2:
        return _estimate(values) if values else None
    cuts = quantiles((fmean(resample(values)) for resample in _resamples(len(values))), n=40)
    return _estimate(values, cuts[0], cuts[-1])


@lru_cache(1)
def _resamples(size: int) -> list[Callable[[Sequence[float]], Sequence[float]]]:
    """Drawing takes longer than all else in a report, and its figures are over the same tasks."""
    chance, places = random.Random(0), list(range(size))
    return [itemgetter(*chance.choices(places, k=size)) for _ in range(_RESAMPLES)]


def sign_test(differences: Sequence[float]) -> float:
    """How often chance alone would split the tasks this unevenly."""
    wins, losses = sum(d > 1e-9 for d in differences), sum(d < -1e-9 for d in differences)
    tail = sum(comb(wins + losses, n) for n in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << wins + losses))
