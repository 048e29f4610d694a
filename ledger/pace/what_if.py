"""Replay recorded runs under each policy. The agent's costs are real; compiling and programs are simulated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

from ledger.pace.policies import Policy
from ledger.pace.replay import Profile, Replay
from ledger.pace.rule import Settings

MOST_SEEDS, FEWEST_SEEDS = 40, 4
ARRIVALS_PER_POLICY = 20_000  # over all seeds, which keeps a page quick
CURVE_POINTS = 100


class RecordedRun(NamedTuple):
    family: str  # one with no profile only adds to the totals
    agent_cost: int


@dataclass(frozen=True)
class Outcome:
    """Means over the seeds, but for `lowest`, `highest` and `worst_ratio`."""

    policy: Policy
    seeds: int
    baseline: int
    cost: int
    lowest: int
    highest: int
    worst_ratio: float
    attempts: float
    first_attempt: int | None  # the median position, among the seeds that attempted
    savings_curve: list[int]  # at each of `curve_positions`

    @property
    def saved(self) -> int:
        return self.baseline - self.cost

    @property
    def saved_share(self) -> float | None:
        return self.saved / self.baseline if self.baseline else None


def curve_positions(length: int) -> list[int]:
    return sorted({-(-length * point // CURVE_POINTS) for point in range(1, CURVE_POINTS + 1)})


def replay_recorded(
    policy: Policy, runs: Sequence[RecordedRun], profiles: Mapping[str, Profile], settings: Settings
) -> Outcome:
    seeds = max(FEWEST_SEEDS, min(MOST_SEEDS, ARRIVALS_PER_POLICY // len(runs)))
    replays = [Replay(policy, profiles, settings, seed) for seed in range(seeds)]
    curves = [_play(replays[0], runs)]
    if replays[0].attempts:
        curves += [_play(replay, runs) for replay in replays[1:]]
    else:  # Luck enters with the first attempt, so without one every seed gives the same.
        replays, curves = replays[:1] * seeds, curves * seeds
    costs = [replay.spent for replay in replays]
    firsts = [replay.first_attempt for replay in replays if replay.first_attempt]
    return Outcome(
        policy=policy,
        seeds=seeds,
        baseline=replays[0].baseline,
        cost=sum(costs) // seeds,
        lowest=min(costs),
        highest=max(costs),
        worst_ratio=max(replay.worst_ratio for replay in replays),
        attempts=sum(replay.attempts for replay in replays) / seeds,
        first_attempt=median_low(firsts) if firsts else None,
        savings_curve=[sum(savings) // seeds for savings in zip(*curves, strict=True)],
    )


def _play(replay: Replay, runs: Sequence[RecordedRun]) -> list[int]:
    """Returns what has been saved at each of `curve_positions`."""
    savings, profiles = [], replay.profiles
    for position in curve_positions(len(runs)):
        for family, agent_cost in runs[replay.position : position]:
            if family in profiles:
                replay.arrive(family, agent_cost)
            else:
                replay.pass_through(agent_cost)
        savings.append(replay.baseline - replay.spent)
    return savings
