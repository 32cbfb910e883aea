"""A product's redesign, weighed against taking each of its parts' best courses alone."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple, get_args

import numpy as np

from fadecast.domain.supply.gist import Gist
from fadecast.domain.supply.needs import quarter_ends
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.domain.supply.stakes import Share, Stake
from fadecast.messages.bom import Product
from fadecast.messages.plans import Health, ProductPlan, Urgency
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.courses import SAME_COST
from fadecast.models.planner.refresh import Candidate, Refresh, best_refresh
from fadecast.models.planner.timeline import daily_rate
from fadecast.models.resolution import Resolution

MOST_ANNOUNCED_DAYS = 24  # that are tried as redesign dates, beside the quarters' ends
MOST_PARTS_LISTED = 1000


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


def plan_redesign(
    product: Product,
    shares: Mapping[str, Share],
    days: Floats,
    candidates: Mapping[str, Candidate],
    today: date,
    policy: PlanPolicy,
) -> Redesign:
    """`candidates` are the parts that a redesign could replace, costed on `days`. Parts go by their plans' keys."""
    stakes = {key: share.stake for key, share in shares.items() if share.stake}
    ends = [share.support_until for share in shares.values()]
    advice = ProductPlan(
        product=product.product,
        parts=len(shares),
        costed_parts=len(stakes),
        uncosted_parts=sum(share.is_uncosted for share in shares.values()),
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

    in_order = [candidates[key] for key in open_to]
    refresh = best_refresh(in_order, days, product.redesign_cost_per_part or 0.0, daily_rate(policy.discount_rate))
    if refresh is None:
        return Redesign(advice)
    others = sum(stake.cost_alone for stake in stakes.values() if not stake.resolution)
    advice.curve = [
        {"redesign_date": today + timedelta(day), "cost": round(cost + others, 2)}
        for day, cost in zip(days.tolist(), refresh.costs.tolist(), strict=True)
        if cost < math.inf
    ]
    cost = float(refresh.costs[refresh.place]) + others
    must_serve = any(in_order[member].cost_alone == math.inf for member in refresh.members)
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


def days_to_try(shares: Iterable[Share], today: date) -> Floats:
    """The days on which a product's redesign could be qualified. There are none if it could replace no part."""
    stakes = [share.stake for share in shares if share.stake and share.stake.resolution]
    if not stakes:
        return np.empty(0)
    end = max(stake.last_day for stake in stakes)
    announced = {stake.last_delivery_day for stake in stakes if stake.last_delivery_day is not None}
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
