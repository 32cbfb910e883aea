"""The demand for a part over time: how many units suffice, and how long stock lasts."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fadecast.jit import jit
from fadecast.models.planner.counts import Counts, Floats, chances, quantiles, scalar
from fadecast.models.planner.curves import at, day_when

_AROUND = np.array([0, 0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1, 1.05, 1.2, 2, np.inf])


class WearDemand(NamedTuple):
    """Replacements due by each day: `mean` and `variance` have shape (scenarios, days)."""

    mean: Floats
    variance: Floats
    weights: Floats


class Draw(NamedTuple):
    """What one product takes of a part."""

    steady: Floats  # units expected by each day
    wear_share: float
    last_day: float


class Need(NamedTuple):
    """The units needed from today until each of `days`, which run from 0 to the end of support."""

    days: Floats
    steady: Floats
    """Units drawn at random by each day, at a rate that is itself uncertain by `rate_error`."""
    rate_error: float
    wear: WearDemand

    @classmethod
    def of(cls, days: Floats, draws: Sequence[Draw], rate_error: float, wear: WearDemand | None) -> "Need":
        """The sum of these draws, each up to its last day. The draws and the wear are given at `days`."""
        if len(draws) == 1 and draws[0].last_day == days[-1] and wear is None:
            return cls(days, draws[0].steady, rate_error, _no_wear(len(days)))
        steadies, wear_shares, last_days = zip(*draws, strict=True)
        kept, steady = _summed(days, np.array(steadies), np.array(last_days, float))
        if wear is None:
            return cls(kept, steady, rate_error, _no_wear(len(kept)))
        mean = np.zeros((len(wear.weights), len(kept)))
        deviation = np.zeros_like(mean)
        for share, last_day in zip(wear_shares, last_days, strict=True):
            stopped = np.minimum(kept, last_day)
            mean += share * _paths_at(stopped, days, wear.mean)
            deviation += share * np.sqrt(_paths_at(stopped, days, wear.variance))
        return cls(kept, steady, rate_error, WearDemand(mean, deviation**2, wear.weights))

    @property
    def cumulative(self) -> Counts:
        return Counts(*moments(self.steady, self.rate_error, self.wear.mean, self.wear.variance), self.wear.weights)

    def lasts_days(self, held: int, level: float) -> tuple[float | None, float | None, float]:
        """How long `held` units last at even odds and at `level` (None: to the end), and their chance of doing so."""
        even, surely, chance = _lasts_days(self, float(held), level)
        return even if chance < 0.5 else None, surely if chance < level else None, chance


@jit
def steady_demand(
    days: Floats,
    spares_daily: float,
    built_daily: float,
    production_days: float,
    failures_daily: float,
    life_days: float,
) -> Floats:
    """The units expected by each day, besides the wear of those in service today.

    New builds need spares too: `failures_daily` for each unit, and one every `life_days`, which may be infinite.
    """
    steady = np.empty(len(days))
    for place, day in enumerate(days):
        steady[place] = spares_daily * day + built_daily * min(day, production_days)
        steady[place] += failures_daily * _unit_days(day, built_daily, production_days)
        # A socket that starts new has worn out about (age / life - 1/2) units.
        steady[place] += _unit_days(max(day - life_days / 2, 0.0), built_daily, production_days) / life_days
    return steady


@scalar
def _unit_days(day: float, built_daily: float, production_days: float) -> float:
    """That the new builds have served by this day."""
    return built_daily * (day**2 - max(day - production_days, 0.0) ** 2) / 2


@jit
def moments(steady: Floats, rate_error: float, wear_mean: Floats, wear_variance: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of each scenario's demand."""
    mean, variance = wear_mean.copy(), wear_variance.copy()
    for scenario in range(len(mean)):
        for place, units in enumerate(steady):
            mean[scenario, place] += units
            variance[scenario, place] += units + (rate_error * units) ** 2
    return mean, variance


@jit
def demand_between(need: Need, first_days: Floats, last_days: Floats, level: float) -> float:
    """The units that, with chance `level`, meet the demand in one of these equally likely stretches of time."""
    days, wear, stretches = need.days, need.wear, len(first_days)
    cases = len(wear.weights) * stretches
    mean, variance, weights = np.empty((cases, 1)), np.empty((cases, 1)), np.empty(cases)
    for case in range(cases):
        scenario, stretch = divmod(case, stretches)
        first, last, path = first_days[stretch], last_days[stretch], wear.mean[scenario]
        steady = max(at(days, need.steady, last) - at(days, need.steady, first), 0.0)
        worn = max(at(days, path, last) - at(days, path, first), 0.0)
        # A long stretch's wear scatters as the whole does, and a short one's as random arrivals do.
        share = worn / max(path[-1], 1e-9)
        scatter = wear.variance[scenario, -1] * share**2 + worn * (1 - share)
        mean[case, 0], variance[case, 0] = steady + worn, steady + (need.rate_error * steady) ** 2 + scatter
        weights[case] = wear.weights[scenario] / stretches
    return quantiles(Counts(mean, variance, weights), level)[0]


@jit
def _lasts_days(need: Need, held: float, level: float) -> tuple[float, float, float]:
    days, steady, wear_mean, wear_variance = need.days, need.steady, need.wear.mean, need.wear.variance
    if len(wear_mean) == 1 and steady[-1]:
        # Quarter ends are too coarse for stock that is gone in days, so look around the day when it should be.
        growing = np.argmax(need.steady) + 1
        days, steady = np.empty(len(_AROUND)), np.empty(len(_AROUND))
        for place, ratio in enumerate(_AROUND):
            steady[place] = min((held + 1) * ratio, need.steady[-1])
            days[place] = day_when(need.days[:growing], need.steady[:growing], steady[place])
        wear_mean = wear_variance = np.zeros((1, len(_AROUND)))
    mean, variance = moments(steady, need.rate_error, wear_mean, wear_variance)
    negated, highest = chances(Counts(mean, variance, need.wear.weights), held), -math.inf
    for place in range(len(negated)):  # so that they ascend
        negated[place] = highest = max(highest, -negated[place])
    return day_when(days, negated, -0.5), day_when(days, negated, -level), -highest


@jit
def _summed(days: Floats, steadies: Floats, last_days: Floats) -> tuple[Floats, Floats]:
    """The days up to the latest of `last_days`, with those among them, and the steady demand by each."""
    kept, total = np.empty(len(days) + len(last_days)), np.zeros(len(days) + len(last_days))
    count, day, end = 0, days[0], last_days.max()
    while day <= end:
        kept[count] = day
        following = days[np.searchsorted(days, day, side="right")] if day < end else math.inf
        for draw, last_day in enumerate(last_days):
            total[count] += at(days, steadies[draw], min(day, last_day))
            following = min(following, last_day) if last_day > day else following
        count, day = count + 1, following
    return kept[:count], total[:count]


@lru_cache(256)
def _no_wear(days: int) -> WearDemand:
    return WearDemand(np.zeros((1, days)), np.zeros((1, days)), np.ones(1))


def _paths_at(wanted: Floats, days: Floats, paths: Floats) -> Floats:
    return np.array([np.interp(wanted, days, path) for path in paths])
