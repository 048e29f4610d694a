"""The estimated effect, as it stood after some number of runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from reviews.trials.stats import betting
from reviews.trials.stats.ordering import Result, tally


class Moment(NamedTuple):
    runs: int = 0
    estimate: float | None = None
    interval: betting.Interval | None = None

    @classmethod
    def from_json(cls, saved: Sequence[Any]) -> "Moment":
        runs, estimate, interval = saved
        return cls(runs, estimate, interval and betting.Interval(*interval))


def moments(results: Sequence[Result], *, paired: bool, points: int) -> list[Moment]:
    """Evenly spread, and ending at the verdict or else at the last result that counts."""
    scores, places = tally(results, paired=paired)
    if not (used := betting.read(scores).used):
        return []
    counts = sorted({round(at) for at in np.linspace(used, 1, points)})
    intervals = betting.intervals(scores[:used], paired=paired, after=counts)
    firsts = np.array([(results[turn[0]].got_change, results[turn[0]].value) for turn in places[:used]], float)
    estimates = (float(scores[:count].mean()) if paired else _difference(*firsts[:count].T) for count in counts)
    return list(map(Moment, (count * (1 + paired) for count in counts), estimates, intervals))


def latest_moment(results: Sequence[Result], *, paired: bool) -> Moment:
    return next(iter(moments(results, paired=paired, points=1)), Moment())


def _difference(got_change: betting.Floats, values: betting.Floats) -> float | None:
    with_change, without = values[got_change == 1], values[got_change == 0]
    return float(with_change.mean() - without.mean()) if len(with_change) and len(without) else None
