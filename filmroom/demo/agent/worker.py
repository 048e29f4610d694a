"""The simulated agent, from a task to its claim."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from filmroom.demo.agent import deliveries, invoices, refunds
from filmroom.demo.agent.mind import Mind, Stuck
from filmroom.demo.sandbox.case import Tools
from filmroom_client import Run


class Skill(NamedTuple):
    work: Callable[[Mind], str]  # returns the closing words, or raises Stuck
    model: str  # whose prices the made-up tokens are booked at
    briefing: int = 1400  # tokens of instructions and tool schemas


SKILLS = {
    "refunds": Skill(refunds.refund, "gpt-4.1", briefing=14_000),
    "invoices": Skill(invoices.book, "claude-sonnet-4-5", briefing=10_000),
    "deliveries": Skill(deliveries.change_address, "gpt-4.1-mini"),
}


@dataclass(frozen=True)
class Agent:
    version: str = "1.0"
    model: str = ""  # instead of the skill's usual one
    care: float = 1.0
    bluff: float = 0.5  # the chance that it reports success when it is stuck

    def solve(self, run: Run, tools: Tools, seed: str, skill: Skill | None = None) -> bool:
        """Work on the run's task with tools that record their calls, and return the claim."""
        skill = skill or SKILLS[run.workflow]
        mind = Mind(run, tools, seed=seed, model=self.model or skill.model, briefing=skill.briefing, care=self.care)
        try:
            closing, claimed = skill.work(mind), True
        except Stuck:
            claimed = mind.happens(self.bluff)
            closing = "All done." if claimed else "I could not complete this. Could someone take a look?"
        mind.say(closing)
        run.claim(claimed)
        return claimed
