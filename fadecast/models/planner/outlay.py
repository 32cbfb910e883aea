"""What a part costs until the end of support, given the day of its LTB and the day on which another takes over.

Stock goes first. Routine orders follow, up to the last delivery or the switch. A last buy then carries the demand to
the switch, at the service level. What is left of it is used up, and the new part serves the rest. A last buy for life
is a switch on the last day of support. Days count from today, and money is discounted to today.
"""

import math
from typing import NamedTuple

import numpy as np

from fadecast.jit import jit
from fadecast.models.periods import YEAR_DAYS
from fadecast.models.planner.counts import Floats, scalar
from fadecast.models.planner.curves import Moment, day_when, moment_of, moment_when, value_at
from fadecast.models.planner.terms import Terms, order_size, price_at, rounded_up
from fadecast.models.planner.timeline import (
    MOST_PACES,
    Timeline,
    Usage,
    enough_between,
    paces_of,
    usage_at,
    worth,
    worth_of_storage,
    worth_of_use,
)

# The last axis of `outlay_table`. The first five are money.
ROUTINE, LAST_BUY, HOLDING, NEW_PARTS, GAP, ROUTINE_UNITS, LAST_BUY_UNITS, GAP_DAYS, DAYS_AT_RISK = range(9)
MONEY, ITEMS = slice(ROUTINE, GAP + 1), DAYS_AT_RISK + 1
OUTCOMES = MOST_PACES  # pairs of an LTB day and a pace of demand, over which a cost is averaged


class _Routine(NamedTuple):
    """How things stand at the last delivery, before a last buy."""

    last_delivery: Moment
    used: float
    supplied: float  # the usable units since today
    price: float
    stock_ends: Moment
    spent: float  # on routine orders
    units: float
    holding: float


