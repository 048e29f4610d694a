"""Deleting what would otherwise grow for ever."""

from datetime import timedelta

from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from jobs import broker
from jobs.lease import RunningJob
from jobs.models import Job, Worker

KEEP_FINISHED = timedelta(days=7)
KEEP_DEAD_WORKERS = timedelta(days=1)


def tidy(job: RunningJob) -> None:
    broker.prune_delivered()
    now = timezone.now()
    Job.objects.filter(status=Job.Status.DONE, finished_at__lt=now - KEEP_FINISHED).delete()
    Worker.objects.filter(seen_at__lt=now - KEEP_DEAD_WORKERS).delete()
    SessionStore.clear_expired()
