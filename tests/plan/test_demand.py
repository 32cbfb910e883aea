import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fadecast.messages.supply import Demand
from fadecast.models.planner import population, renewal
from fadecast.models.planner.counts import Counts
from fadecast.models.planner.forecasts import read_forecasts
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
        st.floats(0, 5) | maybe,
        st.floats(0, 1e5),
    ),
    min_size=1,
    max_size=12,
)


def summary(rows):
    return summarise_wear(*([row[column] for row in rows] for column in range(7)))


def need_of(fleet, days, shared_error=None, life_error=0.1):
    days, forecasts = np.array(days, float), read_forecasts(fleet, 24, shared_error)
    moments = renewal.replacements(forecasts, population.imagine(forecasts, fleet), days, life_error)
    return Need(days, np.zeros_like(days), 0.0, WearDemand(*moments, population.WEIGHTS))


def same(one, other):
    return all(map(np.array_equal, one, other))


def alike(count, age, remaining, duty=1.0, **more):
    return summarise_wear(np.full(count, age), np.tile(remaining, (count, 1)), duty, **more)


@given(devices, st.randoms(), st.integers(0, 12))
def test_summaries_add_exactly_in_any_order_and_split(rows, random, cut):
    shuffled = random.sample(rows, len(rows))
    assert same(add_wear([summary(shuffled[:cut]), summary(shuffled[cut:])]), summary(rows))
    message = Demand.of("LED", 0, summary(rows)).model_dump_json()
    assert same(Demand.model_validate_json(message).fleet(), summary(rows))


def test_demand_that_says_nothing_of_shared_error_or_ended_lives_is_planned_for():
    cohorts = [[798, 100, 200_000, 700_000, 251_300, 200_700, 1_000_000, 0]]
    fleet = Demand.model_validate({"part_number": "LED", "partition": 0, "cohorts": cohorts}).fleet()
    assert same(fleet, alike(100, 2_000, [5_000, 7_000, 9_000]))
    assert read_forecasts(fleet, 24).shared == pytest.approx([0.6])


@pytest.mark.parametrize(
    "fields", [{"shared": [[0, 0]] * 2}, {"shared": [[20_000, 1]]}, {"ended": [[40, 3]]}, {"ended": [[999, 1]]}]
)
def test_demand_whose_sums_cannot_be_is_refused(fields):
    with pytest.raises(ValueError, match=r"not the sums|less than"):
        Demand.model_validate(Demand.of("LED", 0, alike(1, 2_000, [5e3, 7e3, 9e3])).model_dump() | fields)


@given(devices)
def test_any_fleet_with_a_forecast_has_finite_rising_demand(rows):
    counts = need_of(summary([*rows, (10, [1e3, 2e3, 3e3], 1, 0, np.nan, 0.1, 0)]), [0, 90, 900, 9000]).cumulative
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


def steady_fleet(rng, sockets, median=9_000, spread=0.25):
    """The ages, remaining lives and former lives in sockets that have been through many devices."""
    ends = np.cumsum(rng.lognormal(np.log(median), spread, (sockets, 30)), axis=1)
    ends -= rng.uniform(9, 12, (sockets, 1)) * median
    rows, present = np.arange(sockets), (ends > 0).argmax(axis=1)
    return -ends[rows, present - 1], ends[rows, present], ends[rows, present - 1] - ends[rows, present - 2]


@pytest.mark.parametrize("days", [90, 2_500])
def test_steady_fleet_is_replaced_once_a_mean_life(days):
    age, left, former = steady_fleet(np.random.default_rng(0), 5_000)
    fleet = summarise_wear(age, left[:, None] * [0.85, 1, 1.18], 1.0, 0, former, 0.1)
    expected = 5_000 * 24 * days / (9_000 * np.exp(0.25**2 / 2))
    assert need_of(fleet, [0, days]).cumulative.mean[-1] == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize("medians", [(6_000, 15_000), (3_000, 30_000)])
@pytest.mark.parametrize("history", [True, False])
def test_unlike_sites_keep_their_own_lives(medians, history):
    rng = np.random.default_rng(1)
    age, left, former = np.hstack([steady_fleet(rng, 300, median) for median in medians])
    fleet = summarise_wear(age, left[:, None] * [0.85, 1, 1.18], 1.0, 0, former if history else np.nan, 0.1)
    expected = sum(300 * 24 * 2_500 / (median * np.exp(0.25**2 / 2)) for median in medians)
    assert need_of(fleet, [0, 2_500]).cumulative.mean[-1] == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize("error", [0.3, 3])
def test_lives_that_ended_overrule_forecasts_that_are_all_wrong(error):
    age, left, former = steady_fleet(np.random.default_rng(0), 400)
    fleet = summarise_wear(age, error * left[:, None] * [0.6, 1, 1.7], 1.0, 0, former, 0.3)
    assert 1 < need_of(fleet, [0, 91]).cumulative.quantile(0.95)[-1] / (left < 91 * 24).sum() < 1.6


def test_ends_that_the_readings_do_not_show_are_not_taken_for_survival():
    age, left, former = steady_fleet(np.random.default_rng(0), 2_000)
    forecasts = age, left[:, None] * [0.85, 1, 1.18], 1.0, 0
    for known_for in (0, 700, 3_000):
        fleet = summarise_wear(*forecasts, np.where(age < known_for, former, np.nan), 0.1)
        assert need_of(fleet, [0, 91]).cumulative.mean[-1] == pytest.approx((left < 91 * 24).sum(), rel=0.12)


@pytest.mark.parametrize(("shared_error", "least", "most"), [(0.25, 1.25, 1.6), (0.0, 1, 1.1)])
def test_only_the_models_shared_error_keeps_a_margin_on_a_large_fleet(shared_error, least, most):
    fleet = alike(100_000, 2000, [5000, 7000, 9500], shared_error=shared_error)
    counts = need_of(fleet, [0, 3000], life_error=0).cumulative
    assert least < counts.quantile(0.95)[-1] / counts.mean[-1] < most


def test_a_vague_forecast_does_not_have_devices_fail_at_once():
    assert need_of(alike(400, 6_000, [1_500, 9_000, 60_000]), [0, 7]).cumulative.quantile(0.95)[-1] < 10


def test_p10_counts_where_the_median_is_beyond_any_horizon():
    fleet = alike(400, 3_000, [9_000, np.inf, np.inf], shared_error=4)
    assert need_of(fleet, [0, 500]).cumulative.quantile(0.95)[-1] >= 200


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


@pytest.mark.parametrize("scenarios", [1, 7])
@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_a_quantile_is_the_fewest_units_whose_exact_chance_is_enough(scenarios, level):
    rng = np.random.default_rng(3)
    for size in np.geomspace(0.01, 1e7, 400):
        means = size * rng.lognormal(0, 0.5, (scenarios, 1))
        variances = means * rng.uniform(0.3, 1) + (rng.uniform(0, 1) * means) ** 2
        counts = Counts(means, variances, np.full(scenarios, 1 / scenarios))
        (units,) = counts.quantile(level)
        assert counts.chance(units)[0] >= level
        assert units == 0 or counts.chance(units - 1)[0] < level
