"""Replacements of a wearing fleet over time. Each device is replaced when it wears out, and its spare wears out too.

A device's whole life is log-normal on each side of its forecast median. Its place in that distribution is the sum of
an error that all devices share and an error of its own. The shared one does not average out over a fleet, so it is
kept apart, as scenarios. Spares inherit the stress and duty cycle of their socket, and so its life.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from fadecast.models.planner import wear
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.wear import Cohorts

P90 = 1.2816  # of a standard normal
DEVIATES = np.linspace(-4.5, 4.5, 46)  # a device's place in its own forecast
SCENARIOS = np.linspace(-3.2, 3.2, 65)  # the part of it that all devices share
SCENARIO_WEIGHTS = np.exp(-(SCENARIOS**2) / 2) / np.exp(-(SCENARIOS**2) / 2).sum()
FIRST_SCATTER = 0.15  # of remaining life within a cohort, in logs
SPARE_SCATTER = 0.2  # of one spare's life about its socket's
COHORTS_AT_ONCE = 64


@dataclass(frozen=True)
class CohortLives:
    """One entry per cohort. `below` and `above` are the deviations of log life on either side of its median."""

    devices: Floats
    age_hours: Floats
    life_hours: Floats
    below: Floats
    above: Floats
    hours_per_day: Floats
    unseen_hours: Floats
    spare_life_hours: Floats


def read_lives(cohorts: Cohorts, hours_per_day: float) -> CohortLives:
    """At least one cohort must have a forecast. `hours_per_day` is for the devices whose duty cycle is not known."""
    devices = cohorts[:, wear.DEVICES].astype(float)
    means = cohorts / devices[:, None]
    age, remaining, known = means[:, wear.AGE], means[:, wear.REMAINING], wear.has_forecast(cohorts)
    below = means[:, wear.BELOW] / wear.UNIT / P90
    # A young device's forecast may allow that it never wears out. A purchase must not count on that.
    above = np.minimum(means[:, wear.ABOVE] / wear.UNIT / P90, below)

    # A device that died young says little about the life of its spare.
    working = known & (remaining > 0)
    floor = _weighted_quantile((age + remaining)[working], devices[working], 0.1) / 2 if working.any() else 0.0
    logs = np.log(np.maximum(age + remaining, np.maximum(np.where(working, 0, floor), wear.SHORTEST_HOURS)))

    # Devices near their end tell the part's life best, so vaguer forecasts are drawn toward theirs.
    trust = known * devices / (below**2 + SPARE_SCATTER**2 / 2)
    centre = np.average(logs, weights=trust)
    between = np.average((logs - centre) ** 2, weights=trust) + SPARE_SCATTER**2 / 4
    pooled = np.exp(logs + (centre - logs) * np.where(known, below**2 / (below**2 + between), 1))
    spread = np.sqrt(between + np.average(below**2, weights=known * devices))
    least_life = np.where(known, age + remaining / 2, age * (1 + spread / 2))
    return CohortLives(
        devices=devices,
        age_hours=age,
        life_hours=np.where(known & ~working, age, np.maximum(pooled, least_life)),
        below=np.where(known, below, spread),
        above=np.where(known, above, spread),
        hours_per_day=np.where(wear.has_duty_cycle(cohorts), 24 * means[:, wear.DUTY] / wear.UNIT, hours_per_day),
        unseen_hours=means[:, wear.UNSEEN],
        spare_life_hours=pooled,
    )


def replacements(lives: CohortLives, days: Floats, shared_error: float, life_error: float) -> tuple[Floats, Floats]:
    """The mean and variance of the replacements due by each of `days`, both of shape (scenarios, days).

    `shared_error` is the share of a forecast's variance that all devices have in common. `life_error` is a further
    deviation of the spares' log life, which stays even where the present devices' lives are known exactly.
    """
    mixing = np.exp(-((DEVIATES - shared_error**0.5 * SCENARIOS[:, None]) ** 2) / (2 * (1 - shared_error)))
    mixing /= mixing.sum(axis=1, keepdims=True)
    spread = np.where(DEVIATES < 0, lives.below[:, None], lives.above[:, None])
    remaining = lives.life_hours[:, None] * np.exp(spread * DEVIATES) - (lives.age_hours + lives.unseen_hours)[:, None]
    spare_life = lives.spare_life_hours[:, None] * np.exp(np.hypot(spread, life_error) * DEVIATES)
    first_days = np.maximum(remaining, 0)[:, :, None] / lives.hours_per_day[:, None, None]
    spare_days = np.maximum(spare_life, wear.SHORTEST_HOURS)[:, :, None] / lives.hours_per_day[:, None, None]

    mean, variance = np.zeros((2, len(SCENARIOS), len(days)))
    for start in range(0, len(lives.devices), COHORTS_AT_ONCE):
        rows = slice(start, start + COHORTS_AT_ONCE)
        count, scatter = _socket(first_days[rows], spare_days[rows], days)
        expected = mixing @ count
        mean += np.tensordot(lives.devices[rows], expected, 1)
        variance += np.tensordot(lives.devices[rows], mixing @ (scatter + count**2) - expected**2, 1)
    return mean, np.maximum(variance, 0)


def life_variance(lives: CohortLives) -> float:
    """How far log life differs from socket to socket."""
    return float(np.cov(np.log(lives.spare_life_hours), aweights=lives.devices, bias=True)) + SPARE_SCATTER**2


def _socket(first_days: Floats, spare_days: Floats, days: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of one socket's replacements, given its device's last day and its spares' life."""
    first = ndtr((np.log(days + 1e-3) - np.log(first_days + 1e-6)) / FIRST_SCATTER)
    spares = np.maximum(days - first_days, 0) / spare_days
    grid, means, variances = _renewal_function()
    index = np.minimum(spares / grid[1] + 0.5, len(grid) - 1).astype(np.intp)
    beyond = np.maximum(spares - grid[-1], 0)
    return first + means[index] + beyond, first * (1 - first) + variances[index] + beyond * SPARE_SCATTER**2


@cache
def _renewal_function() -> tuple[Floats, Floats, Floats]:
    """The mean and variance of the number of spares that wear out, by time in mean lives."""
    grid = np.linspace(0, 20, 8001)
    spare = np.arange(1, 28)[:, None]
    worn_out = ndtr((grid - spare) / (SPARE_SCATTER * np.sqrt(spare)))
    worn_out[:, 0] = 0
    mean = worn_out.sum(axis=0)
    return grid, mean, ((2 * spare - 1) * worn_out).sum(axis=0) - mean**2


def _weighted_quantile(values: Floats, weights: NDArray, level: float) -> float:
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))
