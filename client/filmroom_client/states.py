"""State facts and the actions that change them. The server's induction and the walker share this model."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Fact = str | bool | int | float | None
State = Mapping[str, Fact]
Limits = Mapping[str, int]  # how many variables may have a value at once, as hands hold only so many things


@dataclass(frozen=True, eq=False)
class Move:
    """An action with what it needs and what it changes. Make the call `tool(**arguments)` to take it."""

    action: str
    tool: str = ""
    arguments: Any = None
    requires: State = field(default_factory=dict)
    effects: State = field(default_factory=dict)
    precautions: State = field(default_factory=dict)  # those of `requires` that may well be needless
    anchor: bool = False
    rewarded: bool = False

    @property
    def firm_needs(self) -> State:
        return {name: value for name, value in self.requires.items() if name not in self.precautions}


def read_facts(reported: object, known: Iterable[str] = ()) -> dict[str, Fact] | None:
    """A step's `facts`: an object of what is in view, or a list of all that is true. None for anything else."""
    if isinstance(reported, Mapping):
        return {str(name): _scalar(value) for name, value in reported.items()}
    if isinstance(reported, list):
        facts: dict[str, Fact] = dict.fromkeys(known, False)
        facts.update((str(_scalar(name)), True) for name in reported)
        return facts
    return None


def read_reward(reported: object) -> float:
    return float(reported) if isinstance(reported, int | float) and abs(reported) < 1e300 else 0.0


def _scalar(value: object) -> Fact:
    if value is None or isinstance(value, (str, int, float)):
        return value
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)


def holds(needs: State, state: State) -> bool:
    return all(state.get(name) == value for name, value in needs.items())


def has_room(effects: State, state: State, limits: Limits) -> bool:
    limited = [value for value in effects.values() if isinstance(value, str) and value in limits]
    return all(list({**state, **effects}.values()).count(value) <= limits[value] for value in limited)


def can_run(moves: Iterable[Move], start: State, limits: Limits) -> bool:
    state = dict(start)
    for move in moves:
        if not (holds(move.requires, state) and has_room(move.effects, state, limits)):
            return False
        state.update(move.effects)
    return True


def after(moves: Iterable[Move], state: State) -> dict[str, Fact]:
    reached = dict(state)
    for move in moves:
        reached.update(move.effects)
    return reached


def outside_needs(moves: Sequence[Move]) -> dict[str, Fact]:
    """What must hold before `moves`, because none of them brings it about."""
    needs: dict[str, Fact] = {}
    for move in reversed(moves):
        needs = {name: value for name, value in needs.items() if name not in move.effects} | dict(move.requires)
    return needs
