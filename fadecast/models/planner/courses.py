"""The courses of action for one part, over its equally likely LTB days: a last buy for life, or a change."""

import math
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from fadecast.jit import jit
from fadecast.models.periods import YEAR_DAYS
from fadecast.models.planner.counts import Floats, scalar
from fadecast.models.planner.curves import at, day_when
from fadecast.models.planner.outlay import (
    DAYS_AT_RISK,
    GAP,
    HOLDING,
    ITEMS,
    LAST_BUY_UNITS,
    MONEY,
    outlay_table,
    spending,
)
from fadecast.models.planner.purchase import Need, demand_between
from fadecast.models.planner.terms import Terms, order_size, price_at
from fadecast.models.planner.timeline import Timeline, worth

SAME_COST = 1e-6  # costs that differ by a smaller share count as equal
NUDGE = 0.1


class Change(NamedTuple):
    """A substitution or a redesign. Its one-off cost is paid when the work starts."""

    cost: float
    qualification_days: float


class Outlook(NamedTuple):
    line: Timeline
    terms: Terms
    ltb_days: Floats
    known_days: Floats
    """When each LTB becomes known. Whoever acts part by part cannot start on a change before that."""

    @property
    def end(self) -> float:
        return self.line.days.item(-1)


class Course(NamedTuple):
    outlook: Outlook
    switch_days: Floats  # for each LTB day
    costs: Floats  # likewise
    expected: Floats  # the mean of each of the outlay's items
    one_off: float  # the mean
    cost: float  # the mean
    is_safe: bool  # whether the old part reaches the switch, in most cases


_Weighed = tuple[Floats, Floats, Floats, float, float, bool]  # the fields of a `Course`, after its outlook


class Order(NamedTuple):
    """A last buy."""

    wanted: float  # the units that it must bring
    units: float  # as they are sold
    unit_price: float


def switch_on(outlook: Outlook, day: float | Floats, one_off: float = 0.0) -> Course:
    """The course that switches on this day, or on one for each LTB. On the last day, it is a last buy for life."""
    if isinstance(day, np.ndarray):
        return Course(outlook, *_weigh(outlook, day, np.full(len(day), one_off)))
    return Course(outlook, *_weigh_day(outlook, float(day), float(one_off)))


def best_courses(outlook: Outlook, changes: Sequence[Change]) -> list[Course]:
    """A last buy for life, and then each change, made on the cheapest day for each LTB that leaves no avoidable gap."""
    if not changes:
        return [switch_on(outlook, outlook.end)]
    return [Course(outlook, *fields) for fields in _weigh_best(outlook, np.array([[*one] for one in changes], float))]


def last_order(need: Need, course: Course, level: float) -> Order:
    is_bought = course.expected.item(LAST_BUY_UNITS) > 0
    return Order(*_last_order(need, course.outlook, course.switch_days, level, is_bought))


@jit
def middle(days: Floats) -> float:
    """The median of a few days, by counting. numpy's own takes many times as long, to call and to compile."""
    count = len(days)
    lower = upper = math.inf
    for day in days:
        reached = 0
        for other in days:
            reached += other <= day
        if 2 * reached >= count:
            lower = min(lower, day)
        if 2 * reached > count:
            upper = min(upper, day)
    return (lower + upper) / 2


@jit
def days_ahead(ordinals: Floats, today: float, notice_days: float) -> tuple[Floats, Floats]:
    """An outlook's `ltb_days` and `known_days`, from the ordinals of the dates."""
    ltb_days = np.maximum(ordinals - today, 0.0)
    return ltb_days, np.maximum(ltb_days - notice_days, 0.0)


def least_cost(courses: Collection[Course]) -> float:
    """The mean cost to someone who can choose the course once the LTB date is known. Infinite, with none."""
    costs = [course.costs.tolist() for course in courses]
    return fmean(list(map(min, zip(*costs, strict=True)))) if costs else math.inf


def sensitivities(course: Course) -> dict[str, float]:
    """How the expected cost moves when one input is a tenth higher, or the LTB a year earlier. Switch days stay."""
    items = course.expected.tolist()
    spent = sum(items[MONEY])
    busier, earlier, awaits_notice = _nudged_spending(course.outlook, course.switch_days)
    effects = {
        "demand": busier - spent,
        "prices": NUDGE * (spent - items[GAP]),
        "holding_rate": NUDGE * items[HOLDING],
        "one_off_cost": NUDGE * course.one_off,
        "gap_cost": NUDGE * items[GAP],
    }
    if awaits_notice:
        effects["ltb_date"] = earlier - spent
    return effects


@jit
def _last_order(
    need: Need, outlook: Outlook, switch_days: Floats, level: float, is_bought: bool
) -> tuple[float, float, float]:
    """The fields of an `Order`."""
    terms = outlook.terms
    wanted = _wanted_units(need, outlook, switch_days, level) if is_bought else 0.0
    stored_days = max(outlook.line.days[-1] - middle(outlook.ltb_days) - terms.lead_days, 0.0)
    units = order_size(terms, wanted, stored_days)
    return wanted, units, price_at(terms, units)


@jit
def _wanted_units(need: Need, outlook: Outlook, switch_days: Floats, level: float) -> float:
    line, terms = outlook.line, outlook.terms
    deliveries = np.minimum(outlook.ltb_days + terms.lead_days, switch_days)
    reaches = np.minimum(switch_days, deliveries + terms.shelf_days)
    from_today = np.ceil(at(line.days, line.enough, reaches.max())) - terms.held
    return from_today if terms.order_now else min(from_today, demand_between(need, deliveries, reaches, level))


