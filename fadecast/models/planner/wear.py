"""A fleet's wear in bounded size: devices pooled into cohorts of like life, like progress and like duty cycle.

A cohort holds integer sums, so summaries add exactly, in any order and however the fleet is split. It keeps the
forecasts' spread rather than a demand figure, which lets the planner move every device together by a shared error.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Cohorts = NDArray[np.int64]
"""Shape (cohorts, 8), sorted by CELL. The other columns are sums over the cohort's devices."""
CELL, DEVICES, AGE, REMAINING, BELOW, ABOVE, DUTY, UNSEEN = range(8)
WIDTH = 8
UNIT = 10_000  # BELOW, ABOVE and DUTY are in ten-thousandths; AGE, REMAINING and UNSEEN are in operating hours

LONGEST_HOURS = 1e6
SHORTEST_HOURS = 100.0
LIFE_BINS = 28  # a factor of √2 apart
PHASE_BINS = 9  # eighths of the life still ahead, then the bin of devices with no forecast
DUTY_BINS = 7  # a factor of 2 apart, then the bin of devices whose duty cycle is not known
CELLS = LIFE_BINS * PHASE_BINS * DUTY_BINS
WIDEST_SPREAD = 3.0
FORMER_SPREAD = 0.13  # the ln(P50/P10) of a forecast that counts as much as the life of the previous device
FORMER_REACH = 3.0  # the factor by which that life may differ from the forecast: any more was not wear
_NONE = np.zeros((0, WIDTH), np.int64)


def summarise_wear(
    age_hours: ArrayLike,
    remaining_hours: ArrayLike,
    duty_cycle: ArrayLike,
    unseen_hours: ArrayLike = 0.0,
    former_life_hours: ArrayLike = np.nan,
) -> Cohorts:
    """Pool the devices of one part.

    age_hours (n,): operating hours in the present life; for a worn-out device, when it wore out if that is known.
    remaining_hours (n, 3): P10, P50 and P90. Zero is worn out, infinity is beyond any horizon, NaN is no forecast.
    duty_cycle (n,): operating hours per clock hour, or NaN.
    unseen_hours (n,): clock hours since the device's last reading, or NaN.
    former_life_hours (n,): how long the previous device in its socket lasted, if that one wore out; else NaN.
    """
    age = np.clip(np.nan_to_num(np.asarray(age_hours, float)), 0, LONGEST_HOURS)
    remaining = np.asarray(remaining_hours, float).reshape(-1, 3)
    forecast = ~np.isnan(remaining[:, 1])
    quantiles = np.clip(np.nan_to_num(remaining, nan=np.inf), 0, LONGEST_HOURS).T * forecast
    low, median, high = _toward_former_life(age, quantiles, np.asarray(former_life_hours, float))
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
    return _pool(cell, [np.ones_like(age), age, median, below * UNIT, above * UNIT, duty * UNIT, unseen])


def add_wear(summaries: Iterable[ArrayLike]) -> Cohorts:
    """The summary of all the devices in several summaries."""
    rows = np.concatenate([np.asarray(summary, np.int64).reshape(-1, WIDTH) for summary in summaries] or [_NONE])
    return _pool(rows[:, CELL], list(rows[:, DEVICES:].T))


def is_possible(summary: ArrayLike) -> bool:
    """Whether a summary from elsewhere is within the bounds that `summarise_wear` keeps."""
    rows = np.asarray(summary, np.int64).reshape(-1, WIDTH)
    most = np.array([LONGEST_HOURS] * 2 + [WIDEST_SPREAD * UNIT] * 2 + [UNIT, LONGEST_HOURS])
    within = (rows[:, AGE:] <= rows[:, [DEVICES]] * most).all()
    return bool(within and (rows[:, CELL] < CELLS).all() and (rows[:, DUTY] >= rows[:, DEVICES]).all())


def has_forecast(cohorts: Cohorts) -> NDArray[np.bool_]:
    return cohorts[:, CELL] // DUTY_BINS % PHASE_BINS < PHASE_BINS - 1


def has_duty_cycle(cohorts: Cohorts) -> NDArray[np.bool_]:
    return cohorts[:, CELL] % DUTY_BINS < DUTY_BINS - 1


def _toward_former_life(age: NDArray, remaining: NDArray, former_life: NDArray) -> NDArray:
    """A life that was measured to its end outweighs a vague forecast. `remaining` has shape (3, devices)."""
    lives = np.maximum(age + remaining, 1)
    vagueness = np.log(lives[1] / lives[0]) ** 2
    former = np.clip(former_life, lives[1] / FORMER_REACH, lives[1] * FORMER_REACH)
    drawn = lives * (former / lives) ** (vagueness / (vagueness + FORMER_SPREAD**2)) - age
    return np.where((former_life > 0) & (remaining[1] > 0), np.clip(drawn, remaining / 4, LONGEST_HOURS), remaining)


def _pool(cell: NDArray[np.int64], columns: Sequence[NDArray]) -> Cohorts:
    # Whole numbers below 2**53 add exactly in floating point, so the order of the devices leaves no trace.
    sums = [np.bincount(cell, np.rint(column), CELLS) for column in columns]
    table = np.column_stack([np.arange(CELLS), *sums]).astype(np.int64)
    return table[table[:, DEVICES] > 0]
