"""Reading values that are given at some days, with straight lines between them. For compiled code."""

from typing import NamedTuple

from fadecast.models.planner.counts import Floats, scalar


class Moment(NamedTuple):
    """A day with its place among the days, which is found once and then serves every curve."""

    day: float
    step: int  # the place of the last of the days that is not after it, short of the very last
    share: float  # of the way from there to the next


@scalar
def moment_of(days: Floats, day: float) -> Moment:
    """The days are about evenly spaced. From the last on, curves keep their last value."""
    last = len(days) - 2
    step = int(min(max(day * ((last + 1) / days[-1]), 0.0), last))
    while step > 0 and days[step] > day:
        step -= 1
    while step < last and days[step + 1] <= day:
        step += 1
    return Moment(day, step, min((day - days[step]) / (days[step + 1] - days[step]), 1.0))


@scalar
def moment_when(days: Floats, values: Floats, units: float, step: int) -> Moment:
    """When ascending `values` pass `units`, or else the last day. The search starts at `step`."""
    if units >= values[-1]:
        return Moment(days[-1], len(days) - 2, 1.0)
    if units < values[0]:
        return Moment(days[0], 0, 0.0)
    while values[step] > units:
        step -= 1
    while values[step + 1] <= units:
        step += 1
    share = (units - values[step]) / (values[step + 1] - values[step])
    return Moment(days[step] + share * (days[step + 1] - days[step]), step, share)


@scalar
def value_at(values: Floats, moment: Moment) -> float:
    if moment.share == 1:
        return values[moment.step + 1]
    return values[moment.step] + moment.share * (values[moment.step + 1] - values[moment.step])


@scalar
def at(days: Floats, values: Floats, day: float) -> float:
    return value_at(values, moment_of(days, day))


@scalar
def day_when(days: Floats, values: Floats, units: float) -> float:
    return moment_when(days, values, units, 0).day
