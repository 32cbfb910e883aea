import json

import numpy as np
import polars as pl
import pytest

from benchmarks.light_accuracy import protocol
from fadecast.api.light_evaluate import evaluate_light
from fadecast.errors import InputError
from fadecast.models.light import backtest, generic, roots
from fadecast.models.light.evaluation import Evaluation
from fadecast.models.light.history import History
from fadecast.models.light.model import LightModel, builtin_model
from fadecast.models.light.simulator import simulate_fleet, simulate_protocol
from fadecast.models.light.training import spacing, train_model


def paths(units, hours, output, **columns):
    hours = np.tile(np.asarray(hours, float), units)
    ids = np.repeat(np.arange(units), len(hours) // units)
    return History.of({"device_id": ids, "hours": hours, "relative_output": output(hours), **columns})


def scores(model, history):
    evaluation = Evaluation()
    evaluation.add(model, history)
    return {score[:3]: score.value for score in evaluation.scores()}


def test_on_the_papers_protocol_roots_meet_its_limit_and_the_default_its_horizon():
    worst_error, _, default_periods = protocol(seed=0)
    assert worst_error < 0.03
    assert default_periods > 6


def test_groups_pair_the_halves_of_the_two_tests_and_leave_outliers_out():
    b, c = simulate_protocol("B"), simulate_protocol("C")
    history = History.of({name: np.concatenate([b[name], c[name]]) for name in b})
    departures = np.tile(np.linspace(-1, 1, 14), 2)
    departures[13] = 50
    b1, b2, c1, c2 = {*range(7)}, {*range(6, 13)}, {*range(14, 21)}, {*range(21, 28)}
    groups = [set(np.flatnonzero(units)) for units in roots.group_units(history, departures)]
    assert groups == [b1 | c1, b2 | c2, b1 | c2, b2 | c1]


def test_default_forecast_beats_the_baselines_and_is_calibrated_on_unseen_devices(trained):
    found = scores(trained, History.of(simulate_fleet(100, 40, seed=5, drop_share=0).readings))
    default, published, last = (found["mean_error", method, "1-6"] for method in ("default", "asm", "last_value"))
    assert default < published < last
    assert 0.85 < found["coverage_90", "default", "1-6"] < 0.95
    assert found["promises_kept", "default", ""] > 0.85


def test_backtest_cannot_see_the_future(trained):
    history, changed = (History.of(simulate_fleet(3, 20).readings) for _ in range(2))
    changed.rows[changed.ranks > 10, 3] = 0.5
    origins, targets = np.array([10, 30]), np.array([15, 39])

    def forecasts(past):
        filtered = backtest.filter_forecasts(
            trained.packed, past, backtest.states(trained.packed, past), origins, targets
        )
        return backtest.blended(
            trained.packed, filtered, backtest.asm_forecasts(trained.packed, past, origins, targets)
        )

    np.testing.assert_array_equal(forecasts(history), forecasts(changed))


def test_training_recovers_the_simulators_physics(trained):
    assert trained.wear.activation_ev == pytest.approx(0.35, abs=0.12)
    assert trained.wear.current_power == pytest.approx(1.5, abs=0.8)  # the currents are only 300 to 400 mA


@pytest.mark.parametrize(
    "output", [np.ones_like, lambda hours: 1 + hours / 5_000, lambda hours: np.maximum(1 - hours / 500, 0)]
)
def test_flat_rising_and_dying_histories_without_stress_train(output):
    history = paths(4, 168 * np.arange(8), output)
    model = train_model(history)
    assert model.temperature_c is model.current_ma is None
    assert scores(model, history)["mean_error", "default", "1-6"] < 0.04


def test_history_too_short_is_refused():
    with pytest.raises(InputError, match="2 devices with 3 measurements"):
        train_model(paths(5, [0, 100], np.ones_like))
    with pytest.raises(InputError, match="two different hours"):
        train_model(paths(5, [0], np.ones_like))


def test_uneven_schedule_keeps_every_point_and_a_dense_one_is_averaged():
    uneven = paths(3, [0, 6, 12, 24, 48, 96, 156, 230, 324, 479, 635], np.ones_like)
    assert len(uneven.averaged(*spacing(uneven)).rows) == 33
    dense = paths(2, np.arange(0, 1_680, 0.25), lambda hours: 1 - hours / 1e4)
    weekly = dense.averaged(*spacing(dense, 168))
    np.testing.assert_allclose(weekly.hours[:10], 168 * np.arange(10) + 83.875)
    np.testing.assert_allclose(weekly.rows[:, 3], 1 - weekly.hours / 1e4)


def test_sample_keeps_the_few_old_devices_among_many_young_ones():
    fleet = paths(250, 168 * np.arange(40), np.ones_like)
    sample = fleet.only((fleet.units < 10) | (fleet.ranks < 8)).sample(600)
    assert len(sample.rows) <= 600
    assert (np.diff(sample.starts) == 40).sum() >= 5


def test_model_file_is_small_and_its_version_follows_its_content(trained):
    text = trained.to_json()
    assert len(text) < 8_000
    again = LightModel.from_json(b"\xef\xbb\xbf" + json.dumps(json.loads(text), indent=2).encode())
    assert again.version == trained.version
    np.testing.assert_array_equal(again.packed, trained.packed)
    assert LightModel.from_json(json.dumps(json.loads(text) | {"pc_limit": 0.5}).encode()).version != trained.version


@pytest.mark.parametrize(
    "change",
    [{"format": 3}, {"roots": [[0.0] * 28]}, {"period_hours": 0}, {"pc_limit": float("nan")}, {"shape": [[5, 0, 0]]}],
)
def test_damaged_model_is_refused_with_its_field(change):
    with pytest.raises(InputError, match=next(iter(change))):
        LightModel.from_json(json.dumps(json.loads(builtin_model().to_json()) | change).encode())


def test_built_in_bank_beats_its_first_guess_on_products_that_it_was_not_fitted_to():
    shipped, score = builtin_model(), generic.BankScore(products=200, seed=1)
    assert shipped.version.startswith("generic-")
    assert shipped.extrapolation == generic.EXTRAPOLATION
    assert score(shipped.packed) < score(shipped.changed(bank=generic.FIRST_GUESS).packed)


def test_fitting_the_bank_improves_on_its_first_guess():
    first, score = builtin_model().changed(bank=generic.FIRST_GUESS), generic.BankScore(products=30)
    fitted = first.changed(bank=generic.fit_bank(first.packed, score, iterations=3))
    assert score(fitted.packed) < score(first.packed) - 0.01


@pytest.mark.parametrize(
    ("name", "reference_asm", "last_value"), [("led_pan_crispin", 0.0271, 0.0892), ("laser_gaas", 0.0037, 0.0151)]
)
def test_real_paths(shared_data, name, reference_asm, last_value):
    found = evaluate_light(shared_data / "light" / f"{name}.csv").filter(pl.col("at") == "1-6")
    found = {row[:2]: row[3] for row in found.rows()}
    assert found["mean_error", "last_value"] == pytest.approx(last_value, abs=1e-4)
    assert found["mean_error", "default"] < 0.9 * reference_asm
    assert 0.85 <= found["coverage_90", "default"] <= 0.95
