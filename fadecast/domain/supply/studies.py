"""The steps of planning that concern each part alone. They take and give little, so processes can share the parts.

Each piece of work is done for a batch of parts before the next begins. Its code then stays in the processor's cache,
which saves about a quarter of the time.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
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
from fadecast.domain.supply.stakes import Share, share_in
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
    shares: dict[str, Share]  # by product
    outlooks: dict[str, Outlook]  # for the demand of each product that has a stake


class Studies:
    """Each part's study, by the key of its plan. With `for_one_plan`, a study ends once it has given its message."""

    def __init__(self, for_one_plan: bool = False) -> None:
        self._for_one_plan = for_one_plan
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
        self._studies.update(zip(facts, map(_study_of, situations), strict=True))
        return {key: self._studies[key].shares for key in facts}

    def candidates(self, days: Mapping[str, Mapping[str, Floats]]) -> dict[str, dict[str, Candidate]]:
        """Each part's costs under a redesign of each of these products, on each of that product's days."""
        return {key: _candidates(self._studies[key], by_product) for key, by_product in days.items()}

    def plans(self, replacements: Mapping[str, Sequence[Replacement]]) -> list[Plan]:
        parts = []
        for key, own in replacements.items():
            situation, _, outlooks = self._studies[key]
            parts.append((situation, [(replacement, outlooks[replacement.product]) for replacement in own]))
        return make_plans(parts)

    def messages(self, replacements: Mapping[str, Sequence[Replacement]]) -> dict[str, tuple[Gist, bytes]]:
        messages = {}
        for key, plan in zip(replacements, self.plans(replacements), strict=True):
            message = encode(plan, key)
            messages[key] = Gist.of(plan), message
        for key in replacements:
            if self._for_one_plan:
                del self._studies[key]
            else:
                self._studies[key].situation.forget_costs()
        return messages

    def drop(self, keys: set[str]) -> None:
        for key in keys:
            self._studies.pop(key, None)


def batches(given: Mapping[str, Given], size: int) -> Iterator[dict[str, Given]]:
    items = iter(given.items())
    while batch := dict(islice(items, size)):
        yield batch


def _study_of(situation: Situation) -> _Study:
    study = _Study(situation, {}, {})
    for name, product in sorted({product.product: product for product, _ in situation.facts.placings}.items()):
        study.shares[name], outlook = share_in(situation, product)
        if outlook:
            study.outlooks[name] = outlook
    return study


def _candidates(study: _Study, days: Mapping[str, Floats]) -> dict[str, Candidate]:
    risk = 1 - study.situation.policy.service_level
    return {
        name: candidate(study.outlooks[name], stake.change, stake.cost_alone, days[name], risk)
        for name in days
        if (stake := study.shares[name].stake)
    }
