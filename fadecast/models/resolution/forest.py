"""The default classifier: a forest, chosen and calibrated on parts that it has not seen."""

from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from fadecast.models.resolution.folds import group_folds

TREES = 200
TRIAL_TREES = 40
# Fully grown random trees keep a resolution that was seen only a few times. Where decisions follow thresholds, or
# are noisy, a smoother forest does better, and takes over if it cuts the held-out loss to CLEAR_GAIN.
FORESTS = (
    ExtraTreesClassifier(max_features=0.5),
    RandomForestClassifier(max_features=0.5, min_samples_leaf=2),
    ExtraTreesClassifier(max_features=1.0, min_samples_leaf=4),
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
        groups = np.arange(len(labels)) if groups is None else groups
        tried = np.sort(np.random.default_rng(0).permutation(len(labels))[:MOST_TRIAL_CASES])
        kinds = range(len(FORESTS))
        best, *smoother = (self._trial(features[tried], codes[tried], groups[tried], kind) for kind in kinds)
        if min(smoother).loss < CLEAR_GAIN * best.loss:
            best = min(smoother)
        self.calibration_ = best.calibration
        self.forest_ = _fit_forest(features, codes, groups, best.kind, TREES)
        self.feature_importances_ = self.forest_.feature_importances_
        self._steps = [self._steps_toward(code) for code in range(len(self.classes_))]
        return self

    def predict_proba(self, features: NDArray) -> NDArray:
        return self.calibration_.apply(self.forest_.predict_proba(features))

    def predict(self, features: NDArray) -> NDArray:
        return self.classes_[self.predict_proba(features).argmax(axis=1)]

    def contributions(self, features: NDArray) -> NDArray:
        """How far each feature moved the vote for each class along the trees' paths: (cases, classes, features)."""
        paths, _ = self.forest_.decision_path(features)
        return np.stack([(paths @ steps).toarray() for steps in self._steps], axis=1)

    def _trial(self, features: NDArray, codes: NDArray, groups: NDArray, kind: int) -> Trial:
        """The held-out Brier score of one kind of forest, under its likeliest calibration."""
        votes = np.zeros((len(codes), len(self.classes_)))
        for held in group_folds(groups, 5):
            forest = _fit_forest(features[~held], codes[~held], groups[~held], kind, TRIAL_TREES)
            votes[np.ix_(held, forest.classes_)] = forest.predict_proba(features[held])
        truth = np.eye(len(self.classes_), dtype=bool)[codes]
        choices = map(Calibration._make, product(SHARPNESS, SLIPS))
        calibration = max(choices, key=lambda choice: np.log(choice.apply(votes)[truth]).sum())
        return Trial(((calibration.apply(votes) - truth) ** 2).mean(), calibration, kind)

    def _steps_toward(self, code: int) -> sparse.csr_array:
        """For each node of each tree, the change in the class's vote on entering it, under its parent's feature."""
        changes, split_on = [], []
        for tree in (estimator.tree_ for estimator in self.forest_.estimators_):
            splits = np.flatnonzero(tree.children_left >= 0)
            parent = np.zeros(tree.node_count, int)
            parent[tree.children_left[splits]] = parent[tree.children_right[splits]] = splits
            changes.append((tree.value[:, 0, code] - tree.value[parent, 0, code]) / TREES)
            split_on.append(np.maximum(tree.feature[parent], 0))
        change = np.concatenate(changes)
        shape = (len(change), self.forest_.n_features_in_)
        return sparse.csr_array((change, (np.arange(len(change)), np.concatenate(split_on))), shape)


def _fit_forest(
    features: NDArray, codes: NDArray, groups: NDArray, kind: int, trees: int
) -> ExtraTreesClassifier | RandomForestClassifier:
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    forest = clone(FORESTS[kind]).set_params(n_estimators=trees, random_state=0)
    return forest.fit(features, codes, sample_weight=1 / sizes[group])
