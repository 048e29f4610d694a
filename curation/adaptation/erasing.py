"""What an adaptation keeps of its attempts. Their scores and the drafts stay."""

from datetime import datetime

from django.db.models import Q, QuerySet

from curation.adaptation.models import Adaptation, Attempt
from modelcalls.erasing import erase_errands
from trajectories.erasure import Erasure
from trajectories.models import Run
from trajectories.textless import DELETED


def erase_text(erasure: Erasure) -> None:
    # The built-in generator's attempt is stored as a run under the id in its record.
    stored_as = Q(record__id__in=[run.external_id for run in erasure.runs if run.external_id.startswith("adapt:")])
    _erase(erasure.workflow_id, Attempt.objects.filter(Q(run__in=erasure.run_ids) | stored_as))
    # An adaptation that was started afresh has left its calls behind.
    named = {number for run in erasure.runs if (number := _adaptation_of(run))}
    gone = named - set(Adaptation.objects.filter(pk__in=named).values_list("pk", flat=True))
    erase_errands(erasure.workflow_id, [f"adapt:{number}" for number in gone], erasure.since)


def expire_text(workflow_id: int, before: datetime) -> None:
    old = Attempt.objects.filter(run=None, adaptation__created_at__lt=before)
    _erase(workflow_id, old.exclude(feedback=DELETED))


def _adaptation_of(run: Run) -> int | None:
    match run.extras:
        case {"adaptation": {"id": int(number)}}:
            return number
    return None


def _erase(workflow_id: int, attempts: QuerySet[Attempt]) -> None:
    attempts = attempts.filter(adaptation__workflow_id=workflow_id)
    if found := list(attempts.select_related("adaptation").only("key", "adaptation__created_at")):
        keys = [attempt.adaptation.call_prefix + attempt.key for attempt in found]
        erase_errands(workflow_id, keys, min(attempt.adaptation.created_at for attempt in found))
        # An empty reflection is one with nothing to say, so no model is asked about the attempt any more.
        attempts.update(feedback=DELETED, record=None, reflection={})
