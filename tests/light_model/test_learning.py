from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import light_laws
from fadecast.api.light import forecast_light
from fadecast.api.light_train import train_light
from fadecast.models.light import backtest, life
from fadecast.models.light.history import History
from fadecast.models.light.learning import has_left, learn
from fadecast.models.light.model import builtin_model
from fadecast.models.light.simulator import simulate_fleet

CASES = Path(__file__).parent / "cases"  # simulated
GENERIC = builtin_model()
FLEET = History.of(simulate_fleet(30, 40, seed=4, drop_share=0).readings)


@pytest.fixture(scope="module")
def young():
    return learn(FLEET.only(FLEET.ranks < 15), GENERIC)


def test_same_history_teaches_the_same_model_and_then_no_better_one(young):
    seen = FLEET.only(FLEET.ranks < 15)
    assert young.version.startswith("learned-")
    assert learn(seen, GENERIC) == young
    assert learn(seen, young) is None


def test_model_is_refreshed_as_the_fleet_ages_also_from_thinned_paths(young):
    thinned = FLEET.only((FLEET.ranks < 4) | (FLEET.ranks % 3 == 0) | (FLEET.ranks > 30))
    refreshed = learn(thinned, young, period_hours=140.0)
    assert refreshed.hours.highest > 2 * young.hours.highest
    assert refreshed.period_hours == 140


@pytest.mark.parametrize("kept", [FLEET.units < 4, FLEET.ranks < 2, FLEET.ranks < 0])
def test_too_few_devices_or_measurements_teach_nothing_and_raise_no_alarm(kept):
    assert learn(FLEET.only(kept), GENERIC) is None
    assert not has_left(FLEET.only(kept), GENERIC)


def test_fleet_has_left_a_model_only_if_it_wears_otherwise(trained):
    assert not any(has_left(History.of(simulate_fleet(20, 60, seed).readings), trained) for seed in range(20))
    faster = History(FLEET.rows.copy(), FLEET.units, FLEET.steps)
    faster.rows[:, 3] **= 2.5
    assert has_left(faster, trained)
    assert has_left(faster, trained).mean_miss < 0
    assert has_left(History.of(simulate_fleet(40, 40, law="knee").readings), trained)


odd_paths = st.tuples(
    st.sampled_from([0.0, 1e-3, 5_000.0]),  # the first hours
    st.sampled_from([0.0, 0.01, 168.0, 1e5]),  # the gap
    st.sampled_from([np.ones, np.zeros, lambda n: np.linspace(1, 0, n), lambda n: 10.0 * (np.arange(n) % 2)]),
    st.integers(1, 9),  # measurements
    st.sampled_from([np.nan, -50.0, 200.0]),  # °C
    st.sampled_from([np.nan, 0.0, 1e4]),  # mA
    st.sampled_from([1, 3, 99]),  # rows from one step to the next
)


@settings(max_examples=15, deadline=None)
@given(st.lists(odd_paths, min_size=1, max_size=3))
def test_any_history_gives_a_sound_model_or_none(kinds):
    rows, units, steps = [], [], []
    for unit, (first, gap, output, count, celsius, milliamps, stretch) in enumerate(kinds * 6):
        rows += [(first + gap * rank, celsius, milliamps, value) for rank, value in enumerate(output(count))]
        units += [unit] * count
        steps += [(rank + 1) % stretch == 0 for rank in range(count)]
    history = History(np.array(rows), np.array(units), np.array(steps))
    model = learn(history, GENERIC) or GENERIC
    assert 0 <= has_left(history, model).coverage <= 1


def test_young_fleet_with_logarithmic_wear_has_its_true_lives_in_range():
    truth = pl.read_csv(CASES / "young-fleet" / "truth.csv")
    readings = CASES / "young-fleet" / "readings.csv"
    for model in (None, train_light(readings)):
        found = forecast_light(readings, model=model).join(truth, on="device_id")
        left = found["true_remaining_hours"]
        assert (left < found["remaining_hours_p10"]).sum() <= 9
        assert (left > found["remaining_hours_p90"]).sum() <= 12


def test_early_drop_of_a_hot_test_is_put_in_its_place_in_the_field():
    model = train_light(CASES / "lab-to-field" / "lab.csv")
    found = forecast_light(CASES / "lab-to-field" / "field.csv", model=model).row(0, named=True)
    assert found["remaining_hours_p10"] < 3_982 < found["remaining_hours_p90"]
    assert found["remaining_hours_p50"] == pytest.approx(3_982, rel=0.1)


@pytest.mark.parametrize("law", ["root", "knee"])
def test_life_range_is_honest_on_young_fleets_and_from_lab_to_field(law):
    found = light_laws.pooled(light_laws.LAWS[law], range(2))
    assert {situation: outcome for situation, outcome in found.items() if not outcome.honest} == {}


def test_a_model_learned_for_lives_alone_gives_the_same_lives(young):
    quick = learn(FLEET.only(FLEET.ranks < 15), GENERIC, lives_only=True)
    assert quick.roots != young.roots
    quick_lives, lives = (
        [life.raw_life(model.packed, state, 0.7) for state in backtest.states(model.packed, FLEET)[5::50]]
        for model in (quick, young)
    )
    assert np.array_equal(quick_lives, lives, equal_nan=True)
