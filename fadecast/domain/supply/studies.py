"""The steps of planning that concern one part. Each takes and gives little, so parts can be shared among processes."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple, TypeVar

from fadecast.domain.supply.cases import KeptCase
from fadecast.domain.supply.facts import PartFacts
from fadecast.domain.supply.gist import Gist
from fadecast.domain.supply.plans import make_plan
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.domain.supply.redesigns import Replacement
from fadecast.domain.supply.situation import Situation
from fadecast.domain.supply.stakes import Share, share_in
from fadecast.messages.plans import Plan, encode
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.courses import Outlook
from fadecast.models.planner.refresh import Candidate, candidate

T = TypeVar("T")
Progress = Callable[[int, int], None]


class Basis(NamedTuple):
    """What all plans rest on."""

    today: date
    policy: PlanPolicy
    lead_months: float


class Study:
    """One part, from its facts to its plan."""

    def start(self, facts: PartFacts, basis: Basis, asked: KeptCase | None = None) -> dict[str, Share]:
        """Cost the part alone. Gives each product's share in it."""
        self._situation = Situation(facts, *basis, asked)
        self._shares: dict[str, Share] = {}
        self._outlooks: dict[str, Outlook] = {}
        for name, product in sorted({product.product: product for product, _ in facts.placings}.items()):
            self._shares[name], outlook = share_in(self._situation, product)
            if outlook:
                self._outlooks[name] = outlook
        return self._shares

    def candidates(self, days: Mapping[str, Floats]) -> dict[str, Candidate]:
        """Its costs under a redesign of each of these products, on each of that product's days."""
        risk = 1 - self._situation.policy.service_level
        return {
            name: candidate(self._outlooks[name], stake.change, stake.cost_alone, days[name], risk)
            for name in days
            if (stake := self._shares[name].stake)
        }

    def plan(self, replacements: Sequence[Replacement]) -> Plan:
        return make_plan(self._situation, [(one, self._outlooks[one.product]) for one in replacements])

    def message(self, replacements: Sequence[Replacement]) -> tuple[Gist, bytes]:
        plan = self.plan(replacements)
        message = encode(plan, self._situation.facts.key)
        self._situation.forget_costs()
        return Gist.of(plan), message


class Studies:
    """Each part's study, by the key of its plan. With `for_one_plan`, a study ends once it has given its message."""

    def __init__(self, for_one_plan: bool = False) -> None:
        self._for_one_plan = for_one_plan
        self._studies: dict[str, Study] = {}

    def each(
        self, step: Callable[..., T], arguments: Mapping[str, tuple[Any, ...]], progress: Progress | None = None
    ) -> dict[str, T]:
        """Call a method of `Study` for each of these parts."""
        results = {}
        for key, given in arguments.items():
            if key not in self._studies:
                self._studies[key] = Study()
            results[key] = step(self._studies[key], *given)
            if self._for_one_plan and step is Study.message:
                del self._studies[key]
            if progress:
                progress(len(results), len(arguments))
        return results

    def drop(self, keys: set[str]) -> None:
        for key in keys:
            self._studies.pop(key, None)
