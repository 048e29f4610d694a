from django import template

from procedures.trace.editing import handle
from procedures.trace.procedure import Condition, Step
from procedures.trace.prompt import binding_text

register = template.Library()
register.filter(handle)
register.filter(binding_text)


@register.filter
def tally(condition: Condition) -> str:
    if (counts := condition.counts) is None:
        return ""
    held, lacking = counts.worked_with + counts.failed_with, counts.worked_without + counts.failed_without
    verb = "followed in" if condition.kind == "shown" else "worked"
    without = f"{counts.worked_without:,} of {lacking:,} without" if lacking else "never tried without"
    return f"{verb} {counts.worked_with:,} of {held:,} with it, {without}"


@register.filter
def precautions(step: Step) -> list[Condition]:
    """Prerequisites that the runs do not show to be needed. A walkthrough has many, so the page folds them."""
    return [each for each in step.requires if each.precaution and each.status != "supported"]


@register.filter
def is_checkable(condition: Condition) -> bool:
    """Whether a reviewer edits its value, rather than its words."""
    return condition.kind in ("fact", "record", "shown")
