import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fadecast.models.planner import renewal, wear
from fadecast.models.planner.counts import Counts
from fadecast.models.planner.purchase import Need, WearDemand
from fadecast.models.planner.wear import add_wear, summarise_wear

hours = st.floats(0, 3e6) | st.sampled_from([0, np.inf])
maybe = st.just(np.nan)
devices = st.lists(
    st.tuples(
        st.floats(0, 2e5),
        st.lists(hours, min_size=3, max_size=3).map(sorted) | st.just([np.nan] * 3),
        st.floats(0, 1) | maybe,
        st.floats(-10, 1e5) | maybe,
        st.floats(0, 1e5) | maybe,
    ),
    min_size=1,
    max_size=12,
)


def summary(rows):
    return summarise_wear(*([row[column] for row in rows] for column in range(5)))


def need_of(cohorts, days, shared_error=0.9, life_error=0.1):
    days = np.array(days, float)
    moments = renewal.replacements(renewal.read_lives(cohorts, 24), days, shared_error, life_error)
    return Need(days, wear=WearDemand(*moments, renewal.SCENARIO_WEIGHTS))


def alike(count, age, remaining, duty=1.0, **more):
    return summarise_wear(np.full(count, age), np.tile(remaining, (count, 1)), duty, **more)


@given(devices, st.randoms(), st.integers(0, 12))
def test_summaries_add_exactly_in_any_order_and_split(rows, random, cut):
    shuffled = random.sample(rows, len(rows))
    assert np.array_equal(add_wear([summary(shuffled[:cut]), summary(shuffled[cut:])]), summary(rows))
    assert wear.is_possible(summary(rows))


@given(devices)
def test_any_fleet_with_a_forecast_has_finite_rising_demand(rows):
    counts = need_of(summary([*rows, (10, [1e3, 2e3, 3e3], 1, 0, np.nan)]), [0, 90, 900, 9000]).cumulative
    assert np.isfinite(counts.quantile(0.95)).all()
    assert (np.diff(counts.mean) >= -1e-9).all()


@pytest.mark.parametrize("mean", [0.02, 0.4, 3, 40, 5000])
@pytest.mark.parametrize("error", [0, 0.3])
def test_quantiles_are_those_of_poisson_and_negative_binomial_counts(mean, error):
    variance = mean + (error * mean) ** 2
    exact = stats.nbinom(1 / error**2, mean / variance) if error else stats.poisson(mean)
    counts = Counts(np.array([[mean]], float), np.array([[variance]]), np.ones(1))
    for level in (0.5, 0.95, 0.99):
        units = counts.quantile(level)[0]
        assert units == pytest.approx(exact.ppf(level), abs=1, rel=0.001)
        assert exact.cdf(units) >= level - 0.005


def test_replacements_agree_with_a_direct_simulation():
    rng, sockets, spread, days = np.random.default_rng(0), 200, 0.2, 2500
    life = 9000 * np.exp(renewal.P90 * spread * np.array([-1, 0, 1]))
    counts = need_of(alike(sockets, 2000, life - 2000, duty=0.5), [0, days], 0.6, 0).cumulative
    place = 0.6**0.5 * rng.normal(size=(2000, 1)) + 0.4**0.5 * rng.normal(size=(2000, sockets))
    socket_life = 9000 * np.exp(spread * place)
    due, used = socket_life - 2000, 0
    while (worn := due <= days * 12).any():
        used += worn.sum(axis=1)
        due = due + socket_life * np.maximum(rng.normal(1, renewal.SPARE_SCATTER, due.shape), 0.1)
    assert counts.mean[-1] == pytest.approx(used.mean(), rel=0.02)
    assert counts.quantile(0.95)[-1] == pytest.approx(np.quantile(used, 0.95), rel=0.02)


@pytest.mark.parametrize(("shared_error", "least", "most"), [(0.9, 1.3, 2), (0.0, 1, 1.02)])
def test_only_shared_error_keeps_a_margin_on_a_large_fleet(shared_error, least, most):
    counts = need_of(alike(100_000, 2000, [5000, 7000, 9500]), [0, 3000], shared_error).cumulative
    assert least < counts.quantile(0.95)[-1] / counts.mean[-1] < most


def test_worn_out_devices_need_their_spares_now():
    assert need_of(alike(7, 9000, [0, 0, 0]), [0, 30]).cumulative.quantile(0.95).tolist() == [7, 7]


def test_a_device_that_died_young_does_not_multiply_demand():
    fleet = alike(100, 3000, [6000, 7000, 8000])
    with_one_dead = need_of(add_wear([fleet, alike(1, 20, [0, 0, 0])]), [0, 3650]).cumulative.mean[-1]
    assert with_one_dead == pytest.approx(need_of(fleet, [0, 3650]).cumulative.mean[-1], rel=0.04)


def test_devices_with_no_forecast_wear_like_the_rest():
    known = alike(50, 100, [8000, 9000, 10_000])
    both = need_of(add_wear([known, alike(50, 100, [np.nan] * 3)]), [0, 3650]).cumulative.mean[-1]
    assert both == pytest.approx(2 * need_of(known, [0, 3650]).cumulative.mean[-1], rel=0.03)


def test_the_measured_life_of_the_previous_device_outweighs_a_vague_forecast():
    lives = renewal.read_lives(alike(10, 500, [4000, 9500, 30_000], former_life_hours=6000), 24)
    assert lives.spare_life_hours == pytest.approx([6000], rel=0.03)
