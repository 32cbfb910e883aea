"""A Gaussian mixed model for scores that are only known to lie in an interval.

    score = features · weights + one effect per level of nested groups + noise

Expectation propagation replaces each interval by a Gaussian site. The groups form a tree, so one pass up and one pass
down give the exact posterior for those sites, in time linear in the rows. The variances maximise the evidence.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_ndtr

from fadecast.models.features import Bools, Floats, Ints

ROUNDS = 20
DAMPING = 0.7
PRIOR_DEGREES = 2.0
FEATURE_VARIANCE = 0.3
LEVEL_VARIANCE = 0.15
NOISE_VARIANCE = 0.2
LEAST_NOISE = 0.01
COLUMN_DEGREES = 1.0
MOST_VARIANCE = 1.0  # of the groups and the noise together: all scores have this much, and bounds alone cannot show it


class Level(NamedTuple):
    """Given the weights, the effects from the root down to a group sum to `offset − loading · weights`."""

    offset: Floats
    loading: Floats
    variance: Floats

    def effect(self, weights: Floats) -> Floats:
        return self.offset - self.loading @ weights


@dataclass(frozen=True)
class Posterior:
    weights: Floats
    priors: Floats  # the weights' variances before the data: how much each feature may matter
    covariance: Floats
    levels: list[Level]
    level_variances: Floats
    noise: float
    site_precision: Floats
    site_shift: Floats

    def predict(self, features: Floats, groups: Ints) -> tuple[Floats, Floats]:
        """The mean and variance of each row's score, without noise. `groups` is (rows, levels), −1 where unseen."""
        reduced, offset = features.copy(), np.zeros(len(features))
        depth = (groups >= 0).sum(axis=1)
        variance = np.append(self.level_variances[::-1].cumsum()[::-1], 0)[depth]
        for index, level in enumerate(self.levels):
            is_lowest = depth == index + 1
            rows = slice(None) if is_lowest.all() else is_lowest  # as in fitting, where it saves three copies
            group = groups[rows, index]
            reduced[rows] -= level.loading.take(group, axis=0)
            offset[rows] = level.offset[group]
            variance[rows] += level.variance[group]
        return offset + reduced @ self.weights, variance + _quadratic(reduced, self.covariance)


def without_site(mean: Floats, variance: Floats, precision: Floats, shift: Floats) -> tuple[Floats, Floats]:
    """The belief about each row that all the other rows give."""
    left = 1 / np.maximum(1 / variance - precision, 1e-3)
    return left * (mean / variance - shift), left


def fit_mixed(features: Floats, columns: Ints, groups: Ints, low: Floats, high: Floats) -> Posterior:
    """Fit to scores between `low` and `high`. Features share a variance by `columns`; the first is the intercept."""
    exact = high - low < 1e-6
    by_column = np.eye(columns.max() + 1)[1:, columns]
    usual = FEATURE_VARIANCE / max(len(by_column), 4)
    column_variances = np.append(1.0, np.full(len(by_column), usual))
    level_variances, noise = np.full(groups.shape[1], LEVEL_VARIANCE), NOISE_VARIANCE
    mean, variance = np.zeros(len(low)), np.full(len(low), 1 - noise)
    precision, shift = np.zeros(len(low)), np.zeros(len(low))
    tree = _Tree(groups)
    for step in range(ROUNDS):
        mean, variance = without_site(mean, variance, precision, shift)
        slope, curvature = _likelihood(mean, variance + noise, low, high, exact)
        new_precision = np.maximum(curvature / (1 - curvature * variance), 1e-8)
        new_shift = new_precision * mean + slope * (1 + new_precision * variance)
        pace = np.where(exact, 1, DAMPING)
        precision, shift = precision + pace * (new_precision - precision), shift + pace * (new_shift - shift)
        posterior, squares, degrees = tree.solve(
            features, precision, shift, column_variances[columns], level_variances, noise
        )
        mean, variance = posterior.predict(features, groups)
        if 1 <= step < ROUNDS - 4:
            noise = max(_settle(noise**2 * (slope @ slope), noise * curvature.sum(), NOISE_VARIANCE), LEAST_NOISE)
            level_variances = _settle(squares, degrees, LEVEL_VARIANCE)
            excess = max((level_variances.sum() + noise) / MOST_VARIANCE, 1)
            level_variances, noise = level_variances / excess, noise / excess
            squares = by_column @ posterior.weights**2
            degrees = by_column @ (1 - posterior.covariance.diagonal() / column_variances[columns])
            pooled = _settle(squares.sum(), degrees.sum(), usual)
            column_variances[1:] = (squares + COLUMN_DEGREES * pooled) / (degrees + COLUMN_DEGREES)
    return posterior


