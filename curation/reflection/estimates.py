"""What it would cost to let a model read the runs that wait for consent."""

from typing import NamedTuple

from curation.reflection.asking import prompt_tokens
from curation.reflection.briefs.triage import Pile, Urgency
from curation.reflection.models import Digest
from curation.reflection.selectors import planned_studies
from foundation.money import format_dollars
from foundation.wording import counted
from ledger.services.reservations import ceiling_for
from modelcalls.config import model_config
from pricing.rates.book import PriceBook
from pricing.selectors import price_book

REFLECTOR_INSTRUCTIONS = 800  # tokens, like the three below
CURATOR_INPUT = 1800
REFLECTOR_REPLY = 450
CURATOR_REPLY = 250


class Estimate(NamedTuple):
    model: str
    runs: int
    studies: int
    cost_nanos: int

    def __str__(self) -> str:
        return (
            f"{self.model} can read {counted(self.runs, 'run')} in {counted(self.studies, 'group')} of similar ones,"
            f" for an estimated {format_dollars(self.cost_nanos)}. A reasoning model costs more; the monthly cap on"
            " learning holds either way."
        )


def estimate(workflow_id: int) -> Estimate | None:
    """None when nothing waits. Raises a Refusal when the model is not set up or has no price."""
    config = model_config()
    if not (studies := planned_studies(workflow_id, Digest.Reading.OFFERED)):
        return None
    room, prices = prompt_tokens("reflector"), price_book()
    cost = sum(reflection_cost(config.name, min(_tokens_read(pile), room), prices) for pile in studies)
    return Estimate(config.name, sum(pile.runs for pile in studies), len(studies), cost)


def reflection_cost(model: str, tokens_read: int, prices: PriceBook | None = None) -> int:
    """Of one reflection and its curation, at uncached prices."""
    read = tokens_read + REFLECTOR_INSTRUCTIONS + CURATOR_INPUT
    return ceiling_for(model, read, REFLECTOR_REPLY + CURATOR_REPLY, prices)


def _tokens_read(pile: Pile) -> int:
    passing_run = pile.urgency == Urgency.FAILED
    return pile.tokens * (pile.runs + passing_run)
