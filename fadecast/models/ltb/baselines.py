"""The two forecasts that any model must beat. Neither looks at features."""

from collections.abc import Sequence

import numpy as np

from fadecast.models.features import Floats
from fadecast.models.ltb.lives import Lives
from fadecast.models.ltb.outlook import AHEAD_YEARS, Outlook
from fadecast.models.ltb.parts import Part


class TrainingMedian:
    """Every part lives as long as the median ended part did."""

    def __init__(self, lives: Lives) -> None:
        self.columns: list[str] = []
        self._life = np.median(lives.low[lives.known])

    def predict(self, parts: Sequence[Part], ages: Floats, explained: bool = True) -> Outlook:
        return Outlook.from_points(self._life - ages)


class KaplanMeier:
    """The catalog's survival curve, given the age reached. Past the last known life, the average hazard goes on."""

    def __init__(self, lives: Lives) -> None:
        self.columns: list[str] = []
        usable = (lives.known | np.isinf(lives.high)) & (lives.low > lives.entry)  # it cannot use undated ends
        self._times, ends = np.unique(lives.low[usable & lives.known], return_counts=True)
        entered = np.searchsorted(np.sort(lives.entry[usable]), self._times)
        left = np.searchsorted(np.sort(lives.low[usable]), self._times)
        self._hazard = np.append(0, -np.log(np.maximum(1 - ends / (entered - left), 1e-9)).cumsum())
        self._average = ends.sum() / max((lives.low - lives.entry)[usable].sum(), 1e-9)

    def survival(self, years: Floats) -> Floats:
        return np.exp(-self._cumulative(years))

    def predict(self, parts: Sequence[Part], ages: Floats, explained: bool = True) -> Outlook:
        hazard = self._cumulative(ages[:, None] + AHEAD_YEARS)
        return Outlook.from_survival(np.exp(hazard[:, :1] - hazard))

    def _cumulative(self, years: Floats) -> Floats:
        beyond = np.maximum(years - self._times.max(initial=0), 0)
        return self._hazard[np.searchsorted(self._times, years, "right")] + self._average * beyond
