"""Adds spans to their traces, and makes each of those traces' runs again, in one transaction."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from accounts.models import Actor
from foundation.bulk import batched, insert_rows
from foundation.refusals import TooLarge
from jobs.lease import RunningJob
from jobs.services import gathering
from trajectories.erasure import Erasure
from trajectories.formats.limits import MEGABYTE
from trajectories.formats.reader import SHAPE_ERRORS, TOO_DEEP, Unreadable, rejection_for, within_limits
from trajectories.formats.spans.assemble import assemble, is_agent_work
from trajectories.formats.spans.span import Span
from trajectories.formats.values import shown, warn
from trajectories.otlp import limits
from trajectories.otlp.cleaning import clean_decoded, clean_spans
from trajectories.otlp.models import Trace
from trajectories.otlp.packing import pack, unpack
from trajectories.records import Rejection, RunRecord
from trajectories.selectors import slug_of
from trajectories.services.store import PreparedRuns

SOURCE = "OTLP"
_IDS = re.compile(r"(?!0{32})[0-9a-f]{32} (?!0{16})[0-9a-f]{16} (?:[0-9a-f]{16})?")
_BAD_ID = "A trace id must be 16 bytes and a span id 8, in JSON as hex digits, and neither may be all zeros."
_TEXT_DELETED = "The text of this trace's run has been deleted, so the trace takes no more spans."
_LOCK_CLASS, _LOCKS = 4318, 512  # a fixed number of locks, as PostgreSQL has room for a few thousand
_TRACES_AT_ONCE = 500


@dataclass(slots=True)
class _Change:
    trace_id: str
    new_spans: int
    packed: bytes
    run_id: int | None
    was_stored: bool
    record: RunRecord | None


def record_spans(items: Iterable[Span | Rejection], *, actor: Actor) -> Counter[str]:
    """Returns how many spans were rejected for each cause. All others are committed; sending them again is harmless."""
    rejected: Counter[str] = Counter()
    traces = _by_trace(items, rejected)
    for spans in traces.values():
        clean_spans(spans)
    if traces:
        with gathering(), transaction.atomic():
            _lock(traces)
            for trace_ids in batched(traces, _TRACES_AT_ONCE):
                _save(_merge({trace_id: traces[trace_id] for trace_id in trace_ids}, rejected), actor, rejected)
    return rejected


def forget_idle_traces(job: RunningJob) -> None:
    with job.commit():
        since = timezone.now() - timedelta(days=limits.IDLE_TRACE_DAYS)
        Trace.objects.filter(run=None, received_at__lt=since).delete()


def erase_text(erasure: Erasure) -> None:
    """The row stays, to turn away late spans: alone, they would be taken for the whole run."""
    Trace.objects.filter(run__in=erasure.run_ids).update(spans=b"")


def _by_trace(items: Iterable[Span | Rejection], rejected: Counter[str]) -> dict[str, list[Span]]:
    traces: dict[str, list[Span]] = {}
    for count, item in enumerate(items):
        if count == limits.MAX_SPANS_PER_REQUEST:
            raise TooLarge(f"The request has more than {count:,} spans, which is the limit. Send smaller batches.")
        if isinstance(item, Rejection):
            rejected[item.why] += 1
        elif _IDS.fullmatch(f"{item.trace_id} {item.span_id} {item.parent_id}"):
            traces.setdefault(item.trace_id, []).append(item)
        else:
            rejected[_BAD_ID] += 1
    return traces


def _lock(trace_ids: Collection[str]) -> None:
    """One writer of a trace at a time, also of one that has no row yet. On SQLite the transaction sees to that."""
    if connection.vendor == "postgresql":
        in_order = sorted({int(trace_id, 16) % _LOCKS for trace_id in trace_ids})
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s, n) FROM unnest(%s::int[]) n", [_LOCK_CLASS, in_order])


def _merge(traces: dict[str, list[Span]], rejected: Counter[str]) -> list[_Change]:
    rows = Trace.objects.filter(trace_id__in=traces).values_list("trace_id", "run_id", "spans")
    stored = {trace_id: (run_id, bytes(packed)) for trace_id, run_id, packed in rows}
    changes = []
    for trace_id, new in traces.items():
        run_id, before = stored.get(trace_id, (None, b""))
        if run_id and not before:
            rejected[_TEXT_DELETED] += len(new)
            continue
        spans = {span.span_id: span for span in (unpack(trace_id, before) if before else []) + new}.values()
        try:
            if (packed := _packed(spans)) != before:
                changes.append(_Change(trace_id, len(new), packed, run_id, bool(before), _run_of(spans, run_id)))
        except (Unreadable, *SHAPE_ERRORS) as error:
            rejected[rejection_for(error, SOURCE).why] += len(new)
    return changes


def _packed(spans: Collection[Span]) -> bytes:
    try:
        packed = pack(spans)
    except TypeError as error:  # all that cleaning leaves for the JSON encoder to object to
        raise Unreadable(TOO_DEEP) from error
    if len(spans) > limits.MAX_SPANS_PER_TRACE or len(packed) > limits.MAX_TRACE_BYTES:
        most = f"{limits.MAX_SPANS_PER_TRACE:,} spans and {limits.MAX_TRACE_BYTES // MEGABYTE} MB"
        raise Unreadable(f"A trace may hold {most}. Start a new trace for each task.")
    return packed


def _run_of(spans: Collection[Span], run_id: int | None) -> RunRecord | None:
    if not is_agent_work(spans):
        return None
    record = assemble(spans)
    record.pk, record.where = run_id, SOURCE
    if record.workflow and not slug_of(record.workflow):
        warn(record.warnings, f"{shown(record.workflow)} cannot name a workflow: it has no letter or digit.")
        record.workflow = ""
    clean_decoded(record)
    if isinstance(refusal := within_limits(record), Rejection):
        raise Unreadable(refusal.why)
    return record


def _save(changes: list[_Change], actor: Actor, rejected: Counter[str]) -> None:
    # In order of workflow, so that two requests that both create the same two cannot deadlock.
    runs = sorted(((change.record, change) for change in changes if change.record), key=lambda run: run[0].workflow)
    prepared = PreparedRuns([record for record, _ in runs], actor=actor, live=True, workflow="", cleaned=True)
    receipt, textless_ids = prepared.store(), prepared.textless_ids
    for (_, change), run_id in zip(runs, receipt.run_ids, strict=True):
        change.run_id = run_id
        if run_id is None:
            rejected[receipt.rejected[0].why] += change.new_spans
        elif run_id in textless_ids:  # deleted while we waited for its lock, or first imported from a file
            change.packed = b""
    kept = [change for change in changes if change.run_id or not change.record]
    if outdated := [change.trace_id for change in kept if change.was_stored]:
        Trace.objects.filter(trace_id__in=outdated).delete()
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    rows = [(change.trace_id, change.run_id, now, change.packed) for change in kept]
    insert_rows(Trace, ("trace_id", "run_id", "received_at", "spans"), rows)
