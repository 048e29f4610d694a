from collections.abc import Mapping

from foundation.charts import Chart, Series
from ledger.selectors.scope import Scope
from ledger.selectors.spending import Spending
from trajectories.models import Workflow

MOST_WORKFLOWS, MOST_MODELS, LONGEST_NAME = 10, 5, 28


def model_chart(scope: Scope, spent: Spending, names: Mapping[int, Workflow]) -> Chart | None:
    """The dearest workflows, each split into the dearest models and the rest."""
    by_workflow = spent.by(lambda heading: heading.workflow_id)
    rows = [(names[pk], part) for pk, part in by_workflow.items() if pk and part.cost][:MOST_WORKFLOWS]
    if not rows:
        return None
    models = [model for model, part in spent.by(lambda heading: heading.model).items() if model and part.cost]
    shown = models[:MOST_MODELS]
    splits = [part.by(lambda heading: heading.model if heading.model in shown else "") for _, part in rows]
    series = [
        Series(
            _short(model) or "Others",
            [(split[model].cost or None) if model in split else None for split in splits],
            "bars",
            None if model else "grey",
            links=[
                scope.url(workflow=w, model=model) if model in s else "" for (w, _), s in zip(rows, splits, strict=True)
            ],
        )
        for model in (*shown, "")
        if any(model in split and split[model].cost for split in splits)
    ]
    if len(rows) == len(series) == 1:
        return None  # one bar compares nothing
    return Chart(
        "Spend by workflow and model",
        f"The dearest workflow is {rows[0][0].name}, and the dearest model {next(iter(models), 'is not named')}.",
        [workflow.slug for workflow, _ in rows],
        series,
        unit="nanos",
        stacked=True,
        horizontal=True,
    )


def _short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"
