"""Runs as a stream of bytes, so that an export of any size takes little memory."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import orjson
from django.db.models import QuerySet

from accounts.audit import audit
from accounts.models import Actor
from foundation.refusals import NotFound
from trajectories.formats.atif_export import write_atif
from trajectories.formats.native_export import write_run
from trajectories.formats.values import Json
from trajectories.models import Run
from trajectories.rows import load_records
from trajectories.textless import deletion_mark

BATCH_RUNS = 200
BATCH_STEPS = 500  # few, since each may bring a screenshot


class Format(StrEnum):
    FILMROOM = "filmroom"
    ATIF = "atif"


@dataclass(frozen=True)
class Export:
    runs: QuerySet[Run]
    format: Format
    count: int

    def as_lines(self) -> Iterator[bytes]:
        """JSON Lines, oldest run first."""
        for _, document in self._documents():
            yield orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)

    def as_zip(self) -> Iterator[bytes]:
        """A file for each run, as tools that read ATIF expect."""
        pipe = _Pipe()
        with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
            for run_id, document in self._documents():
                archive.writestr(f"run-{run_id}.json", orjson.dumps(document, option=orjson.OPT_INDENT_2))
                yield pipe.take()
        yield pipe.take()

    def _documents(self) -> Iterator[tuple[int, Json]]:
        is_ours = self.format == Format.FILMROOM
        for runs in _batches(self.runs):
            for run, record in zip(runs, load_records(runs, with_screenshots=is_ours), strict=True):
                record.id_is_unique = not run.fingerprint  # so that a later export updates what this one is imported as
                if run.text_deleted_at:
                    record.extras = record.extras | deletion_mark(run.text_deleted_at, run.fingerprint)
                yield run.pk, write_run(record) if is_ours else write_atif(record)


def start_export(runs: QuerySet[Run], format: Format, *, actor: Actor, subject: str) -> Export:
    """Runs hold customers' text, so who took them out is recorded."""
    count = runs.count()
    if not count:
        raise NotFound("There are no runs to export.")
    audit(actor, "runs.exported", subject, runs=count, format=format.value)
    return Export(runs, format, count)


def _batches(runs: QuerySet[Run]) -> Iterator[list[Run]]:
    # Short queries by id: one cursor held open for the whole download would pin the database's log.
    after = 0
    while page := list(runs.filter(pk__gt=after).order_by("pk")[:BATCH_RUNS]):
        after, steps = page[-1].pk, 0
        batch: list[Run] = []
        for run in page:
            batch.append(run)
            steps += run.step_count
            if steps >= BATCH_STEPS or run is page[-1]:
                yield batch
                batch, steps = [], 0


class _Pipe(io.BytesIO):
    """What zipfile has written since it was last asked. It cannot seek, so zipfile writes front to back."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written