@scalar
def stock_lasts(outlook: Outlook) -> float:
    """The whole days for which what is held is enough, at the service level."""
    return np.floor(day_when(outlook.line.days, outlook.line.enough, outlook.terms.held))


@scalar
def cheapest(costs: Floats, bridge_units: Floats, days: Floats) -> int:
    """The place of the least cost. Of equals, the smallest bridge wins, and then the latest day."""
    least, best = math.inf, -1
    for cost in costs:
        least = min(least, cost)
    for place, cost in enumerate(costs):
        is_equal = cost <= least + abs(least) * SAME_COST
        if is_equal and (best < 0 or (bridge_units[place], -days[place]) < (bridge_units[best], -days[best])):
            best = place
    return best


@jit
def _weigh_best(outlook: Outlook, changes: Floats) -> list[_Weighed]:
    courses = [_weigh_day(outlook, outlook.line.days[-1], 0.0)]
    best = _cheapest_switches(outlook, changes)
    for change in range(len(changes)):
        courses.append(_weigh(outlook, best[change, 0], best[change, 1]))
    return courses


@jit
def _weigh_day(outlook: Outlook, day: float, one_off: float) -> _Weighed:
    count = len(outlook.ltb_days)
    return _weigh(outlook, np.full(count, day), np.full(count, one_off))


@jit
def _weigh(outlook: Outlook, days: Floats, one_offs: Floats) -> _Weighed:
    """The arrays have a switch for each LTB."""
    switch_days, count = np.minimum(days, outlook.line.days[-1]), len(days)
    table = outlay_table(outlook.line, outlook.terms, outlook.ltb_days, switch_days.reshape(count, 1))
    costs, expected, at_risk = np.empty(count), np.zeros(ITEMS), 0
    for row in range(count):
        costs[row] = spending(table, row, 0) + one_offs[row]
        at_risk += table[row, 0, DAYS_AT_RISK] > 0
        for item in range(ITEMS):
            expected[item] += table[row, 0, item]
    return switch_days, costs, expected / count, one_offs.mean(), costs.mean(), 2 * at_risk < count


@jit
def _cheapest_switches(outlook: Outlook, changes: Floats) -> Floats:
    """For each row of `changes`, which is a `Change`, the days and the one-off costs that `_weigh` takes."""
    line, terms, end = outlook.line, outlook.terms, outlook.line.days[-1]
    days = _days_to_try(outlook, changes)
    table = outlay_table(line, terms, outlook.ltb_days, days)
    best = np.empty((len(changes), 2, len(days)))
    costs, one_offs = np.empty(days.shape[1]), np.empty(days.shape[1])
    for change in range(len(changes)):
        cost, qualification_days = changes[change, 0], changes[change, 1]
        for row, ltb_day in enumerate(outlook.ltb_days):
            ready, is_needed = days[row, change], ltb_day + terms.lead_days < end or not terms.on_sale
            for column, day in enumerate(days[row]):
                is_in_time = day == ready or (day > ready and table[row, column, DAYS_AT_RISK] == 0)
                is_allowed = is_in_time if is_needed else day == end
                one_offs[column] = cost * worth(line, max(day - qualification_days, 0.0)) if is_needed else 0.0
                costs[column] = spending(table, row, column) + one_offs[column] if is_allowed else math.inf
            column = cheapest(costs, table[row, :, LAST_BUY_UNITS], days[row])
            best[change, 0, row], best[change, 1, row] = days[row, column], one_offs[column]
    return best


@jit
def _days_to_try(outlook: Outlook, changes: Floats) -> Floats:
    """For each LTB: the day on which each change is ready, three on which something ends, and the quarters' ends.

    One that is before any change is ready is -1.
    """
    line, terms, first = outlook.line, outlook.terms, len(changes)
    days = np.empty((len(outlook.ltb_days), first + 3 + len(line.days) - 2))
    for row, ltb_day in enumerate(outlook.ltb_days):
        soonest = line.days[-1]
        for change in range(first):
            days[row, change] = outlook.known_days[row] + changes[change, 1]
            soonest = min(soonest, days[row, change])
        days[row, first] = ltb_day + terms.lead_days
        days[row, first + 1] = ltb_day + terms.lead_days + terms.shelf_days
        days[row, first + 2] = stock_lasts(outlook)
        for quarter in range(1, len(line.days) - 1):
            days[row, first + 2 + quarter] = line.days[quarter]
        for column, day in enumerate(days[row]):
            days[row, column] = min(day, line.days[-1]) if day >= soonest else -1
    return days


@jit
def _nudged_spending(outlook: Outlook, switch_days: Floats) -> tuple[float, float, bool]:
    """The mean spending with more demand, and with earlier LTB days; and whether any of those is still unknown."""
    line, more, switches = outlook.line, 1 + NUDGE, switch_days.reshape(len(switch_days), 1)
    used, worn, enough, variance = line.used * more, line.worn * more, line.enough * more, line.worn_variance * more**2
    busy = Timeline(line.days, used, worn, enough, variance, line.rate_error, line.safety_factor, line.daily_discount)
    busier = outlay_table(busy, outlook.terms, outlook.ltb_days, switches)
    earlier = outlay_table(line, outlook.terms, np.maximum(outlook.ltb_days - YEAR_DAYS, 0.0), switches)
    with_more = with_earlier = 0.0
    for row in range(len(switches)):
        with_more += spending(busier, row, 0)
        with_earlier += spending(earlier, row, 0)
    return with_more / len(switches), with_earlier / len(switches), outlook.known_days.max() > 0
