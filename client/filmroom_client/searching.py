"""The shortest way from a state to one in which an action can run. The induction and the walker share it."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from filmroom_client.states import Fact, Limits, Move, State

MAX_STATES = 4000


def search(
    start: State, goal: Move, moves: Sequence[Move], limits: Limits, *, longest: int = MAX_STATES
) -> list[Move] | None:
    """The fewest moves after which `goal` can run, breadth first. None when MAX_STATES states show no way."""
    way = _breadth_first(start, goal, _leading_to(goal.requires, moves, ()), limits, longest)
    if way is None and limits:
        making_room = [move for move in moves if any(_frees(move, name, start, limits) for name in move.effects)]
        way = _breadth_first(start, goal, _leading_to(goal.requires, moves, making_room), limits, longest)
    return way


def _frees(move: Move, name: str, state: State, limits: Limits) -> bool:
    value = state.get(name)
    return isinstance(value, str) and value in limits and move.requires.get(name) == value


class _Masks(NamedTuple):
    """A move over states that are whole numbers with a bit for each fact, which makes the search many times faster."""

    needs: int
    keeps: int
    gives: int
    limits: list[tuple[int, int]]  # the facts that share a limited value, and how many of them may hold

    def has_room(self, state: int) -> bool:
        reached = state & self.keeps | self.gives
        return all((reached & facts).bit_count() <= most for facts, most in self.limits)


def _in_bits(start: State, moves: Sequence[Move], limits: Limits) -> tuple[int, list[_Masks]]:
    used = [fact for move in moves for fact in (*move.requires.items(), *move.effects.items())]
    first = {name: start.get(name) for name, _ in used} | {n: value for n, value in start.items() if value in limits}
    bits = {fact: 1 << position for position, fact in enumerate(dict.fromkeys([*first.items(), *used]))}
    by_name: Counter[str] = Counter()
    by_value: Counter[Fact] = Counter()
    for (name, value), bit in bits.items():
        by_name[name] += bit
        by_value[value] += bit

    def masks(move: Move) -> _Masks:
        needs, gives = (sum(bits[fact] for fact in facts.items()) for facts in (move.requires, move.effects))
        limited = [(by_value[value], most) for value, most in limits.items() if value in move.effects.values()]
        return _Masks(needs, ~sum(by_name[name] for name in move.effects), gives, limited)

    return sum(bits[fact] for fact in first.items()), [masks(move) for move in moves]


def _breadth_first(start: State, goal: Move, useful: Sequence[Move], limits: Limits, longest: int) -> list[Move] | None:
    first, (last, *masks) = _in_bits(start, [goal, *useful], limits)
    choices = [(mask.needs, mask, move) for mask, move in zip(masks, useful, strict=True)]
    frontier: deque[tuple[int, list[Move]]] = deque([(first, [])])
    seen = {first}
    while frontier:
        state, path = frontier.popleft()
        if state & last.needs == last.needs and last.has_room(state):
            return path
        if len(path) >= longest or len(seen) > MAX_STATES:
            continue
        for needs, mask, move in choices:
            if state & needs != needs or (reached := state & mask.keeps | mask.gives) in seen:
                continue
            if not mask.limits or mask.has_room(state):
                seen.add(reached)
                frontier.append((reached, [*path, move]))
    return None


def _leading_to(goal: State, moves: Sequence[Move], also: Sequence[Move]) -> list[Move]:
    """The moves that produce the goal or, in turn, what those need. The rest would only multiply the states."""
    wanted = {*goal.items(), *(need for move in also for need in move.requires.items())}
    chosen = set(also)
    while found := [move for move in moves if move not in chosen and not wanted.isdisjoint(move.effects.items())]:
        chosen.update(found)
        wanted.update(need for move in found for need in move.requires.items())
    return [move for move in moves if move in chosen]
