"""Walk a run once, explaining each call by what came before it."""

import re

from trajectories.dataflow.calls import Call, RunFlow
from trajectories.dataflow.memory import Memory
from trajectories.dataflow.values import flatten, normal
from trajectories.dataflow.writes import Marks, is_write
from trajectories.records import RunRecord, StepRecord

_ERROR_TEXT = re.compile(r"\s*error\b", re.I)


def trace_run(run: RunRecord, marks: Marks | None = None) -> RunFlow:
    memory = Memory()
    # Beside a conversation, the task text may be a brief that only a simulated user saw.
    if not any(step.kind == "message" and step.role == "user" for step in run.steps):
        memory.hear_user(-1, run.task_text)
    calls = []
    for index, step in enumerate(run.steps):
        if step.is_agents_tool_call:
            calls.append(_trace_call(index, step, memory, marks))
        elif step.kind == "message" and step.role in ("system", "developer"):
            memory.hear_system(step.text)
        elif step.kind == "message" and step.role == "user":
            memory.hear_user(index, step.text)
    return RunFlow(run, tuple(calls))


def error_of(step: StepRecord) -> str | None:
    """The message of a rejected call: flagged as an error, text that starts with "Error", or {"error": ...}."""
    if step.error is not None:
        return step.error
    if isinstance(step.result, str) and _ERROR_TEXT.match(step.result):
        return step.result
    if isinstance(step.result, dict) and len(step.result) <= 3 and (error := step.result.get("error")):
        message = error.get("message") if isinstance(error, dict) else error
        return message if isinstance(message, str) else None
    return None


def _trace_call(index: int, step: StepRecord, memory: Memory, marks: Marks | None) -> Call:
    leaves = () if step.arguments is None else flatten(step.arguments)
    arguments = tuple(map(memory.explain, leaves))
    error = error_of(step)
    echoes = {normal(argument.value) for argument in arguments}
    if error is None:
        memory.see_result(index, step.name, step.result, echoes)
    else:
        # An error may suggest the right value, but repeating the wrong one does not make it known.
        memory.overhear(_without(error.lower(), {normal(a.value) for a in arguments if a.is_identifier}))
    return Call(index, step.name, arguments, step.arguments, step.result, error, is_write(step.name, marks))


def _without(text: str, values: set[str]) -> str:
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, " ")
    return text
