"""The default classifier: a forest, chosen and calibrated on parts that it has not seen."""

from functools import cached_property
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from fadecast.models.forest import Forest
from fadecast.models.resolution.folds import group_folds

TREES = 200
TRIAL_TREES = 40
# Fully grown random trees keep a resolution that was seen only a few times. Where decisions follow thresholds, or
# are noisy, a smoother forest does better, and takes over if it cuts the held-out loss to CLEAR_GAIN.
FORESTS = (
    Forest(max_features=0.5, extra=True),
    Forest(max_features=0.5, min_samples_leaf=2),
    Forest(min_samples_leaf=4, extra=True),
)
CLEAR_GAIN = 0.95
SHARPNESS = (0.4, 0.55, 0.7, 0.85, 1.0, 1.2, 1.4, 1.7, 2.0, 3.0, 4.5)
SLIPS = (0.0, 0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.45)
VOTE_FLOOR = 0.01
MOST_TRIAL_CASES = 2000


class Calibration(NamedTuple):
    sharpness: float
    slip: float  # the share of decisions that no feature explains

    def apply(self, votes: NDArray) -> NDArray:
        odds = (votes + VOTE_FLOOR) ** self.sharpness
        return (1 - self.slip) * odds / odds.sum(axis=1, keepdims=True) + self.slip / votes.shape[1]


class Trial(NamedTuple):
    loss: float
    calibration: Calibration
    kind: int


class CalibratedForest(ClassifierMixin, BaseEstimator):
    def fit(self, features: NDArray, labels: NDArray, groups: NDArray | None = None) -> Self:
        """`features` has shape (cases, features). The cases of one group share one vote, and one side of each split."""
        self.classes_, codes = np.unique(labels, return_inverse=True)
        truth = np.eye(len(self.classes_))[codes]
        groups = np.arange(len(labels)) if groups is None else groups
        tried = np.sort(np.random.default_rng(0).permutation(len(labels))[:MOST_TRIAL_CASES])
        kinds = range(len(FORESTS))
        best, *smoother = (self._trial(features[tried], truth[tried], groups[tried], kind) for kind in kinds)
        if min(smoother).loss < CLEAR_GAIN * best.loss:
            best = min(smoother)
        self.calibration_ = best.calibration
        self.forest_ = _fit_forest(features, truth, groups, best.kind, TREES)
        self.feature_importances_ = self.forest_.feature_importances_
        return self

    def predict_proba(self, features: NDArray) -> NDArray:
        return self.calibration_.apply(self.forest_.predict(features))

    def predict(self, features: NDArray) -> NDArray:
        return self.classes_[self.predict_proba(features).argmax(axis=1)]

    def contributions(self, features: NDArray) -> NDArray:
        """How far each feature moved the vote for each class along the trees' paths: (cases, classes, features)."""
        x = np.ascontiguousarray(features, np.float32)
        paths = sparse.hstack([model.tree_.decision_path(x) for model in self.forest_.trees_], format="csr")
        return np.stack([(paths @ steps).toarray() for steps in self._steps], axis=1)

    @staticmethod
    def _trial(features: NDArray, truth: NDArray, groups: NDArray, kind: int) -> Trial:
        """The held-out Brier score of one kind of forest, under its likeliest calibration."""
        votes, is_true = np.zeros_like(truth), truth > 0
        for held in group_folds(groups, 5):
            forest = _fit_forest(features[~held], truth[~held], groups[~held], kind, TRIAL_TREES)
            votes[held] = forest.predict(features[held])
        choices = map(Calibration._make, product(SHARPNESS, SLIPS))
        calibration = max(choices, key=lambda choice: np.log(choice.apply(votes)[is_true]).sum())
        return Trial(((calibration.apply(votes) - truth) ** 2).mean(), calibration, kind)

    @cached_property
    def _steps(self) -> list[sparse.csr_array]:
        """For each class and each node of each tree, the change in the vote on entering it, by its parent's feature."""
        changes, split_on = [], []
        for tree in (model.tree_ for model in self.forest_.trees_):
            splits = np.flatnonzero(tree.children_left >= 0)
            parent = np.zeros(tree.node_count, int)
            parent[tree.children_left[splits]] = parent[tree.children_right[splits]] = splits
            changes.append((tree.value[:, :, 0] - tree.value[parent, :, 0]) / TREES)
            split_on.append(np.maximum(tree.feature[parent], 0))
        features = np.concatenate(split_on)
        places, shape = (np.arange(len(features)), features), (len(features), len(self.feature_importances_))
        return [sparse.csr_array((change, places), shape) for change in np.concatenate(changes).T]


def _fit_forest(features: NDArray, truth: NDArray, groups: NDArray, kind: int, trees: int) -> Forest:
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    forest: Forest = clone(FORESTS[kind]).set_params(n_estimators=trees)
    return forest.fit(features, truth, 1 / sizes[group] if sizes.max() > 1 else None)
