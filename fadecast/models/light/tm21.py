"""A TM-21-style projection of a population's life. It follows public summaries, not the standard's own text."""

import math
from dataclasses import dataclass

import numpy as np

from fadecast.models.constants import ZERO_CELSIUS_K
from fadecast.models.light.history import History
from fadecast.models.light.layout import AT_OUTPUT, Floats

SHORTEST_TEST_HOURS = 6_000
FEWEST_UNITS = 10


@dataclass(frozen=True)
class Projection:
    """One test's life to a threshold.

    Mean output is `initial` × exp(−`decay_per_hour` × hours). Both are NaN where the test allows no fit.
    """

    units: int
    test_hours: float
    decay_per_hour: float
    initial: float
    calculated_hours: float
    """When the curve reaches the threshold, which is never if output does not fall."""
    measured_hours: float = math.nan
    """When the mean output reached it, if that was during the test."""

    @property
    def life_hours(self) -> float:
        return self.calculated_hours if math.isnan(self.measured_hours) else self.measured_hours

    @property
    def limit_hours(self) -> float:
        return (6 if self.units >= 20 else 5.5) * self.test_hours

    @property
    def withheld(self) -> str | None:
        if self.test_hours < SHORTEST_TEST_HOURS:
            return f"the test is shorter than {SHORTEST_TEST_HOURS:,} h"
        if self.units < FEWEST_UNITS:
            return f"fewer than {FEWEST_UNITS} units"
        return "fewer than 2 readings in the stretch that is fitted" if math.isnan(self.life_hours) else None

    @property
    def reported(self) -> str | None:
        """The life that may be claimed."""
        if self.withheld:
            return None
        return f"> {self.limit_hours:,.0f} h" if self.life_hours > self.limit_hours else f"{self.life_hours:,.0f} h"


def project(hours: Floats, output: Floats, units: int, threshold: float) -> Projection:
    """The life of a population, from its mean path."""
    duration = float(hours[-1])
    first = _first_fitted(hours)
    decay, initial = _fit(hours, output, first)
    calculated = _curve_life(decay, initial, threshold)
    if (output > threshold).all():  # then the life is no shorter than the test, whatever the curve says
        return Projection(units, duration, decay, initial, max(calculated, duration))
    measured = _crossing(hours, output, threshold)
    if not first <= calculated < math.inf:  # the curve says nothing of the hours before its stretch
        calculated = measured
    return Projection(units, duration, decay, initial, calculated, measured)


def _first_fitted(hours: Floats) -> float:
    """The fit takes the last 5,000 h, or the last half of a test over 10,000 h."""
    duration = float(hours[-1])
    if duration <= 10_000:
        return max(duration - 5_000, 1_000)
    return hours[hours <= duration / 2].max(initial=0) or duration / 2  # with no reading at the half, the one before


def _fit(hours: Floats, output: Floats, first: float) -> tuple[float, float]:
    used = (hours >= first) & (output > 0)
    if hours[-1] < SHORTEST_TEST_HOURS or used.sum() < 2:
        return math.nan, math.nan
    slope, intercept = np.polyfit(hours[used], np.log(output[used]), 1)
    return -float(slope), math.exp(intercept)


def _curve_life(decay_per_hour: float, initial: float, threshold: float) -> float:
    return math.inf if decay_per_hour <= 0 else math.log(initial / threshold) / decay_per_hour


def _crossing(hours: Floats, output: Floats, threshold: float) -> float:
    """The first, on a straight line between its two readings. Output is 1 at 0 h."""
    after = int(np.argmax(output <= threshold))
    hours_before, output_before = (hours[after - 1], output[after - 1]) if after else (0.0, 1.0)
    return float(np.interp(threshold, [output[after], output_before], [hours[after], hours_before]))


def project_units(history: History, threshold: float, units_each: int = 1) -> Projection:
    """Average the paths of one test, each relative to its reading at 0 h, and project them.

    The test lasts as long as its median path. Those that were followed for less are left out.
    `units_each` is for a path that is a mean already.
    """
    paths = np.split(history.rows, history.starts[1:-1])
    hours = sorted((path[:, 0] for path in paths), key=lambda hours: hours[-1])[(len(paths) - 1) // 2]
    outputs = []
    for path in paths:
        if path[-1, 0] >= hours[-1]:
            first = path[0, AT_OUTPUT] if path[0, 0] == 0 and path[0, AT_OUTPUT] > 0 else 1.0
            outputs.append(np.interp(hours, path[:, 0], path[:, AT_OUTPUT]) / first)
    return project(hours, np.mean(outputs, axis=0), len(outputs) * units_each, threshold)


def interpolate(
    cool: Projection, cool_c: float, hot: Projection, hot_c: float, temperature_c: float, threshold: float
) -> Projection:
    """The projection between two tested temperatures, by Arrhenius. If either did not decay, the shorter life stands.

    Where a crossing was measured, the curve does not give the life, so the lives themselves are interpolated.
    """
    units, duration = min(cool.units, hot.units), min(cool.test_hours, hot.test_hours)
    low, middle, high = (1 / (celsius + ZERO_CELSIUS_K) for celsius in (cool_c, temperature_c, hot_c))
    share = (low - middle) / (low - high)
    shorter = min(cool, hot, key=lambda projection: projection.life_hours)
    if not (cool.decay_per_hour > 0 and hot.decay_per_hour > 0):
        return Projection(units, duration, shorter.decay_per_hour, shorter.initial, shorter.life_hours)
    decay = cool.decay_per_hour * (hot.decay_per_hour / cool.decay_per_hour) ** share
    initial = math.sqrt(cool.initial * hot.initial)
    if cool.measured_hours > 0 or hot.measured_hours > 0:
        life = cool.life_hours * (hot.life_hours / cool.life_hours) ** share
    else:
        life = max(_curve_life(decay, initial, threshold), duration)
    return Projection(units, duration, decay, initial, life)


def device_fits(history: History) -> tuple[Floats, Floats]:
    """After each row, the decay per hour and initial output of the same curve, on the later half of the unit's rows."""
    rows = np.arange(len(history.rows))
    count = np.minimum(np.maximum(history.ranks // 2 + 1, 3), history.ranks + 1)
    scale = history.hours.max()
    x, y = history.hours / scale, np.log(np.maximum(history.rows[:, AT_OUTPUT], 1e-3))
    sums = np.cumsum(np.pad([x, y, x * x, x * y], ((0, 0), (1, 0))), axis=1)
    mean_x, mean_y, mean_xx, mean_xy = (sums[:, rows + 1] - sums[:, rows + 1 - count]) / count
    slope = np.where(count > 1, (mean_xy - mean_x * mean_y) / np.maximum(mean_xx - mean_x**2, 1e-12), 0.0)
    return -slope / scale, np.exp(np.minimum(mean_y - slope * mean_x, 50))