@jit
def outlay_table(line: Timeline, terms: Terms, ltb_days: Floats, switch_days: Floats) -> Floats:
    """The mean over the paces of demand. `switch_days` has a row for each of `ltb_days`, and so has the result.

    The result has one more axis, of `ITEMS`. A switch day below zero is passed over.
    """
    table = np.zeros((switch_days.shape[0], switch_days.shape[1], ITEMS))
    paces = paces_of(line, max(OUTCOMES // len(ltb_days), 1))
    for pace in paces:
        _add_outlays(line, usage_at(line, pace), terms, ltb_days, switch_days, table)
    if len(paces) > 1:
        table /= len(paces)
    return table


@scalar
def spending(table: Floats, row: int, column: int) -> float:
    total = 0.0
    for item in range(ROUTINE, GAP + 1):
        total += table[row, column, item]
    return total


@scalar
def _add_outlays(
    line: Timeline, usage: Usage, terms: Terms, ltb_days: Floats, switch_days: Floats, table: Floats
) -> None:
    end = line.days[-1]
    routine = _until(line, usage, terms, 0.0, False)
    for row, ltb_day in enumerate(ltb_days):
        for column in range(switch_days.shape[1]):
            switch_day = min(switch_days[row, column], end)
            if switch_day < 0:
                continue
            is_shared = row > 0 and switch_days[row, column] == switch_days[row - 1, column]
            if is_shared and switch_day <= min(ltb_day, ltb_days[row - 1]) + terms.lead_days:
                for item in range(ITEMS):  # the switch comes before both LTBs, so they make no difference
                    table[row, column, item] = table[row - 1, column, item]
                continue
            on_sale = terms.on_sale and (switch_day > terms.lead_days or switch_day == end)  # or no order comes in time
            last_delivery = min(ltb_day + terms.lead_days, switch_day) if on_sale else 0.0
            if last_delivery != routine.last_delivery.day or last_delivery == 0:
                routine = _until(line, usage, terms, last_delivery, on_sale)
            _add_outlay(line, usage, terms, routine, on_sale, switch_day, table[row, column])


@scalar
def _until(line: Timeline, usage: Usage, terms: Terms, last_delivery_day: float, on_sale: bool) -> _Routine:
    """Use up the stock, and then buy in the smallest lots that are sold."""
    last_delivery = moment_of(usage.days, last_delivery_day)
    used = value_at(usage.used, last_delivery) if on_sale else 0.0
    stock_ends = moment_when(usage.days, usage.used, terms.held, 0)
    price = price_at(terms, max(line.used[-1] / line.days[-1] * YEAR_DAYS, terms.minimum_order))
    needed = used - terms.held
    if needed <= 0 or terms.order_now:
        return _Routine(last_delivery, used, terms.held, price, stock_ends, 0.0, 0.0, 0.0)
    lot = rounded_up(terms, 1.0)
    days_a_unit = max(last_delivery.day - stock_ends.day, 1e-9) / needed
    usable = min(lot, terms.shelf_days / days_a_unit)
    lots = np.ceil(needed / usable - 1e-9)
    from_last_lot = needed - (lots - 1) * usable
    unit_days = days_a_unit * ((lots - 1) * usable * (lot - usable / 2) + from_last_lot * (lot - from_last_lot / 2))
    mean_worth = worth_of_use(usage, stock_ends, last_delivery, terms.held) / needed
    paid_ahead_days = days_a_unit * min(usable, needed) / 2
    spent = price * lots * lot * mean_worth * worth(line, -paid_ahead_days)
    holding = price * terms.holding_rate * unit_days / YEAR_DAYS * mean_worth
    return _Routine(last_delivery, used, terms.held + lots * usable, price, stock_ends, spent, lots * lot, holding)


@scalar
def _add_outlay(
    line: Timeline, usage: Usage, terms: Terms, routine: _Routine, on_sale: bool, switch_day: float, items: Floats
) -> None:
    """Orders are sized by what `line` expects, and the demand that comes is that of `usage`."""
    days, end, last_delivery = line.days, line.days[-1], routine.last_delivery
    switch, expiry = moment_of(days, switch_day), last_delivery.day + terms.shelf_days
    reach = switch if switch_day <= expiry else moment_of(days, expiry)
    supplied, price = routine.supplied, routine.price
    new_price = price if math.isnan(terms.new_price) else terms.new_price

    # 1. Up to the last delivery.
    items[ROUTINE] += routine.spent
    items[ROUTINE_UNITS] += routine.units
    items[HOLDING] += routine.holding

    # 2. The last buy.
    wanted = 0.0
    if on_sale and terms.order_now:
        wanted = np.ceil(value_at(line.enough, reach)) - terms.held
    elif on_sale:
        wanted = enough_between(line, last_delivery, reach) - (supplied - routine.used)
    order = order_size(terms, wanted, end - last_delivery.day)
    if order > 0:
        price, lacking = price_at(terms, order), max(routine.used - terms.held, 0.0)
        called_off = min(lacking, order) if terms.order_now else 0.0
        if called_off > 0:
            mean_worth = worth_of_use(usage, routine.stock_ends, last_delivery, terms.held) / lacking
            items[LAST_BUY] += price * called_off * mean_worth
        items[LAST_BUY] += price * (order - called_off) * worth(line, last_delivery.day)
        items[LAST_BUY_UNITS] += order
        supplied += order

    # 3. The pile is stored until it is gone, too old, or no longer needed.
    pile_ends = moment_when(days, usage.used, supplied, reach.step)
    if pile_ends.day > expiry:
        pile_ends = moment_of(days, expiry)
    unit_days = worth_of_storage(usage, last_delivery, pile_ends, supplied)
    items[HOLDING] += price * terms.holding_rate * unit_days / YEAR_DAYS

    # 4. The new part. Demand that falls in a gap waits for it.
    if switch_day < end and pile_ends.day < end:
        handover = switch if switch_day > pile_ends.day else pile_ends
        served = min(value_at(usage.used, pile_ends), supplied)
        waiting = value_at(usage.used, handover) - served
        later = worth_of_use(usage, handover, Moment(end, len(days) - 2, 1.0), served + waiting)
        items[NEW_PARTS] += new_price * (waiting * worth(line, handover.day) + later)

    # 5. Gaps. The small risk that an order at the service level falls short is not one.
    if on_sale:
        _add_gap(line, terms, routine.stock_ends.day, min(terms.lead_days, switch_day), items)
        _add_gap(line, terms, expiry, switch_day, items)
        items[DAYS_AT_RISK] += max(switch_day - expiry, 0.0)
    else:
        _add_gap(line, terms, pile_ends.day, switch_day, items)
        items[DAYS_AT_RISK] += max(switch_day - min(day_when(days, line.enough, terms.held), expiry), 0.0)


@scalar
def _add_gap(line: Timeline, terms: Terms, first: float, last: float, items: Floats) -> None:
    if last > first:
        items[GAP_DAYS] += last - first
        items[GAP] += terms.daily_gap_cost * (last - first) * worth(line, (first + last) / 2)
