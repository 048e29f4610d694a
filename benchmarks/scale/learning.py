"""What each job reads, and how long it takes, when a few runs join a long history."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper
from django.utils import timezone

from benchmarks.scale.filling import due_jobs, report, what_is_served
from benchmarks.scale.runs import simulated_run
from jobs.runner import run_job
from jobs.services import gathering

_FIRST_NUMBER = 10**6  # the same new runs at every size
_INSTRUCTIONS_PER_TICK = 100
_TUPLES_READ = """
SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = current_schema()::regnamespace
"""


@dataclass
class Reading:
    rows: int = 0  # that the database handed over
    work: int = 0  # inside it: SQLite's instructions, or the rows and index entries that PostgreSQL went through
    ms: float = 0


def after_new_runs(count: int) -> dict[str, dict[str, float]]:
    """By handler, over all workflows. Nothing is kept. The first pass loads the handlers' code."""
    readings(1)
    return {handler: vars(reading) for handler, reading in sorted(readings(count).items())}


def readings(count: int) -> dict[str, Reading]:
    readings: dict[str, Reading] = {}
    with transaction.atomic(), gathering():
        served = what_is_served()
        report([simulated_run(_FIRST_NUMBER + n, timezone.now(), served) for n in range(count)])
        for job in due_jobs():
            reading = readings.setdefault(job.handler, Reading())
            with _counting_work(reading), _counting_rows(reading):
                started = time.perf_counter()
                run_job(job.pk, raise_errors=True)
                reading.ms += 1000 * (time.perf_counter() - started)
        transaction.set_rollback(True)
    return readings


@contextmanager
def _counting_rows(reading: Reading) -> Iterator[None]:
    def counted(method: str) -> Callable[..., Any]:
        def fetch(wrapper: CursorWrapper, *arguments: Any) -> Any:
            found = getattr(wrapper.cursor, method)(*arguments)
            reading.rows += len(found) if isinstance(found, list) else found is not None
            return found

        return fetch

    with ExitStack() as patches:
        for method in ("fetchone", "fetchmany", "fetchall"):
            patches.enter_context(patch.object(CursorWrapper, method, counted(method), create=True))
        yield


@contextmanager
def _counting_work(reading: Reading) -> Iterator[None]:
    def tick() -> None:
        reading.work += _INSTRUCTIONS_PER_TICK

    if connection.vendor == "sqlite":
        connection.connection.set_progress_handler(tick, _INSTRUCTIONS_PER_TICK)
        yield
        connection.connection.set_progress_handler(None, 0)
    else:
        before = connection.connection.execute(_TUPLES_READ).fetchone()[0]
        yield
        reading.work += int(connection.connection.execute(_TUPLES_READ).fetchone()[0] - before)
