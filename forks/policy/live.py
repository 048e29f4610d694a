"""Advice for a run that is still going, from its steps so far."""

import random
from collections.abc import Container, Sequence
from typing import NamedTuple

from filmroom_client.fork_rules import Advice, Table, Trail, advise
from forks.policy.stories import move_of, option_of
from foundation.refusals import Refusal
from trajectories.branches import grow
from trajectories.records import StepRecord


class LiveAdvice(NamedTuple):
    advice: Advice
    first_abandoned: int | None  # the `to` of the go-back step that would follow it


def advise_run(
    steps: Sequence[StepRecord], table: Table, hard_tools: Container[str], *, failed: bool, dice: random.Random | None
) -> LiveAdvice:
    tree = grow(steps)
    if tree.unreadable:
        raise Refusal(f"steps.{tree.unreadable[0]}.to names neither an earlier step nor a checkpoint.")
    standing = tree.path_to(len(steps))
    moves = [index for index in standing if steps[index].is_agents_tool_call]
    trail = Trail()
    for index in moves:
        move = move_of(steps[index])
        trail.step(error=move.error, hard_to_undo=move.hard_to_undo or move.tool in hard_tools)
    if go_backs := [index for index, step in enumerate(steps) if step.kind == "go_back"]:
        kept = sum(steps[index].is_agents_tool_call for index in tree.path_to(go_backs[-1] + 1))
        trail.go_backs, trail.undo_used = len(go_backs), option_of(steps[go_backs[-1]], kept) == "undo"
    advice = advise(trail, table, failed=failed, dice=dice)
    if advice.to is None:
        return LiveAdvice(advice, None)
    if advice.to:
        later = (index for index in standing if index > moves[advice.to - 1] and steps[index].kind != "checkpoint")
    else:
        later = (index for index in standing if steps[index].kind != "message")  # the task itself stands
    return LiveAdvice(advice, next(later, len(steps)))
