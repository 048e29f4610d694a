"""Which runs a procedure may be learned from."""

from dataclasses import replace

from trajectories.branches import standing
from trajectories.dataflow.tracing import error_of
from trajectories.records import RunRecord, StepRecord


def as_it_stands(run: RunRecord) -> RunRecord:
    """What the agent went back on was rolled back, so it is blanked. The other steps keep their indexes."""
    if not any(step.kind == "go_back" for step in run.steps):
        return run
    kept = set(standing(run.steps))
    return replace(run, steps=[step if n in kept else StepRecord("go_back") for n, step in enumerate(run.steps)])


def ended_cleanly(run: RunRecord) -> bool:
    """Nobody judged it, the agent did not admit failure, and neither the run nor its last call ended in an error."""
    if run.verified is not None or run.claimed is False or not run.steps or run.steps[-1].error is not None:
        return False
    calls = (step for step in reversed(run.steps) if step.is_agents_tool_call)
    return (last := next(calls, None)) is not None and error_of(last) is None
