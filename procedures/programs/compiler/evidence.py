"""Which recorded runs a program may be made from, and which are kept back to check it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from filmroom_client.programs.paths import parts_of
from filmroom_client.programs.templates import tidy
from foundation.wording import clipped
from procedures.programs.compiler.results import RUNS_NEEDED
from procedures.trace.procedure import Condition, Procedure
from procedures.trace.standing import ended_cleanly
from trajectories.dataflow import Marks
from trajectories.formats.secret_patterns import REDACTED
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


def is_redacted(value: object) -> bool:
    """A removed secret reads the same in every run, but it is no constant."""
    return isinstance(value, str) and REDACTED in value


def fresh_name(wish: str, taken: Sequence[str] | set[str]) -> str:
    """A name that a program may use, as near to `wish` as the names already taken allow."""
    base = "_".join(re.findall(r"[a-z0-9]+", wish.lower()))[:40].lstrip("0123456789_") or "value"
    names = (base if number == 1 else f"{base}_{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def quoted(text: object) -> str:
    return f"“{clipped(str(text), 80)}”"


def names_in(value: Any) -> set[str]:
    """The parameters and results that a value refers to."""
    if isinstance(value, dict):
        return {parts_of(value["$get"])[0]} if "$get" in value else names_in(list(value.values()))
    return set().union(*map(names_in, value)) if isinstance(value, list | tuple) else set()


def word_limit(values: Sequence[str]) -> int:
    """Room for longer values than those seen, but not for a further instruction. It moves in few, large steps."""
    longest = max(len(value.split()) for value in values)
    if longest > 1:
        return int(max(6, 2 ** longest.bit_length()))
    return 1 if all(re.search(r"[\d@]", value) for value in values) else 2
