"""The paper's learners and their grids, and the search that each subset gets."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import ParameterGrid, train_test_split
from sklearn.tree import DecisionTreeRegressor

from fadecast.models.features import Floats

_NETWORK_GRID = {"units": [32, 64], "optimizer": ["Adam", "NAdam", "RMSprop"], "dropout": [0, 0.01, 0.1]}
GRIDS: dict[str, dict[str, Any]] = {
    "tree": {
        "max_depth": [None, 2, 4, 6, 8],
        "min_samples_split": [2, 4, 6, 8],
        "min_samples_leaf": [2, 3, 4, 5],
        "max_leaf_nodes": [None, 20, 40, 60],
    },
    "forest": {
        "min_samples_split": [2, 3, 4, 5],
        "n_estimators": [100, 150, 200],
        "max_features": [None, "sqrt", "log2"],
    },
    "boosting": {
        "learning_rate": [0.01, 0.1, 0.2],
        "subsample": [0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
        "n_estimators": [100, 200, 300, 400, 500],
        "max_depth": [2, 4, 6, 8, 10],
    },
    "dnn": _NETWORK_GRID,
    "rnn": _NETWORK_GRID,
    "naive": {},
}
LEAST_TO_LEARN = 5
LEAST_TO_SEARCH = 20
VALIDATION_SHARE = 0.2


def mean_relative_error(truth: Floats, guess: Floats) -> float:
    return float(np.mean(np.abs(guess - truth) / np.maximum(np.abs(truth), 1e-9)))


def make_learner(name: str, seed: int) -> BaseEstimator:
    if name in ("dnn", "rnn"):
        from fadecast.models.ltb.published.networks import NetworkRegressor

        return NetworkRegressor(recurrent=name == "rnn", random_state=seed)
    if name == "naive":
        return DummyRegressor()
    learners = {"tree": DecisionTreeRegressor, "forest": RandomForestRegressor, "boosting": GradientBoostingRegressor}
    return learners[name](random_state=seed)


def fit_subset(learner: BaseEstimator, grid: dict[str, Any], x: Floats, y: Floats, seed: int) -> BaseEstimator | float:
    """The learner with its best settings for this subset, or just the mean where there is nothing to learn."""
    if isinstance(learner, DummyRegressor) or len(y) < LEAST_TO_LEARN or np.ptp(y) == 0 or not np.ptp(x, axis=0).any():
        return float(y.mean())
    best: dict[str, Any] = {}
    if grid and len(y) >= LEAST_TO_SEARCH:
        x_fit, x_check, y_fit, y_check = train_test_split(x, y, test_size=VALIDATION_SHARE, random_state=seed)
        trials = _trials(learner, grid, x_fit, y_fit, x_check)
        best, _ = min(trials, key=lambda trial: mean_relative_error(y_check, trial[1]))
    return clone(learner).set_params(**best).fit(x, y)


def _trials(
    learner: BaseEstimator, grid: dict[str, Any], x: Floats, y: Floats, x_check: Floats
) -> Iterator[tuple[dict[str, Any], Floats]]:
    """Each setting with its predictions. A smaller ensemble is the start of the largest, so one fit serves them all."""
    sizes = grid.get("n_estimators")
    for setting in ParameterGrid(grid | {"n_estimators": [max(sizes)]} if sizes else grid):
        model = clone(learner).set_params(**setting).fit(x, y)
        if not sizes:
            yield setting, model.predict(x_check)
            continue
        if isinstance(model, GradientBoostingRegressor):
            stages = np.array(list(model.staged_predict(x_check)))
        else:
            votes = np.array([tree.predict(x_check.astype(np.float32), check_input=False) for tree in model])
            stages = votes.cumsum(axis=0) / np.arange(1, len(votes) + 1)[:, None]
        for size in sizes:
            yield setting | {"n_estimators": size}, stages[size - 1]
