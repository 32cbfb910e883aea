"""A part's demand as the costs take it, and today's worth of using and storing its units."""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fadecast.jit import jit
from fadecast.models.periods import YEAR_DAYS
from fadecast.models.planner.counts import Counts, Floats, quantiles, rough_quantile, scalar
from fadecast.models.planner.curves import Moment, value_at
from fadecast.models.planner.purchase import Need, moments

MOST_PACES = 30
# Row n has the middles of n equally likely stretches of a standard normal.
_DEVIATES = np.array(
    [
        [NormalDist().inv_cdf((place + 0.5) / count) if place < count else 0 for place in range(MOST_PACES)]
        for count in range(MOST_PACES + 1)
    ]
)
_deviate_of = lru_cache(16)(NormalDist().inv_cdf)


class Timeline(NamedTuple):
    """Each array has a value for each of `days`."""

    days: Floats
    used: Floats  # units expected by then
    worn: Floats  # of those, the ones that replace worn devices
    enough: Floats  # units that last until then, at the service level
    worn_variance: float  # on the last day
    rate_error: float
    safety_factor: float  # the service level, as a normal deviate
    daily_discount: float


class Usage(NamedTuple):
    """The demand that really comes. The running totals weigh each step by today's worth of money spent in it."""

    days: Floats
    used: Floats
    worth: Floats  # between this day and the next
    total_days: Floats
    total_units: Floats
    total_unit_days: Floats  # of the units already used


def daily_rate(discount_rate: float) -> float:
    return math.log1p(discount_rate) / YEAR_DAYS


def timeline_of(need: Need, service_level: float, discount_rate: float) -> Timeline:
    used, worn, enough, worn_variance = _expectations(need, service_level)
    daily_discount = daily_rate(discount_rate)
    safety_factor = _deviate_of(service_level)
    return Timeline(need.days, used, worn, enough, worn_variance, need.rate_error, safety_factor, daily_discount)


@jit
def _expectations(need: Need, level: float) -> tuple[Floats, Floats, Floats, float]:
    wear = need.wear
    mean, variance = moments(need.steady, need.rate_error, wear.mean, wear.variance)
    enough = quantiles(Counts(mean, variance, wear.weights), level)
    used, worn, worn_variance = np.zeros(len(enough)), np.zeros(len(enough)), 0.0
    for place in range(len(enough)):
        enough[place] = max(enough[place], enough[max(place - 1, 0)])
        for scenario, weight in enumerate(wear.weights):
            used[place] += weight * mean[scenario, place]
            worn[place] += weight * wear.mean[scenario, place]
    for scenario, weight in enumerate(wear.weights):
        worn_variance += weight * (wear.variance[scenario, -1] + (wear.mean[scenario, -1] - worn[-1]) ** 2)
    return used, worn, enough, worn_variance


@jit
def use_by_period(line: Timeline, bounds: Floats) -> tuple[Floats, Floats, NDArray[np.int64]]:
    """The units expected in each period and by its end, to a tenth, and those that are enough until then.

    `bounds` are among the line's days, and start with today. Devices already worn out belong to the first period.
    """
    count = len(bounds) - 1
    alone, totals, enough = np.empty(count), np.empty(count), np.empty(count, np.int64)
    place, before = 0, 0.0
    for period in range(count):
        while place < len(line.days) - 1 and line.days[place] < bounds[period + 1]:
            place += 1
        used = line.used[place]
        alone[period], totals[period] = np.rint((used - before) * 10) / 10, np.rint(used * 10) / 10
        enough[period], before = line.enough[place], used
    return alone, totals, enough


@jit
def paces_of(line: Timeline, count: int) -> Floats:
    """Equally likely ratios of the real demand to the expected."""
    mean = max(line.used[-1], 1e-9)
    deviation = math.sqrt(math.log1p(_variance(line, mean, line.worn[-1]) / mean**2))
    paces = np.exp(deviation * _DEVIATES[count, :count])
    return paces / paces.mean()


@jit
def usage_at(line: Timeline, pace: float) -> Usage:
    days, table = line.days, np.zeros((5, len(line.days)))
    used, worths, total_days, total_units, total_unit_days = table[0], table[1], table[2], table[3], table[4]
    used[0] = line.used[0] * pace
    for step in range(len(days) - 1):
        used[step + 1] = line.used[step + 1] * pace
        worths[step] = worth(line, (days[step] + days[step + 1]) / 2)
        length = (days[step + 1] - days[step]) * worths[step]
        total_days[step + 1] = total_days[step] + length
        total_units[step + 1] = total_units[step] + (used[step + 1] - used[step]) * worths[step]
        total_unit_days[step + 1] = total_unit_days[step] + (used[step] + used[step + 1]) / 2 * length
    return Usage(days, used, worths, total_days, total_units, total_unit_days)


@scalar
def worth(line: Timeline, day: float) -> float:
    """Today's worth of money that is spent on this day."""
    return math.exp(-line.daily_discount * day) if line.daily_discount else 1.0


@scalar
def worth_of_use(usage: Usage, first: Moment, last: Moment, used_before: float) -> float:
    """The units past `used_before` that are used between two days, each weighted by its day's worth of money."""
    start, stop, by_last = first.step, last.step, value_at(usage.used, last)
    if stop <= start:
        return max(by_last - used_before, 0.0) * usage.worth[start] if stop == start else 0.0
    opening = max(usage.used[start + 1] - used_before, 0.0) * usage.worth[start]
    closing = (by_last - usage.used[stop]) * usage.worth[stop]
    return opening + (usage.total_units[stop] - usage.total_units[start + 1]) + closing


@scalar
def worth_of_storage(usage: Usage, first: Moment, last: Moment, supplied: float) -> float:
    """The unit-days in store between two days, weighted likewise. `supplied` units since today last until then."""
    if last.day <= first.day:
        return 0.0
    return max(_stored_until(usage, last, supplied) - _stored_until(usage, first, supplied), 0.0)


@scalar
def _stored_until(usage: Usage, moment: Moment, supplied: float) -> float:
    step = moment.step
    stored = supplied - (usage.used[step] + value_at(usage.used, moment)) / 2
    in_this_step = stored * (moment.day - usage.days[step]) * usage.worth[step]
    return supplied * usage.total_days[step] - usage.total_unit_days[step] + in_this_step


@scalar
def enough_between(line: Timeline, first: Moment, last: Moment) -> float:
    """As `demand_between`, but from the mean and variance alone."""
    mean = value_at(line.used, last) - value_at(line.used, first)
    if mean <= 0:
        return 0.0
    worn = value_at(line.worn, last) - value_at(line.worn, first) if line.worn[-1] else 0.0
    return rough_quantile(mean, _variance(line, mean, worn), line.safety_factor)


@scalar
def _variance(line: Timeline, mean: float, worn: float) -> float:
    steady, share = mean - worn, worn / max(line.worn[-1], 1e-9)
    return steady + (line.rate_error * steady) ** 2 + line.worn_variance * share**2 + worn * (1 - share) + 1e-12
