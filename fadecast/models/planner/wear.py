"""A fleet's wear in bounded size: devices pooled into cohorts of like life, like progress and like duty cycle.

A cohort holds integer sums, so summaries add exactly, in any order and however the fleet is split. It keeps the
forecasts' spread rather than a demand figure, which lets the planner move every device together by a shared error.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Cohorts = NDArray[np.int64]
"""Shape (cohorts, 10), sorted by CELL. The other columns are sums over the cohort's devices."""
CELL, DEVICES, AGE, REMAINING, BELOW, ABOVE, DUTY, UNSEEN, SHARED, STATING = range(10)
WIDTH = 10
UNIT = 10_000  # BELOW, ABOVE, DUTY and SHARED are in ten-thousandths; AGE, REMAINING and UNSEEN in operating hours
P90 = 1.2816  # of a standard normal

LONGEST_HOURS = 1e6
SHORTEST_HOURS = 100.0
LIFE_BINS = 28  # a factor of √2 apart
PHASE_BINS = 9  # eighths of the life still ahead, then the bin of devices with no forecast
DUTY_BINS = 7  # a factor of 2 apart, then the bin of devices whose duty cycle is not known
CELLS = LIFE_BINS * PHASE_BINS * DUTY_BINS
WIDEST_SPREAD = 3.0
ENDED_HOURS = SHORTEST_HOURS * 2 ** (np.arange(8 * LIFE_BINS // 2) / 8)  # the middles of the bins of ended lives


class FleetWear(NamedTuple):
    cohorts: Cohorts
    ended: NDArray[np.int64]
    """How many lives wore out at each of ENDED_HOURS: the present ones that have, and the last before each."""
    watched_hours: int
    """Clock hours since the first of those ends."""
    silent: int = 0
    """Devices that are left out, because they have long been silent."""


def summarise_wear(
    age_hours: ArrayLike,
    remaining_hours: ArrayLike,
    duty_cycle: ArrayLike,
    unseen_hours: ArrayLike = 0.0,
    former_life_hours: ArrayLike = np.nan,
    shared_error: ArrayLike = np.nan,
    overdue_hours: ArrayLike = 0.0,
) -> FleetWear:
    """Pool the devices of one part.

    age_hours (n,): operating hours in the present life; for a worn-out device, when it wore out if that is known.
    remaining_hours (n, 3): P10, P50 and P90. Zero is worn out, infinity is beyond any horizon, NaN is no forecast.
    duty_cycle (n,): operating hours per clock hour, or NaN.
    unseen_hours (n,): clock hours since the device's last reading, or NaN.
    former_life_hours (n,): how long the previous device in its socket lasted, if that one wore out; else NaN.
    shared_error (n,): the deviation of log remaining life that is common to all devices, or NaN.
    overdue_hours (n,): operating hours since a worn-out device wore out.
    """
    age = np.clip(np.nan_to_num(np.asarray(age_hours, float)), 0, LONGEST_HOURS)
    remaining = np.asarray(remaining_hours, float).reshape(-1, 3)
    forecast = ~np.isnan(remaining[:, 1])
    quantiles = np.clip(np.nan_to_num(remaining, nan=np.inf), 0, LONGEST_HOURS).T * forecast
    # A median beyond any horizon is drawn in, so that the spread can still say where P10 is.
    quantiles[1] = np.minimum(quantiles[1], (age + quantiles[0] + SHORTEST_HOURS) * np.exp(WIDEST_SPREAD) - age)
    former = np.broadcast_to(np.asarray(former_life_hours, float), age.shape)
    low, median, high = quantiles
    shared = _shared_variance(quantiles, np.asarray(shared_error, float))
    duty = np.broadcast_to(np.asarray(duty_cycle, float), age.shape)
    timed = ~np.isnan(duty)
    duty = np.clip(np.where(timed, duty, 1.0), 1 / UNIT, 1)

    life = np.maximum(age + median, SHORTEST_HOURS)
    life_bin = np.minimum(2 * np.log2(life / SHORTEST_HOURS), LIFE_BINS - 1).astype(int)
    phase_bin = np.where(forecast, np.minimum(median / life * (PHASE_BINS - 1), PHASE_BINS - 2), PHASE_BINS - 1)
    duty_bin = np.where(timed, np.minimum(-np.log2(duty), DUTY_BINS - 2), DUTY_BINS - 1)
    cell = (life_bin * PHASE_BINS + phase_bin.astype(int)) * DUTY_BINS + duty_bin.astype(int)

    below = np.clip(np.log(life / np.maximum(age + low, SHORTEST_HOURS)), 0, WIDEST_SPREAD)
    above = np.clip(np.log(np.maximum(age + high, SHORTEST_HOURS) / life), 0, WIDEST_SPREAD)
    unseen = np.clip(np.nan_to_num(np.asarray(unseen_hours, float)), 0, LONGEST_HOURS) * duty
    sums = [np.ones_like(age), age, median, below * UNIT, above * UNIT, duty * UNIT, unseen]
    cohorts = _pool(cell, [*sums, np.nan_to_num(shared) * UNIT, ~np.isnan(shared)])
    ended = _count_ended(np.concatenate([age[forecast & (median == 0)], former[former > 0]]))
    since_end = (np.where(former > 0, age, 0) + np.nan_to_num(np.asarray(overdue_hours, float))) / duty
    return FleetWear(cohorts, ended, round(min(since_end.max(initial=0), LONGEST_HOURS)))


def add_wear(summaries: Iterable[FleetWear]) -> FleetWear:
    """The summary of all the devices in one or more summaries."""
    cohorts, ended, watched, silent = zip(*summaries, strict=True)
    rows = np.concatenate(cohorts)
    return FleetWear(_pool(rows[:, CELL], list(rows[:, DEVICES:].T)), np.sum(ended, axis=0), max(watched), sum(silent))


def is_possible(fleet: FleetWear) -> bool:
    """Whether a summary from elsewhere is within the bounds that `summarise_wear` keeps."""
    rows = fleet.cohorts
    most = np.array([LONGEST_HOURS] * 2 + [WIDEST_SPREAD * UNIT] * 2 + [UNIT, LONGEST_HOURS, UNIT, 1])
    within = (rows[:, AGE:] <= rows[:, [DEVICES]] * most).all() and (rows[:, SHARED] / UNIT <= rows[:, STATING]).all()
    counted = fleet.ended.sum(dtype=float) <= 2 * rows[:, DEVICES].sum(dtype=float)
    return bool(within and counted and (rows[:, CELL] < CELLS).all() and (rows[:, DUTY] >= rows[:, DEVICES]).all())


def has_forecast(cohorts: Cohorts) -> NDArray[np.bool_]:
    return cohorts[:, CELL] // DUTY_BINS % PHASE_BINS < PHASE_BINS - 1


def has_duty_cycle(cohorts: Cohorts) -> NDArray[np.bool_]:
    return cohorts[:, CELL] % DUTY_BINS < DUTY_BINS - 1


def _shared_variance(remaining: NDArray, shared_error: NDArray) -> NDArray:
    """The share of each forecast's variance that is common to all. `remaining` has shape (3, devices)."""
    whole = np.log((remaining[1] + 1) / (remaining[0] + 1)) / P90
    return np.minimum(shared_error / np.maximum(whole, 1e-6), 1) ** 2


def _count_ended(hours: NDArray) -> NDArray[np.int64]:
    edges = np.sqrt(ENDED_HOURS[1:] * ENDED_HOURS[:-1])
    return np.bincount(np.searchsorted(edges, hours), minlength=len(ENDED_HOURS))


def _pool(cell: NDArray[np.int64], columns: Sequence[NDArray]) -> Cohorts:
    # Whole numbers below 2**53 add exactly in floating point, so the order of the devices leaves no trace.
    sums = [np.bincount(cell, np.rint(column), CELLS) for column in columns]
    table = np.column_stack([np.arange(CELLS), *sums]).astype(np.int64)
    return table[table[:, DEVICES] > 0]
