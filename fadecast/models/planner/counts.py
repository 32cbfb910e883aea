"""The distribution of a count of spares, as a mixture over scenarios.

Within a scenario the count has a known mean and variance. It takes the skew that a binomial, Poisson or negative
binomial count with those two would have, and is evaluated as a shifted gamma with a continuity correction.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address
from numpy.typing import NDArray

from fadecast.jit import jit

Floats = NDArray[np.float64]
LEAST_SKEW = 0.05
# From this shape on, Wilson and Hilferty's approximation of a gamma's chances errs by under ROUGH_ERROR / shape.
LEAST_ROUGH_SHAPE, ROUGH_ERROR = 2.0, 0.007

# For small functions that allocate nothing. Counting references and passing arrays would take most of their time.
scalar = jit(_nrt=False, forceinline=True)


def _from_scipy(name: str, arguments: int) -> Callable[..., float]:
    """A special function for compiled code, which calls it by name so that it can be cached. Add a last argument, 0."""
    add_symbol(f"scipy_{name}", get_cython_function_address("scipy.special.cython_special", name))
    signature = types.float64(*[types.float64] * arguments, types.intc)
    return cast(Callable[..., float], types.ExternalFunction(f"scipy_{name}", signature))


_gammainc, _ndtri = _from_scipy("gammainc", 2), _from_scipy("ndtri", 1)


class Counts(NamedTuple):
    """`means` and `variances` have shape (scenarios, counts), and `weights` (scenarios,) sums to 1."""

    means: Floats
    variances: Floats
    weights: Floats

    @property
    def mean(self) -> Floats:
        return self.weights @ self.means

    def chance(self, units: float) -> Floats:
        """That `units` are enough, for each count."""
        return chances(self, float(units))

    def quantile(self, level: float) -> Floats:
        """The fewest whole units that are enough with chance `level`, for each count."""
        return quantiles(self, level)


@jit
def chances(counts: Counts, units: float) -> Floats:
    found, gammas = np.empty(counts.means.shape[1]), np.empty((len(counts.weights), 3))
    for count in range(len(found)):
        _fit_gammas(counts, count, gammas)
        found[count] = _chance(gammas, counts.weights, units, False)
    return found


@jit
def quantiles(counts: Counts, level: float) -> Floats:
    found, gammas = np.empty(counts.means.shape[1]), np.empty((len(counts.weights), 3))
    deviate = _ndtri(level, 0)
    for count in range(len(found)):
        _fit_gammas(counts, count, gammas)
        mean, variance = counts.means[0, count], counts.variances[0, count]
        # One scenario's guess is right to a unit or so. Those of several lie deviations apart.
        first_step = 1.0 if len(gammas) == 1 else np.ceil(math.sqrt(variance) + 1)
        found[count] = _fewest(gammas, counts.weights, level, rough_quantile(mean, variance, deviate), first_step)
    return found


@scalar
def rough_quantile(mean: float, variance: float, deviate: float) -> float:
    """Of one scenario, by the approximation of Wilson and Hilferty. The level is given as a normal deviate."""
    skew = _skew(mean, variance)
    deviations = 2 / skew * (max(1 + skew * deviate / 6 - skew**2 / 36, 0.0) ** 3 - 1)
    return max(np.ceil(mean + deviations * math.sqrt(variance) - 0.5), 0.0)


@scalar
def _skew(mean: float, variance: float) -> float:
    return max((2 * variance / (mean + 1e-12) - 1) / math.sqrt(variance + 1e-12), LEAST_SKEW)


@scalar
def _fit_gammas(counts: Counts, count: int, gammas: Floats) -> None:
    """Give each scenario's row its shape, scale and start."""
    for scenario in range(len(gammas)):
        mean, variance = counts.means[scenario, count], counts.variances[scenario, count]
        skew = _skew(mean, variance)
        shape, scale = 4 / skew**2, math.sqrt(variance + 1e-12) * skew / 2
        gammas[scenario, 0], gammas[scenario, 1], gammas[scenario, 2] = shape, scale, mean - shape * scale - 0.5


@scalar
def _chance(gammas: Floats, weights: Floats, units: float, is_rough: bool) -> float:
    """The rough one is Wilson and Hilferty's, which takes a tenth of the time."""
    total = 0.0
    for scenario in range(len(gammas)):
        shape, place = gammas[scenario, 0], max(units - gammas[scenario, 2], 0.0) / gammas[scenario, 1]
        if is_rough and shape >= LEAST_ROUGH_SHAPE:
            deviate = (np.cbrt(place / shape) - 1 + 1 / (9 * shape)) * math.sqrt(9 * shape)
            total += weights[scenario] * math.erfc(-deviate / math.sqrt(2)) / 2
        else:
            total += weights[scenario] * _gammainc(shape, place, 0)
    return total


@scalar
def _suffice(gammas: Floats, weights: Floats, units: float, level: float) -> bool:
    """The exact chance is worked out only where the rough one is too near to `level` to tell."""
    error = 0.0
    for scenario in range(len(gammas)):
        error += weights[scenario] * ROUGH_ERROR / max(gammas[scenario, 0], LEAST_ROUGH_SHAPE)
    chance = _chance(gammas, weights, units, True)
    if abs(chance - level) <= error:
        chance = _chance(gammas, weights, units, False)
    return chance >= level


@scalar
def _fewest(gammas: Floats, weights: Floats, level: float, guess: float, step: float) -> float:
    """The fewest units that reach `level`. Steps from `guess` double until they pass it, and then halve."""
    too_few, enough, units = -1.0, math.inf, guess
    while too_few < units < enough:
        if _suffice(gammas, weights, units, level):
            enough = units
            units = max(enough - step, np.floor((too_few + enough) / 2))
        else:
            too_few = units
            units = min(too_few + step, np.floor((too_few + enough) / 2))
        step *= 2
    return enough
