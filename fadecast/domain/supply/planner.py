"""Every part's plan and every product's. The file commands and the daemon both come through here.

It works in three passes: each part alone, each product's redesign, and each part under those redesigns. Each result is
kept with its inputs, and is worked out again only when they differ.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache

from fadecast.domain.catalog.catalog import Catalog
from fadecast.domain.catalog.listing import Listing
from fadecast.domain.catalog.matching import CatalogMatch
from fadecast.domain.supply.cases import KeptCase
from fadecast.domain.supply.facts import PartFacts, Parts
from fadecast.domain.supply.gist import Gist
from fadecast.domain.supply.ledger import Ledger
from fadecast.domain.supply.plans import make_plan
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.domain.supply.redesigns import Redesign, Replacement, Stake, plan_redesign, product_plan, stake_in
from fadecast.domain.supply.situation import Situation
from fadecast.messages.bom import Product
from fadecast.messages.plans import Plan, ProductPlan, encode

Progress = Callable[[int, int], None]


@dataclass(eq=False, slots=True)
class PlannedPart:
    situation: Situation
    stakes: dict[str, Stake | None]  # by product
    replacements: list[Replacement] = field(default_factory=list)
    gist: Gist | None = None
    message: bytes = b""


@dataclass
class PlannedProduct:
    product: Product
    parts: list[PlannedPart]
    redesign: Redesign
    plan: ProductPlan | None = None
    message: bytes = b""


class Planner:
    def __init__(self, ledger: Ledger, catalog: Catalog | Listing) -> None:
        self._ledger, self._catalog = ledger, catalog
        self._find = cache(catalog.find)
        self.facts = Parts(Ledger(), self._find)
        self.parts: dict[str, PlannedPart] = {}
        self.products: dict[str, PlannedProduct] = {}
        self._basis: tuple[date, PlanPolicy, float] | None = None

    def gather(self, catalog_changed: bool) -> None:
        if catalog_changed:
            self._find.cache_clear()
        self.facts = Parts(self._ledger, self._find)

    def prepare(
        self, policy: PlanPolicy, only: Iterable[PartFacts] | None = None, progress: Progress | None = None
    ) -> set[str]:
        """The first pass of `plan`, which may be done ahead. Gives the keys of the parts that are gone."""
        today = self._catalog.today
        assert today
        basis = today, policy, self._catalog.lead_time("")
        planned = [facts for facts in (self.facts.all if only is None else only) if facts.is_planned]
        gone = self.parts.keys() - {facts.key for facts in planned}
        if basis != self._basis:
            self._basis, self.parts, self.products = basis, {}, {}
        known, self.parts = self.parts, {}
        for facts in planned:
            part = known.get(facts.key)
            self.parts[facts.key] = part if part and part.situation.facts == facts else self._alone(facts)
            if progress:
                progress(len(self.parts), 2 * len(planned))
        return gone

    def plan(
        self, policy: PlanPolicy, only: Iterable[PartFacts] | None = None, progress: Progress | None = None
    ) -> set[str]:
        """Plan the parts last gathered, or `only` some. Gives the keys of those planned afresh, or gone."""
        changed = self.prepare(policy, only, progress)
        self._plan_redesigns()
        for done, (key, part) in enumerate(self.parts.items(), 1):
            replacements = self._replacements(key, part)
            if part.gist is None or replacements != part.replacements:
                plan = _plan_of(part, replacements)
                part.replacements, part.message, part.gist = replacements, encode(plan, key), Gist.of(plan)
                part.situation.forget_costs()
                changed.add(key)
            if progress:
                progress(len(self.parts) + done, 2 * len(self.parts))
        for name, product in self.products.items():
            if product.plan is None or any(part.situation.facts.key in changed for part in product.parts):
                product.plan = product_plan(product.redesign, [part.gist for part in product.parts if part.gist])
                product.message = encode(product.plan, name)
        return changed

    def ranked(self, keys: set[str] | None = None) -> list[tuple[str, Gist, bytes]]:
        """These parts' plans, or all, with the most urgent first."""
        plans = [(key, part.gist, part.message) for key, part in self.parts.items() if part.gist]
        return sorted((one for one in plans if keys is None or one[0] in keys), key=lambda one: one[1].rank)

    def plan_for(self, case: KeptCase) -> Plan:
        """The plan of an open case's part, under the case's own facts."""
        facts = self.facts.named(case.part_number or case.case_id)
        if not case.part_number:
            facts = PartFacts(case.case_id, None, CatalogMatch("rejected"))
        part = self._alone(replace(facts, cases=[case]), case)
        replacements = self._replacements(facts.key, part)
        stakes = [part.stakes[replacement.product] for replacement in replacements]
        return _plan_of(part, replacements if all(stake and stake.resolution for stake in stakes) else [])

    def _alone(self, facts: PartFacts, asked: KeptCase | None = None) -> PlannedPart:
        assert self._basis
        situation = Situation(facts, *self._basis, asked)
        products = {product.product: product for product, _ in facts.placings}
        return PlannedPart(situation, {name: stake_in(situation, products[name]) for name in sorted(products)})

    def _plan_redesigns(self) -> None:
        assert self._basis
        today, policy, _ = self._basis
        parts_of: dict[str, list[PlannedPart]] = {name: [] for name in sorted(self._ledger.products)}
        for _, part in sorted(self.parts.items()):
            for name in part.stakes:
                parts_of[name].append(part)
        known, self.products = self.products, {}
        for name, parts in parts_of.items():
            product, planned = self._ledger.products[name], known.get(name)
            if planned is None or (planned.product, planned.parts) != (product, parts):
                stakes = [(part.situation, part.stakes[name]) for part in parts]
                planned = PlannedProduct(product, parts, plan_redesign(product, stakes, today, policy))
            self.products[name] = planned

    def _replacements(self, key: str, part: PlannedPart) -> list[Replacement]:
        redesigns = (self.products[name].redesign for name in part.stakes)
        return [redesign.replacements[key] for redesign in redesigns if key in redesign.replacements]


def _plan_of(part: PlannedPart, replacements: list[Replacement]) -> Plan:
    stakes = [(replacement, part.stakes[replacement.product]) for replacement in replacements]
    return make_plan(part.situation, [(replacement, stake) for replacement, stake in stakes if stake])
