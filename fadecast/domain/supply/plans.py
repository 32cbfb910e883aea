"""One part's plan, as a pure function of its situation and its products' redesigns."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple, get_args

import numpy as np

from fadecast.domain.supply.needs import quarter_ends
from fadecast.domain.supply.reasons import reason_for
from fadecast.domain.supply.redesigns import Replacement
from fadecast.domain.supply.situation import LAST_ORDER_DAYS, Situation
from fadecast.messages.plans import Plan, Spending, Urgency
from fadecast.models.periods import MONTH_DAYS
from fadecast.models.planner.courses import (
    SAME_COST,
    Course,
    Order,
    Outlook,
    last_order,
    middle,
    sensitivities,
    stock_lasts,
    switch_on,
)
from fadecast.models.planner.outlay import GAP_DAYS, MONEY, ROUTINE_UNITS
from fadecast.models.planner.purchase import Need
from fadecast.models.planner.timeline import use_by_period
from fadecast.models.resolution import RESOLUTIONS, Resolution

SHORTEST_GAP_MONTHS = 0.25
_SPENDINGS = get_args(Spending)
Redesigns = Sequence[tuple[Replacement, Outlook]]
"""Those that replace a part, each with the outlook for its product's share of the demand."""


class _Choice(NamedTuple):
    """How a part that ends too soon is to be supplied."""

    need: Need  # for which to buy
    purchase: Course  # by which to buy
    costed: list[Course]  # that make up the cost


def make_plans(parts: Sequence[tuple[Situation, Redesigns]]) -> list[Plan]:
    """Each step is taken for all the parts before the next, which is quicker."""
    drafts = [(_outline(part), part, redesigns) for part, redesigns in parts]
    for plan, part, _ in drafts:
        _add_evidence(plan, part)
    with_demand = [(plan, part, redesigns) for plan, part, redesigns in drafts if part.outlook]
    for plan, part, _ in with_demand:
        _add_demand(plan, part)
    for plan, part, _ in with_demand:
        _add_status(plan, part)

    chosen = [(plan, part, _choose(plan, part, redesigns)) for plan, part, redesigns in with_demand if part.is_exposed]
    for plan, part, choice in chosen:
        _add_last_buy(plan, part, choice)
    for plan, part, choice in chosen:
        _add_outcome(plan, part, choice)

    for plan, part, _ in drafts:
        _conclude(plan, part)
    return [plan for plan, _, _ in drafts]


def _outline(part: Situation) -> Plan:
    supply, ending, listed = part.supply, part.ending, part.found.forecast
    products = [use.product for use in part.uses if use.product]
    given = {"stock": supply.stock, "support_until": part.states_support or None}
    given["qualification_months"] = supply.qualification_months
    plan = Plan(
        part_number=part.part_number,
        mpn=part.mpn,
        manufacturer=part.manufacturer or (listed and listed.manufacturer),
        description=supply.description or (listed and listed.description),
        match=part.found.match,
        match_reason=part.found.reason,
        lifecycle=ending.stage or "unknown",
        lifecycle_status=ending.status,
        status="unplanned",
        reason="",
        alternates=part.alternates,
        ruled_out=part.ruled_out,
        ltb_source=ending.source,
        ltb_date=ending.ltb_date,
        ltb_earliest=ending.earliest,
        ltb_latest=ending.latest,
        ltb_chance_1y=ending.chance_1y,
        support_until=part.support_until,
        service_level=part.policy.service_level,
        stock=int(supply.stock or 0),
        on_order=int(supply.on_order or 0),
        used_in=supply.used_in or "; ".join(products) or None,
        bom_quantity=sum(use.quantity for use in part.uses) if products else None,
        missing=[name for name, value in given.items() if value is None],
        notes=[*part.notes, *filter(None, [ending.note])],
    )
    if ending.earliest or ending.stage == "ended":
        plan.act_by = _before(ending.earliest or part.today, part.qualification_days)
    elif ending.stage == "last_buy":
        plan.act_by = part.today
    return plan


def _add_evidence(plan: Plan, part: Situation) -> None:
    if part.evidence:
        plan.devices, plan.demand_from = part.evidence.devices, part.evidence.sources
        plan.notes += part.evidence.notes
        plan.missing += ["failure_rate"] * part.evidence.lacks_spares
    if part.support_until <= part.today:
        plan.status, plan.shortfall = "covered", 0
    elif part.outlook is None:
        plan.resolution = part.decided or ("substitution" if part.alternate and part.ending.dates else None)
        if part.evidence:
            plan.missing.insert(0, "in_service" if any(use.failure_rate for use in part.uses) else "yearly_use")


