"""Three ways to divide the training data, as scikit-learn regressors. Scale the features first.

Each subset gets its own learner, and a row is predicted by the subset with the nearest centre.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from fadecast.models.features import Floats, Ints
from fadecast.models.ltb.published.learners import (
    GRIDS,
    LEAST_TO_LEARN,
    VALIDATION_SHARE,
    fit_subsets,
    make_learner,
    mean_relative_error,
)

Division = tuple[Floats, list[Ints]]  # the centres, and the rows of each one's subset

EPSILONS = (0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5)
LEAST_GAIN = 0.06
MOST_CLUSTERS = 20
MOST_VALIDATED = 1000
MOST_TRIED = 10_000  # rows on which a selection rule tries each division
BLOCK = 256


class _SubsetRegressor(RegressorMixin, BaseEstimator, ABC):
    learner: str
    grid: dict[str, Any] | None
    random_state: int

    @abstractmethod
    def _divide(self, x: Floats, y: Floats) -> Division: ...

    def with_learner(self, learner: str, X: Floats, y: Floats) -> Self:
        """A copy with another learner, for the rows that this one was fitted to. The division is not sought again."""
        other = copy(self).set_params(learner=learner)
        other._fit_subsets(X, y)
        return other

    def fit(self, X: Floats, y: Floats) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        self.centres_, self.subsets_ = self._divide(X, y)
        self._fit_subsets(X, y)
        return self

    def predict(self, X: Floats) -> Floats:
        check_is_fitted(self)
        return _predict(validate_data(self, X, reset=False, dtype=np.float64), self.centres_, self.models_.__getitem__)

    def _fit_subsets(self, x: Floats, y: Floats) -> None:
        learner = make_learner(self.learner, self.random_state)
        grid = GRIDS[self.learner] if self.grid is None else self.grid
        self.models_ = fit_subsets(learner, grid, x, y, self.subsets_, self.random_state)

    def _tree_error(self, x: Floats, y: Floats, divide: Callable[[Floats], Division]) -> float:
        """The validation MRE of a decision tree per subset, by which both selection rules judge a division."""
        if len(y) < LEAST_TO_LEARN:
            return 0.0
        held = min(round(VALIDATION_SHARE * len(y)), MOST_VALIDATED)
        x, x_check, y, y_check = train_test_split(
            x, y, train_size=min(len(y) - held, MOST_TRIED), test_size=held, random_state=self.random_state
        )
        centres, subsets = divide(x)
        tree = make_learner("tree", self.random_state)
        guess = _predict(x_check, centres, lambda at: fit_subsets(tree, {}, x, y, [subsets[at]], 0)[0])
        return mean_relative_error(y_check, guess)


class PlainRegressor(_SubsetRegressor):
    """One subset that holds everything. `grid` replaces the paper's grid for the learner."""

    def __init__(self, learner: str = "forest", grid: dict[str, Any] | None = None, random_state: int = 0) -> None:
        self.learner = learner
        self.grid = grid
        self.random_state = random_state

    def _divide(self, x: Floats, y: Floats) -> Division:
        return x.mean(axis=0, keepdims=True), [np.arange(len(x))]


class KMeansRegressor(_SubsetRegressor):
    """k-means subsets. By default `k_` is the first k that gains under 6% of what the second cluster gained."""

    def __init__(
        self, learner: str = "forest", grid: dict[str, Any] | None = None, random_state: int = 0, k: int | None = None
    ) -> None:
        self.learner = learner
        self.grid = grid
        self.random_state = random_state
        self.k = k

    def _divide(self, x: Floats, y: Floats) -> Division:
        self.k_ = self.k or choose_k(lambda k: self._tree_error(x, y, lambda rows: self._cluster(rows, k)))
        return self._cluster(x, self.k_)

    def _cluster(self, x: Floats, k: int) -> Division:
        means = KMeans(min(k, len(np.unique(x, axis=0))), random_state=self.random_state).fit(x)
        used = np.unique(means.labels_)
        return means.cluster_centers_[used], [np.flatnonzero(means.labels_ == label) for label in used]


class AdsRegressor(_SubsetRegressor):
    """Adaptive data selection: overlapping balls whose radius is `epsilon_` times the largest distance in the data."""

    def __init__(
        self,
        learner: str = "forest",
        grid: dict[str, Any] | None = None,
        random_state: int = 0,
        epsilon: float | None = None,
    ) -> None:
        self.learner = learner
        self.grid = grid
        self.random_state = random_state
        self.epsilon = epsilon

    def _divide(self, x: Floats, y: Floats) -> Division:
        largest = diameter(x)
        self.epsilon_ = self.epsilon or min(
            EPSILONS, key=lambda epsilon: self._tree_error(x, y, lambda rows: cover(rows, epsilon * largest))
        )
        return cover(x, self.epsilon_ * largest)


def choose_k(error: Callable[[int], float]) -> int:
    before, after = error(1), error(2)
    first_gain = after - before
    if first_gain == 0:
        return 1
    for k in range(3, MOST_CLUSTERS):
        before, after = after, error(k)
        if (after - before) / first_gain < LEAST_GAIN:
            return k
    return MOST_CLUSTERS


def cover(x: Floats, radius: float) -> Division:
    """Take each uncovered row as a centre. Its subset is every row within the radius, covered or not."""
    tree, covered = KDTree(x), np.zeros(len(x), bool)
    centres, subsets = [], []
    for row in range(len(x)):
        if not covered[row]:
            centres.append(row)
            subsets.append(np.array(tree.query_ball_point(x[row], radius, return_sorted=True)))
            covered[subsets[-1]] = True
    return x[centres], subsets


def diameter(x: Floats) -> float:
    """The largest distance between rows. Two rows lie no further apart than their distances from the mean add up to."""
    x = np.unique(x - x.mean(axis=0), axis=0)
    radii = np.linalg.norm(x, axis=1)
    order = np.argsort(-radii)
    x, radii, largest = x[order], radii[order], 0.0
    for start in range(0, len(x), BLOCK):
        end = np.count_nonzero(radii + radii[start] > largest)
        if end <= start:
            break
        largest = max(largest, float(euclidean_distances(x[start : start + BLOCK], x[start:end]).max()))
    return largest


def _predict(x: Floats, centres: Floats, model_at: Callable[[int], BaseEstimator | float]) -> Floats:
    nearest, guess = pairwise_distances_argmin(x, centres), np.empty(len(x))
    for centre in np.unique(nearest):
        model, rows = model_at(centre), nearest == centre
        if isinstance(model, DecisionTreeRegressor):  # its checks take far longer than its few rows do
            guess[rows] = model.predict(x[rows].astype(np.float32), check_input=False)
        else:
            guess[rows] = model if isinstance(model, float) else model.predict(x[rows])
    return guess
