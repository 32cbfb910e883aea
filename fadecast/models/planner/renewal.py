"""Replacements of a wearing fleet over time. Each device is replaced when it wears out, and its spare wears out too.

In each scenario of the part's lives, a device's remaining life is where its own forecast and those lives agree. So a
sharp forecast stands, and a vague one gives way. Spares inherit the stress and duty cycle of their socket, and so its
life.
"""

from functools import cache

import numpy as np
from scipy.special import ndtr, softmax

from fadecast.models.planner import wear
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.forecasts import Forecasts
from fadecast.models.planner.population import WEIGHTS, Scenarios

REMAINING_HOURS = np.geomspace(10, wear.LONGEST_HOURS, 97)  # at which a device's chances are worked out
FIRST_SCATTER = 0.15  # of remaining life within a cohort, in logs
SPARE_SCATTER = 0.2  # of one spare's life about its socket's
LEAST_WIDTH = 0.1  # of a forecast, in logs
UNEVEN_SHARE = 0.3  # of the shared variance, by which the error differs from cohort to cohort after all
DISTRUST = 1.25  # times its proven error, by which a forecast is widened
SHORTEST_SPARE = 2.5  # deviations below the median life. A device that dies young says little about its spare
COHORTS_AT_ONCE = 32


def replacements(forecasts: Forecasts, scenarios: Scenarios, days: Floats, life_error: float) -> tuple[Floats, Floats]:
    """The mean and variance of the replacements due by each of `days`, both of shape (scenarios, days).

    `life_error` is the deviation of all spares' log life from that of the present devices.
    """
    shortest = np.exp(scenarios.log_median - SHORTEST_SPARE * scenarios.spread)[len(WEIGHTS) // 20]
    mean, variance, firsts = np.zeros((3, len(WEIGHTS), len(days)))
    for start in range(0, len(forecasts.devices), COHORTS_AT_ONCE):
        some = forecasts.only(slice(start, start + COHORTS_AT_ONCE))
        # A worn-out device is replaced now, and then its socket is like that of any new device.
        lives = np.where(some.worn_out, 0, some.age_hours)[:, None] + REMAINING_HOURS
        left = np.maximum(REMAINING_HOURS - some.unseen_hours[:, None], 0) * ~some.worn_out[:, None]
        # Long lives take up more of the time, so the device found in a socket is a little better than its spares.
        spare_hours = np.maximum(lives * np.exp(-(SPARE_SCATTER**2)), max(shortest, wear.SHORTEST_HOURS))
        hours_per_day = some.hours_per_day[:, None, None]
        first, count, scatter = _socket(left[:, :, None] / hours_per_day, spare_hours[:, :, None] / hours_per_day, days)

        chances = _chances(some, lives, scenarios)
        expected = chances @ count
        mean += np.tensordot(some.devices, expected, 1)
        variance += np.tensordot(some.devices, chances @ (scatter + count**2) - expected**2, 1)
        firsts += np.tensordot(some.devices, chances @ first, 1)
    return mean, np.maximum(variance, 0) + (life_error * (mean - firsts)) ** 2


def _chances(forecasts: Forecasts, lives: Floats, scenarios: Scenarios) -> Floats:
    """The chance of each of REMAINING_HOURS, of shape (cohorts, scenarios, hours)."""
    in_part = (np.log(lives)[:, None] - scenarios.log_median[:, None]) / scenarios.spread[:, None]
    centre = np.log(np.maximum(forecasts.remaining_at(scenarios.deviate), 1)) + scenarios.correction
    centre = np.clip(centre, *np.log(REMAINING_HOURS[[0, -1]]))
    own = (1 - forecasts.shared * (1 - UNEVEN_SHARE)) * forecasts.below * forecasts.above
    doubt = UNEVEN_SHARE * scenarios.correction**2 + (DISTRUST * scenarios.refuted) ** 2 + LEAST_WIDTH**2
    width = np.sqrt(own[:, None] + doubt)
    in_forecast = (np.log(REMAINING_HOURS) - centre[:, :, None]) / width[:, :, None]
    # With no forecast, any log life is as likely as another.
    is_forecast = (forecasts.known & ~forecasts.worn_out)[:, None, None]
    by_device = np.where(is_forecast, -(in_forecast**2) / 2, np.log(REMAINING_HOURS / lives)[:, None])
    return softmax(by_device - in_part**2 / 2, axis=2)


def _socket(first_days: Floats, spare_days: Floats, days: Floats) -> tuple[Floats, Floats, Floats]:
    """The chance that a socket's device has been replaced, and the mean and variance of all its replacements."""
    first = ndtr((np.log(days + 1e-3) - np.log(first_days + 1e-6)) / FIRST_SCATTER)
    spares = np.maximum(days - first_days, 0) / spare_days
    grid, means, variances = _renewal_function()
    index = np.minimum(spares / grid[1] + 0.5, len(grid) - 1).astype(np.intp)
    beyond = np.maximum(spares - grid[-1], 0)
    return first, first + means[index] + beyond, first * (1 - first) + variances[index] + beyond * SPARE_SCATTER**2


@cache
def _renewal_function() -> tuple[Floats, Floats, Floats]:
    """The mean and variance of the number of spares that wear out, by time in mean lives."""
    grid = np.linspace(0, 20, 8001)
    spare = np.arange(1, 28)[:, None]
    worn_out = ndtr((grid - spare) / (SPARE_SCATTER * np.sqrt(spare)))
    worn_out[:, 0] = 0
    mean = worn_out.sum(axis=0)
    return grid, mean, ((2 * spare - 1) * worn_out).sum(axis=0) - mean**2
