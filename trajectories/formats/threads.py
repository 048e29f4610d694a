"""Puts the steps of sub-agents into their run, within one import and across several."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime

from trajectories.formats.describing import describe_from_steps
from trajectories.records import RunRecord, StepRecord


def weave(main: list[StepRecord], threads: Iterable[list[StepRecord]]) -> list[StepRecord]:
    """Each sub-agent's steps stay together, after what the main agent had begun when the sub-agent started."""
    threads = [steps for steps in threads if steps]
    timed = [(steps[0].started_at, place, steps) for place, steps in enumerate(threads) if steps[0].started_at]
    timed.sort(reverse=True)
    woven: list[StepRecord] = []
    for step in main:
        while timed and step.started_at and timed[-1][0] < step.started_at:
            woven += timed.pop()[2]
        woven.append(step)
    rest = [steps for _, _, steps in reversed(timed)] + [steps for steps in threads if not steps[0].started_at]
    return woven + [step for steps in rest for step in steps]


def root_of(name: str, parents: Mapping[str, str]) -> str:
    """The furthest ancestor that is named. Parents that form a circle end the search."""
    seen = set()
    while parents.get(name) and name not in seen:
        seen.add(name)
        name = parents[name]
    return name


def join_threads(stored: RunRecord, arriving: RunRecord) -> RunRecord:
    """One run from two imports of its files, of which each may lack the other's agents or be the shorter copy."""
    threads, arriving_threads = _by_thread(stored), _by_thread(arriving)
    if all(len(arriving_threads.get(name, ())) >= len(steps) for name, steps in threads.items()):
        return arriving
    has_main = len(arriving_threads.get("", ())) >= len(threads.get("", ())) and "" in arriving_threads
    for name, steps in arriving_threads.items():
        threads[name] = max(steps, threads.get(name, []), key=len)
    steps = weave(threads.pop("", []), threads.values())
    joined = replace(arriving if has_main else stored, steps=steps, started_at=None, ended_at=None, pk=None)
    joined.id_is_unique, joined.verified, joined.where = True, arriving.verified, arriving.where
    return describe_from_steps(joined)


def join_branches(stored: RunRecord, arriving: RunRecord) -> RunRecord:
    """Like `join_threads`, where a session and its resumed copy may both have gone on. A step's time identifies it."""
    joined = join_threads(stored, arriving)
    kept = set(map(_moment, joined.steps))
    lost = [step for step in (*stored.steps, *arriving.steps) if step.started_at and _moment(step) not in kept]
    if not lost:
        return joined
    return describe_from_steps(replace(joined, steps=weave(joined.steps, [lost]), ended_at=None))


def _moment(step: StepRecord) -> tuple[str, str, str, datetime | None]:
    return step.thread, step.kind, step.name, step.started_at


def _by_thread(record: RunRecord) -> dict[str, list[StepRecord]]:
    threads: dict[str, list[StepRecord]] = {}
    for step in record.steps:
        threads.setdefault(step.thread, []).append(step)
    return threads