def _add_demand(plan: Plan, part: Situation) -> None:
    assert part.outlook
    outlook, today = part.outlook, part.today
    dates, days = quarter_ends(today, today + timedelta(outlook.end))
    alone, totals, high = (column.tolist() for column in use_by_period(outlook.line, days))
    plan.quarters = [
        {"until": until, "expected": expected, "cumulative": total, "cumulative_high": most}
        for until, expected, total, most in zip(dates, alone, totals, high, strict=True)
    ]
    plan.demand_expected, plan.demand_high, plan.shortfall = totals[-1], high[-1], part.shortfall
    *lasts, chance = part.need.lasts_days(part.held, plan.service_level)
    plan.chance_covered = round(chance, 3)
    plan.runs_out, plan.runs_out_earliest = (None if days is None else today + timedelta(int(days)) for days in lasts)
    if too_old := plan.stock + plan.on_order - part.held:
        plan.notes.append(f"{too_old:,} of the units held would pass their shelf life unused, and are not counted.")


def _add_status(plan: Plan, part: Situation) -> None:
    if not part.shortfall:
        plan.status, plan.last_buy_quantity = "covered", 0
        plan.resolution, plan.costs = part.decided or "stock", {"stock": 0.0}
        return
    if part.supply.stock is not None and part.states_support:
        plan.ruled_out["stock"] = f"stock and orders are {plan.shortfall:,} short of the end of support"
    if part.outlasts_support:
        plan.status, plan.last_buy_quantity, plan.resolution = "covered", 0, part.decided
        return
    if not part.is_exposed:
        plan.status = "watch"
        return

    ending, lead = part.ending, timedelta(part.qualification_days)
    is_near = ending.source != "forecast" or ending.ltb_date is None or ending.ltb_date <= part.today + lead
    plan.status = "short" if is_near else "watch"
    if ending.source == "ended":
        plan.act_by = _before(plan.runs_out_earliest or part.today, part.qualification_days)


def _choose(plan: Plan, part: Situation, redesigns: Redesigns) -> _Choice:
    """Set the resolution."""
    assert part.evidence
    plan.redesigned_in = [replacement.product for replacement, _ in redesigns]
    starts = [part.today + timedelta(replacement.start_day) for replacement, _ in redesigns]
    plan.act_by = min([*starts, *filter(None, [plan.act_by])], default=None)
    need, courses = part.need, part.courses
    if redesigns:
        need = part.evidence.need(stops={one.product: max(one.day, 1) for one, _ in redesigns})
    if redesigns and len(redesigns) == len(part.evidence.draws):
        _add_costs(plan, part, courses)
        shares = [switch_on(own, one.day, one.one_off) for one, own in redesigns]
        plan.resolution = max((one.resolution for one, _ in redesigns), key=RESOLUTIONS.index)
        plan.costs[plan.resolution] = round(sum(share.cost for share in shares), 2)
        plan.switch_date = part.today + timedelta(max(one.day for one, _ in redesigns))
        outlook = part.outlook_on(need)
        return _Choice(need, switch_on(outlook, outlook.end), shares)
    if redesigns:
        courses = part.courses_on(part.outlook_on(need))

    _add_costs(plan, part, courses)
    if possible := part.open_courses(courses):
        costs = {name: course.cost for name, course in possible.items()}
        equals = [name for name in costs if costs[name] <= min(costs.values()) * (1 + SAME_COST)]
        plan.resolution = "substitution" if part.alternate and "substitution" in equals else equals[0]
        course = possible[plan.resolution]
    else:
        course = _as_long_as_possible(
            courses["last_buy"].outlook, part.qualification_days, "last_buy" in part.ruled_out
        )
    if plan.resolution != "last_buy" and (day := middle(course.switch_days)) < course.outlook.end:
        plan.switch_date = part.today + timedelta(math.ceil(day))
    return _Choice(need, course, [course])


def _as_long_as_possible(outlook: Outlook, qualification_days: float, on_stock_alone: bool) -> Course:
    """Where some change is needed, and none has a cost, the old part serves for as long as it can."""
    lasts = outlook.ltb_days + outlook.terms.lead_days + outlook.terms.shelf_days
    if on_stock_alone:
        lasts = np.full_like(lasts, stock_lasts(outlook))
    return switch_on(outlook, np.maximum(lasts, outlook.known_days + qualification_days))


def _add_costs(plan: Plan, part: Situation, courses: Mapping[Resolution, Course]) -> None:
    if not courses["last_buy"].is_safe and "last_buy" not in plan.ruled_out:
        months = part.supply.shelf_life_months
        plan.ruled_out["last_buy"] = f"a shelf life of {months:g} months does not reach the end of support"
    if not part.is_priced and part.ending.source != "ended":
        plan.missing.append("unit_cost")
    for name, course in courses.items():
        is_known = part.is_priced if name == "last_buy" else part.one_off(name) is not None
        if is_known and name not in plan.ruled_out:
            plan.costs[name] = round(course.cost, 2)
        elif name == part.decided and name != "last_buy":
            plan.missing.append(f"{name}_cost")


