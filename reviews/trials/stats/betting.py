"""A betting e-process: evidence that a change helps or harms, valid however often anyone looks.

Each observation is a score Z in [-1, 1] whose mean is zero when the change does nothing. Four gamblers stake fixed
shares of their wealth on Z being positive. By Ville's inequality, their mean wealth ever reaches 20 in at most 5% of
trials of a change that does nothing. Four more bet the other way. Time runs along the last axis of every array.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Verdict = Literal["helps", "harms", "inconclusive"]

BETS = np.array([0.1, 0.2, 0.4, 0.8])
THRESHOLD = 20.0
_EFFECTS = np.arange(-100, 101) / 100


class Reading(NamedTuple):
    verdict: Verdict
    used: int  # observations: all of them, or up to the verdict
    helps: float  # the e-values at that point
    harms: float


class Interval(NamedTuple):
    low: float
    high: float


def paired_scores(with_change: ArrayLike, without: ArrayLike) -> Floats:
    differences: Floats = np.asarray(with_change, dtype=float) - np.asarray(without, dtype=float)
    return np.clip(differences, -1, 1)


def unpaired_scores(got_change: ArrayLike, successes: ArrayLike) -> Floats:
    """The coin times the surprise. The expectation uses earlier runs only, so it cannot know the coin."""
    outcomes = np.asarray(successes, dtype=float)
    earlier = np.cumsum(outcomes, axis=-1) - outcomes
    expected = (earlier + 1) / (np.arange(outcomes.shape[-1]) + 2)
    scores: Floats = np.where(got_change, 1.0, -1.0) * (outcomes - expected)
    return scores


def log_wealth(scores: Floats) -> Floats:
    """Each gambler's log wealth after each observation; gamblers are the first axis."""
    return np.cumsum(np.log1p(np.multiply.outer(BETS, scores)), axis=-1)


def mean_wealth(logs: Floats) -> Floats:
    # The cap only prevents overflow: it lies far above the threshold.
    mean: Floats = np.exp(np.minimum(logs, 600)).mean(axis=0)
    return mean


def e_values(scores: Floats) -> Floats:
    return mean_wealth(log_wealth(scores))


def read(scores: Floats) -> Reading:
    """The first verdict is final: what comes after it is not read."""
    if not len(scores):
        return Reading("inconclusive", 0, 1.0, 1.0)
    helps, harms = e_values(scores), e_values(-scores)
    decided = np.flatnonzero(np.maximum(helps, harms) >= THRESHOLD)
    if not len(decided):
        return Reading("inconclusive", len(scores), float(helps[-1]), float(harms[-1]))
    at = int(decided[0])
    return Reading("helps" if helps[at] >= THRESHOLD else "harms", at + 1, float(helps[at]), float(harms[at]))


def intervals(scores: Floats, *, paired: bool, after: Sequence[int]) -> list[Interval | None]:
    """The 90% anytime interval for a constant effect after each given count. None when no effect fits."""
    at = np.asarray(after, dtype=int) - 1
    rows = range(len(_EFFECTS))

    @cache
    def refuted(row: int, side: int) -> NDArray[np.bool_]:
        mean = _EFFECTS[row] if paired else _EFFECTS[row] / 2
        return mean_wealth(log_wealth(side * (scores - mean) / (1 + abs(mean)))[:, at]) >= THRESHOLD

    def interval(column: int) -> Interval | None:
        # The larger the supposed effect, the less is won by betting above it and the more by betting below.
        low = bisect_left(rows, True, key=lambda row: not refuted(row, 1)[column])
        high = bisect_left(rows, True, key=lambda row: bool(refuted(row, -1)[column])) - 1
        return Interval(float(_EFFECTS[low]), float(_EFFECTS[high])) if low <= high else None

    return list(map(interval, range(len(at))))
