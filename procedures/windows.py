"""The runs of a group that an induction looks at. There is a bound on them, however long the history."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet

from foundation.bulk import batched
from procedures.models import Group, Sample
from procedures.trace.standing import as_it_stands
from procedures.trace.tools.digest import DIGESTS, Digest
from trajectories.dataflow.writes import Marks, is_write
from trajectories.models import Run, RunTool, Tool
from trajectories.records import RunRecord
from trajectories.rows import load_records

PER_TOOL = 150
MAX_TOOLS = 200
PER_TASK = 10
ON_PAGES = 30

# Apart, so that a stream of unjudged or failed runs cannot push out the passing ones.
# With `in`, since SQLite uses no index for a bare true or false.
_STANDINGS = [Q(is_good__in=[a], is_verified__in=[b]) for a, b in ((True, True), (True, False), (False, False))]


def _newest(rows: QuerySet[Sample] | QuerySet[RunTool], count: int) -> list[int]:
    return list(rows.order_by("-run_id").values_list("run_id", flat=True)[:count])


def _latest(samples: QuerySet[Sample], count: int) -> set[int]:
    return {run_id for standing in _STANDINGS for run_id in _newest(samples.filter(standing), count)}


def tool_logs(group: Group, marks: Marks) -> list[Digest]:
    """The latest runs of each tool that writes, so that a rare one is not crowded out."""
    tools = Tool.objects.filter(workflow_id=group.workflow_id).order_by("pk")
    writing = [tool for tool in tools if is_write(tool.name, marks)][:MAX_TOOLS]
    ids: set[int] = set()
    for samples in map(group.samples.filter, _STANDINGS):
        ids.update(latest := _newest(samples, PER_TOOL))
        for tool in writing if len(latest) == PER_TOOL else ():
            ids.update(_newest(tool.uses.filter(Exists(samples.filter(run=OuterRef("run")))), PER_TOOL))
    stored = (Sample.objects.filter(pk__in=batch).order_by("pk") for batch in batched(sorted(ids), 500))
    return [DIGESTS.validate_json(text) for rows in stored for text in rows.values_list("digest", flat=True)]


def episodes(group: Group) -> list[RunRecord]:
    """The first ones too: once a walker takes over, the latest are all alike and show nothing else of the world."""
    first = group.samples.order_by("run_id").values_list("run_id", flat=True)[:PER_TASK]
    runs = list(Run.objects.filter(pk__in={*first, *_latest(group.samples.all(), PER_TASK)}).order_by("pk"))
    return _records(run for run in runs if _environment(run) == _environment(runs[-1]))


def _records(runs: Iterable[Run]) -> list[RunRecord]:
    return [as_it_stands(record) for record in load_records(runs)]


def _environment(run: Run) -> object:
    return run.versions.get("environment")


def page_runs(group: Group) -> list[RunRecord]:
    return _records(Run.objects.filter(pk__in=_latest(group.samples.all(), ON_PAGES)).order_by("pk"))
