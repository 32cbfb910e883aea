"""How fast each LED of one part wears, on a scale that does not depend on its age.

The part's curve says, for each loss, the logarithm of the age at which it comes, up to a constant. It is pieced
together from the ages at which single LEDs passed from one loss to the next, so it assumes no law. An LED's pace is
the curve's age for its present loss, over its own age. So a young lot can be set beside an old one.
"""

from collections.abc import Sequence

import numpy as np

from fadecast.models.light.layout import Floats

LEAST_LOSS = 0.015  # under this, noise and the early rise hide the pace
FEWEST_MEASUREMENTS = 4
CURVE_ERROR = 0.12  # of the curve's slope, and so of any difference in log pace
_CLEARLY_WORN = 0.8  # LEDs count from the age at which this share of them has lost that much
_STEPS = np.geomspace(0.007, 2.5, 21)  # losses, as minus the logarithm of output
_FEWEST_PATHS = 3
_USUAL_POWER = 0.7  # loss grows as this power of age, until paths say otherwise
_LEVEL_ERROR = 0.004  # of a fitted output


def loss_of(outputs: Floats) -> Floats:
    return -np.log(np.maximum(outputs, 1e-6))


def wear_curve(paths: Sequence[Floats]) -> Floats:
    """The log age at each of _STEPS. A path has a row of age and output for each measurement."""
    gains = np.diff(np.reshape([_log_ages(path) for path in paths], (-1, len(_STEPS))), axis=1)
    seen = np.flatnonzero(np.isfinite(gains).sum(axis=0) >= _FEWEST_PATHS)
    if not len(seen):
        return np.log(_STEPS) / _USUAL_POWER
    usual_gains = np.interp(np.arange(len(_STEPS) - 1), seen, np.nanmedian(gains[:, seen], axis=0))
    return np.append(0.0, np.cumsum(usual_gains))


def _log_ages(path: Floats) -> Floats:
    """When a path passed each of _STEPS, or NaN."""
    ages, losses = path[:, 0], loss_of(path[:, 1])
    rising = (np.maximum.accumulate(losses) + np.minimum.accumulate(losses[::-1])[::-1]) / 2
    passed = np.interp(_STEPS, rising, ages, left=np.nan, right=np.nan)
    first = ages[ages > 0].min(initial=np.inf)  # before it, wear bends too sharply to be interpolated
    return np.log(np.where(passed >= first, passed, np.nan))


def log_paces(curve: Floats, losses: Floats, ages: Floats) -> tuple[Floats, Floats]:
    """Each LED's log pace, and the variance that the error in its output adds. `ages` are at a common stress.

    The pace is NaN for LEDs that are too young. That goes by age, since going by loss would keep only the fast ones.
    """
    from scipy.optimize import isotonic_regression

    def log_age_at(loss: Floats) -> Floats:
        return np.interp(np.log(np.maximum(loss, _STEPS[0])), np.log(_STEPS), curve)

    _, cohort, sizes = np.unique(ages, return_inverse=True, return_counts=True)
    worn_share = isotonic_regression(np.bincount(cohort, losses >= LEAST_LOSS) / sizes, weights=sizes).x[cohort]
    counted = (worn_share >= _CLEARLY_WORN) & (ages > 0)
    clear_losses = np.maximum(losses, LEAST_LOSS)
    errors = log_age_at(clear_losses) - log_age_at(clear_losses - _LEVEL_ERROR)
    return log_age_at(losses) - np.log(np.where(counted, ages, np.nan)), errors**2
