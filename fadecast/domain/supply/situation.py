"""One part on one day: what is held and needed, when its supply ends, and what each resolution would cost."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import defstruct

from fadecast.domain.supply.case_facts import facts_of, supply_of
from fadecast.domain.supply.cases import KeptCase
from fadecast.domain.supply.demand import wear_of
from fadecast.domain.supply.ending import alternates_of, ending_of
from fadecast.domain.supply.facts import PartFacts
from fadecast.domain.supply.figures import BOM_LINES, ORDERING_CODES, combined
from fadecast.domain.supply.needs import Evidence, uses_of, weigh_demand
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.messages.bom import Product
from fadecast.messages.supply import Supply
from fadecast.models.periods import MONTH_DAYS, YEAR_DAYS
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.courses import Change, Course, Outlook, best_courses, days_ahead
from fadecast.models.planner.purchase import Need
from fadecast.models.planner.terms import Terms
from fadecast.models.planner.timeline import timeline_of
from fadecast.models.resolution import RESOLUTIONS, Resolution

LONGEST_SUPPORT_YEARS = 60
LAST_ORDER_DAYS = YEAR_DAYS  # with an LTB nearer than this, the next order is the last
CHANGES = RESOLUTIONS[2:]
# It reads as a `Supply` does, in an eighth of the memory.
_Figures: Callable[..., Supply] = defstruct("Figures", [(name, Any, None) for name in Supply.model_fields])  # type: ignore[assignment]


class Situation:
    """`lead_months` is the qualification time of a part that has none of its own.

    `asked` is an open case, whose own supply fields outrank all others.
    """

    def __init__(
        self, facts: PartFacts, today: date, policy: PlanPolicy, lead_months: float, asked: KeptCase | None = None
    ) -> None:
        self.today, self.policy = today, policy
        # The BOM lines and supply records are large, and are not kept.
        self.part_number, self.manufacturer, self.found = facts.part_number, facts.manufacturer, facts.found
        self.mpn = next((line.mpn for _, line in facts.placings if line.mpn), None)
        self.products = [one for _, one in sorted({one.product: one for one, _ in facts.placings}.items())]
        self._cases, self._demand = tuple(facts.cases), tuple(facts.demand)
        self.notes = list(dict.fromkeys([*facts.notes, *(line.note for _, line in facts.placings if line.note)]))
        self.decision = None if asked else _decision(facts.cases)
        case = asked or self.decision
        record = self._figures(facts.supply, ORDERING_CODES, "supply records") | (supply_of(case) if case else {})
        stated = self._figures([line for _, line in facts.placings], BOM_LINES, "BOM lines")
        self.supply = _Figures(**stated | record)
        self.problem = next((record.problem for record in facts.supply if record.problem), None)

        self.ending = ending_of(facts, today)
        if case and not self.ending.dates:  # a case is opened because the part is ending
            self.ending = self.ending._replace(dates=(today,))
        self.alternates, self.alternate = alternates_of(facts)
        self._alternate_price = facts.alternate_prices.get(self.alternate or "", math.nan)
        months = lead_months if self.supply.qualification_months is None else self.supply.qualification_months
        self.qualification_days = round(months * MONTH_DAYS)

        self.uses = uses_of(facts.placings, record, self.supply, today)
        self.states_support = all(use.support_until for use in self.uses)
        for use in self.uses:
            use.support_until = use.support_until or date(today.year + policy.support_years, 12, 31)
        self.support_until = max(use.support_until or today for use in self.uses)
        longer = [one.product for one in self.products if (one.support_until or today) > max(self.support_until, today)]
        if longer:
            self.notes.append(f"The part's own support_until is used, though that of {', '.join(longer)} is later.")

    def _figures(self, records: list[Any], rules: Mapping[str, Any], what: str) -> dict[str, Any]:
        fields, disputed = combined(records, rules)
        self.notes += [
            f"The part's {what} differ in {name}, which is taken as {fields[name]}."
            for name in disputed
            if name != "support_until"  # each product has its own
        ]
        return fields

    @property
    def is_too_far(self) -> bool:
        return self.support_until.year > self.today.year + LONGEST_SUPPORT_YEARS

    @property
    def is_priced(self) -> bool:
        return self.supply.unit_cost is not None or bool(self.supply.price_breaks)

    @cached_property
    def evidence(self) -> Evidence | None:
        """None where no demand can be worked out at all."""
        if self.problem or self.support_until <= self.today or self.is_too_far:
            return None
        supported = [use for use in self.uses if use.support_until and use.support_until > self.today]
        fleet = wear_of(self._demand) if self._demand else None
        return weigh_demand(supported, self.supply, fleet, self.today, self.policy)

    @cached_property
    def outlook(self) -> Outlook | None:
        """For the demand of all its products, if that is known."""
        return self.outlook_on(self.need) if self.evidence and self.evidence.draws else None

    @cached_property
    def need(self) -> Need:
        assert self.evidence
        return self.evidence.need()

    @cached_property
    def held(self) -> int:
        """Stock and orders, less what would pass its shelf life unused."""
        held = int(self.supply.stock or 0) + int(self.supply.on_order or 0)
        if self.supply.shelf_life_months is None:
            return held
        used = self.need.cumulative.mean
        in_time = float(np.interp(self._shelf_days, self.need.days, used))
        return min(held, math.ceil(in_time)) if in_time < used[-1] else held

    @cached_property
    def shortfall(self) -> int:
        return max(int(self.outlook.line.enough[-1]) - self.held, 0) if self.outlook else 0

    @cached_property
    def outlasts_support(self) -> bool:
        """Whether the part is on sale for as long as it is needed, at the service level."""
        dates, needed_until = self.ending.dates, self.support_until
        if dates and self.outlook and self.ending.source != "ended":
            line = self.outlook.line
            needed_until = self.today + timedelta(max(line.days.item(line.used.argmax()), 1))
        return bool(dates) and sum(map(needed_until.__le__, dates)) >= self.policy.service_level * len(dates)

    @cached_property
    def is_exposed(self) -> bool:
        """Whether the part is known to end while too few are held."""
        return bool(self.ending.dates and not self.outlasts_support and self.shortfall)

    @property
    def _shelf_days(self) -> float:
        return (self.supply.shelf_life_months or math.inf) * MONTH_DAYS

    def outlook_on(self, need: Need, share: float = 1.0) -> Outlook:
        """For some of the part's demand, with this share of its stock and of its orders."""
        terms = self._terms if share == 1 else self._terms.shared(share)
        line = timeline_of(need, self.policy.service_level, self.policy.discount_rate)
        return Outlook(line, terms, *self._ltb_and_known_days)

    @cached_property
    def _ltb_and_known_days(self) -> tuple[Floats, Floats]:
        ordinals = np.array([day.toordinal() for day in self.ending.dates or [self.today]], float)
        notice_days = round(self.policy.notice_months * MONTH_DAYS) if self._is_forecast else math.inf
        return days_ahead(ordinals, float(self.today.toordinal()), float(notice_days))

    @property
    def _is_forecast(self) -> bool:
        return self.ending.source == "forecast" and self.ending.ltb_date is not None

    @cached_property
    def _terms(self) -> Terms:
        supply, ending = self.supply, self.ending
        breaks = supply.price_breaks or []
        first_price = breaks[0][1] if breaks else supply.unit_cost or 0.0
        if breaks and breaks[0][0] > 1 and supply.unit_cost is not None:
            first_price = max(supply.unit_cost, first_price)
        quantities, prices = (np.array(column, float) for column in zip((0, first_price), *breaks, strict=True))
        new_price = self._alternate_price if supply.substitute_unit_cost is None else supply.substitute_unit_cost
        is_near = ending.ltb_date is None or (ending.ltb_date - self.today).days <= LAST_ORDER_DAYS
        return Terms(
            held=float(self.held),
            quantities=quantities,
            prices=prices,
            new_price=float(new_price),
            minimum_order=float(supply.minimum_order or 0),
            order_multiple=float(supply.order_multiple or 1),
            lead_days=7.0 * (supply.lead_time_weeks or 0),
            shelf_days=self._shelf_days,
            holding_rate=float(supply.holding_rate or 0),
            daily_gap_cost=(supply.gap_cost_per_month or 0) / MONTH_DAYS,
            on_sale=ending.source != "ended",
            order_now=is_near and not self._is_forecast,
        )

    @cached_property
    def ruled_out(self) -> dict[Resolution, str]:
        """By the part's cases and its LTB date. What its stock and its shelf life rule out is left to the plan."""
        ruled_out: dict[Resolution, str] = {}
        for case in [self.decision] if self.decision else [case for case in self._cases if not case.resolution]:
            ruled_out |= facts_of(case).ruled_out | dict.fromkeys(case.ruled_out, "the case rules it out")
        if self.decision and self.decision.resolution:
            ruled_out.pop(self.decision.resolution, None)
        if self.ending.source == "ended":
            day = self.ending.ltb_date
            ruled_out["last_buy"] = f"the LTB date passed on {day}" if day else "the part has ended"
        return ruled_out

    @property
    def decided(self) -> Resolution | None:
        """The decision, unless the part has ended, or its stock is too small, for that to work."""
        resolution = self.decision.resolution if self.decision else None
        is_impossible = resolution in self.ruled_out or (resolution == "stock" and self.shortfall)
        return None if is_impossible else resolution

    def one_off(self, change: Resolution) -> float | None:
        cost: float | None = getattr(self.supply, f"{change}_cost")
        return 0.0 if cost is None and change == "substitution" and self.alternate else cost

    def change(self, name: Resolution, share: float = 1.0) -> Change:
        is_approved = name == "substitution" and self.alternate and self.supply.substitution_cost is None
        days = 0 if is_approved else self.qualification_days
        if name != "substitution" and self.products:
            days = max(map(self.redesign_days, self.products))
        return Change((self.one_off(name) or 0) * share, days)

    def redesign_days(self, product: Product) -> int:
        """The longer of the product's time and the part's, of those that are stated."""
        stated = [one for one in (product.redesign_months, self.supply.qualification_months) if one is not None]
        return round(max(stated) * MONTH_DAYS) if stated else self.qualification_days

    @cached_property
    def courses(self) -> dict[Resolution, Course]:
        assert self.outlook
        return self.courses_on(self.outlook)

    def forget_costs(self) -> None:
        """Free what is large, and can be worked out again."""
        for name in "courses", "outlook", "need", "evidence":
            if not (name == "evidence" and self._demand):  # measured wear takes long
                vars(self).pop(name, None)

    def courses_on(self, outlook: Outlook, share: float = 1.0) -> dict[Resolution, Course]:
        """A last buy for life, even one that is ruled out, and each change that has a cost or has been decided."""
        changes = [
            name
            for name in CHANGES
            if name not in self.ruled_out and (self.one_off(name) is not None or name == self.decided)
        ]
        for_life, *switches = best_courses(outlook, [self.change(name, share) for name in changes])
        return {"last_buy": for_life, **dict(zip(changes, switches, strict=True))}

    def open_courses(self, courses: Mapping[Resolution, Course]) -> dict[Resolution, Course]:
        """Those among which cost decides. A last buy with no price cannot be shown to cost more than anything else."""
        possible = {
            name: course
            for name, course in courses.items()
            if name not in self.ruled_out and (name != "last_buy" or course.is_safe)
        }
        if self.decided in possible:
            return {self.decided: possible[self.decided]}
        if "last_buy" in possible and not self.is_priced:
            name: Resolution = "substitution" if self.alternate and "substitution" in possible else "last_buy"
            return {name: possible[name]}
        return possible


def work_out(parts: Sequence[Situation]) -> None:
    """Have ready what the plans of these parts will ask for, each thing for all of them in turn."""
    with_demand = [part for part in parts if part.evidence and part.evidence.draws]
    for name in "need", "_terms", "_ltb_and_known_days", "outlook":
        for part in with_demand:
            getattr(part, name)
    for part in [part for part in with_demand if part.is_exposed]:
        _ = part.courses


def _decision(cases: list[KeptCase]) -> KeptCase | None:
    """The decided case with the highest id, unless another case has opened the matter again."""
    if not cases or not all(case.resolution for case in cases):
        return None
    return max(cases, key=lambda case: re.sub(r"\d+", lambda run: run[0].zfill(20), case.case_id))
