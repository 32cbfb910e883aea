"""A unit's output as the sum of its LEDs' outputs, and when that falls to a limit.

Each LED brings a fade table: for each of LOSSES, the P10, P50 and P90 of the hours until it has lost that much more,
and the error that all LEDs share. An LED's own error averages out over the unit, and the shared one does not. So each
LED is moved to a quantile by its shared error and its reduced own error, and the curves are then added.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fadecast.models.constants import NORMAL_90
from fadecast.models.light.layout import Floats

CENTURY_HOURS = 876_600.0
LOSSES = np.array([0.003, 0.01, 0.025, 0.05, 0.09, 0.14, 0.2, 0.28, 0.38, 0.52, 0.75, 1.2, 2.5])
"""Each is minus the logarithm of the share of today's output that is left."""
SOON, MEDIAN, LATE, SHARED = range(4)
GRID_HOURS = np.concatenate([[0.0], np.geomspace(4, CENTURY_HOURS, 95)])
_SHORTEST_HOURS = 1e-3
_LONG_SIDE_SHARE = 0.5  # of the shared error, which is given for the short side, where a collapse widens it
_EARLY_POWER = 0.6  # wear up to today is taken to have grown as this power of age


class Leds(NamedTuple):
    """One entry for each LED of a unit."""

    weights: Floats  # what it gives when new, as a share of the unit when new
    levels: Floats  # the output that wear leaves
    ages: Floats  # at which the level stands
    lags: Floats  # its operating hours from then to now
    paces: Floats  # its operating hours in one of the unit's
    fades: Floats  # (LEDs, LOSSES, 4), and NaN for one that is too young to have a table

    @property
    def known(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.fades[:, 0, MEDIAN])


def hours_at(fades: Floats, sigmas: float, averaged_over: float = 1.0) -> Floats:
    """(LEDs, LOSSES): the hours to each loss, so many standard deviations from the median. Negative is sooner."""
    logs = np.log(np.maximum(fades[..., :SHARED], _SHORTEST_HOURS))
    whole = np.abs(logs[..., SOON if sigmas < 0 else LATE] - logs[..., MEDIAN]) / NORMAL_90
    shared = np.minimum(fades[..., SHARED] * (1.0 if sigmas < 0 else _LONG_SIDE_SHARE), whole)
    spread = np.sqrt(shared**2 + (whole**2 - shared**2) / averaged_over)
    return np.maximum.accumulate(np.exp(logs[..., MEDIAN] + sigmas * spread), axis=-1)


class Curves:
    """The LEDs' futures at one quantile of their sum. At least one LED must have a fade table."""

    def __init__(self, leds: Leds, sigmas: float) -> None:
        self._leds, self._known = leds, leds.known
        weights = np.maximum(leds.weights * leds.levels, 1e-12)[self._known]
        self._hours = hours_at(leds.fades[self._known], sigmas, weights.sum() ** 2 / (weights**2).sum())

    def outputs(self, hours: Floats) -> Floats:
        """(LEDs, hours): what each gives after so many of the unit's hours, as a share of the unit when new."""
        leds, known = self._leds, self._known
        ahead = leds.lags[:, None] + leds.paces[:, None] * hours
        left = np.empty(ahead.shape)
        left[known] = np.exp(-_losses(self._hours, ahead[known]))
        if not known.all():
            ages = leds.ages[~known, None]
            left[~known] = self._from_new(ages + ahead[~known]) / self._from_new(ages)
        return (leds.weights * leds.levels)[:, None] * left

    def outputs_if_new(self, hours: float) -> Floats:
        """What each would give then, were it replaced now."""
        return self._leds.weights * self._from_new(self._leds.paces * hours)

    def _from_new(self, ages: Floats) -> Floats:
        """The output of a new LED, which is taken to live as the unit's median one does."""
        past_hours = np.maximum(self._leds.ages[self._known, None], _SHORTEST_HOURS)
        past_loss = -np.log(np.clip(self._leds.levels[self._known, None], 1e-6, 1))
        losses = past_loss * np.minimum(GRID_HOURS / past_hours, 1) ** _EARLY_POWER
        losses += _losses(self._hours, GRID_HOURS - past_hours)
        return np.exp(-np.interp(ages, GRID_HOURS, np.median(losses, axis=0)))


def _losses(hours_to_losses: Floats, hours: Floats) -> Floats:
    """Each LED's loss after its own row of `hours`."""
    knots, losses = np.hstack([np.zeros((len(hours), 1)), hours_to_losses]), np.append(0.0, LOSSES)
    return np.array([np.interp(row, own, losses) for row, own in zip(hours, knots, strict=True)])


def crossing(outputs: Floats, limit: float) -> float:
    """When an output that is given at GRID_HOURS falls under the limit. Inf if it never does."""
    under = np.flatnonzero(outputs < limit)
    if not len(under):
        return np.inf
    if (after := under[0]) == 0:
        return 0.0
    return float(np.interp(limit, outputs[[after, after - 1]], GRID_HOURS[[after, after - 1]]))


def replacements(curves: Curves, hours: float, limit: float) -> tuple[list[int], bool]:
    """The fewest LEDs to replace now for the unit to hold its limit after `hours`, and whether that suffices."""
    kept = curves.outputs(np.array([hours]))[:, 0]
    gains = curves.outputs_if_new(hours) - kept
    order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 1e-9)]
    holds = kept.sum() + np.append(0.0, np.cumsum(gains[order])) >= limit
    return order[: holds.argmax() if holds.any() else None].tolist(), bool(holds.any())
