"""Which recorded runs a program may be made from, and which are kept back to check it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from filmroom_client.programs.templates import tidy
from procedures.programs.compiler.results import RUNS_NEEDED
from procedures.trace.procedure import Condition, Procedure
from procedures.trace.standing import ended_cleanly
from trajectories.dataflow import Marks
from trajectories.records import RunRecord

MAX_SOURCES = 12


@dataclass(frozen=True)
class Evidence:
    procedure: Procedure
    runs: Sequence[RunRecord]  # the workflow's passing runs, newest first
    marks: Marks = field(default_factory=dict)

    @property
    def conditions(self) -> list[Condition]:
        required = (condition for step in self.procedure.steps for condition in step.requires)
        return list(dict.fromkeys((*self.procedure.entry, *required)))


def passing(runs: Sequence[RunRecord]) -> list[RunRecord]:
    """Verified successes; where there are too few, also the runs that ended cleanly with no verdict."""
    own = [run for run in runs if program_status(run) != "served"]  # a program cannot vouch for itself
    verified = [run for run in own if run.verified]
    if len(verified) >= RUNS_NEEDED:
        return verified
    return [run for run in own if run.verified or ended_cleanly(run)]


def program_status(run: RunRecord) -> object:
    program = run.extras.get("program")
    return program.get("status") if isinstance(program, dict) else None


def source_count(available: int) -> int:
    """How many to learn from: about a quarter are held out, as soon as there are any to spare."""
    return min(available, MAX_SOURCES, max(RUNS_NEEDED, available * 3 // 4))


def task_text(run: RunRecord) -> str:
    """What the agent was first asked, which is all that the router will see of a task."""
    asked = (step.text for step in run.steps if step.kind == "message" and step.role == "user")
    return tidy(next(asked, run.task_text))
