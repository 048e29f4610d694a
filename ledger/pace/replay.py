"""Serve a stream of arrivals under one policy. The work per arrival does not depend on the number of families."""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from ledger.pace.policies import Policy
from ledger.pace.rule import Costs, History, Settings, passes_budget_test, spending_limit


class Profile(NamedTuple):
    costs: Costs
    compile_chance: float  # the truth, which no policy sees
    cap: int | None = None  # where an attempt is stopped, if there is such a limit

    @property
    def ceiling(self) -> int:
        return max(self.costs.compile, self.costs.failed_compile) if self.cap is None else self.cap


@dataclass(slots=True)
class FamilyState:
    profile: Profile
    ceiling: int
    first_position: int
    history: History
    has_program: bool = False
    program_runs: int = 0


def luck(seed: int, family: str, purpose: str, count: int) -> float:
    """A uniform draw fixed by its key, so that every policy meets the same luck."""
    digest = blake2b(f"{seed}|{purpose}|{count}|{family}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


class Replay:
    def __init__(self, policy: Policy, profiles: Mapping[str, Profile], settings: Settings, seed: int = 0) -> None:
        self.policy, self.profiles, self.settings, self.seed = policy, profiles, settings, seed
        self.position = 0
        self.spent = 0  # K
        self.baseline = 0  # A
        self.worst_ratio = 0.0
        self.attempts = 0
        self.successes = 0
        self.first_attempt: int | None = None
        self._families: dict[str, FamilyState] = {}
        self._listed: OrderedDict[str, int] = OrderedDict()  # family: last position used, oldest first

    @property
    def headroom(self) -> int:
        return spending_limit(self.baseline, self.settings.margin_ppm) - self.spent

    def arrive(self, name: str, agent_cost: int | None = None) -> None:
        """Serve one arrival. `agent_cost` is what the agent cost this time, if that is known."""
        self.position += 1
        family = self._families.get(name) or self._meet(name)
        profile, history, settings = family.profile, family.history, self.settings
        history.arrivals += 1
        history.age = self.position - family.first_position
        cost = profile.costs.agent_run if agent_cost is None else agent_cost
        self.baseline += settings.routing_base + cost
        if self._route(name, family, cost):
            self._run_program(name, family, cost)
        else:
            self._run_agent(family, cost)
        if not family.has_program and self.policy.attempts(
            profile.costs, history, settings, family.ceiling, self.headroom if self.policy.has_budget else 0
        ):
            self._attempt(name, family)
        if self.baseline and (ratio := self.spent / self.baseline) > self.worst_ratio:
            self.worst_ratio = ratio

    def pass_through(self, agent_cost: int) -> None:
        """An arrival that belongs to no family only adds to both totals."""
        self.position += 1
        self.baseline += agent_cost
        self.spent += agent_cost

    def _meet(self, name: str) -> FamilyState:
        profile = self.profiles[name]
        family = self._families[name] = FamilyState(profile, profile.ceiling, self.position, History())
        return family

    def _route(self, name: str, family: FamilyState, cost: int) -> bool:
        """Pay for routing, and say whether a program serves."""
        listed, settings = self._listed, self.settings
        if not listed and not family.has_program:
            self.spent += settings.routing_base
            return False
        while listed and self.position > next(iter(listed.values())) + settings.idle_arrivals:
            listed.popitem(last=False)
        if family.has_program:
            self._list(name)
        routing = settings.routing_base + settings.routing_per_program * len(listed)
        if listed and self.policy.has_budget:
            program_cost = family.profile.costs.program_run if family.has_program else 0
            if not passes_budget_test(ceiling=routing + cost + program_cost, headroom=self.headroom):
                listed.clear()
                routing = settings.routing_base
        self.spent += routing
        return name in listed

    def _list(self, name: str) -> None:
        self._listed[name] = self.position
        self._listed.move_to_end(name)

    def _run_agent(self, family: FamilyState, cost: int) -> None:
        self.spent += cost
        family.history.agent_runs += 1

    def _run_program(self, name: str, family: FamilyState, cost: int) -> None:
        costs = family.profile.costs
        self.spent += costs.program_run
        family.program_runs += 1
        if luck(self.seed, name, "drift", family.program_runs) < self.settings.drift:
            family.has_program = False
            del self._listed[name]
            self._run_agent(family, cost)
        elif costs.program_failure and luck(self.seed, name, "failure", family.program_runs) < costs.program_failure:
            self._run_agent(family, cost)

    def _attempt(self, name: str, family: FamilyState) -> None:
        profile, history = family.profile, family.history
        history.attempts += 1
        self.attempts += 1
        self.first_attempt = self.first_attempt or self.position
        lucky = luck(self.seed, name, "compile", history.attempts) < profile.compile_chance
        cost = profile.costs.compile if lucky else profile.costs.failed_compile
        self.spent += min(cost, profile.ceiling)
        if lucky and cost <= profile.ceiling:
            history.successes += 1
            self.successes += 1
            family.has_program = True
            self._list(name)
