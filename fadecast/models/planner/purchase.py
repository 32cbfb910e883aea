"""From demand to a purchase: how many units suffice, how long stock lasts, and the size of a final order."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fadecast.models.planner.counts import Counts, Floats

YEAR_DAYS = 365.25
_ONE_SCENARIO = np.ones(1)
_AROUND = np.array([0, 0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1, 1.05, 1.2, 2, np.inf])


@dataclass(frozen=True)
class WearDemand:
    """Replacements due by each day: `mean` and `variance` have shape (scenarios, days)."""

    mean: Floats
    variance: Floats
    weights: Floats


@dataclass(frozen=True)
class Need:
    """The units needed from today until each of `days`, which run from 0 to the end of support."""

    days: Floats
    daily_use: float = 0.0
    """Units drawn at random, at a steady rate that is itself uncertain by `rate_error`."""
    rate_error: float = 0.0
    wear: WearDemand | None = field(default=None, repr=False)

    @cached_property
    def cumulative(self) -> Counts:
        return Counts(*self._moments(self.days, self.wear))

    def lasts_days(self, held: int, levels: tuple[float, ...]) -> tuple[list[float | None], float]:
        """How long `held` units last at each level of confidence (None: to the end), and their chance of doing so."""
        days, counts = self.days, self.cumulative
        if self.wear is None and self.daily_use:
            # Quarter ends are too coarse for stock that is gone in days, so look around the day when it should be.
            days = np.minimum((held + 1) / self.daily_use * _AROUND, days[-1])
            counts = Counts(*self._moments(days, None))
        chances = np.minimum.accumulate(counts.chance(held))
        lasts = [float(np.interp(-level, -chances, days)) if chances[-1] < level else None for level in levels]
        return lasts, float(chances[-1])

    def demand_after(self, ltb_days: Floats, level: float) -> int:
        """The units that, with chance `level`, meet the demand that follows one of the equally likely `ltb_days`."""
        days, repeats = np.unique(np.clip(ltb_days, 0, self.days[-1]), return_counts=True)
        mean, variance, weights = self._moments(self.days[-1] - days, self._wear_after(days))
        weights = np.outer(weights, repeats / len(ltb_days)).ravel()
        return int(Counts(mean.reshape(-1, 1), variance.reshape(-1, 1), weights).quantile(level)[0])

    def expected_by(self, days: Floats) -> Floats:
        return np.interp(days, self.days, self.cumulative.mean)

    def last_buy_outlay(self, held: int, total: int, ltb_days: Floats) -> tuple[float, float]:
        """The units bought in all, and the unit-years that the last buy's pile is stored, averaged over `ltb_days`.

        `total` is what a last buy made today would take. A later one needs a margin only for the demand after it.
        """
        mean, used = self.cumulative.mean, self.expected_by(ltb_days)
        left = np.maximum(held - used, 0)
        pile = np.maximum((held + total) * (1 - used / max(mean[-1], 1e-9)), left)
        stored = np.maximum(pile[:, None] - np.maximum(mean - used[:, None], 0), 0)
        unit_days = np.trapezoid(stored, np.maximum(self.days, ltb_days[:, None]))
        return float((used + pile).mean()) - held, float(unit_days.mean()) / YEAR_DAYS

    def _moments(self, days: Floats, wear: WearDemand | None) -> tuple[Floats, Floats, Floats]:
        mean = self.daily_use * days[None]
        variance = mean + (self.rate_error * mean) ** 2
        if wear is None:
            return mean, variance, _ONE_SCENARIO
        return mean + wear.mean, variance + wear.variance, wear.weights

    def _wear_after(self, days: Floats) -> WearDemand | None:
        if self.wear is None:
            return None
        mean = np.array([np.maximum(path[-1] - np.interp(days, self.days, path), 0) for path in self.wear.mean])
        # A long stretch scatters as the whole does, and a short one as random arrivals do.
        share = mean / np.maximum(self.wear.mean[:, -1:], 1e-9)
        return WearDemand(mean, self.wear.variance[:, -1:] * share**2 + mean * (1 - share), self.wear.weights)
