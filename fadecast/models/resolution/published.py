"""The published classifier: scaling, Pearson elimination, principal components and a decision tree.

From "A New Hybrid Approach for Identifying Obsolescence Features: Applied to Railway Signaling Infrastructure".
Every step, the search for α and ℓ included, is fitted on the training cases alone.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import svd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.extmath import svd_flip

from fadecast.models.resolution.folds import group_folds

PAPER_ALPHA, PAPER_COMPONENTS = 0.15, 7
ALPHAS = (0.15, 0.3, 0.5, 0.7, 0.9, 1.0)
COMPONENTS = (2, 3, 5, 7, 10)


def eliminate(correlation: NDArray, alpha: float) -> list[int]:
    """The features left when, while a pair correlates above α, the one more correlated with the rest is dropped."""
    strength = np.minimum(np.abs(correlation - np.eye(len(correlation))), 1)
    kept = list(range(len(strength)))
    while (among := strength[np.ix_(kept, kept)]).max() > alpha:
        pair = np.unravel_index(among.argmax(), among.shape)
        del kept[max(pair, key=lambda feature: (among[feature].sum(), feature))]
    return kept


class PcaTree(ClassifierMixin, BaseEstimator):
    """`alpha` and `components` (the paper's α and ℓ) are searched by cross-validation where they are None."""

    def __init__(self, alpha: float | None = None, components: int | None = None) -> None:
        self.alpha = alpha
        self.components = components

    def fit(self, features: NDArray, labels: NDArray, groups: NDArray | None = None) -> Self:
        """`features` has shape (cases, features). The search keeps cases of one group on the same side."""
        self.alpha_, self.components_ = self._search(features, labels, groups)
        self._fit_scale(features)
        scaled = self._scale(features)
        self.kept_ = _kept(scaled, self.alpha_)
        self.centre_, axes = _principal_axes(scaled[:, self.kept_])
        self.axes_ = axes[: self.components_]
        self.tree_ = _fit_tree(self._project(features), labels)
        self.classes_ = self.tree_.classes_
        # A component's squared loadings sum to 1, so they share out its Gini importance.
        self.feature_importances_ = np.zeros(features.shape[1])
        self.feature_importances_[self.kept_] = self.tree_.feature_importances_ @ self.axes_**2
        return self

    def predict_proba(self, features: NDArray) -> NDArray:
        return self.tree_.predict_proba(self._project(features))

    def predict(self, features: NDArray) -> NDArray:
        return self.tree_.predict(self._project(features))

    def _fit_scale(self, features: NDArray) -> None:
        """Yes/no features scale by the paper's 1 + 4(x − mean)/σ, and the others by their range. Both end in 1 to 5."""
        yes_no = np.array([len(np.unique(column)) <= 3 for column in features.T], bool)  # the third value is unknown
        self.origin_ = np.where(yes_no, features.mean(axis=0), features.min(axis=0))
        unit = np.where(yes_no, features.std(axis=0), np.ptp(features, axis=0))
        self.unit_ = np.where(unit > 1e-12, unit, 1.0)

    def _scale(self, features: NDArray) -> NDArray:
        return np.clip(1 + 4 * (features - self.origin_) / self.unit_, 1, 5)

    def _project(self, features: NDArray) -> NDArray:
        return (self._scale(features)[:, self.kept_] - self.centre_) @ self.axes_.T

    def _search(self, features: NDArray, labels: NDArray, groups: NDArray | None) -> tuple[float, int]:
        alphas = ALPHAS if self.alpha is None else (self.alpha,)
        sizes = COMPONENTS if self.components is None else (self.components,)
        grid = [(alpha, size) for size in sizes for alpha in alphas]
        if len(grid) == 1:
            return grid[0]
        right: Counter[tuple[float, int]] = Counter()
        for held in group_folds(np.arange(len(labels)) if groups is None else groups, 3):
            right.update(PcaTree()._count_right(features, labels, held, alphas, sizes))
        return max(grid, key=right.__getitem__)

    def _count_right(
        self, features: NDArray, labels: NDArray, held: NDArray, alphas: Sequence[float], sizes: Sequence[int]
    ) -> dict[tuple[float, int], int]:
        """The held cases that each setting gets right. Settings that come to the same components share one tree."""
        self._fit_scale(features[~held])
        scaled = self._scale(features)

        @cache
        def projected(kept: tuple[int, ...]) -> NDArray:
            centre, axes = _principal_axes(scaled[~held][:, kept])
            return (scaled[:, kept] - centre) @ axes.T

        @cache
        def right(kept: tuple[int, ...], size: int) -> int:
            points = projected(kept)[:, :size]
            return int((_fit_tree(points[~held], labels[~held]).predict(points[held]) == labels[held]).sum())

        kept_at = {alpha: tuple(_kept(scaled[~held], alpha)) for alpha in alphas}
        return {(alpha, size): right(kept, min(size, len(kept))) for alpha, kept in kept_at.items() for size in sizes}


def _kept(scaled: NDArray, alpha: float) -> NDArray:
    """The features that vary and outlive the elimination. Where none varies, the first stands in."""
    varying = np.flatnonzero(scaled.std(axis=0) > 1e-12)
    if not len(varying):
        return np.zeros(1, int)
    return varying[eliminate(np.atleast_2d(np.corrcoef(scaled[:, varying].T)), alpha)]


def _principal_axes(points: NDArray) -> tuple[NDArray, NDArray]:
    """The centre, and a row for each axis, the widest first."""
    centre = points.mean(axis=0)
    _, _, axes = svd(points - centre, full_matrices=False)
    return centre, svd_flip(None, axes, u_based_decision=False)[1]


def _fit_tree(points: NDArray, labels: NDArray) -> DecisionTreeClassifier:
    with config_context(skip_parameter_validation=True):
        return DecisionTreeClassifier(random_state=0).fit(points.astype(np.float32), labels, check_input=False)
