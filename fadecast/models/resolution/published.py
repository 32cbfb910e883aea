"""The published classifier: scaling, Pearson elimination, principal components and a decision tree.

From "A New Hybrid Approach for Identifying Obsolescence Features: Applied to Railway Signaling Infrastructure".
Every step, the search for α and ℓ included, is fitted on the training cases alone.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.tree import DecisionTreeClassifier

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
        varying = np.flatnonzero(scaled.std(axis=0) > 1e-12)
        self.feature_importances_ = np.zeros(features.shape[1])
        self.tree_ = DecisionTreeClassifier(random_state=0)
        self.pca_ = None
        if len(varying):
            self.kept_ = varying[eliminate(np.atleast_2d(np.corrcoef(scaled[:, varying].T)), self.alpha_)]
            size = min(self.components_, len(self.kept_), len(labels))
            self.pca_ = PCA(size, svd_solver="full").fit(scaled[:, self.kept_])
        self.classes_ = self.tree_.fit(self._project(features), labels).classes_
        if self.pca_ is not None:
            # A component's squared loadings sum to 1, so they share out its Gini importance.
            self.feature_importances_[self.kept_] = self.tree_.feature_importances_ @ self.pca_.components_**2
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
        if self.pca_ is None:
            return np.zeros((len(features), 1))
        return self.pca_.transform(self._scale(features)[:, self.kept_])

    def _search(self, features: NDArray, labels: NDArray, groups: NDArray | None) -> tuple[float, int]:
        alphas = ALPHAS if self.alpha is None else (self.alpha,)
        sizes = COMPONENTS if self.components is None else (self.components,)
        grid = [(alpha, size) for size in sizes for alpha in alphas]
        if len(grid) == 1:
            return grid[0]
        folds = group_folds(np.arange(len(labels)) if groups is None else groups, 3)

        def right(settings: tuple[float, int]) -> int:
            return sum(
                (PcaTree(*settings).fit(features[~held], labels[~held]).predict(features[held]) == labels[held]).sum()
                for held in folds
            )

        return max(grid, key=right)
