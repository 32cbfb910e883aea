"""Every part's plan and every product's. The file commands and the daemon both come through here.

It works in three passes: each part alone, each product's redesign, and each part under those redesigns. Each result is
kept with its inputs, and is worked out again only when they differ.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial

from fadecast.domain.catalog.catalog import Catalog
from fadecast.domain.catalog.listing import Listing
from fadecast.domain.catalog.matching import CatalogMatch
from fadecast.domain.supply.cases import KeptCase
from fadecast.domain.supply.facts import PartFacts, Parts
from fadecast.domain.supply.gist import Gist
from fadecast.domain.supply.ledger import Ledger
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.domain.supply.redesigns import Redesign, Replacement, days_to_try, plan_redesign, product_plan
from fadecast.domain.supply.stakes import Share
from fadecast.domain.supply.studies import Basis, Studies
from fadecast.messages.bom import Product
from fadecast.messages.plans import Plan, ProductPlan, encode
from fadecast.progress import Progress


@dataclass(eq=False, slots=True)
class PlannedPart:
    facts: PartFacts
    shares: dict[str, Share]  # by product
    replacements: list[Replacement] = field(default_factory=list)
    gist: Gist | None = None


@dataclass
class PlannedProduct:
    product: Product
    parts: dict[str, PlannedPart]
    options: dict[frozenset[str], Redesign] = field(default_factory=dict)  # by the parts that it must leave alone
    redesign: Redesign | None = None
    plan: ProductPlan | None = None
    message: bytes = b""


class Planner:
    def __init__(self, ledger: Ledger, catalog: Catalog | Listing, studies: Studies | None = None) -> None:
        self._ledger, self._catalog, self._studies = ledger, catalog, studies or Studies()
        self._find = cache(catalog.find)
        self.facts = Parts(Ledger(), self._find)
        self.parts: dict[str, PlannedPart] = {}
        self.products: dict[str, PlannedProduct] = {}
        self._basis: Basis | None = None

    def gather(self, catalog_changed: bool) -> None:
        if catalog_changed:
            self._find.cache_clear()
        self.facts = Parts(self._ledger, self._find)

    def _cost_alone(self, policy: PlanPolicy, only: Iterable[PartFacts] | None, progress: Progress | None) -> set[str]:
        """The first pass. Gives the keys of the parts that are gone."""
        assert self._catalog.today
        basis = Basis(self._catalog.today, policy, self._catalog.lead_time(""))
        planned = {facts.key: facts for facts in (self.facts.all if only is None else only) if facts.is_planned}
        gone = self.parts.keys() - planned.keys()
        self._studies.drop(gone)
        if basis != self._basis:
            self._basis, self.parts, self.products = basis, {}, {}
        kept = {key: part for key, part in self.parts.items() if part.facts == planned.get(key)}
        new = {key: facts for key, facts in planned.items() if key not in kept}
        shares = self._studies.in_batches(partial(Studies.start, basis=basis), new, progress)
        self.parts = {key: kept.get(key) or PlannedPart(facts, shares[key]) for key, facts in planned.items()}
        return gone

    def plan(
        self, policy: PlanPolicy, only: Iterable[PartFacts] | None = None, progress: Progress | None = None
    ) -> set[str]:
        """Plan the parts last gathered, or `only` some. Gives the keys of those planned afresh, or gone."""
        gone = self._cost_alone(policy, only, progress)
        self._plan_redesigns()
        due = {}
        for key, part in self.parts.items():
            replacements = self._replacements(key, part.shares)
            if part.gist is None or replacements != part.replacements:
                part.replacements = due[key] = replacements
        for key, gist in self._studies.in_batches(Studies.conclude, due, progress).items():
            self.parts[key].gist = gist
        for name, product in self.products.items():
            assert product.redesign
            if product.plan is None or not due.keys().isdisjoint(product.parts):
                gists = [part.gist for part in product.parts.values() if part.gist]
                product.plan = product_plan(product.redesign, gists)
                product.message = encode(product.plan, name)
        return gone | due.keys()

    def ranked(self, keys: set[str] | None = None) -> list[tuple[str, Gist]]:
        """These parts' plans, or all, with the most urgent first."""
        plans = [(key, part.gist) for key, part in self.parts.items() if part.gist]
        return sorted((one for one in plans if keys is None or one[0] in keys), key=lambda one: one[1].rank)

    def message_of(self, key: str) -> bytes:
        return self._studies.messages[key]

    def plan_for(self, case: KeptCase) -> Plan:
        """The plan of an open case's part, under the case's own facts."""
        assert self._basis
        facts = self.facts.named(case.part_number or case.case_id)
        if not case.part_number:
            facts = PartFacts(case.case_id, None, CatalogMatch("rejected"))
        studies = Studies()
        shares = studies.start({facts.key: replace(facts, cases=[case])}, self._basis, case)[facts.key]
        replacements = self._replacements(facts.key, shares)
        stakes = [shares[replacement.product].stake for replacement in replacements]
        is_replaceable = all(stake and stake.resolution for stake in stakes)
        return studies.plans({facts.key: replacements if is_replaceable else []})[0]

    def _plan_redesigns(self) -> None:
        parts_of: dict[str, dict[str, PlannedPart]] = {name: {} for name in sorted(self._ledger.products)}
        for key in sorted(self.parts):
            for name in self.parts[key].shares:
                parts_of[name][key] = self.parts[key]
        kept = {
            name: planned
            for name, planned in self.products.items()
            if (planned.product, planned.parts) == (self._ledger.products.get(name), parts_of.get(name))
        }
        self.products = {
            name: kept.get(name) or PlannedProduct(self._ledger.products[name], parts)
            for name, parts in parts_of.items()
        }
        # Redesigns that would together overrule a part's case are chosen again, without that part.
        left_alone: frozenset[str] = frozenset()
        self._choose_redesigns(left_alone)
        while overruled := {key for key, part in self.parts.items() if self._is_overruled(key, part)}:
            left_alone |= overruled
            self._choose_redesigns(left_alone)

    def _is_overruled(self, key: str, part: PlannedPart) -> bool:
        if not part.facts.cases:
            return False
        redesigns = len(self._replacements(key, part.shares))
        return any(redesigns > share.stake.most_redesigns for share in part.shares.values() if share.stake)

    def _choose_redesigns(self, left_alone: frozenset[str]) -> None:
        for planned in self.products.values():
            own = frozenset(key for key in left_alone if key in planned.parts)
            if own not in planned.options:
                planned.options[own] = self._redesign(planned, own)
            if planned.redesign is not planned.options[own]:
                planned.redesign, planned.plan = planned.options[own], None

    def _redesign(self, planned: PlannedProduct, left_alone: frozenset[str]) -> Redesign:
        assert self._basis
        today, policy, _ = self._basis
        product, name = planned.product, planned.product.product
        shares = {key: part.shares[name] for key, part in planned.parts.items()}
        shares |= {key: shares[key].without_redesign() for key in left_alone}
        days = days_to_try(shares.values(), today)
        replaceable = {key: share.stake for key, share in shares.items() if share.stake and share.stake.resolution}
        cost = partial(Studies.candidates, product=name, days=days, risk=1 - policy.service_level)
        candidates = self._studies.in_batches(cost, replaceable)
        return plan_redesign(product, shares, days, candidates, today, policy)

    def _replacements(self, key: str, products: Iterable[str]) -> list[Replacement]:
        redesigns = (self.products[name].redesign for name in products)
        return [redesign.replacements[key] for redesign in redesigns if redesign and key in redesign.replacements]
