"""A product's redesign, weighed against taking each of its parts' best courses alone."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import reduce
from typing import NamedTuple, get_args

import numpy as np

from fadecast.domain.supply.gist import Gist
from fadecast.domain.supply.needs import quarter_ends
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.domain.supply.situation import CHANGES, Situation
from fadecast.messages.bom import Product
from fadecast.messages.plans import Health, ProductPlan, Urgency
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.courses import SAME_COST, Change, Outlook
from fadecast.models.planner.refresh import Refresh, best_refresh, candidate
from fadecast.models.resolution import Resolution

REDESIGNS = CHANGES[1:]
MOST_ANNOUNCED_DAYS = 24  # that are tried as redesign dates, beside the quarters' ends
MOST_PARTS_LISTED = 1000


class Stake(NamedTuple):
    """One product's share in an exposed part."""

    outlook: Outlook
    cost_alone: float  # infinite where no course is open
    resolution: Resolution | None  # by which a redesign could replace the part
    change: Change


class Replacement(NamedTuple):
    """A part's place in a product's redesign."""

    product: str
    resolution: Resolution
    day: float
    start_day: float
    one_off: float  # an equal share of the redesign's


@dataclass
class Redesign:
    """What is known of a product before its parts' plans are made, which follow it."""

    advice: ProductPlan
    replacements: dict[str, Replacement] = field(default_factory=dict)  # by the plan's key


def stake_in(part: Situation, product: Product) -> Stake | None:
    """None if the product's costs leave the part out: it is not exposed, or its cost is not known."""
    if not (part.is_exposed and part.evidence and part.outlook and product.product in part.evidence.draws):
        return None
    outlook, courses = part.outlook, part.courses
    if len(part.evidence.draws) > 1:
        need = part.evidence.need([product.product])
        share = float(need.cumulative.mean[-1] / max(outlook.line.used[-1], 1e-9))
        outlook = part.outlook_on(need, share)
        courses = part.courses_on(outlook, share)
    possible = part.open_courses(courses)
    if "last_buy" in possible and not part.is_priced:
        return None
    # Whoever waits for the notice can choose the course that suits its date.
    costs = [course.costs for course in possible.values()]
    cost_alone = reduce(np.minimum, costs).sum() / len(outlook.ltb_days) if costs else math.inf

    names = [name for name in REDESIGNS if name not in part.ruled_out and part.decided in (None, name)]
    priced = {name: cost for name in names if (cost := part.one_off(name)) is not None}
    resolution = min(priced, key=priced.__getitem__, default=None)
    if resolution is None and product.redesign_cost is not None:
        resolution = next(iter(names), None)
    cost = max(priced.get(resolution, 0.0) if resolution else 0.0, product.redesign_cost or 0.0)
    if not possible and resolution is None:
        return None
    if part.decided and resolution and not priced:
        cost_alone = math.inf  # the decision stands, and only the product says what it costs
    return Stake(outlook, float(cost_alone), resolution, Change(cost, part.redesign_days(product)))


def plan_redesign(
    product: Product, parts: Sequence[tuple[Situation, Stake | None]], today: date, policy: PlanPolicy
) -> Redesign:
    stakes = {part.facts.key: stake for part, stake in parts if stake}
    ends = [use.support_until for part, _ in parts for use in part.uses if use.product == product.product]
    advice = ProductPlan(
        product=product.product,
        parts=len(parts),
        costed_parts=len(stakes),
        uncosted_parts=sum(stake is None and _may_be_exposed(part) for part, stake in parts),
        support_until=max(filter(None, ends), default=product.support_until),
    )
    alone = sum(stake.cost_alone for stake in stakes.values())
    if stakes and alone < math.inf:
        advice.cost = advice.cost_part_by_part = round(alone, 2)
    open_to = {key: stake for key, stake in stakes.items() if stake.resolution}
    if stakes and not open_to and product.redesign_cost is None:
        advice.missing.append("redesign_cost")
    if not open_to:
        return Redesign(advice)

    days = _days_to_try(list(open_to.values()), today)
    risk = 1 - policy.service_level
    candidates = [candidate(stake.outlook, stake.change, stake.cost_alone, days, risk) for stake in open_to.values()]
    daily_discount = next(iter(open_to.values())).outlook.line.daily_discount
    refresh = best_refresh(candidates, days, product.redesign_cost_per_part or 0.0, daily_discount)
    if refresh is None:
        return Redesign(advice)
    others = sum(stake.cost_alone for stake in stakes.values() if not stake.resolution)
    advice.curve = [
        {"redesign_date": today + timedelta(day), "cost": round(cost + others, 2)}
        for day, cost in zip(days.tolist(), refresh.costs.tolist(), strict=True)
        if cost < math.inf
    ]
    cost = float(refresh.costs[refresh.place]) + others
    must_serve = any(candidates[member].cost_alone == math.inf for member in refresh.members)
    known_alone = sum(stake.cost_alone for stake in stakes.values() if stake.cost_alone < math.inf)
    if not must_serve and cost > known_alone * (1 + SAME_COST):
        return Redesign(advice)
    advice.cost = round(cost, 2)
    advice.saving = round(max(alone - cost, 0), 2) if alone < math.inf else None
    return _adopted(advice, refresh, float(days[refresh.place]), list(open_to.items()), today)


