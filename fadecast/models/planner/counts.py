"""The distribution of a count of spares, as a mixture over scenarios.

Within a scenario the count has a known mean and variance. It takes the skew that a binomial, Poisson or negative
binomial count with those two would have, and is evaluated as a shifted gamma with a continuity correction.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammainc, gammaincinv

Floats = NDArray[np.float64]
LEAST_SKEW = 0.05


class Counts:
    """`mean` and `variance` have shape (scenarios, counts), and `weights` (scenarios,) sums to 1."""

    def __init__(self, mean: Floats, variance: Floats, weights: Floats) -> None:
        self.weights = weights
        self.mean: Floats = weights @ mean
        deviation = np.sqrt(variance + 1e-12)
        skew = np.maximum((2 * variance / (mean + 1e-12) - 1) / deviation, LEAST_SKEW)
        self._shape = 4 / skew**2
        self._scale = deviation * skew / 2
        self._start = mean - self._shape * self._scale - 0.5

    def chance(self, units: ArrayLike) -> Floats:
        """That `units` are enough, for each count."""
        return self.weights @ gammainc(self._shape, np.maximum(units - self._start, 0) / self._scale)

    def quantile(self, level: float) -> Floats:
        """The fewest whole units that are enough with chance `level`, for each count."""
        bounds = np.maximum(np.ceil(self._start + self._scale * gammaincinv(self._shape, level)), 0)
        low, high = bounds.min(axis=0), bounds.max(axis=0)
        for _ in range(int((high - low).max()).bit_length()):
            middle = (low + high) // 2
            enough = self.chance(middle) >= level
            low, high = np.where(enough, low, middle + 1), np.where(enough, middle, high)
        return high
