"""One part's plan, as a pure function of its supply, its fleet's wear, its LTB date and today's date."""

import math
from datetime import date, timedelta
from typing import TYPE_CHECKING

import numpy as np

from fadecast.domain.supply.needs import quarter_ends, weigh_demand
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.messages.supply import Plan, Supply
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.purchase import YEAR_DAYS, Need
from fadecast.models.planner.wear import FleetWear
from fadecast.models.resolution import RESOLUTIONS, Resolution

if TYPE_CHECKING:
    from fadecast.messages.parts import LtbForecast

MONTH_DAYS = YEAR_DAYS / 12
LONGEST_SUPPORT_YEARS = 60


def make_plan(
    supply: Supply,
    fleet: FleetWear | None,
    ltb: "LtbForecast | None",
    today: date,
    policy: PlanPolicy,
    lead_months: float,
) -> Plan:
    """`lead_months` is the qualification time of a part that has none of its own."""
    months = lead_months if supply.qualification_months is None else supply.qualification_months
    lead = timedelta(round(months * MONTH_DAYS))
    plan = _outline(supply, ltb, today, policy)
    if plan.support_until <= today:
        plan.status, plan.reason = "covered", f"Support ends on {plan.support_until}, so no more spares are needed."
        return plan
    if plan.ltb_earliest or plan.ltb_source == "ended":
        plan.act_by = _before(plan.ltb_earliest or today, lead)
    if plan.support_until.year > today.year + LONGEST_SUPPORT_YEARS:
        plan.reason = f"support_until is more than {LONGEST_SUPPORT_YEARS} years ahead: give the real end of support."
        return plan

    dates, days = quarter_ends(today, plan.support_until)
    evidence = weigh_demand(supply, fleet, days, policy)
    plan.devices, plan.demand_from, plan.notes = evidence.devices, evidence.sources, evidence.notes
    if (need := evidence.need) is None:
        plan.missing.insert(0, "yearly_use" if supply.failure_rate is None else "in_service")
        plan.reason = (
            f"{_ltb_words(plan)}. Demand is not known: give readings, yearly_use, or failure_rate and in_service."
        )
        return plan

    _add_demand(plan, need, dates, today)
    if not plan.shortfall:
        plan.status, plan.resolution, plan.act_by, plan.last_buy_quantity = "covered", "stock", None, 0
        plan.costs = {"stock": 0.0}
        plan.reason = f"Stock and orders last until support ends on {plan.support_until}."
        return plan
    if supply.stock is not None and supply.support_until is not None:
        plan.ruled_out["stock"] = f"stock and orders are {plan.shortfall:,} short of the end of support"

    # A part with no date may end at any time.
    ltb_days = np.array([max((day - today).days, 0) for day in (ltb and ltb.quantiles) or [today]], float)
    if (ltb_days >= days[-1]).mean() >= policy.service_level:
        plan.status, plan.act_by, plan.last_buy_quantity = "covered", None, 0
        plan.reason = f"{_ltb_words(plan)}. That is after support ends, so routine orders will do."
        return plan

    if plan.ltb_source == "ended":
        plan.act_by = _before(plan.runs_out_earliest or today, lead)
    else:
        units = plan.shortfall
        if plan.ltb_source == "forecast":
            units = min(units, need.demand_after(ltb_days, policy.service_level))
        multiple = supply.order_multiple or 1
        plan.last_buy_quantity = math.ceil(units / multiple) * multiple
    ending = plan.ltb_source in ("announced", "ended") or (plan.ltb_date is not None and plan.ltb_date <= today + lead)
    plan.status = "short" if ending else "watch"
    _add_costs(plan, supply, need, ltb_days, lead)
    plan.reason = _reason(plan)
    return plan


def _outline(supply: Supply, ltb: "LtbForecast | None", today: date, policy: PlanPolicy) -> Plan:
    plan = Plan(
        part_number=supply.part_number,
        status="unplanned",
        reason="",
        ltb_source=ltb.source if ltb else "unlisted",
        ltb_date=ltb and ltb.ltb_date,
        ltb_earliest=ltb and ltb.earliest,
        ltb_latest=ltb and ltb.latest,
        support_until=supply.support_until or date(today.year + policy.support_years, 12, 31),
        service_level=policy.service_level,
        stock=int(supply.stock or 0),
        on_order=int(supply.on_order or 0),
        used_in=supply.used_in,
        missing=[name for name in ("stock", "support_until", "qualification_months") if getattr(supply, name) is None],
    )
    if plan.ltb_source == "ended":
        plan.ruled_out["last_buy"] = (
            f"the LTB date passed on {plan.ltb_date}" if plan.ltb_date else "the part has ended"
        )
    return plan


