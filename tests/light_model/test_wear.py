import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.light_accuracy import life_scores
from fadecast.models.light import life, wear
from fadecast.models.light.history import History
from fadecast.models.light.model import builtin_model
from fadecast.models.light.simulator import simulate_fleet
from fadecast.models.light.training import train_model

P = builtin_model().packed
NAN = math.nan
HOURS = 168.0 * np.arange(30)
FADING = np.exp(-((HOURS / 40_000) ** 0.7)) + np.random.default_rng(0).normal(0, 0.002, 30) * (HOURS > 0)


def shared_error(p, s, threshold):
    return life.shared_error(p, s, *life.raw_life(p, s, threshold)[:2])


def after(outputs, p=P, temperature=45.0, current=350.0):
    s = np.empty(wear.STATE_SIZE)
    wear.start(p, s)
    for index, output in enumerate(outputs):
        wear.observe(p, s, 168.0 * index, output, temperature, current)
    return s


def ahead(s, hours, p=P, temperature=NAN, current=NAN):
    return wear.predict(p, s, s[wear.HOURS] + hours, temperature, current)


def width(band):
    return band[2] - band[1]


def test_interval_widens_with_the_gap_and_after_a_surprise():
    s = after(FADING)
    assert width(ahead(s, 168)) < width(ahead(s, 1_000)) < width(ahead(s, 10_000))
    assert width(ahead(after([*FADING[:-1], FADING[-1] - 0.05]), 168)) > 2 * width(ahead(s, 168))


def test_stress_outside_the_range_is_flagged_and_widens_the_interval():
    assert not wear.outside_range(P, 45.0, NAN)
    assert wear.outside_range(P, 140.0, 350.0)
    assert wear.outside_range(P, NAN, 5_000.0)
    assert width(ahead(after(FADING, temperature=140.0), 168)) > 1.3 * width(ahead(after(FADING), 168))


def test_generic_model_follows_a_device_at_any_drive_current():
    assert ahead(after(FADING, current=20.0), 1_000) == pytest.approx(ahead(after(FADING), 1_000))


def test_what_if_continues_from_the_wear_done(trained):
    p = trained.packed
    s = after(FADING, p)
    assert ahead(s, 0, p, 30.0, 300.0)[0] == pytest.approx(ahead(s, 0, p)[0])
    now, cool, same, hot = ahead(s, 0, p)[0], *(ahead(s, 3_000, p, celsius)[0] for celsius in (35.0, 45.0, 55.0))
    assert now > cool > same + 0.01 > hot + 0.02


def test_advancing_does_not_move_the_forecast(trained):
    p = trained.packed
    s = after(FADING[:12], p)
    direct = ahead(s, 2_000, p)
    wear.advance(p, s, s[wear.HOURS] + 800, NAN, NAN)
    assert ahead(s, 1_200, p)[0] == pytest.approx(direct[0], abs=1e-12)
    assert width(ahead(s, 1_200, p)) == pytest.approx(width(direct), rel=0.15)


def test_outlier_is_forgotten_and_a_step_is_not_taken_for_wear():
    clean = ahead(after(FADING), 1_000)[0]
    assert ahead(after(FADING - 0.15 * (HOURS[25] == HOURS)), 1_000)[0] == pytest.approx(clean, abs=0.01)
    assert ahead(after(FADING * np.where(HOURS[25] <= HOURS, 0.85, 1)), 1_000)[0] == pytest.approx(
        0.85 * clean, abs=0.015
    )


def test_rebase_takes_the_level_and_keeps_the_age_and_rate():
    s = after(FADING)
    expected, fall = ahead(s, 168)[0], ahead(s, 168)[0] - ahead(s, 2_168)[0]
    assert wear.rebase(P, s, HOURS[-1] + 168, 0.87, NAN, NAN) == pytest.approx(0.87 / expected, rel=1e-3)
    assert s[wear.HOURS] == HOURS[-1] + 168
    assert ahead(s, 0)[0] == pytest.approx(0.87)
    assert 0.87 - ahead(s, 2_000)[0] == pytest.approx(fall, rel=0.2)


@pytest.mark.parametrize("pace", [0.5, 1, 1.5])
@pytest.mark.parametrize("to_trained", [True, False])
def test_carrying_over_is_close_to_having_used_the_new_model_all_along(trained, pace, to_trained):
    old, new = (P, trained.packed) if to_trained else (trained.packed, P)
    path = FADING**pace
    s = after(path, old)
    wear.carry_over(old, new, s)
    native = after(path, new)
    assert (s[wear.HOURS], s[wear.COUNT]) == (HOURS[-1], 30)
    assert ahead(s, 1_000, new)[0] == pytest.approx(ahead(native, 1_000, new)[0], abs=0.01)
    assert 0.5 < width(ahead(s, 1_000, new)) / width(ahead(native, 1_000, new)) < 3


