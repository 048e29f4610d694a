"""What each operator needs, estimated from its successes and failures in won and lost episodes alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from filmroom_client.states import Fact, Move, State, has_room, holds
from procedures.trace.facts.episodes import Episode, OperatorKey, Try
from procedures.trace.facts.sight import Sight, parts
from procedures.trace.procedure import Counts


class World:
    def __init__(self, episodes: Sequence[Episode], won: Sequence[Episode], sight: Sight) -> None:
        self.episodes, self.won, self.sight = episodes, won, sight
        self._successes: dict[OperatorKey, list[Try]] = defaultdict(list)
        self._failures: dict[str, list[Try]] = defaultdict(list)
        for attempt in (attempt for episode in episodes for attempt in episode.tries):
            if attempt.worked:
                self._successes[attempt.operator].append(attempt)
            else:
                self._failures[attempt.action].append(attempt)
        self.changing = {name for _, changes in self._successes for name, _, _ in changes}
        self._moves: dict[OperatorKey, Move] = {}

    def move(self, attempt: Try, *, wary: bool = False) -> Move:
        """The operator that `attempt` is an instance of. When `wary`, it needs all that held at every success."""
        if not attempt.worked:
            place = {name: value for name, value in attempt.in_view.items() if name in self.sight.always}
            return Move(attempt.action, attempt.step.name, attempt.step.arguments, place, precautions=place)
        if attempt.operator not in self._moves:
            self._moves[attempt.operator] = self._learn(attempt)
        move = self._moves[attempt.operator]
        if not wary:
            return move
        more = {n: v for n, v in self._candidates(attempt).items() if n in self.changing and n not in move.firm_needs}
        return replace(move, requires={**move.requires, **more}, precautions=more)

    @cached_property
    def safe_moves(self) -> list[Move]:
        """The operators that may be used to get from one place in a plan to another."""
        harmful = {attempt.operator for attempt in self.harmful_tries}
        return [self.move(tries[0]) for key, tries in self._successes.items() if key[1] and key not in harmful]

    @cached_property
    def harmful_tries(self) -> list[Try]:
        """Those that lost reward, or that were never seen but as the end of a lost episode."""
        endings = {each.tries[-1] for each in self.episodes if each.tries and each.run.verified is False}
        fatal = [tries[0] for tries in self._successes.values() if all(t in endings and t.reward <= 0 for t in tries)]
        return fatal + [attempt for tries in self._successes.values() for attempt in tries if attempt.reward < 0]

    @cached_property
    def capacities(self) -> dict[str, int]:
        """For a value such as "held", the most variables that ever had it at once. Hands can be full."""
        gained = {(name, new) for _, changes in self._successes for name, _, new in changes if isinstance(new, str)}
        shared = Counter(value for name, value in gained if self.sight.travels(name, value))
        states = [t.before for tries in self._successes.values() for t in tries] + [e.final for e in self.episodes]
        return {value: max(_count(value, s) for s in states) for value, names in shared.items() if names > 1}

    @cached_property
    def proven_capacities(self) -> dict[str, int]:
        """Those that an action has run into: it failed at the limit, with all its prerequisites met."""
        blocked = [
            (move, failure.before)
            for move in self.safe_moves
            for failure in self._failures.get(move.action, ())
            if holds(move.firm_needs, failure.before)
        ]
        return {
            value: most
            for value, most in self.capacities.items()
            if any(not has_room(move.effects, state, {value: most}) for move, state in blocked)
        }

    @cached_property
    def means(self) -> set[tuple[str, Fact]]:
        """Kinds of fact, as (predicate, value), that some action needs and leaves as they are: an open door."""
        needs = ((name, value, move) for move in self.safe_moves for name, value in move.firm_needs.items())
        return {(parts(name)[0], value) for name, value, move in needs if name not in move.effects}

    def success_of(self, move: Move) -> Try:
        """A try that shows one of `safe_moves`."""
        return next(self._successes[key][0] for key, known in self._moves.items() if known is move)

    def counts(self, attempt: Try, name: str, value: Fact) -> Counts:
        """Among the tries of this action at which its other firm prerequisites held."""
        others = {other: needed for other, needed in self.move(attempt).firm_needs.items() if other != name}
        tries = (*self._successes.get(attempt.operator, ()), *self._failures_with_room(attempt))
        return Counts.of((t.worked, t.before.get(name) == value) for t in tries if holds(others, t.before))

    def _failures_with_room(self, attempt: Try) -> list[Try]:
        """Full hands explain a failure by themselves, so it is no evidence for any fact."""
        failures = self._failures.get(attempt.action, ())
        return [failure for failure in failures if has_room(attempt.effects, failure.before, self.capacities)]

    def _is_carried(self, name: str, value: Fact) -> bool:
        """Not a thing that was merely never seen to stay behind, and lies where it always did."""
        is_untouched = name not in self.sight.always and self.won[0].initial.get(name) == value
        return self.sight.travels(name, value) and not is_untouched

    def _candidates(self, attempt: Try) -> dict[str, Fact]:
        first, *others = self._successes[attempt.operator]
        return {n: v for n, v in first.in_view.items() if all(t.in_view.get(n, ...) == v for t in others)}

    def _learn(self, attempt: Try) -> Move:
        candidates = self._candidates(attempt)
        firm = {name: old for name, old, _ in attempt.changes} | _about(attempt.action, candidates)
        varying = {name: value for name, value in candidates.items() if name in self.changing}
        firm = {name: value for name, value in firm.items() if name in self.changing}
        firm |= {name: value for name, value in varying.items() if self.is_place(name)}
        cover = self._failure_cover(attempt, firm, varying)
        if len(cover) == 1 and self.sight.travels(*next(iter(cover.items()))):
            firm |= cover
        precautions = {n: v for n, v in varying.items() if n not in firm and (n in cover or self._is_carried(n, v))}
        requires = dict(sorted((firm | precautions).items(), key=lambda need: need[0]))
        rewarded = all(each.reward > 0 for each in self._successes[attempt.operator])
        tool, arguments = attempt.step.name, attempt.step.arguments
        return Move(attempt.action, tool, arguments, requires, attempt.effects, precautions, rewarded=rewarded)

    def is_place(self, name: str) -> bool:
        return name in self.sight.always and not parts(name)[1] and bool(self.sight.local)

    def _failure_cover(self, attempt: Try, firm: State, candidates: State) -> dict[str, Fact]:
        """Candidates that explain the failures which the prerequisites so far do not. Ties go to what is carried."""
        open_cases = [failure.before for failure in self._failures_with_room(attempt) if holds(firm, failure.before)]
        cover: dict[str, Fact] = {}
        while missing := Counter(n for state in open_cases for n, v in candidates.items() if state.get(n) != v):
            most = max(missing.values())
            tied = {name: candidates[name] for name, count in missing.items() if count == most}
            cover |= {name: value for name, value in tied.items() if self.sight.travels(name, value)} or tied
            open_cases = [state for state in open_cases if holds(cover, state)]
        return cover


def _count(value: Fact, state: State) -> int:
    return list(state.values()).count(value)


def names_thing(text: str, thing: str) -> bool:
    thing, text = thing.casefold(), text.casefold()
    return thing in text and re.search(rf"(?<![^\W_]){re.escape(thing)}(?![^\W_])", text) is not None


def _about(action: str, candidates: State) -> dict[str, Fact]:
    """Facts on the things that the action names, and on what those things are in."""
    things = {thing for name in candidates for thing in parts(name)[1] if names_thing(action, thing)}
    # "open hall closet" is about the closet, not the hall.
    things -= {thing for thing in things for longer in things - {thing} if names_thing(longer, thing)}
    named = {name: value for name, value in candidates.items() if things.intersection(parts(name)[1])}
    containers = {(value,) for value in named.values()}
    return named | {name: value for name, value in candidates.items() if parts(name)[1][:1] in containers}
