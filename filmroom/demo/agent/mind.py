"""The simulated agent during one run: its dice, its context, and what each thought would cost in tokens."""

import json
import random
from typing import Any, NamedTuple

from filmroom.demo.agent.habits import Habit
from filmroom.demo.sandbox.case import Tools
from filmroom_client import Run

OBEDIENCE = 0.96
CHANGE_THE_CALL = Habit(0.7, r"change the (call|arguments)", r"(resend|repeat|retry).*(unchanged|same)")


class Answer(NamedTuple):
    result: Any = None
    error: str = ""


class Mind:
    def __init__(self, run: Run, tools: Tools, *, seed: str, model: str, briefing: int, care: float = 1.0) -> None:
        """`tools` record their own calls. `care` divides the odds of every lapse: 2 is a better agent, 0.5 a worse."""
        self.run, self.dice = run, random.Random(seed)
        self._tools, self._model, self._care = tools, model, care
        self.context = briefing + _tokens(run.playbook.prompt) + _tokens(run.task)
        self._cached = 0
        self._to_cite: list[str] = []

    def happens(self, chance: float) -> bool:
        return self.dice.random() < chance

    def lapses(self, chance: float) -> bool:
        return self.happens(chance / (chance + (1 - chance) * self._care))

    def keeps(self, habit: Habit) -> bool:
        """Does what the playbook's last word on it says, good or bad, and cites that; else what comes naturally."""
        for bullet in reversed(self.run.playbook.bullets):
            if (stance := habit.stance(bullet.content)) is not None and self.happens(OBEDIENCE):
                self._to_cite.append(bullet.id)
                return stance
        return not self.lapses(1 - habit.chance)

    def say(self, text: str) -> None:
        """One model call."""
        if self._to_cite:
            text = f"{text} Following {', '.join(f'[{each}]' for each in dict.fromkeys(self._to_cite))}."
            self._to_cite.clear()
        output = _tokens(text) + self.dice.randrange(30, 110)
        self.run.model_call(text, model=self._model, usage=self._input_usage() | {"output": output})
        self._cached, self.context = self.context, self.context + output

    def call(self, thought: str, tool: str, **arguments: Any) -> Answer:
        """Think, then call. After a rejection the agent may well send the same call again."""
        answer = self.call_once(thought, tool, **arguments)
        if answer.error and not self.keeps(CHANGE_THE_CALL):
            return self.call_once("That may have been a glitch. Trying again.", tool, **arguments)
        return answer

    def call_once(self, thought: str, tool: str, **arguments: Any) -> Answer:
        self.say(thought)
        try:
            answer = Answer(self._tools[tool](**arguments))
        except Exception as error:  # as an agent framework does, so that injected faults reach the agent too
            answer = Answer(error=str(error) or type(error).__name__)
        self.context += _tokens(json.dumps(answer)) + 40
        return answer

    def read(self, thought: str, tool: str, **arguments: Any) -> Any:
        """A look-up, tried twice. Raises Stuck when it fails both times."""
        answer = self.call_once(thought, tool, **arguments)
        if answer.error:
            answer = self.call_once("The look-up failed. Once more.", tool, **arguments)
        if answer.error:
            raise Stuck
        return answer.result

    def invent(self, prefix: str) -> str:
        return f"{prefix}-{self.dice.randrange(10_000, 100_000)}"

    def _input_usage(self) -> dict[str, int]:
        cached = min(self._cached, self.context)
        if self._model.startswith("claude"):
            return {"uncached_input": 4, "cache_read": cached, "cache_write": max(0, self.context - cached - 4)}
        cached -= cached % 128
        return {"uncached_input": self.context - cached, "cache_read": cached}


class Stuck(Exception):
    """The agent sees no way on."""


def _tokens(text: str) -> int:
    return len(text) // 4
