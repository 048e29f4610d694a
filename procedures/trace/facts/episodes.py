"""Runs as episodes: each action with the state before it and what it changed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from filmroom_client.states import Fact, State, read_facts, read_reward
from procedures.trace.facts.sight import Sight, study_sight
from procedures.trace.standing import ended_cleanly
from trajectories.records import RunRecord, StepRecord

Change = tuple[str, Fact, Fact]  # variable, old value, new value
OperatorKey = tuple[str, frozenset[Change]]  # "go north" from two rooms is two operators


@dataclass(frozen=True, eq=False)
class Try:
    index: int  # into the run's steps
    action: str
    step: StepRecord
    before: State  # everything remembered, and the initial value of the rest
    in_view: State
    changes: frozenset[Change]
    reward: float

    @property
    def worked(self) -> bool:
        return bool(self.changes) or self.reward > 0

    @property
    def operator(self) -> OperatorKey:
        return self.action, self.changes

    @property
    def effects(self) -> dict[str, Fact]:
        return {name: new for name, _, new in sorted(self.changes, key=lambda change: change[0])}


@dataclass(frozen=True, eq=False)
class Episode:
    run: RunRecord
    initial: State
    tries: tuple[Try, ...]
    final: State

    @property
    def reward(self) -> float:
        return sum(attempt.reward for attempt in self.tries)


@dataclass
class _Turn:
    """An action and all that was reported until the next one. The first turn has no action."""

    index: int = -1
    step: StepRecord | None = None
    reports: list[Any] = field(default_factory=list)
    reward: float = 0.0


def has_facts(run: RunRecord) -> bool:
    reports_facts = any(isinstance(step.extras.get("facts"), dict | list) for step in run.steps)
    return reports_facts and any(step.is_agents_tool_call for step in run.steps)


def read_episodes(runs: Sequence[RunRecord]) -> tuple[list[Episode], Sight]:
    """All `runs` are of one task, so they start from the same state."""
    turns = [_turns(run) for run in runs]
    lists = (report for each in turns for turn in each for report in turn.reports if isinstance(report, list))
    propositions = sorted({name for report in lists for name in read_facts(report) or ()})
    views = [_views(each, propositions) for each in turns]
    sight = study_sight(views)
    first_sights = [sight.first_sights(each) for each in views]
    pooled = {name: value for seen in reversed(first_sights) for name, value in seen.items()}
    one_tool = len({step.name for run in runs for step in run.steps if step.is_agents_tool_call}) == 1
    episodes = [
        _episode(run, turns[n], sight.remembered(views[n]), pooled | first_sights[n], one_tool)
        for n, run in enumerate(runs)
    ]
    return episodes, sight


def winners(episodes: Sequence[Episode]) -> list[Episode]:
    """Those with a passing verdict. Without any, the unjudged ones that ended cleanly with the most reward."""
    playable = [episode for episode in episodes if episode.tries]
    if verified := [episode for episode in playable if episode.run.verified]:
        return verified
    best = max((episode.reward for episode in playable), default=0.0)
    return [each for each in playable if ended_cleanly(each.run) and each.reward >= best - 1e-4 * abs(best)]


def _turns(run: RunRecord) -> list[_Turn]:
    turns = [_Turn(reports=[run.extras.get("facts")])]
    for index, step in enumerate(run.steps):
        if step.is_agents_tool_call:
            turns.append(_Turn(index, step))
        turns[-1].reports.append(step.extras.get("facts"))
        turns[-1].reward += read_reward(step.extras.get("reward"))
    return turns


def _views(turns: Sequence[_Turn], propositions: Sequence[str]) -> list[State]:
    """What was in view after each turn. A turn that reports nothing leaves the view as it was."""
    views: list[State] = []
    for turn in turns:
        reports = [facts for report in turn.reports if (facts := read_facts(report, propositions)) is not None]
        merged = {name: value for facts in reports for name, value in facts.items()}
        views.append(merged if reports or not views else views[-1])
    return views


def _episode(run: RunRecord, turns: Sequence[_Turn], views: Sequence[State], initial: State, one_tool: bool) -> Episode:
    state, tries = initial, []
    for turn, in_view, view in zip(turns[1:], views, views[1:], strict=False):
        assert turn.step is not None
        changes = frozenset((name, state.get(name), new) for name, new in view.items() if state.get(name) != new)
        tries.append(Try(turn.index, _action(turn.step, one_tool), turn.step, state, in_view, changes, turn.reward))
        if changes:
            state = {**state, **view}
    return Episode(run, initial, tuple(tries), state)


def _action(step: StepRecord, one_tool: bool) -> str:
    """The call in words. Where one tool takes every command, its name says nothing."""
    given = step.arguments
    values = [given[name] for name in sorted(given)] if isinstance(given, dict) else [] if given is None else [given]
    words = [value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values]
    return " ".join(words if one_tool and words else [step.name, *words])
