"""Joins runs made of different spans of one trace, as when a log was rotated and each file is imported alone."""

from dataclasses import replace
from datetime import datetime
from itertools import takewhile

from trajectories.formats.describing import describe_from_steps
from trajectories.records import RunRecord

TRACE_FORMATS = ("otel-genai", "openinference", "langfuse", "langsmith")


def join_parts(stored: RunRecord, arriving: RunRecord) -> RunRecord:
    """A file's spans are not kept, so parts join only where no call of one can repeat or wrap a call of the other."""
    old, new = _calls(stored), _calls(arriving)
    if new and new < old:
        return replace(stored, id_is_unique=True, pk=None, verified=arriving.verified, where=arriving.where)
    if not (old and new and old.isdisjoint(new)):
        return arriving
    for earlier, later in ((stored, arriving), (arriving, stored)):
        if _precedes(earlier, later):
            return replace(_joined(earlier, later), verified=arriving.verified, where=arriving.where)
    return arriving


def _calls(record: RunRecord) -> set[tuple[datetime, str, str]]:
    timed = (step for step in record.steps if step.kind in ("model", "tool"))
    return {(step.started_at, step.kind, step.name) for step in timed if step.started_at}


def _precedes(earlier: RunRecord, later: RunRecord) -> bool:
    if any(part.usage or part.reported_cost_nanos for part in (earlier, later)):  # a total may cover the other part
        return False
    before, after = ([step for step in part.steps if step.kind == "model"] for part in (earlier, later))
    ends = [step.ended_at for step in before if step.ended_at]
    starts = [step.started_at for step in after if step.started_at and step.ended_at]
    if (len(ends), len(starts)) != (len(before), len(after)):
        return False
    return max(ends) <= min(starts) if ends and starts else min(_calls(earlier)) < min(_calls(later))


def _joined(earlier: RunRecord, later: RunRecord) -> RunRecord:
    """The later part opens with the history that its first prompt repeats. It has the root span, if either does."""
    history = list(takewhile(lambda step: step.kind == "message", later.steps))
    said = {(step.role, step.text) for step in earlier.steps}
    fresh = [step for step in history if step.role in ("system", "user") and (step.role, step.text) not in said]
    run = replace(
        later,
        steps=[*earlier.steps, *fresh, *later.steps[len(history) :]],
        id_is_unique=True,
        pk=None,
        task_id=later.task_id or earlier.task_id,
        task_text=earlier.task_text or later.task_text,
        started_at=min(filter(None, (earlier.started_at, later.started_at)), default=None),
        warnings=list(dict.fromkeys(earlier.warnings + later.warnings)),
    )
    return describe_from_steps(run)
