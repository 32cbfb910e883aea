"""From demand to a purchase: how many units suffice, how long stock lasts, and the size of a final order."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fadecast.models.planner.counts import Counts, Floats

YEAR_DAYS = 365.25


@dataclass(frozen=True)
class Wear:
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
    wear: Wear | None = field(default=None, repr=False)

    @cached_property
    def cumulative(self) -> Counts:
        return self._counts(self.days, self.wear)

    def lasts_days(self, held: int, levels: tuple[float, ...]) -> tuple[list[float | None], float]:
        """How long `held` units last at each level of confidence (None: to the end), and their chance of doing so."""
        chances = np.minimum.accumulate(self.cumulative.chance(held))
        if self.wear is None and chances[-1] < max(levels):
            return [self._steady_days(held, level) if chances[-1] < level else None for level in levels], chances[-1]
        return [
            float(np.interp(-level, -chances, self.days)) if chances[-1] < level else None for level in levels
        ], chances[-1]

    def final_order(self, held: int, ltb_days: Floats, level: float) -> int:
        """The last order that suffices with chance `level`, when routine orders meet demand until the LTB date.

        `ltb_days` are equally likely. The order must cover what follows that date, less whatever is left of `held`.
        """
        ltb_days = np.clip(ltb_days, 0, self.days[-1])
        after = self._counts(self.days[-1] - ltb_days, self._wear_after(ltb_days))
        whole = self._counts(self.days[-1:], self._wear_at_end())
        low, high = 0.0, max(whole.quantile(level)[0] - held, 0.0)
        while low < high:
            units = (low + high) // 2
            chances = np.maximum(after.scenario_chances(units), whole.scenario_chances(units + held))
            low, high = (low, units) if after.weights @ chances.mean(axis=1) >= level else (units + 1, high)
        return int(high)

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

    def _counts(self, days: Floats, wear: Wear | None) -> Counts:
        mean = self.daily_use * days[None]
        variance = mean + (self.rate_error * mean) ** 2
        if wear is None:
            return Counts(mean, variance, np.ones(1))
        return Counts(mean + wear.mean, variance + wear.variance, wear.weights)

    def _steady_days(self, held: int, level: float) -> float:
        # Quarter ends are too coarse for stock that is gone in days, so look around the day when it should be.
        days = np.minimum((held + 1) / self.daily_use * _AROUND, self.days[-1])
        return float(np.interp(-level, -self._counts(days, None).chance(held), days))

    def _wear_at_end(self) -> Wear | None:
        return self.wear and Wear(self.wear.mean[:, -1:], self.wear.variance[:, -1:], self.wear.weights)

    def _wear_after(self, days: Floats) -> Wear | None:
        if self.wear is None:
            return None
        mean = np.array([np.maximum(path[-1] - np.interp(days, self.days, path), 0) for path in self.wear.mean])
        # No more scattered than the whole, in proportion, plus that of random arrivals.
        share = mean / np.maximum(self.wear.mean[:, -1:], 1e-9)
        return Wear(mean, self.wear.variance[:, -1:] * share**2 + mean * (1 - share), self.wear.weights)


_AROUND = np.array([0, 0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1, 1.05, 1.2, 2])
