from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from curation.ace.operations import Add, Operation, from_json, wording
from curation.models import Delta
from curation.selectors.playbooks import ids_by_text
from foundation.paging import MAX_PAGE_SIZE, Page, paginate
from foundation.refusals import NotFound
from reviews.models import Decision, Evidence, Proposal
from trajectories.models import Workflow

Status = Proposal.Status
_QUESTIONS = "q"  # begins a cursor that has passed the last rule


def deltas(workflow_id: int, status: str | None = None) -> QuerySet[Delta]:
    found = Delta.objects.filter(proposal__workflow_id=workflow_id).select_related("proposal")
    return found.filter(proposal__status=status) if status else found


def get_delta(delta_id: int) -> Delta:
    delta = Delta.objects.select_related("proposal__workflow").filter(pk=delta_id).first()
    if delta is None:
        raise NotFound(f"There is no delta {delta_id}.")
    return delta


def lessons(workflow_id: int, status: str) -> QuerySet[Delta]:
    """Newest first, without imported files and questions that nobody has answered."""
    return deltas(workflow_id, status).exclude(origin=Delta.Origin.IMPORT).filter(needs_wording=False).order_by("-pk")


def texts_of(operations: Sequence[Operation]) -> list[str]:
    return [text for operation in operations if (text := wording(operation))]


def pending_texts(workflow_id: int, limit: int) -> dict[int, list[str]]:
    """By delta, for the newest `limit` of them."""
    waiting = lessons(workflow_id, Status.PENDING).values_list("pk", "operations_json")[:limit]
    return {pk: texts_of(from_json(operations)) for pk, operations in waiting}


def pending_lessons(workflow: Workflow, limit: int) -> list[str]:
    return [text for texts in pending_texts(workflow.pk, limit).values() for text in texts][:limit]


def rejected_lessons(workflow: Workflow, limit: int) -> list[tuple[str, str]]:
    """The latest rejected texts, each with the reviewer's reason."""
    rejected = list(lessons(workflow.pk, Status.REJECTED)[:limit])
    rejections = Decision.objects.filter(proposal__in=[each.pk for each in rejected], action=Decision.Action.REJECTED)
    reasons = dict(rejections.order_by("pk").values_list("proposal_id", "reason"))
    return [(text, reasons[delta.pk]) for delta in rejected for text in texts_of(delta.operations)][:limit]


def repeated_bullets(workflow_id: int, operations: Sequence[Operation]) -> dict[int, str]:
    """By place in the delta, the bullet that already says what an ADD would. An import keeps its repeats."""
    added = {at: op.content for at, op in enumerate(operations) if isinstance(op, Add) and not op.imported}
    existing = ids_by_text(workflow_id, added.values())
    return {at: existing[text] for at, text in added.items() if text in existing}


def evidence_of(found: Sequence[Delta]) -> dict[int, list[dict[str, Any]]]:
    """By delta, as the API gives it."""
    rows = Evidence.objects.filter(proposal__in=[delta.pk for delta in found]).order_by("pk")
    cited = defaultdict(list)
    for pk, run_id, run, index, note in rows.values_list("proposal", "run", "run__external_id", "step_index", "note"):
        cited[pk].append({"run_id": run_id, "run": run, "step": None if index is None else index + 1, "note": note})
    return cited


def rules_first(found: QuerySet[Delta], *, cursor: str, limit: int) -> Page[Delta]:
    """What can be approved as it stands, then the questions. Each part is newest first."""
    limit, rules = min(limit, MAX_PAGE_SIZE), list[Delta]()
    if not cursor.startswith(_QUESTIONS):
        page = paginate(found.filter(needs_wording=False), cursor=cursor, limit=limit)
        if page.next:
            return page
        rules, cursor = page.items, _QUESTIONS
    questions = found.filter(needs_wording=True)
    if len(rules) == limit:
        return Page(rules, _QUESTIONS if questions.exists() else None)
    page = paginate(questions, cursor=cursor.removeprefix(_QUESTIONS), limit=limit - len(rules))
    return Page(rules + page.items, page.next and _QUESTIONS + page.next)
