"""ATIF continuation files that are imported apart from the rest of their run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from django.db.models import Q

from trajectories.formats.atif import AtifReader
from trajectories.formats.atif_parts import PARTS, is_random_id, join_continuation, occur_in
from trajectories.formats.reader import Item, within_limits
from trajectories.formats.redaction import clean_text
from trajectories.models import Run
from trajectories.records import RunRecord
from trajectories.rows import load_records
from trajectories.selectors import slug_of
from trajectories.services.store import DEFAULT_WORKFLOW
from trajectories.textless import without_text


def with_continuations(items: Sequence[Item], workflow: str) -> list[Item]:
    """Each item that belongs to exactly one stored run becomes the whole of that run, and will replace it."""
    joined = list(items)
    taken: set[int | None] = set()
    for place, (item, runs) in enumerate(zip(items, related_runs(items, workflow), strict=True)):
        # Two items that replaced one run would each lack the other's steps.
        free = [run for run in runs if run.pk not in taken]
        wholes = list(_wholes(item, free)) if free and isinstance(item, RunRecord) else []
        if len(wholes) == 1:
            joined[place] = within_limits(wholes[0])
            taken.add(wholes[0].pk)
    return joined


def related_runs(items: Sequence[Item], workflow: str) -> list[list[Run]]:
    """For each item, the stored runs that may be of its session, where it or they are only a part."""
    records = {place: item for place, item in enumerate(items) if isinstance(item, RunRecord) and _may_join(item)}
    if not records:
        return [[] for _ in items]
    ids = {record.external_id for record in records.values()}
    ids_of_parts = {record.external_id for record in records.values() if PARTS in record.extras}
    wanted = Q(external_id__in=ids, extras__has_key=PARTS) | Q(external_id__in=ids_of_parts)
    namesakes: dict[str, list[Run]] = defaultdict(list)
    for run in Run.objects.filter(wanted, format=AtifReader.format).select_related("workflow").order_by("pk"):
        namesakes[run.external_id].append(run)
    related = {place: _related(record, namesakes[record.external_id], workflow) for place, record in records.items()}
    return [related.get(place, []) for place in range(len(items))]


def _may_join(record: RunRecord) -> bool:
    return record.format == AtifReader.format and bool(record.external_id) and record.external_id.isprintable()


def _related(record: RunRecord, namesakes: Sequence[Run], workflow: str) -> list[Run]:
    slug = slug_of(workflow or record.workflow or DEFAULT_WORKFLOW)
    runs = [run for run in namesakes if run.workflow.slug == slug and (PARTS in run.extras or PARTS in record.extras)]
    if not runs or is_random_id(record.external_id):
        return runs
    task = clean_text(record.task_text)
    return [run for run in runs if run.task_text == task]


def _wholes(arriving: RunRecord, runs: Sequence[Run]) -> Iterator[RunRecord]:
    for run, stored in zip(runs, load_records(runs, with_screenshots=True), strict=True):
        stored.verified = run.reported_verdict  # a reviewer's verdict must not come back as the run's own
        if whole := _counted_already(stored, arriving) if run.text_deleted_at else _joined(stored, arriving):
            yield replace(whole, pk=run.pk, workflow=stored.workflow)


def _joined(stored: RunRecord, arriving: RunRecord) -> RunRecord | None:
    # Trials of one task may share a placeholder for an id, but each has a folder of its own.
    is_beside = PurePosixPath(stored.where).parent == PurePosixPath(arriving.where).parent
    return join_continuation(stored, arriving, same_session=is_beside or is_random_id(stored.external_id))


def _counted_already(textless: RunRecord, arriving: RunRecord) -> RunRecord | None:
    """Nothing joins a run whose text is deleted. Its token counts still show a copy, which the store passes over."""
    is_copy = any(step.usage for step in arriving.steps) and occur_in(without_text(arriving).steps, textless.steps)
    return arriving if is_copy else None
