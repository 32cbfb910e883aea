"""The steps of planning that concern each part alone. They take and give little, so processes can share the parts.

Each piece of work is done for a batch of parts before the next begins. Its code then stays in the processor's cache,
which saves about a quarter of the time.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from typing import NamedTuple, TypeVar

from fadecast.domain.supply.cases import KeptCase
from fadecast.domain.supply.facts import PartFacts
from fadecast.domain.supply.gist import Gist
from fadecast.domain.supply.plans import make_plans
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.domain.supply.redesigns import Replacement
from fadecast.domain.supply.situation import Situation, work_out
from fadecast.domain.supply.stakes import Share, Stake, share_in
from fadecast.messages.plans import Plan, encode
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.courses import Outlook
from fadecast.models.planner.refresh import Candidate, candidate
from fadecast.progress import Progress

Given = TypeVar("Given")
Result = TypeVar("Result")
Step = Callable[["Studies", Mapping[str, Given]], dict[str, Result]]
PARTS_AT_ONCE = 100


class Basis(NamedTuple):
    """What all plans rest on."""

    today: date
    policy: PlanPolicy
    lead_months: float


class _Study(NamedTuple):
    situation: Situation
    outlooks: dict[str, Outlook]  # for the demand of each product that has a stake


class Studies:
    """Each part's study, and the message of its plan, by the key of that plan."""

    def __init__(self) -> None:
        self.messages: dict[str, bytes] = {}
        self._studies: dict[str, _Study] = {}

    def in_batches(
        self, step: Step[Given, Result], given: Mapping[str, Given], progress: Progress | None = None
    ) -> dict[str, Result]:
        """Do one of the steps below for any number of parts."""
        results: dict[str, Result] = {}
        for batch in batches(given, PARTS_AT_ONCE):
            results |= step(self, batch)
            if progress:
                progress(len(results), len(given))
        return results

    def start(
        self, facts: Mapping[str, PartFacts], basis: Basis, asked: KeptCase | None = None
    ) -> dict[str, dict[str, Share]]:
        """Cost each part alone. Gives each product's share in it."""
        situations = [Situation(part, *basis, asked) for part in facts.values()]
        work_out(situations)
        shares = {}
        for key, situation in zip(facts, situations, strict=True):
            shares[key], outlooks = _shares_in(situation)
            self._studies[key] = _Study(situation, outlooks)
        return shares

    def candidates(self, stakes: Mapping[str, Stake], product: str, days: Floats, risk: float) -> dict[str, Candidate]:
        """Each part's costs under a redesign of this product, on each of these days."""
        return {
            key: candidate(self._studies[key].outlooks[product], stake.change, stake.cost_alone, days, risk)
            for key, stake in stakes.items()
        }

    def plans(self, replacements: Mapping[str, Sequence[Replacement]]) -> list[Plan]:
        parts = []
        for key, own in replacements.items():
            situation, outlooks = self._studies[key]
            parts.append((situation, [(replacement, outlooks[replacement.product]) for replacement in own]))
        return make_plans(parts)

    def conclude(self, replacements: Mapping[str, Sequence[Replacement]]) -> dict[str, Gist]:
        """Make each part's plan under these redesigns, and keep its message."""
        plans = dict(zip(replacements, self.plans(replacements), strict=True))
        self._keep({key: encode(plan, key) for key, plan in plans.items()})
        return {key: Gist.of(plan) for key, plan in plans.items()}

    def drop(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._studies.pop(key, None)
            self.messages.pop(key, None)

    def _keep(self, messages: dict[str, bytes]) -> None:
        self.messages |= messages
        for key in messages:
            self._studies[key].situation.forget_costs()


def batches(given: Mapping[str, Given], size: int) -> Iterator[dict[str, Given]]:
    items = iter(given.items())
    while batch := dict(islice(items, size)):
        yield batch


def _shares_in(part: Situation) -> tuple[dict[str, Share], dict[str, Outlook]]:
    shares, outlooks = {}, {}
    for product in part.products:
        shares[product.product], outlook = share_in(part, product)
        if outlook:
            outlooks[product.product] = outlook
    return shares, outlooks
