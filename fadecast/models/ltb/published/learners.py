"""The paper's learners and their grids, and the search that each subset gets."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.model_selection import ParameterGrid, train_test_split
from sklearn.tree import DecisionTreeRegressor

from fadecast.models.features import Floats, Ints
from fadecast.models.forest import Forest
from fadecast.models.ltb.published.trees import GrownTree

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
MOST_SEARCHES = 20  # with more subsets of that size, most are too small for a search of their own to tell much
SHARED_SEARCHES = 6
VALIDATION_SHARE = 0.2
MOST_FOREST_TRIAL_ROWS = 500  # a forest's grid sets no size of tree, so a sample can choose from it


def mean_relative_error(truth: Floats, guess: Floats) -> float:
    return float(np.mean(np.abs(guess - truth) / np.maximum(np.abs(truth), 1e-9)))


def make_learner(name: str, seed: int) -> BaseEstimator:
    if name in ("dnn", "rnn"):
        from fadecast.models.ltb.published.networks import NetworkRegressor

        return NetworkRegressor(recurrent=name == "rnn", random_state=seed)
    if name == "naive":
        return DummyRegressor()
    learners = {"tree": DecisionTreeRegressor, "forest": Forest, "boosting": GradientBoostingRegressor}
    return learners[name](random_state=seed)


def fit_subsets(
    learner: BaseEstimator, grid: dict[str, Any], x: Floats, y: Floats, subsets: list[Ints], seed: int
) -> list[BaseEstimator | float]:
    """For each subset, the learner with its best settings, or just the mean where there is nothing to learn.

    Of very many subsets only the largest search the grid. The rest take the settings that served those best together.
    """
    learns = [_can_learn(learner, x[rows], y[rows]) for rows in subsets]
    large = [place for place, rows in enumerate(subsets) if grid and learns[place] and len(rows) >= LEAST_TO_SEARCH]
    searched = large
    if len(large) > MOST_SEARCHES and not isinstance(learner, DecisionTreeRegressor):  # whose search is quick
        searched = sorted(large, key=lambda place: -len(subsets[place]))[:SHARED_SEARCHES]
    settings: list[dict[str, Any]] = []
    errors = {}
    for place in searched:
        settings, errors[place] = _search(learner, grid, x[subsets[place]], y[subsets[place]], seed)
    together = sum(errors.values())
    best = {place: settings[np.argmin(errors.get(place, together))] for place in large}
    return [
        clone(learner).set_params(**best.get(place, {})).fit(x[rows], y[rows])
        if learns[place]
        else float(y[rows].mean())
        for place, rows in enumerate(subsets)
    ]


def _can_learn(learner: BaseEstimator, x: Floats, y: Floats) -> bool:
    if isinstance(learner, DummyRegressor) or len(y) < LEAST_TO_LEARN:
        return False
    return bool(np.ptp(y) and np.ptp(x, axis=0).any())


def _search(
    learner: BaseEstimator, grid: dict[str, Any], x: Floats, y: Floats, seed: int
) -> tuple[list[dict[str, Any]], Floats]:
    """The grid's settings, always in one order, and their errors on rows that were held out."""
    x_fit, x_check, y_fit, y_check = train_test_split(x, y, test_size=VALIDATION_SHARE, random_state=seed)
    tried = slice(MOST_FOREST_TRIAL_ROWS if isinstance(learner, Forest) else None)
    settings, guesses = zip(*_trials(learner, grid, x_fit[tried], y_fit[tried], x_check), strict=True)
    return list(settings), np.array([mean_relative_error(y_check, guess) for guess in guesses])


def _trials(
    learner: BaseEstimator, grid: dict[str, Any], x: Floats, y: Floats, x_check: Floats
) -> Iterator[tuple[dict[str, Any], Floats]]:
    """Each setting with its predictions. Settings that only cut a model short are read from one fit of the whole."""
    cutting, read = _CUTS.get(type(learner), ((), _read_whole))
    cuts = {name: values for name, values in grid.items() if name in cutting}
    whole = {"n_estimators": max(cuts["n_estimators"])} if "n_estimators" in cuts else {}
    for setting in ParameterGrid({name: values for name, values in grid.items() if name not in cuts}):
        predict = read(clone(learner).set_params(**setting, **whole).fit(x, y), x_check)
        for cut in ParameterGrid(cuts):
            yield setting | cut, predict(**cut)


def _read_whole(model: BaseEstimator, x: Floats) -> Callable[..., Floats]:
    return lambda: model.predict(x)


def _read_tree(model: DecisionTreeRegressor, x: Floats) -> Callable[..., Floats]:
    return GrownTree(model, x).predict


def _read_forest(model: Forest, x: Floats) -> Callable[..., Floats]:
    trees = [GrownTree(tree, x) for tree in model.trees_]
    votes = cache(lambda least: np.array([tree.predict(least) for tree in trees]))
    return lambda n_estimators=None, min_samples_split=2: votes(min_samples_split)[:n_estimators].mean(axis=0)


def _read_boosting(model: GradientBoostingRegressor, x: Floats) -> Callable[..., Floats]:
    stages = list(model.staged_predict(x))
    return lambda n_estimators=model.n_estimators: stages[n_estimators - 1]


# For each learner, the settings that only cut it short, and how to read its predictions under them.
_CUTS: dict[type, tuple[tuple[str, ...], Callable[..., Callable[..., Floats]]]] = {
    DecisionTreeRegressor: (("min_samples_split", "max_depth", "max_leaf_nodes"), _read_tree),
    Forest: (("n_estimators", "min_samples_split"), _read_forest),
    GradientBoostingRegressor: (("n_estimators",), _read_boosting),
}