def _add_demand(plan: Plan, need: Need, dates: tuple[date, ...], today: date) -> None:
    expected = need.cumulative.mean.copy()
    high = np.maximum.accumulate(need.cumulative.quantile(plan.service_level)).astype(int).tolist()
    expected[0] = 0  # devices already worn out belong to the first quarter
    plan.quarters = [
        {"until": until, "expected": alone, "cumulative": total, "cumulative_high": most}
        for until, alone, total, most in zip(
            dates, np.diff(expected).round(1).tolist(), expected[1:].round(1).tolist(), high[1:], strict=True
        )
    ]
    plan.demand_expected, plan.demand_high = plan.quarters[-1]["cumulative"], high[-1]
    plan.shortfall = max(high[-1] - _held(plan), 0)
    lasts, chance = need.lasts_days(_held(plan), (0.5, plan.service_level))
    plan.chance_covered = round(chance, 3)
    plan.runs_out, plan.runs_out_earliest = (None if days is None else today + timedelta(int(days)) for days in lasts)


def _add_costs(plan: Plan, supply: Supply, need: Need, ltb_days: Floats, lead: timedelta) -> None:
    """Each is the expected spending until the end of support, over the likely LTB dates, and is not discounted."""
    held, price = _held(plan), supply.unit_cost
    if plan.last_buy_quantity is not None:
        if price is None:
            plan.missing.append("unit_cost")
        else:
            total = plan.shortfall if plan.ltb_source == "forecast" else plan.last_buy_quantity
            units, unit_years = need.last_buy_outlay(held, total or 0, ltb_days * (plan.ltb_source == "forecast"))
            plan.costs["last_buy"] = round(price * (units + (supply.holding_rate or 0) * unit_years), 2)

    # The present part is bought until it ends and a change is qualified; after that, whatever takes its place.
    to_buy = max(float(need.cumulative.mean[-1]) - held, 0)
    switch_days = np.maximum(ltb_days, lead.days)
    before = 0.0 if plan.ltb_source == "ended" else float(np.maximum(need.expected_by(switch_days) - held, 0).mean())
    new_price = price if supply.substitute_unit_cost is None else supply.substitute_unit_cost
    units_cost = before * (price or 0) + (to_buy - before) * (new_price or 0)
    chance_needed = float((ltb_days < need.days[-1]).mean())
    for change in RESOLUTIONS[2:]:
        if (one_off := getattr(supply, f"{change}_cost")) is not None:
            plan.costs[change] = round(one_off * chance_needed + units_cost, 2)
    plan.resolution = rank_resolutions(plan)[0]


def rank_resolutions(plan: Plan) -> list[Resolution]:
    """The possible resolutions, best first: by cost where that is known, and then by how little they disrupt."""
    possible = [name for name in RESOLUTIONS if name not in plan.ruled_out and (name != "stock" or name in plan.costs)]
    # A last buy with no price cannot be shown to cost more than anything else.
    return sorted(possible, key=lambda name: plan.costs.get(name, 0.0 if name == "last_buy" else math.inf))


def _reason(plan: Plan) -> str:
    lack = f"Stock and orders are {plan.shortfall:,} short of {plan.support_until}"
    if plan.last_buy_quantity is None:
        action = f"and may run out on {plan.runs_out_earliest or plan.support_until}"
    elif plan.ltb_source == "forecast":
        action = f"so order as usual. The last buy takes up to {plan.last_buy_quantity:,}"
    else:
        action = f"so a last buy takes {plan.last_buy_quantity:,}"
    other = plan.resolution and plan.resolution != "last_buy" and plan.resolution in plan.costs
    advice = f" A {str(plan.resolution).replace('_', ' ')} costs least." if other else ""
    return f"{_ltb_words(plan)}. {lack}, {action}.{advice}"


def _ltb_words(plan: Plan) -> str:
    return {
        "forecast": f"The LTB is forecast for {plan.ltb_date}, and may come by {plan.ltb_earliest}",
        "announced": f"The LTB is announced for {plan.ltb_date}",
        "ended": "The part is no longer sold",
        "withheld": "The LTB date cannot be forecast",
        "unlisted": "The part is not in the catalog",
    }[plan.ltb_source]


def _held(plan: Plan) -> int:
    return plan.stock + plan.on_order


def _before(day: date, lead: timedelta) -> date:
    return date.fromordinal(max(day.toordinal() - lead.days, 1))
