"""Passing runs that reached a procedure's goal, each with the one call that stands for every step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from procedures.programs.compiler.evidence import Evidence, source_count, task_text
from procedures.trace.procedure import Step
from trajectories.dataflow import error_of, flatten, normal
from trajectories.records import RunRecord

USUAL_SHARE = 2 / 3


@dataclass(frozen=True, eq=False)
class Made:
    """A call that the agent made."""

    tool: str
    arguments: Any
    result: Any
    error: str | None


@dataclass(frozen=True, eq=False)
class Example:
    run: RunRecord
    text: str
    calls: tuple[Made, ...]  # the accepted ones

    def of(self, tool: str) -> list[Made]:
        return [call for call in self.calls if call.tool == tool]


def calls_of(run: RunRecord) -> list[Made]:
    steps = (step for step in run.steps if step.is_agents_tool_call)
    return [Made(step.name, step.arguments or {}, step.result, error_of(step)) for step in steps]


def tool_of(step: Step) -> str:
    return step.tool or step.action


def sources(evidence: Evidence) -> list[Example]:
    """The newest runs that took every step which most runs take, one for each task."""
    usual = (step for step in evidence.procedure.steps if not step.optional or step.share >= USUAL_SHARE)
    needed = {*map(tool_of, usual), evidence.procedure.goal}
    by_task: dict[object, Example] = {}
    for run in evidence.runs:
        example = Example(run, task_text(run), tuple(call for call in calls_of(run) if call.error is None))
        if needed <= {call.tool for call in example.calls}:
            # Runs with one wording, such as "take the next ticket", differ by what they write.
            written = repr(example.of(evidence.procedure.goal)[0].arguments)
            by_task.setdefault(run.task_id or (run.task_key, written), example)
    return list(by_task.values())[: source_count(len(by_task))]


def chosen_calls(example: Example, tools: Sequence[str], goal: str) -> dict[str, Made]:
    """Among an agent's searches and second looks, the call of each tool that the later steps drew on."""
    final = example.of(goal)[0]
    before = example.calls[: example.calls.index(final)]
    chosen, wanted = {goal: final}, _values(final.arguments)
    for tool in (tool for tool in reversed(tools) if tool != goal):
        calls = [call for call in reversed(before) if call.tool == tool] or example.of(tool)
        chosen[tool] = max(calls, key=lambda call: len(wanted & _values([call.arguments, call.result])))
        wanted |= _values(chosen[tool].arguments)
    return chosen


def _values(value: Any) -> set[str]:
    return {normal(leaf.value) for leaf in flatten(value)}
