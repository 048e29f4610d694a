"""The curator without a model: each drawn lesson becomes a delta, which joins an earlier one that says the same."""

from curation.ace.operations import Add
from curation.ace.reflector import Lesson
from curation.reflection.models import DrawnLesson
from curation.services.proposing import Cite, propose_delta
from reviews.services import withdraw
from trajectories.services.workflows import lock_workflows


def curate_lesson(lesson_id: int) -> None:
    """In the job's transaction."""
    found = DrawnLesson.objects.filter(pk=lesson_id)
    lock_workflows(found.values_list("workflow_id", flat=True))  # first, as when the text of its runs is deleted
    if (drawn := found.select_for_update().first()) is None:
        return
    if drawn.fields:
        lesson = Lesson(**drawn.fields)
        is_question = lesson.kind == "difference"
        proposed = propose_delta(
            workflow=drawn.workflow,
            operations=[Add(lesson.section, lesson.content)],
            title=lesson.content if is_question else "",
            reason=lesson.reason,
            evidence=[Cite(*citation) for citation in lesson.evidence],
            origin="reflector",
            key=lesson.key,
            support=lesson.tasks,
            needs_wording=is_question,
        )
        drawn.proposal = proposed.delta.proposal
    elif drawn.proposal and not drawn.proposal.trials.exists():  # a trial is better evidence than ours
        withdraw(
            proposal=drawn.proposal,
            reason="With the runs, verdicts and tool marks as they are now, it no longer stands.",
        )
    drawn.is_curated = True
    drawn.save()
