from typing import Any

from django.http import HttpRequest
from ninja import Router

from accounts.access import actor_of, api_key
from trajectories import selectors
from trajectories.formats.redaction import clean_text
from trajectories.retention.services.deleting import delete_text

router = Router(tags=["runs"])


@router.delete("/runs/{run_id}/text", auth=api_key("admin"))
def delete_run_text(request: HttpRequest, run_id: str, workflow: str = "") -> dict[str, Any]:
    """Delete a run's text for good, and keep its figures: by its `id` here, else by the id that it came with."""
    run = selectors.run_named(clean_text(run_id), selectors.workflow_or_all(workflow))
    delete_text([run.pk], actor=actor_of(request))
    run.refresh_from_db()
    return {"id": run.pk, "external_id": run.external_id, "text_deleted_at": run.text_deleted_at}