def _adopted(
    advice: ProductPlan, refresh: Refresh, day: float, stakes: list[tuple[str, Stake]], today: date
) -> Redesign:
    start_day, share = day - refresh.qualification_days, refresh.one_off / len(refresh.members)
    replacements = {
        key: Replacement(advice.product, stake.resolution, day, start_day, share)
        for key, stake in (stakes[member] for member in refresh.members)
        if stake.resolution
    }
    advice.redesign_date, advice.start_by = today + timedelta(day), today + timedelta(start_day)
    advice.redesign_parts, advice.redesign_cost = sorted(replacements)[:MOST_PARTS_LISTED], round(refresh.one_off, 2)
    return Redesign(advice, replacements)


def _may_be_exposed(part: Situation) -> bool:
    is_ending = bool(part.ending.dates) and not part.outlasts_support and part.support_until > part.today
    return is_ending and (part.outlook is None or part.shortfall > 0)


def _days_to_try(stakes: list[Stake], today: date) -> Floats:
    end = max(stake.outlook.end for stake in stakes)
    announced = {
        stake.outlook.ltb_days[0] + stake.outlook.terms.lead_days
        for stake in stakes
        if len(stake.outlook.ltb_days) == 1
    }
    readies = [stake.change.qualification_days for stake in stakes]
    quarters = quarter_ends(today, today + timedelta(end))[1]
    return np.unique(np.ceil([*quarters[1:-1], *sorted(announced)[:MOST_ANNOUNCED_DAYS], *readies]))


def product_plan(redesign: Redesign, plans: Sequence[Gist]) -> ProductPlan:
    lifecycles, urgencies = Counter(plan.lifecycle for plan in plans), Counter(plan.urgency for plan in plans)
    advice = redesign.advice.model_copy(
        update={
            "lifecycles": {name: lifecycles[name] for name in get_args(Health)},
            "urgencies": {name: urgencies[name] for name in get_args(Urgency)},
        }
    )
    advice.reason = _reason(advice, len(redesign.replacements))
    return advice


def _reason(advice: ProductPlan, replaced: int) -> str:
    left_out = f" The price or the demand of {_parts(advice.uncosted_parts)} is not known." * bool(
        advice.uncosted_parts
    )
    if advice.redesign_date:
        redesign = f"Start a redesign by {advice.start_by}, to replace {_parts(replaced)} on {advice.redesign_date}."
        if advice.cost_part_by_part is None:
            return f"{redesign} The cost is {advice.cost:,.0f}, and some part has no other resolution.{left_out}"
        costs = f"The cost is {advice.cost:,.0f}, against {advice.cost_part_by_part:,.0f} part by part."
        return f"{redesign} {costs}{left_out}"
    if advice.missing:
        return f"Give redesign_cost, to weigh a redesign against acting part by part.{left_out}"
    if advice.costed_parts:
        cost = "" if advice.cost is None else f", for {advice.cost:,.0f}"
        return f"No redesign date pays. Act part by part{cost}.{left_out}"
    return left_out.strip() or "No part is known to end too soon."


def _parts(count: int) -> str:
    return f"{count:,} part{'s' * (count != 1)}"