def test_median_life_is_where_the_forecast_crosses_the_threshold():
    s = after(FADING)
    p10, p50, p90, reason = life.remaining_life(P, s, 0.7)
    assert reason == 0
    assert p10 < 40_000 * (-math.log(0.7)) ** (1 / 0.7) - HOURS[-1] < p90
    assert ahead(s, p50)[0] == pytest.approx(0.7, abs=0.001)
    assert life.remaining_life(P, s, 0.9) == (0, 0, 0, 0)


@pytest.mark.parametrize(("outputs", "words"), [(FADING[:2], "fewer than 3"), (np.ones(30), "no crossing")])
def test_life_is_withheld_with_a_reason(outputs, words):
    _, p50, p90, reason = life.remaining_life(P, after(outputs), 0.7)
    assert np.isnan([p50, p90]).all()
    assert words in life.REASONS[reason]


@pytest.mark.parametrize("outputs", [np.ones(3), np.ones(30), 1 + HOURS / 1e5, FADING[:3]])
def test_three_measurements_give_a_p10_even_where_nothing_wears(trained, outputs):
    for p in (P, trained.packed):
        assert 168 < life.remaining_life(p, after(outputs, p), 0.7)[0] < math.inf


@pytest.mark.parametrize("hours_scale", [0.1, 1, 10])
@pytest.mark.parametrize("loss", [0.02, 0.5])
@pytest.mark.parametrize("power", [0.4, 1])
def test_generic_model_follows_any_scale_of_time_and_wear(hours_scale, loss, power):
    hours = hours_scale * HOURS[:17]
    path = np.exp(-loss * (hours / hours[-1]) ** power)
    s = after([])
    for age, output in zip(hours[:11], path, strict=False):
        wear.observe(P, s, age, output, NAN, NAN)
    mid, low, high = wear.predict(P, s, hours[-1], NAN, NAN)
    assert low < path[-1] < high
    assert abs(mid - path[-1]) < 0.4 * (path[10] - path[-1])


def test_shared_error_grows_with_the_distance_beyond_the_ages_seen(trained):
    young = train_model(History.of(simulate_fleet(30, 10, seed=1).readings)).packed
    errors = [shared_error(p, after(FADING[:10] ** 1.5, p), 0.7) for p in (trained.packed, young)]
    assert 0 < 1.5 * errors[0] < errors[1] < 1
    assert shared_error(P, after(FADING[:2]), 0.7) == shared_error(P, after(FADING), 0.9) == 0


def test_life_range_holds_the_truth_on_an_unseen_fleet(trained):
    held = np.array(life_scores(trained, simulate_fleet(300, 120, seed=2, drop_share=0)))[:, 0]
    assert 0.75 <= held.mean() <= 0.95


def test_noisy_device_is_not_trusted():
    noisy = FADING + np.random.default_rng(1).normal(0, 0.02, 30)
    assert life.trusted_span(P, after(noisy), 0.02) == 0
    assert 168 < life.trusted_span(P, after(FADING), 0.02) < life.trusted_span(P, after(FADING), 0.04)


readings = st.tuples(
    st.one_of(st.floats(0, 1e6), st.just(168.0)),
    st.one_of(st.floats(0, 10), st.floats(0.8, 1)),
    st.one_of(st.just(NAN), st.floats(-100, 250)),
    st.one_of(st.just(NAN), st.floats(0, 1e5)),
)


@given(st.lists(readings, max_size=30), st.booleans())
def test_any_readings_give_finite_ordered_answers(trained, rows, generic):
    p, other = (P, trained.packed) if generic else (trained.packed, P)
    s = after([], p)
    for gap, *reading in rows:
        wear.observe(p, s, s[wear.HOURS] + gap, *reading)
        mid, low, high = ahead(s, 500, p)
        assert 0 <= low <= mid <= high <= 10
        assert 0 <= life.trusted_span(p, s, 0.02) < math.inf
        quantiles = [hours for hours in life.remaining_life(p, s, 0.7)[:3] if not math.isnan(hours)]
        assert [0, *quantiles] == sorted([0, *quantiles])
        assert 0 <= shared_error(p, s, 0.7) < math.inf
    wear.carry_over(p, other, s)
    assert np.isfinite(ahead(s, 500, other)).all()
