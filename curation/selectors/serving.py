"""The one query behind an agent's "has the playbook changed?"."""

from typing import Any, NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery

from curation.models import Delta, Head
from foundation.queries import Lookup
from reviews.trials.selectors import running
from trajectories.models import Workflow
from trajectories.selectors import get_workflow, slug_of

_HEAD_FIELDS = ("version", "digest", "token_limit")


class Stamp(NamedTuple):
    head: Head
    trial_id: int | None

    @property
    def etag(self) -> str:
        return f'"{self.head.version}-{self.head.digest[:16]}-{self.trial_id or 0}"'


@Lookup
def _stamps(slug: str) -> QuerySet[Workflow, Any]:
    trial = Subquery(running(OuterRef("pk"), Delta.KIND).values("pk")[:1])
    found = Workflow.objects.filter(slug=slug).annotate(trial_id=trial)
    return found.values_list("pk", "trial_id", *(f"playbook__{name}" for name in _HEAD_FIELDS))


def stamp_of(slug: str) -> Stamp:
    if (found := _stamps.first(slug_of(slug))) is None:
        return Stamp(Head(workflow=get_workflow(slug)), None)  # which refuses, naming the workflows that there are
    workflow_id, trial_id, *head = found
    stored = {name: value for name, value in zip(_HEAD_FIELDS, head, strict=True) if value is not None}
    return Stamp(Head(workflow_id=workflow_id, **stored), trial_id)
