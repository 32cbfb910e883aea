"""Past measurements of many devices, laid end to end for training and backtests."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fadecast.jit import jit
from fadecast.models.light.layout import AT_CURRENT, AT_HOURS, AT_TEMPERATURE, Floats, Ints

Flags = NDArray[np.bool_]

# A lab reads new devices a few hours apart, then ever more rarely. Readings are kept apart if their gap is at least
# this share of the age, and this many hours.
_BURN_IN_SHARE, _BURN_IN_GAP_HOURS = 0.25, 2.0
_FEWEST_SAMPLED = 30  # units


@dataclass(frozen=True)
class History:
    rows: Floats
    """(n, hours/temperature/current/output), unit by unit, with rising hours. A unit is one life of one device."""
    units: Ints
    """Each row's unit, numbered from 0."""
    steps: Flags
    """Rows that follow a step that is not wear, such as a recalibration."""

    @classmethod
    def of(cls, columns: Mapping[str, NDArray[Any]]) -> Self:
        """From a readings file's columns, with `step` besides. A gap in stress takes the unit's last value."""
        units = np.unique(columns["device_id"], return_inverse=True)[1]
        order = np.lexsort((columns["hours"], units))
        names = ("hours", "temperature_c", "current_ma", "relative_output")
        rows = np.column_stack([columns.get(name, np.full(len(units), np.nan)) for name in names]).astype(float)[order]
        history = cls(rows, units[order], columns.get("step", np.zeros(len(units), bool))[order])
        for column in (AT_TEMPERATURE, AT_CURRENT):
            known = ~np.isnan(rows[:, column]) | (history.ranks == 0)
            rows[:, column] = rows[np.maximum.accumulate(np.where(known, np.arange(len(rows)), 0)), column]
        return history

    @cached_property
    def starts(self) -> Ints:
        """Each unit's first row, and then the number of rows."""
        return np.searchsorted(self.units, np.arange(self.size + 1))

    @cached_property
    def ranks(self) -> Ints:
        """Each row's place in its unit, from 0."""
        return np.arange(len(self.rows)) - self.starts[self.units]

    @property
    def size(self) -> int:
        return int(self.units[-1]) + 1 if len(self.units) else 0

    @property
    def hours(self) -> Floats:
        return self.rows[:, AT_HOURS]

    @property
    def gaps(self) -> Floats:
        """The hours between each unit's successive rows."""
        return np.diff(self.hours)[self.ranks[1:] > 0]

    def only(self, kept: Flags) -> "History":
        """The rows marked, with their units renumbered."""
        return History(self.rows[kept], np.unique(self.units[kept], return_inverse=True)[1], self.steps[kept])

    def sample(self, rows: int) -> "History":
        """Whole units, with about this many rows in all. An older one is more likely to be among them."""
        lots = np.argsort(np.random.default_rng(0).permutation(self.size)) + 1
        order = np.argsort(lots / (self.hours[self.starts[1:] - 1] + 1), kind="stable")
        count = np.searchsorted(np.cumsum(np.diff(self.starts)[order]), rows, side="right")
        return self.only(np.isin(self.units, order[: max(count, _FEWEST_SAMPLED)]))

    def averaged(self, period_hours: float, merge_hours: float) -> "History":
        """Runs of readings closer together than `merge_hours`, averaged into one measurement a period."""
        firsts = np.flatnonzero(_opens(self.hours.copy(), (self.ranks == 0) | self.steps, period_hours, merge_hours))
        known = ~np.isnan(self.rows)
        with np.errstate(invalid="ignore"):
            means = np.add.reduceat(np.where(known, self.rows, 0), firsts) / np.add.reduceat(known * 1.0, firsts)
        return History(means, self.units[firsts], self.steps[firsts])

    def pairs(self, leads: Ints, seen: int = 1) -> tuple[Ints, Ints]:
        """Origins with `seen` measurements or more, in order, and their targets `leads` rows on. None spans a step."""
        stretches = np.cumsum((self.ranks == 0) | self.steps)
        origins = np.repeat(np.flatnonzero(self.ranks >= seen - 1), len(leads))
        targets = origins + np.resize(leads, len(origins))
        kept = (targets < len(stretches)) & (stretches[np.minimum(targets, len(stretches) - 1)] == stretches[origins])
        return origins[kept], targets[kept]

    def onward(self, origins: Ints) -> tuple[Ints, Ints]:
        """Given one origin for each unit: the pairs of it with each of the unit's later rows, up to a step."""
        stretches, own_origins = np.cumsum(self.steps), origins[self.units]
        targets = np.flatnonzero((np.arange(len(self.rows)) > own_origins) & (stretches == stretches[own_origins]))
        return own_origins[targets], targets

    def rings(self, origins: Ints, length: int) -> tuple[Floats, Ints]:
        """The last `length` measurements up to each origin and since the last step, oldest first, and their number."""
        opening = np.maximum.accumulate(np.where((self.ranks == 0) | self.steps, np.arange(len(self.rows)), 0))
        counts = np.minimum(origins - opening[origins] + 1, length)
        picked = np.minimum((origins - counts + 1)[:, None] + np.arange(length), origins[:, None])
        return self.rows[picked], counts


@jit
def _opens(hours: Floats, breaks: Flags, period_hours: float, merge_hours: float) -> Flags:
    opens, opened = breaks.copy(), 0.0
    for i in range(len(hours)):
        closest = min(merge_hours, max(_BURN_IN_SHARE * hours[i], _BURN_IN_GAP_HOURS))
        if breaks[i] or hours[i] - hours[i - 1] >= closest or hours[i] - opened >= period_hours:
            opens[i], opened = True, hours[i]
    return opens
