"""The date and content of the one redesign that costs a product least, after Singh and Sandborn's refresh planning.

The date is fixed today, so each part's cost is its mean over its LTB days. A redesign costs what its dearest part asks,
once. For each date and each such price, every part that it can serve and that gains by it is taken in. It serves only
parts whose end is likely to be known by then: one that is on sale is no nearer its end than its successor would be.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fadecast.jit import jit
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.courses import SAME_COST, Change, Outlook, cheapest, middle
from fadecast.models.planner.outlay import DAYS_AT_RISK, LAST_BUY_UNITS, outlay_table, spending


class Candidate(NamedTuple):
    """A part that a redesign could replace. The arrays have a value for each day on which that could be qualified."""

    change: Change
    spending: Floats  # infinite where the redesign would not be ready, would come too soon, or would leave a gap
    bridge_units: Floats
    cost_alone: float  # infinite where the part has no other course with a known cost


class Refresh(NamedTuple):
    place: int  # among the days
    members: list[int]  # among the candidates
    one_off: float  # discounted
    qualification_days: float
    costs: Floats  # of all candidates under the best redesign on each day, or infinity where there is none


class _ByDay(NamedTuple):
    """The best redesign on each day, among those that take no longer than some time to qualify."""

    served: int  # the most parts with no other course that any of them serves
    costs: Floats
    taken: np.ndarray  # (days, parts)
    one_offs: Floats


def candidate(outlook: Outlook, change: Change, cost_alone: float, days: Floats, tolerated_risk: float) -> Candidate:
    return Candidate(change, *_by_day(outlook, float(change.qualification_days), days, tolerated_risk), cost_alone)


@jit
def _by_day(outlook: Outlook, ready_day: float, days: Floats, tolerated_risk: float) -> tuple[Floats, Floats]:
    """A `Candidate`'s arrays."""
    count, known_day = len(outlook.ltb_days), middle(outlook.known_days)
    switch_days = np.empty((count, len(days)))
    for column, day in enumerate(days):
        is_open = max(known_day, ready_day) <= day < outlook.line.days[-1]
        switch_days[:, column] = day if is_open else -1
    table = outlay_table(outlook.line, outlook.terms, outlook.ltb_days, switch_days)
    mean_spending, bridge_units = np.full(len(days), math.inf), np.zeros(len(days))
    for column, day in enumerate(days):
        if switch_days[0, column] < 0:
            continue
        spent, units, at_risk = 0.0, 0.0, 0
        for row in range(count):
            spent += spending(table, row, column)
            units += table[row, column, LAST_BUY_UNITS]
            at_risk += table[row, column, DAYS_AT_RISK] > 0
        if at_risk / count <= tolerated_risk or day == ready_day:
            mean_spending[column], bridge_units[column] = spent / count, units / count
    return mean_spending, bridge_units


def best_refresh(
    candidates: Sequence[Candidate], days: Floats, cost_per_part: float, daily_discount: float
) -> Refresh | None:
    """The best redesign that replaces at least one part, or None if there is none. It may lose to acting alone."""
    order = np.argsort([one.change.cost for one in candidates], kind="stable")
    changes, spent, bridges, alone = (np.array(column)[order] for column in zip(*candidates, strict=True))
    prices, qualifications = changes.T
    # A part with no other course must be served, before any saving counts.
    must = np.isinf(alone)[:, None]
    alone = np.where(must, 0.0, alone[:, None])

    found = []
    for qualification in np.unique(qualifications):
        worth = np.exp(-daily_discount * np.maximum(days - qualification, 0))
        gain = alone - spent - cost_per_part * worth
        gains = np.isfinite(spent) & (must | (gain > SAME_COST * alone)) & (qualifications <= qualification)[:, None]
        # Row n is the redesign at the price of part n, which takes in those of the parts up to n that gain.
        served = np.where(gains, (gains & must).cumsum(axis=0), -1)
        costs = alone.sum() - np.where(gains, gain, 0).cumsum(axis=0) + prices[:, None] * worth
        costs = np.where(gains & (served == served.max()), costs, np.inf)
        dearest = costs.argmin(axis=0)
        taken = gains & (np.arange(len(prices))[:, None] <= dearest)
        one_off = (prices[dearest] + cost_per_part * taken.sum(axis=0)) * worth
        found.append(_ByDay(served.max(), costs.min(axis=0), taken.T, one_off))

    most_served = max(one.served for one in found)
    if most_served < 0:
        return None
    found = [one for one in found if one.served == most_served]
    costs = np.array([one.costs for one in found])
    best = [found[turn] for turn in costs.argmin(axis=0)]
    bridge_units = np.array([bridges[one.taken[place], place].sum() for place, one in enumerate(best)])
    place = int(cheapest(costs.min(axis=0), bridge_units, days))
    taken, one_off = best[place].taken[place], float(best[place].one_offs[place])
    return Refresh(place, sorted(order[taken].tolist()), one_off, float(qualifications[taken].max()), costs.min(axis=0))
