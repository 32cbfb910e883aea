"""What every LTB model answers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from fadecast.models.features import Floats
from fadecast.models.ltb.parts import Part

HORIZONS_YEARS = (1, 2, 5)
AHEAD_YEARS = np.unique([0, *HORIZONS_YEARS, *np.geomspace(1 / 24, 100, 76)])
# The median, the ends of the 80% interval, and then 20 equally likely dates.
LEVELS = np.array([0.5, 0.1, 0.9, *np.linspace(0.025, 0.975, 20)])
NRND_RATIO = 3.0  # how many times faster than an active part an NRND part is taken to end, until snapshots show it


class Outlook(NamedTuple):
    years_left: Floats  # (parts, LEVELS), or (parts, 1) from a method that gives a single date
    chances: Floats  # (parts, HORIZONS_YEARS)
    drivers: Sequence[tuple[str, ...]] = ()
    similar: Sequence[tuple[str, ...]] = ()

    @classmethod
    def from_survival(cls, survival: Floats) -> "Outlook":
        """From each part's chance of still being on sale at AHEAD_YEARS."""
        ended = np.maximum.accumulate(np.clip(1 - survival, 0, 1), axis=1)
        years_left = np.array([np.interp(LEVELS, curve, AHEAD_YEARS) for curve in ended])
        return cls(years_left, ended[:, np.searchsorted(AHEAD_YEARS, HORIZONS_YEARS)])

    @classmethod
    def from_points(cls, years_left: Floats) -> "Outlook":
        return cls(years_left[:, None], (years_left[:, None] <= HORIZONS_YEARS).astype(float))

    @property
    def has_interval(self) -> bool:
        return self.years_left.shape[1] > 1


class LifeModel(Protocol):
    @property
    def columns(self) -> list[str]:
        """The catalog's feature columns that it reads."""

    def predict(self, parts: Sequence[Part], ages: Floats, explained: bool = True) -> Outlook:
        """The outlook of parts that are on sale at these ages, in years. It needs about 10 kB a part meanwhile.

        Unless it is to be `explained`, it may lack its drivers and its similar parts.
        """
