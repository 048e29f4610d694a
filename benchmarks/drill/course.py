"""One drill from start to end."""

import random
import time
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.drill import checks
from benchmarks.drill.clients import Acknowledged, at_work, set_up
from benchmarks.drill.faults import Faults
from benchmarks.drill.installation import Installation
from benchmarks.services import Postgres, Redis


class Outcome(NamedTuple):
    noted: Acknowledged
    faults: int
    jobs_taken_over: int  # from a dead worker
    drain_seconds: float
    problems: list[str]


def drill(
    product: Installation,
    postgres: Postgres | None,
    redis: Redis | None,
    *,
    seed: int,
    rounds: int,
    calm_seconds: float = 4,
    without: Sequence[str] = (),
) -> Outcome:
    """A round is every fault once. The seed fixes the data, the order and the pauses, but not what a fault hits."""
    draw = random.Random(seed)
    kinds = [fault for fault in Faults(product, postgres, redis, draw).all() if fault.__name__ not in without]
    plan = [fault for _ in range(rounds) for fault in draw.sample(kinds, len(kinds))]
    product.serve()
    noted = set_up(product, seed)
    with at_work(product, noted, seed):
        for fault in plan:
            time.sleep(draw.uniform(0.25, 1) * calm_seconds)
            fault()
    drain_seconds = product.drain()
    taken_over = product.log.read_text().count("has lost its worker")
    return Outcome(noted, len(plan), taken_over, drain_seconds, checks.problems(product, noted))
