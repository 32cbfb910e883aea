from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import ParameterGrid
from sklearn.utils.estimator_checks import check_estimator

from fadecast.models.forest import Forest
from fadecast.models.ltb.published import learners
from fadecast.models.ltb.published.selection import (
    AdsRegressor,
    KMeansRegressor,
    PlainRegressor,
    choose_k,
    cover,
    diameter,
)
from tests.conftest import need


def clusters(seed, rows=200):
    random = np.random.default_rng(seed)
    group = random.integers(8, size=rows)
    return np.eye(8)[group] + random.normal(0, 0.01, (rows, 8)), 2.0 + group


@pytest.mark.parametrize(
    "estimator", [PlainRegressor("tree", {}), KMeansRegressor("tree", {}, k=2), AdsRegressor("tree", {}, epsilon=0.5)]
)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator, on_skip=None)


@given(seed=st.integers(0, 1000), share=st.floats(0.01, 1))
def test_diameter_and_cover_agree_with_the_full_distance_matrix(seed, share):
    x = np.random.default_rng(seed).normal(size=(600, 1 + seed % 9)).round(1)
    assert diameter(x) == pytest.approx(pdist(x).max())
    radius = share * diameter(x) + 1e-4 / 3
    centres, subsets = cover(x, radius)
    within = cdist(centres, x) <= radius
    assert within.any(axis=0).all()
    assert (pdist(centres) > radius).all()
    assert [rows.tolist() for rows in subsets] == [np.flatnonzero(row).tolist() for row in within]


def test_k_is_the_first_whose_gain_is_under_six_percent_of_the_first_gain():
    assert choose_k({1: 1.0, 2: 0.5, 3: 0.3, 4: 0.26, 5: 0.24, 6: 0.0}.get) == 5
    assert choose_k(lambda k: 0.1) == 1


def test_ads_lets_even_the_naive_learner_follow_clusters():
    (x, y), (x_new, y_new) = clusters(0), clusters(1)
    plain, ads = (model("naive").fit(x, y).predict(x_new) for model in (PlainRegressor, AdsRegressor))
    assert learners.mean_relative_error(y_new, plain) > 0.3
    assert ads == pytest.approx(y_new)


def test_only_subsets_with_something_to_learn_get_a_search(monkeypatch):
    searched, trials = [], learners._trials
    monkeypatch.setattr(learners, "_trials", lambda *given: searched.append(len(given[3])) or trials(*given))
    x = np.concatenate([np.linspace(0, 1, 40), np.linspace(50, 51, 40), np.linspace(100, 101, 8)])[:, None]
    y = np.concatenate([1 + x[:40, 0], np.full(40, 7.0), x[80:, 0]])
    model = AdsRegressor("tree", {"max_depth": [1, 6]}, epsilon=0.1).fit(x, y)
    assert searched == [32]
    assert model.models_[0].max_depth == 6
    assert model.models_[1] == 7


@pytest.mark.parametrize("name", ["forest", "boosting"])
def test_the_start_of_a_large_ensemble_is_the_small_ensemble(name):
    x, y = clusters(2, 40)
    learner, grid = learners.make_learner(name, 0), {"n_estimators": [3, 8]}
    for setting, guess in learners._trials(learner, grid, x, y, x + 0.3):
        assert guess == pytest.approx(clone(learner).set_params(**setting).fit(x, y).predict(x + 0.3))


def slope(seed, rows):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4))
    return x, 9 + x[:, 0] * x[:, 1] + x[:, 2] + random.normal(0, 0.3, rows)


def test_a_tree_cut_short_is_the_tree_grown_with_those_limits():
    x, y = slope(0, 300)
    learner = learners.make_learner("tree", 0)
    trials = list(learners._trials(learner, learners.GRIDS["tree"], x, y, x))
    assert len(trials) == 320
    for setting, guess in trials:
        assert guess == pytest.approx(clone(learner).set_params(**setting).fit(x, y).predict(x)), setting


@pytest.mark.parametrize("setting", [{"max_features": None}, {"max_features": "sqrt", "min_samples_split": 30}])
def test_the_forest_agrees_with_scikit_learns_as_well_as_that_does_with_itself(setting):
    (x, y), (x_new, _) = slope(1, 200), slope(2, 200)
    theirs, reseeded = (RandomForestRegressor(**setting, random_state=seed).fit(x, y).predict(x_new) for seed in (0, 1))
    ours = Forest(**setting).fit(x, y).predict(x_new)
    assert np.std(ours - theirs) < 1.3 * np.std(reseeded - theirs)


def test_another_learner_on_the_same_division_is_that_learner_fitted_anew():
    x, y = slope(3, 120)
    shared = KMeansRegressor("naive").fit(x, y).with_learner("tree", x, y)
    assert shared.predict(x) == pytest.approx(KMeansRegressor("tree").fit(x, y).predict(x))


@pytest.mark.parametrize(
    ("name", "settings"), [("tree", 320), ("forest", 36), ("boosting", 450), ("dnn", 18), ("rnn", 18)]
)
def test_each_learner_learns_at_both_corners_of_its_grid(name, settings):
    if name in ("dnn", "rnn"):
        need(find_spec("torch"), "torch")
    grid = ParameterGrid(learners.GRIDS[name])
    assert len(grid) == settings
    (x, y), (x_new, y_new) = clusters(3), clusters(4)
    corners = [{key: [value] for key, value in grid[place].items()} for place in (0, settings - 1)]
    errors = [learners.mean_relative_error(y_new, PlainRegressor(name, c).fit(x, y).predict(x_new)) for c in corners]
    assert min(errors) < 0.05
    assert max(errors) < 0.4


def test_of_very_many_subsets_only_the_largest_search_and_the_rest_take_their_best(monkeypatch):
    x = np.random.default_rng(4).uniform(1, 9, (900, 1))
    searched, search = [], learners._search
    monkeypatch.setattr(learners, "_search", lambda *given: searched.append(len(given[3])) or search(*given))
    subsets = [np.arange(25 * place, 25 * place + 30 + place) for place in range(30)]
    grid = {"n_estimators": [3], "min_samples_split": [100, 3]}
    models = learners.fit_subsets(learners.make_learner("forest", 0), grid, x, x[:, 0], subsets, 0)
    assert searched == [59, 58, 57, 56, 55, 54]
    assert {model.min_samples_split for model in models} == {3}
