"""From wherever an agent has got to, find the rest of the way through a walkthrough."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from filmroom_client.searching import search
from filmroom_client.states import Limits, Move, State, after, can_run, holds


class NoWay(Exception):
    """No known actions lead from here to the next anchor."""

    def __init__(self, anchor: Move, state: State) -> None:
        unmet = [f"{name} is {value}" for name, value in anchor.firm_needs.items() if state.get(name) != value]
        needs = f"that {' and '.join(unmet)}" if unmet else "room"
        super().__init__(f"“{anchor.action}” needs {needs}, and no known action leads there")


def remaining_moves(
    steps: Sequence[Move], operators: Sequence[Move], limits: Limits, state: State, earned: Counter[str]
) -> list[Move]:
    """`earned` counts the actions that were rewarded so far, which is all that some steps leave behind."""
    unmet = _unmet_anchors(steps, state, earned)
    if not unmet:
        return []
    for start in range(unmet[0], -1, -1):
        rest = steps[start:]
        if sum(step.anchor for step in rest) == len(unmet) and can_run(rest, state, limits):
            return list(rest)
    return _bridged([steps[position] for position in unmet], operators, limits, state)


def _unmet_anchors(steps: Sequence[Move], state: State, earned: Counter[str]) -> list[int]:
    unmet, left = [], earned.copy()
    for position, step in enumerate(steps):
        if not step.anchor:
            continue
        left[step.action] -= 1
        was_taken = left[step.action] >= 0
        if not (_took_effect(step, steps[position + 1 :], state, was_taken) if step.effects else was_taken):
            unmet.append(position)
    return unmet


def _took_effect(anchor: Move, later: Sequence[Move], state: State, was_rewarded: bool) -> bool:
    """Its effects hold, or a later step has carried them further."""
    if holds(anchor.effects, state) and (was_rewarded or not anchor.rewarded or not _recurs(anchor, later)):
        return True
    further = {effect for step in (anchor, *later) for effect in step.effects.items()}
    return was_rewarded and all((name, state.get(name)) in further for name in anchor.effects)


def _recurs(anchor: Move, later: Sequence[Move]) -> bool:
    return any(name in step.effects for step in later for name in anchor.effects)


def _bridged(anchors: Sequence[Move], known: Sequence[Move], limits: Limits, state: State) -> list[Move]:
    moves: list[Move] = []
    for position, anchor in enumerate(anchors):
        here = after(moves, state)
        operators = _sparing(known, anchors[position:], limits)
        goal = replace(anchor, requires=anchor.firm_needs)
        if (way := search(here, goal, operators, limits)) is None:
            raise NoWay(anchor, here)
        # A precaution is kept where it can still be met: the agent may have used up, rightly, what it names.
        for name, value in anchor.precautions.items():
            careful = replace(goal, requires={**goal.requires, name: value})
            if (safer := search(here, careful, operators, limits)) is not None:
                goal, way = careful, safer
        moves += [*way, goal]
    return moves


def _sparing(operators: Sequence[Move], anchors: Sequence[Move], limits: Limits) -> list[Move]:
    """Room is never made by giving up something that an anchor still needs."""
    needed = {need for anchor in anchors for need in anchor.firm_needs.items() if need[1] in limits}
    return [move for move in operators if not any((name, move.requires.get(name)) in needed for name in move.effects)]
