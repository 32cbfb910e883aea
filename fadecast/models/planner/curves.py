"""Reading values that are given at some days, with straight lines between them. For compiled code."""

import numpy as np

from fadecast.models.planner.counts import Floats, scalar


@scalar
def step_of(days: Floats, day: float) -> int:
    """The place of the last of `days` that is not after `day`, short of the very last. They are about evenly spaced."""
    last = len(days) - 2
    step = int(min(max(day * (last + 1) / days[-1], 0.0), last))
    while step > 0 and days[step] > day:
        step -= 1
    while step < last and days[step + 1] <= day:
        step += 1
    return step


@scalar
def within(days: Floats, values: Floats, step: int, day: float) -> float:
    share = (day - days[step]) / (days[step + 1] - days[step])
    return values[step] + share * (values[step + 1] - values[step])


@scalar
def at(days: Floats, values: Floats, day: float) -> float:
    """From the last day on, it is the last value."""
    return values[-1] if day >= days[-1] else within(days, values, step_of(days, day), day)


@scalar
def day_when(days: Floats, values: Floats, units: float) -> float:
    """The day on which ascending `values` pass `units`, or else the last day."""
    if units >= values[-1]:
        return days[-1]
    after = np.searchsorted(values, units, side="right")
    if after == 0:
        return days[0]
    share = (units - values[after - 1]) / (values[after] - values[after - 1])
    return days[after - 1] + share * (days[after] - days[after - 1])