def _settle(squares: Any, degrees: Any, usual: float) -> Any:
    """MacKay's update of a variance, with a weak prior."""
    return (squares + PRIOR_DEGREES * usual) / (degrees + PRIOR_DEGREES)


def _likelihood(mean: Floats, variance: Floats, low: Floats, high: Floats, exact: Bools) -> tuple[Floats, Floats]:
    """The slope and the negated curvature, in `mean`, of each row's log likelihood."""
    deviation = np.sqrt(variance)
    start, end = (low - mean) / deviation, (np.where(exact, low + 1, high) - mean) / deviation
    near, far = np.where(start + end > 0, (-start, -end), (end, start))  # mirrored into the tail that keeps precision
    log_near = log_ndtr(near)
    log_mass = log_near + np.log1p(-np.exp(log_ndtr(far) - log_near))
    at_start, at_end = (np.exp(-(edge**2) / 2 - log_mass) / np.sqrt(2 * np.pi) for edge in (start, end))
    slope = np.where(exact, start, at_start - at_end)
    curvature = np.where(exact, 1, np.clip(slope**2 + end * at_end - start * at_start, 0, 1))
    return slope / deviation, curvature / variance


def _quadratic(rows: Floats, matrix: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows @ matrix, rows)


class _Tree:
    def __init__(self, groups: Ints) -> None:
        self.parents = []  # of each level's groups but the first's, then of the rows
        for upper, lower in zip(groups.T[:-1], groups.T[1:], strict=True):
            parents = np.zeros(lower.max() + 1, np.intp)
            parents[lower] = upper
            self.parents.append(parents)
        self.parents.append(groups[:, -1])
        self.sums = [sparse.csr_array((np.ones(len(p)), (p, np.arange(len(p))))) for p in self.parents]

    def solve(
        self, features: Floats, precision: Floats, shift: Floats, priors: Floats, variances: Floats, noise: float
    ) -> tuple[Posterior, Floats, Floats]:
        """The posterior, and for each level its effects' sum of squares and degrees of freedom."""
        rows, weight = np.column_stack([features, shift / precision]), precision
        scaled = rows * np.sqrt(weight)[:, None]
        gram = scaled.T @ scaled
        summaries = []
        for sums, variance in zip(self.sums[::-1], variances[::-1], strict=True):
            total = sums @ weight
            rows = sparse.csr_array((weight[sums.indices], sums.indices, sums.indptr)) @ rows / total[:, None]
            trust = variance * total / (1 + variance * total)
            scaled = rows * np.sqrt(total * trust)[:, None]
            gram -= scaled.T @ scaled
            summaries.append((rows, trust))
            weight = total * (1 - trust)
        covariance = np.linalg.inv(gram[:-1, :-1] + np.diag(1 / priors))
        weights = covariance @ gram[:-1, -1]

        levels, squares, degrees = [], [], []
        above, above_variance = np.zeros_like(rows), np.zeros(len(rows))
        for index, (rows, trust) in enumerate(summaries[::-1]):
            if index:
                above, above_variance = above[self.parents[index - 1]], above_variance[self.parents[index - 1]]
            own = trust[:, None] * (rows - above)
            unsure = trust**2 * above_variance + _quadratic(own[:, :-1], covariance)
            squares.append(((own[:, -1] - own[:, :-1] @ weights) ** 2).sum())
            degrees.append((trust - unsure / variances[index]).sum())
            above, above_variance = above + own, (1 - trust) ** 2 * above_variance + variances[index] * (1 - trust)
            levels.append(Level(above[:, -1], above[:, :-1], above_variance))
        posterior = Posterior(weights, priors, covariance, levels, variances, noise, precision, shift)
        return posterior, np.array(squares), np.array(degrees)
