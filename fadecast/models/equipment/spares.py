"""How many of a set of LEDs will be under their threshold by a date, when part of their error is shared."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fadecast.models.constants import NORMAL_90
from fadecast.models.equipment.unit import LOSSES, SHARED, hours_at
from fadecast.models.light.layout import Floats

_SCENARIOS = 200  # equally likely values of the shared error
_MOST_SHARED = 0.99
_LEAST_SPREAD = 1e-3
_SURE_SIGMAS = 8.0


class Risks(NamedTuple):
    """One entry for each LED, which is NaN if it has no forecast."""

    sigmas: Floats  # how far the date lies beyond its median life
    shared: Floats  # the share of the standard deviation of its life that is common to all
    chances: Floats


def risks(fades: Floats, levels: Floats, threshold: float, hours: Floats) -> Risks:
    """Of being under the threshold after `hours`. `fades` are as in `unit.Leds`."""
    from scipy.special import ndtr

    room = np.log(np.maximum(levels / threshold, 1.0))

    def at_threshold(table: Floats) -> Floats:
        return np.array([np.interp(loss, LOSSES, row) for loss, row in zip(room, table, strict=True)])

    soon, median, late = (np.log(at_threshold(hours_at(fades, side * NORMAL_90))) for side in (-1, 0, 1))
    beyond = np.log(np.maximum(hours, 1e-9)) - median
    short, long = (np.maximum(gap / NORMAL_90, _LEAST_SPREAD) for gap in (median - soon, late - median))
    sigmas = np.where(room > 0, beyond / np.where(beyond < 0, short, long), _SURE_SIGMAS)
    shared = np.minimum(np.nan_to_num(at_threshold(fades[..., SHARED]) / short), _MOST_SHARED)
    return Risks(sigmas, shared, ndtr(sigmas))


def quantity(risks: Risks, replaced: NDArray[np.bool_], level: float) -> int:
    """The spares that suffice with the chance `level`, for the LEDs that are `replaced` anyway and any others due."""
    from scipy.special import betainc, ndtr, ndtri

    others = ~replaced & np.isfinite(risks.sigmas)
    scenarios = ndtri((np.arange(_SCENARIOS) + 0.5) / _SCENARIOS)[:, None]
    shared = risks.shared[others]
    chances = ndtr((risks.sigmas[others] + shared * scenarios) / np.sqrt(1 - shared**2))
    # In one scenario the LEDs are independent, and their count is taken as binomial with the same mean and variance.
    mean = np.maximum(chances.sum(axis=1), 1e-12)
    chance = np.clip((chances**2).sum(axis=1) / mean, 1e-12, 1)
    trials = mean / chance

    def covered(count: int) -> float:
        return float(
            np.where(count < trials, betainc(np.maximum(trials - count, 1e-9), count + 1, 1 - chance), 1).mean()
        )

    return int(replaced.sum()) + bisect_left(range(others.sum()), level, key=covered)
