"""A forest of scikit-learn's trees, without the checks and copies that outweigh growing a small tree."""

from typing import Literal, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.tree import DecisionTreeRegressor

from fadecast.models.features import Floats

BATCH = 25  # trees that share one random generator, so that the number of cores cannot change a forest
LEAST_CELLS_FOR_THREADS = 5000  # a smaller tree spends its time in Python, where threads only get in each other's way


class Forest(RegressorMixin, BaseEstimator):
    """A random forest, or with `extra` one of extremely randomised trees, which all see every row.

    It classifies too: on a column of ones and zeros for each class, the squared error is Gini's impurity.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        max_features: Literal["sqrt", "log2"] | float | None = None,
        extra: bool = False,
        random_state: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.extra = extra
        self.random_state = random_state

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Self:
        """`y` has shape (rows,) or (rows, outputs)."""
        x, firsts = np.asfortranarray(X, np.float32), range(0, self.n_estimators, BATCH)
        if x.size >= LEAST_CELLS_FOR_THREADS:
            batches = Parallel(-1, prefer="threads")(delayed(self._grow)(x, y, sample_weight, one) for one in firsts)
        else:
            batches = [self._grow(x, y, sample_weight, first) for first in firsts]
        self.trees_: list[DecisionTreeRegressor] = [tree for batch in batches for tree in batch]
        self._output_shape = y.shape[1:]
        return self

    def predict(self, X: Floats) -> Floats:
        x = np.ascontiguousarray(X, np.float32)
        total = sum(model.tree_.predict(x) for model in self.trees_)
        return np.reshape(total, (len(x), *self._output_shape)) / len(self.trees_)

    @property
    def feature_importances_(self) -> Floats:
        """They sum to 1, unless no tree has a split."""
        total = np.sum([model.tree_.compute_feature_importances() for model in self.trees_], axis=0)
        return total / (total.sum() or 1)

    def _grow(self, x: np.ndarray, y: Floats, weights: Floats | None, first: int) -> list[DecisionTreeRegressor]:
        random = np.random.RandomState([self.random_state, first])
        settings = {name: getattr(self, name) for name in ("min_samples_split", "min_samples_leaf", "max_features")}
        trees = []
        with config_context(skip_parameter_validation=True, assume_finite=True):
            for _ in range(min(BATCH, self.n_estimators - first)):
                counted = weights
                if not self.extra:
                    draws = np.bincount(random.randint(len(y), size=len(y)), minlength=len(y)).astype(float)
                    counted = draws if weights is None else draws * weights
                tree = DecisionTreeRegressor(
                    **settings, splitter="random" if self.extra else "best", random_state=random
                )
                trees.append(tree.fit(x, y, sample_weight=counted, check_input=False))
        return trees