def _add_last_buy(plan: Plan, part: Situation, choice: _Choice) -> None:
    if part.ending.source == "ended":
        return
    for_life = part.courses["last_buy"]
    order = last_order(part.need, for_life, plan.service_level)
    plan.lifetime_quantity = int(order.units)
    if choice.purchase is not for_life:
        order = last_order(choice.need, choice.purchase, plan.service_level)
    _add_order(plan, part, choice.purchase, order)


def _add_order(plan: Plan, part: Situation, course: Course, order: Order) -> None:
    terms, supply, wanted = course.outlook.terms, part.supply, order.wanted
    units = plan.last_buy_quantity = int(order.units)
    if not terms.order_now:
        plan.routine_quantity = round(course.expected.item(ROUTINE_UNITS))
    if not units:
        return
    plan.order_by = part.ending.earliest or part.ending.ltb_date or part.today
    if terms.order_now and terms.lead_days and plan.runs_out_earliest:
        plan.order_by = min(plan.order_by, max(_before(plan.runs_out_earliest, terms.lead_days), part.today))
        plan.act_by = min(plan.act_by or plan.order_by, plan.order_by)
    if part.is_priced:
        plan.unit_price, plan.order_value = order.unit_price, round(units * order.unit_price, 2)
    if wanted < (supply.minimum_order or 0):
        plan.notes.append(f"{wanted:,.0f} units would do, but the minimum order is {supply.minimum_order:,.0f}.")
    elif units >= wanted + terms.order_multiple:
        plan.notes.append(f"{wanted:,.0f} units would do, but {units:,} cost less, at the price break.")


def _add_outcome(plan: Plan, part: Situation, choice: _Choice) -> None:
    _add_gap(plan, part, choice.purchase)
    if plan.resolution in plan.costs and part.is_priced:
        _add_breakdown(plan, choice.costed)
    if part.decided and plan.switch_date and not (plan.last_buy_quantity or plan.routine_quantity or plan.gap_months):
        plan.status = "covered"


def _add_gap(plan: Plan, part: Situation, course: Course) -> None:
    months = course.expected.item(GAP_DAYS) / MONTH_DAYS
    if months >= SHORTEST_GAP_MONTHS:
        plan.gap_months = round(months, 1)
        if part.supply.gap_cost_per_month is None:
            plan.missing.append("gap_cost_per_month")


def _add_breakdown(plan: Plan, courses: list[Course]) -> None:
    amounts = zip(*([*one.expected.tolist()[MONEY], one.one_off] for one in courses), strict=True)
    plan.breakdown = {name: round(sum(each), 2) for name, each in zip(_SPENDINGS, amounts, strict=True)}
    effects = list(map(sensitivities, courses))
    moves: dict[Any, float] = {name: round(sum([one[name] for one in effects]), 2) for name in effects[0]}
    plan.sensitivity, plan.most_sensitive_to = moves, max(moves, key=lambda name: abs(moves[name]))


def _conclude(plan: Plan, part: Situation) -> None:
    if plan.status == "covered" and plan.switch_date is None:
        plan.act_by = None
    if part.decision and part.decided and plan.resolution == part.decided:
        plan.decided_in = part.decision.case_id
    plan.urgency = _urgency(plan, part)
    plan.reason = reason_for(plan, part)


def _urgency(plan: Plan, part: Situation) -> Urgency:
    ending, today = part.ending, part.today
    if plan.shortfall == 0 or (not ending.is_disputed and (plan.status == "covered" or part.outlasts_support)):
        return "none"
    is_due = plan.act_by is not None and plan.act_by <= today
    if ending.stage in ("last_buy", "ended"):
        is_near = (
            is_due or ending.is_disputed or ending.ltb_date is None or (ending.ltb_date - today).days <= LAST_ORDER_DAYS
        )
        return "urgent" if is_near and not part.alternate else "soon"
    if is_due or ending.stage == "declining" or plan.status == "short":
        return "soon"
    return "later" if ending.stage else "unknown"


def rank_resolutions(plan: Plan) -> list[Resolution]:
    """The possible resolutions, best first: the plan's own, then by cost, and then by how little they disrupt."""
    possible = [name for name in RESOLUTIONS if name not in plan.ruled_out and (name != "stock" or name in plan.costs)]
    # A last buy with no price cannot be shown to cost more than anything else.
    costs = {name: plan.costs.get(name, 0.0 if name == "last_buy" else math.inf) for name in possible}
    return sorted(possible, key=lambda name: (name != plan.resolution, costs[name]))


def _before(day: date, days: float) -> date:
    return date.fromordinal(max(day.toordinal() - round(days), 1))
