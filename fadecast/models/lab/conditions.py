"""Which units were tested together.

Logged conditions scatter about their set point, and two set points may be close. No fixed rounding serves both, so
values are parted wherever that explains them better than one set point with scatter would.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fadecast.models.light.history import History
from fadecast.models.light.layout import AT_CURRENT, AT_TEMPERATURE, Floats, Ints


class Stress(NamedTuple):
    """Limits in °C for temperature, and in logarithms for current."""

    column: int
    in_logs: bool
    least_scatter: float  # that even equal values are taken to have
    widest_gap: float  # between neighbours within a test
    widest_span: float  # of a test. A wider spread is a fleet's, and is cut into bands
    band: float  # also the change during a test that makes it a stepped one


TEMPERATURE = Stress(AT_TEMPERATURE, False, 0.2, 3.0, 10.0, 5.0)
CURRENT = Stress(AT_CURRENT, True, 0.004, 0.06, 0.2, 0.1)
_PENALTY = 1.3  # for a set point, in logs of the number of units. With less, chance gaps would part tests


@dataclass(frozen=True)
class LabTest:
    history: History
    temperature_c: float
    """The set point, or NaN if none was logged. So is `current_ma`."""
    current_ma: float
    current_group: int
    """Tests that share it ran at one current."""
    stepped: bool
    """Whether the stress changed during the test."""
    banded: bool
    """Whether the units are a band out of a spread of conditions."""
    units_each: int
    """The units that a path stands for: more than 1 if it is a mean."""

    @property
    def units(self) -> int:
        return self.history.size * self.units_each


def find_tests(history: History, mean_of: Ints) -> list[LabTest]:
    """The tests of one part, by rising current and temperature.

    `mean_of` has, for each path, the number of units whose mean it is, or 0. A mean is a test of its own.
    """
    paths = np.split(history.rows, history.starts[1:-1])
    temperature, warming = np.array([_usual(path, TEMPERATURE) for path in paths]).T
    current, raising = np.array([_usual(path, CURRENT) for path in paths]).T
    current_group, current_banded = _groups(current, CURRENT)
    tests = []
    for family in _members(current_group, warming, raising):
        temperature_group, banded = _groups(temperature[family], TEMPERATURE)
        means = _means(mean_of[family], temperature_group)
        for members in _members(temperature_group, means):
            units, first = family[members], family[members[0]]
            test = LabTest(
                history=history.only(np.isin(history.units, units)),
                temperature_c=_set_point(temperature[units]),
                current_ma=_set_point(current[units]),
                current_group=int(current_group[first]),
                stepped=bool(warming[first] or raising[first]),
                banded=bool(banded[members[0]] or current_banded[first]),
                units_each=int(mean_of[first]) if means[members[0]] else 1,
            )
            tests.append(test)
    return sorted(tests, key=lambda test: (test.current_group, np.nan_to_num(test.temperature_c, nan=np.inf)))


def _means(mean_of: Ints, group: Ints) -> Ints:
    """A number of its own for each path that is a mean, and 0 for the rest.

    A list of single units may repeat the size of their test on every row. Then the paths are about that many.
    """
    is_mean = mean_of > 2 * np.bincount(group)[group]
    return np.where(is_mean, np.arange(len(group)) + 1, 0)


def _members(*keys: Ints | Floats) -> list[Ints]:
    """The positions that share each combination of keys."""
    group = np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel()
    return np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])


def _usual(path: Floats, stress: Stress) -> tuple[float, float]:
    """A unit's median stress, and whether it rose (1), fell (−1) or held (0).

    The reading at 0 h does not count, as it is often taken on the bench.
    """
    values = path[(path[:, 0] > 0) | (len(path) == 1), stress.column]
    values = values[values > 0 if stress.in_logs else ~np.isnan(values)]
    if not len(values):
        return math.nan, 0
    third = math.ceil(len(values) / 3)
    early, late = np.median(values[:third]), np.median(values[-third:])
    change = math.log(late / early) if stress.in_logs else late - early
    return float(np.median(values)), np.sign(change) * (abs(change) > stress.band)


def _groups(values: Floats, stress: Stress) -> tuple[Ints, Ints]:
    """Each value's group, in rising order with unknown values last, and whether that group is a band."""
    scaled = np.log(values) if stress.in_logs else values
    known = np.sort(scaled[~np.isnan(scaled)])
    runs = np.split(known, np.flatnonzero(np.diff(known) > stress.widest_gap) + 1) if len(known) else []
    starts, banded = [], []
    for run in runs:
        for cluster in _clusters(run, stress.least_scatter):
            is_spread = cluster[-1] - cluster[0] > stress.widest_span
            firsts = np.unique(np.round(cluster / stress.band), return_index=True)[1] if is_spread else [0]
            starts += list(cluster[firsts])
            banded += [is_spread] * len(firsts)
    group = np.where(np.isnan(scaled), len(starts), np.searchsorted(starts, scaled, side="right") - 1)
    return group, np.array([*banded, False])[group]


def _clusters(values: Floats, least_scatter: float) -> list[Floats]:
    """Sorted values, parted into the clusters of one common scatter that are likeliest.

    Neighbours are joined one at a time, by Ward's rule. Each stage is scored by its likelihood, less a penalty for
    each set point.
    """
    total = len(values)
    edges = np.append(np.unique(np.round(values / least_scatter * 2), return_index=True)[1], total)
    centred = values - values.mean()
    sums = np.append(0, np.cumsum(centred))
    best_score, best_edges = -math.inf, edges
    while True:
        sizes = np.diff(edges)
        means = np.diff(sums[edges]) / sizes
        scatter = (centred @ centred - sizes @ means**2) / total + least_scatter**2
        likelihood = -total / 2 * math.log(scatter) + sizes @ np.log(sizes / total)
        score = likelihood - _PENALTY * len(sizes) * math.log(total)
        if score > best_score:
            best_score, best_edges = score, edges
        if len(sizes) == 1:
            return np.split(values, best_edges[1:-1])
        cost = np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])
        edges = np.delete(edges, np.argmin(cost) + 1)


def _set_point(values: Floats) -> float:
    """The roundest number that lies within the values' scatter of their mean."""
    mean, scatter = float(values.mean()), float(values.std())
    if math.isnan(mean):
        return mean
    candidates = (round(round(mean / step) * step, 3) for step in (50, 10, 5, 1, 0.5, 0.1, 0.01))
    return float(next((value for value in candidates if abs(value - mean) <= scatter), round(mean, 3)))
