"""A TM-21-style projection of a population's life. It follows public summaries, not the standard's own text."""

import math
from dataclasses import dataclass

import numpy as np

from fadecast.models.light.history import History
from fadecast.models.light.layout import AT_OUTPUT, Floats

SHORTEST_TEST_HOURS = 6_000
FEWEST_UNITS = 10


@dataclass(frozen=True)
class Projection:
    """Mean output is `initial` × exp(−`decay_per_hour` × hours). Both are NaN where the test allows no fit."""

    units: int
    test_hours: float
    decay_per_hour: float
    initial: float

    @property
    def limit_hours(self) -> float:
        return (6 if self.units >= 20 else 5.5) * self.test_hours

    @property
    def withheld(self) -> str | None:
        if self.test_hours < SHORTEST_TEST_HOURS:
            return f"the test is shorter than {SHORTEST_TEST_HOURS:,} h"
        if self.units < FEWEST_UNITS:
            return f"fewer than {FEWEST_UNITS} units"
        return "fewer than 2 readings in the stretch that is fitted" if math.isnan(self.decay_per_hour) else None

    def life_hours(self, threshold: float) -> float:
        """The calculated life, which is infinite if output does not fall."""
        if self.decay_per_hour <= 0:
            return math.inf
        return max(math.log(self.initial / threshold) / self.decay_per_hour, 0.0)

    def reported(self, threshold: float) -> str | None:
        """The life that may be claimed."""
        if self.withheld:
            return None
        life = self.life_hours(threshold)
        return f"> {self.limit_hours:,.0f} h" if life > self.limit_hours else f"{life:,.0f} h"


def project(hours: Floats, output: Floats, units: int) -> Projection:
    """Fit the end of a population's mean path: the last 5,000 h, or the last half of a test over 10,000 h."""
    duration = float(hours[-1])
    first = duration / 2 if duration > 10_000 else max(duration - 5_000, 1_000)
    if duration > 10_000:
        first = hours[hours <= first].max(initial=0) or first  # with no reading at the half, the one before it
    used = (hours >= first) & (output > 0)
    if duration < SHORTEST_TEST_HOURS or used.sum() < 2:
        return Projection(units, duration, math.nan, math.nan)
    slope, intercept = np.polyfit(hours[used], np.log(output[used]), 1)
    return Projection(units, duration, -float(slope), math.exp(intercept))


def project_units(history: History) -> Projection:
    """Average the units of one test, each relative to its reading at 0 h, and project them.

    The test lasts as long as its median unit. Units that were followed for less are left out.
    """
    paths = np.split(history.rows, history.starts[1:-1])
    hours = sorted((path[:, 0] for path in paths), key=lambda hours: hours[-1])[(len(paths) - 1) // 2]
    outputs = []
    for path in paths:
        if path[-1, 0] >= hours[-1]:
            first = path[0, AT_OUTPUT] if path[0, 0] == 0 and path[0, AT_OUTPUT] > 0 else 1.0
            outputs.append(np.interp(hours, path[:, 0], path[:, AT_OUTPUT]) / first)
    return project(hours, np.mean(outputs, axis=0), len(outputs))


def interpolate(cool: Projection, cool_c: float, hot: Projection, hot_c: float, temperature_c: float) -> Projection:
    """The projection between two tested temperatures, by Arrhenius. If either did not decay, the faster one stands."""
    units, duration = min(cool.units, hot.units), min(cool.test_hours, hot.test_hours)
    if min(cool.decay_per_hour, hot.decay_per_hour) <= 0:
        faster = max(cool, hot, key=lambda projection: projection.decay_per_hour)
        return Projection(units, duration, faster.decay_per_hour, faster.initial)
    low, middle, high = (1 / (celsius + 273.15) for celsius in (cool_c, temperature_c, hot_c))
    decay = cool.decay_per_hour * (hot.decay_per_hour / cool.decay_per_hour) ** ((low - middle) / (low - high))
    return Projection(units, duration, decay, math.sqrt(cool.initial * hot.initial))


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
