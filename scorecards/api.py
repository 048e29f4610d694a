from typing import Any

from django.http import HttpRequest
from ninja import Query, Router, Schema

from accounts.access import api_key
from foundation.refusals import NotFound
from scorecards import selectors
from scorecards.measures.report import comparison_json
from scorecards.services import catch_up
from trajectories.selectors import get_workflow

router = Router(tags=["scorecards"])
SCORED_ON_REQUEST = 2000


class Configuration(Schema):
    model: str = ""
    agent: str = ""
    playbook: str = ""
    harness: str = ""
    environment: str = ""
    judge: str = ""
    condition: str = ""


@router.get("/workflows/{slug}/scorecard", auth=api_key("manager"))
def scorecard(request: HttpRequest, slug: str, configuration: Query[Configuration]) -> dict[str, Any]:
    """The seven levels, for all runs or for one configuration."""
    workflow = get_workflow(slug)
    waiting = catch_up(workflow, at_most=SCORED_ON_REQUEST)
    card = selectors.scorecard(selectors.Scope(workflow, configuration.model_dump()))
    return card.as_json() | {"workflow": workflow.slug, "runs_not_yet_scored": waiting}


@router.get("/workflows/{slug}/scorecard/comparison", auth=api_key("manager"))
def comparison(
    request: HttpRequest, slug: str, by: str, first: str, second: str, within: Query[Configuration]
) -> dict[str, Any]:
    """Two models, agent versions or playbook versions, on the tasks that they share."""
    workflow = get_workflow(slug)
    catch_up(workflow, at_most=SCORED_ON_REQUEST)
    scope = selectors.Scope(workflow, within.model_dump())
    found, configurations, also_differs = selectors.compare(scope, by, first, second)
    if found is None:
        raise NotFound(f"No task has judged runs with both {by} {first!r} and {by} {second!r}.")
    return comparison_json(found) | {"configurations": configurations, "also_differs_in": also_differs}
