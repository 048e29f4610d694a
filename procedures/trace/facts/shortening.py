"""Cut a winning episode down to the steps that its progress needs: anchor, slice, prune, re-route."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from filmroom_client.searching import search
from filmroom_client.states import Move, State, after, can_run, has_room, holds, outside_needs
from procedures.trace.facts.episodes import Episode, Try
from procedures.trace.facts.sight import parts
from procedures.trace.facts.world import World


class Planned(NamedTuple):
    move: Move
    attempt: Try | None  # where the episode took it; None on a way that was found by search


Plan = list[Planned]


def shorten(episode: Episode, world: World, *, wary: bool = False) -> Plan:
    """When `wary`, also keep the steps with no visible effect that every winner took, and assume more needs."""
    anchors = _anchors(episode, world, wary=wary) | (_habits(episode, world) if wary else set())
    plan = [
        Planned(replace(world.move(attempt, wary=wary), anchor=attempt in anchors), attempt)
        for attempt in episode.tries
        if attempt.worked or attempt in anchors
    ]
    sliced = _sliced(plan)
    # A step that only makes room, such as putting something down, produces nothing that the slice follows.
    has_enough_room = can_run((planned.move for planned in sliced), episode.initial, world.capacities)
    return _pruned(sliced if has_enough_room else plan, episode.initial, world)


def verbatim(episode: Episode, world: World) -> Plan:
    """The episode as it was played, less the calls that were rejected: the last resort."""
    anchors = _anchors(episode, world, wary=True)
    return [
        Planned(replace(world.move(attempt), anchor=attempt in anchors or not attempt.worked), attempt)
        for attempt in episode.tries
        if attempt.step.error is None or attempt.worked or attempt in anchors
    ]


def _anchors(episode: Episode, world: World, *, wary: bool) -> set[Try]:
    rewarded = [attempt for attempt in episode.tries if attempt.reward > 0]
    # Each place that pays is progress of its own. Any other variable counts only where it ends up.
    last_by_variable = {
        (name, new if world.is_place(name) else None): attempt
        for attempt in rewarded
        for name, _, new in attempt.changes
    }
    last = rewarded[-1] if rewarded else episode.tries[-1]
    anchors = {last, *last_by_variable.values(), *(attempt for attempt in rewarded if not attempt.changes)}
    if len(rewarded) <= 1:
        anchors |= _lasting_changes(episode, world, wary=wary)
    if episode.tries[-1].worked and episode.tries[-1].reward >= 0:
        anchors.add(episode.tries[-1])
    return anchors


def _lasting_changes(episode: Episode, world: World, *, wary: bool) -> set[Try]:
    """With no reward on the way, the goal is taken to be whatever all winners left changed, means apart."""
    producers = {name: attempt for attempt in episode.tries for name, _, _ in attempt.changes}
    return {
        attempt
        for name, attempt in producers.items()
        if episode.final[name] != episode.initial.get(name)
        and all(other.final.get(name) == episode.final[name] for other in world.won)
        and (wary or (parts(name)[0], episode.final[name]) not in world.means)
    }


def _habits(episode: Episode, world: World) -> set[Try]:
    shared = set.intersection(*({attempt.action for attempt in each.tries} for each in world.won))
    effective = {attempt.action for each in world.episodes for attempt in each.tries if attempt.worked}
    return {t for t in episode.tries if t.action in shared - effective and t.step.error is None}


def _sliced(plan: Plan) -> Plan:
    """Back from the anchors, through the latest producer of each prerequisite."""
    wanted: set[str] = set()
    kept = []
    for planned in reversed(plan):
        if planned.move.anchor or not wanted.isdisjoint(planned.move.effects):
            wanted = wanted - set(planned.move.effects) | set(planned.move.requires)
            kept.append(planned)
    kept.reverse()
    return kept


def _pruned(plan: Plan, initial: State, world: World) -> Plan:
    """Drop a step with all that then cannot run, wherever every anchor still can."""
    length = len(plan) + 1
    while len(plan) < length:
        length, position, state = len(plan), 0, dict(initial)
        while position < len(plan):
            rest = None if plan[position].move.anchor else _runnable(plan[position + 1 :], state, world)
            if rest is None:
                state.update(plan[position].move.effects)
                position += 1
            else:
                plan = plan[:position] + rest
    return plan


def _runnable(plan: Sequence[Planned], start: State, world: World) -> Plan | None:
    """The steps that can run in the learned model. None if an anchor cannot."""
    state, ran = dict(start), []
    for planned in plan:
        move = planned.move
        if holds(move.requires, state) and has_room(move.effects, state, world.capacities):
            state.update(move.effects)
            ran.append(planned)
        elif move.anchor:
            return None
    return ran


def rerouted(plan: Plan, initial: State, world: World) -> Plan:
    """Between one anchor and the next, take a shorter way that any episode has shown."""
    for anchor in [planned for planned in plan if planned.move.anchor]:
        end = start = plan.index(anchor)
        while start and not plan[start - 1].move.anchor:
            start -= 1
        if end - start < 2:
            continue
        here = after((planned.move for planned in plan[:start]), initial)
        rest = replace(anchor.move, requires=outside_needs([planned.move for planned in plan[end:]]))
        way = search(here, rest, world.safe_moves, world.capacities, longest=end - start - 1)
        if way is not None:
            shorter = [*plan[:start], *(Planned(move, None) for move in way), *plan[end:]]
            if can_run((planned.move for planned in shorter), initial, world.capacities):
                plan = shorter
    return _pruned(plan, initial, world)
