"""Putting work on the queue."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from functools import partial

from django.db import IntegrityError, transaction
from django.utils import timezone

from accounts.audit import audit
from accounts.models import Actor
from foundation.features import Subscription, features
from foundation.refusals import Conflict
from jobs import broker
from jobs.models import Job

GATHER_FOR = timedelta(seconds=2)
_is_gathering = ContextVar("is_gathering", default=False)


@contextmanager
def gathering() -> Iterator[None]:
    """Jobs published inside are left for the sweep to send a moment later, so that one serves a burst of events."""
    token = _is_gathering.set(True)
    try:
        yield
    finally:
        _is_gathering.reset(token)


def subscribers(event: str) -> list[Subscription]:
    return [found for feature in features() for found in feature.subscriptions if found.event == event]


@transaction.atomic(savepoint=False)
def publish(event: str, *subject_ids: int) -> None:
    """Queue a job per subscriber and subject, in the caller's transaction. One that is already queued serves both."""
    now = timezone.now()
    send_at = now + GATHER_FOR if _is_gathering.get() else broker.lost_at()
    wanted = [
        Job(handler=found.handler, subject_id=subject_id, label=found.label, queue=found.queue, send_at=send_at)
        for found in subscribers(event)
        for subject_id in subject_ids
    ]
    by_key = {job.key: job for job in sorted(wanted, key=lambda job: job.key)}
    # The lock keeps a worker from claiming a queued job before our changes are visible to it.
    queued = Job.objects.select_for_update().filter(queued_as__in=by_key).order_by("queued_as")
    ready = {job.key for job in queued if job.due_at <= now}
    fresh = [job for key, job in by_key.items() if key not in ready]
    for job in fresh:
        job.queued_as = job.key
    if fresh:
        Job.objects.bulk_create(
            fresh, update_conflicts=True, unique_fields=["queued_as"], update_fields=["due_at", "send_at"]
        )
        if not _is_gathering.get():
            transaction.on_commit(partial(broker.notify, fresh))


def leave_for_retry(event: str, subject_id: int, why: str) -> None:
    """List the event's jobs as failed without running them, so that an admin sees why and decides when."""
    for found in subscribers(event):
        shown = {"label": found.label, "queue": found.queue, "error": why, "finished_at": timezone.now()}
        identity = {"handler": found.handler, "subject_id": subject_id, "status": Job.Status.FAILED}
        if not Job.objects.filter(**identity).update(**shown):
            Job.objects.create(**identity, **shown)


@transaction.atomic
def retry(*, job: Job, actor: Actor) -> None:
    try:
        with transaction.atomic():
            changed = Job.objects.filter(pk=job.pk, status=Job.Status.FAILED).update(
                status=Job.Status.QUEUED,
                queued_as=job.key,
                attempts=0,
                interruptions=0,
                due_at=timezone.now(),
                finished_at=None,
            )
    except IntegrityError as error:
        raise Conflict("The same work is already queued.") from error
    if not changed:
        raise Conflict("This job has been retried already.")
    audit(actor, "job.retried", job.label, job=job.pk)
    transaction.on_commit(partial(broker.notify, [job]))
