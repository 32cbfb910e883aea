"""A test's readings as damage, on reading times that all its units share. Damage is −ln(relative output)."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import trim_mean

from fadecast.models.lab.conditions import LabTest
from fadecast.models.light.layout import AT_CURRENT, AT_HOURS, AT_OUTPUT, AT_TEMPERATURE, Floats

MOST_POINTS = 16  # of a test. Closer readings are averaged
DARKEST = 0.02  # any lower output counts as this
TRIMMED = 0.25  # the share of units at either end that the typical path ignores


@dataclass(frozen=True)
class Paths:
    hours: Floats
    """(points,), rising and above 0."""
    damage: Floats
    """(units, points). NaN once a unit was no longer read."""
    typical: Floats
    """(points,): the mean of the middle half of the units, which crosses a level when the median unit does."""
    temperature_c: Floats
    """(points,): the stress since the point before, or NaN if none was logged. So is `current_ma`."""
    current_ma: Floats
    units: int
    test_hours: float

    def until(self, points: int) -> "Paths":
        kept = slice(points)
        stress = self.temperature_c[kept], self.current_ma[kept]
        return Paths(self.hours[kept], self.damage[:, kept], self.typical[kept], *stress, self.units, self.test_hours)


def damage_of(output: Floats | float) -> Floats:
    return -np.log(np.maximum(output, DARKEST))


def align(test: LabTest) -> Paths | None:
    """The test lasts as long as its median unit. It is None if that has no reading after 0 h."""
    units = [rows for rows in np.split(test.history.rows, test.history.starts[1:-1]) if rows[-1, AT_HOURS] > 0]
    if not units:
        return None
    guide = sorted(units, key=lambda rows: rows[-1, AT_HOURS])[len(units) // 2]
    guide = guide[guide[:, AT_HOURS] > 0]
    hours = guide[:, AT_HOURS]
    # Equal steps in the root of time keep the early readings apart, where output moves fastest.
    step = np.ceil(np.sqrt(hours / hours[-1]) * MOST_POINTS) if len(hours) > MOST_POINTS else hours
    firsts = np.unique(step, return_index=True)[1]

    def averaged(values: Floats) -> Floats:
        return np.add.reduceat(values, firsts) / np.diff(firsts, append=len(hours))

    def stress(column: int, set_point: float) -> Floats:
        return averaged(guide[:, column]) if test.stepped else np.full(len(firsts), set_point)

    damage = np.array([averaged(_damage_at(hours, rows)) for rows in units])
    conditions = stress(AT_TEMPERATURE, test.temperature_c), stress(AT_CURRENT, test.current_ma)
    return Paths(averaged(hours), damage, _typical(damage), *conditions, len(units) * test.units_each, float(hours[-1]))


def _damage_at(hours: Floats, rows: Floats) -> Floats:
    """Relative to the unit's reading at 0 h, if it has one. A last reading that is a little early still counts."""
    own_hours, output = rows[:, AT_HOURS], rows[:, AT_OUTPUT]
    if own_hours[0] > 0:
        own_hours, output = np.append(0, own_hours), np.append(1, output)
    damage = np.interp(hours, own_hours, damage_of(output / (output[0] or 1)))
    return np.where(hours <= 1.02 * own_hours[-1], damage, np.nan)


def _typical(damage: Floats) -> Floats:
    """A unit that left the test goes on as the others do, so that taking out the worst does not flatter the rest."""
    filled = np.column_stack([np.zeros(len(damage)), damage])
    for point in range(1, filled.shape[1]):
        gone = np.isnan(filled[:, point])
        gain = np.median(filled[~gone, point] - filled[~gone, point - 1])
        filled[gone, point] = filled[gone, point - 1] + gain
    return np.asarray(trim_mean(filled[:, 1:], TRIMMED, axis=0))
