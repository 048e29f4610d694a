"""Procedures in the review queue."""

from collections.abc import Mapping
from typing import Any

from accounts.models import Actor
from procedures import selectors
from procedures.services import review
from procedures.services.versions import KIND
from procedures.trace.diffs import diff
from reviews.kinds import ProposalKind
from reviews.models import Proposal


class ProcedureKind(ProposalKind):
    name = KIND
    label = "Procedure"
    tally = "procedures"
    template = "procedures/proposal.html"

    def context(self, proposal: Proposal) -> dict[str, Any]:
        version = proposal.procedure_version
        other = selectors.compared_with(version)
        return {
            "version": version,
            "other": other,
            "changes": other and diff(other.value, version.value),
            "hard_to_undo": selectors.hard_to_undo(proposal.workflow_id),
        }

    def apply(self, proposal: Proposal, *, actor: Actor, edits: Mapping[str, str] | None) -> str:
        return review.serve(proposal.procedure_version, actor)

    def revert(self, proposal: Proposal, *, actor: Actor) -> str:
        return review.stop_serving(proposal.procedure_version)
