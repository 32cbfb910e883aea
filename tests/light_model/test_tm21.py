import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fadecast.api.light_tm21 import project_tm21
from fadecast.models.lab.conditions import find_tests
from fadecast.models.light import tm21
from fadecast.models.light.history import History

HOURS = 1_000.0 * np.arange(7)
CHECK = np.array([1, 0.9680, 0.9719, 0.9667, 0.9599, 0.9553, 0.9542])


def readings(output, units=20, temperature=55.0):
    return pl.concat(
        pl.DataFrame({"hours": HOURS, "relative_output": np.array(output)}).with_columns(
            device_id=pl.lit(f"{temperature}-{unit}"), temperature_c=temperature
        )
        for unit in range(units)
    )


def test_check_values():
    (row,) = project_tm21(readings(CHECK)).to_dicts()
    assert (row["alpha_per_hour"], row["b"], row["reported"]) == (3.7296e-6, 0.97529, "> 36,000 h")
    assert row["calculated_hours"] == pytest.approx(88_926, abs=1)


@pytest.mark.parametrize(("units", "reported"), [(20, "> 36,000 h"), (19, "> 33,000 h"), (10, "> 33,000 h"), (9, None)])
def test_claim_is_limited_by_the_number_of_units(units, reported):
    assert tm21.project(HOURS, CHECK, units, 0.7).reported == reported


def test_short_test_allows_no_claim():
    (row,) = project_tm21(readings(CHECK).filter(pl.col("hours") < 6_000)).to_dicts()
    assert (row["reported"], row["calculated_hours"]) == (None, None)
    assert "6,000 h" in row["withheld"]


@pytest.mark.parametrize(("duration", "first"), [(6_000, 1_000), (9_000, 4_000), (14_000, 7_000), (13_000, 6_000)])
def test_only_the_end_of_the_test_is_fitted(duration, first):
    hours = np.arange(0.0, duration + 1, 1_000)
    output = np.exp(-1e-5 * hours)
    assert tm21.project(hours, np.where(hours < first, 0.5, output), 20, 0.7).decay_per_hour == pytest.approx(1e-5)
    assert tm21.project(hours, np.where(hours == first, 0.5, output), 20, 0.7).decay_per_hour < 0


def test_temperature_between_two_tests_follows_arrhenius():
    def decay(celsius):
        return 2 * np.exp(-4_000 / (celsius + 273.15))

    tests = pl.concat(readings(np.exp(-decay(celsius) * HOURS), 10, celsius) for celsius in (55.0, 85.0))
    (row,) = project_tm21(tests, temperature_c=70).filter("interpolated").to_dicts()
    assert row["alpha_per_hour"] == pytest.approx(decay(70), rel=1e-4)
    assert not project_tm21(tests, temperature_c=90)["interpolated"].any()


def logged(temperatures, currents, decay=1e-5, part="A"):
    """A unit at each temperature and current."""
    return pl.concat(
        pl.DataFrame({"hours": HOURS, "relative_output": np.exp(-decay * HOURS)}).with_columns(
            device_id=pl.lit(f"{part}-{decay}-{unit}"),
            temperature_c=celsius,
            current_ma=current,
            part_number=pl.lit(part),
        )
        for unit, (celsius, current) in enumerate(
            np.broadcast(np.asarray(temperatures, float), np.asarray(currents, float))
        )
    )


def test_close_currents_with_jitter_are_two_tests():
    jitter = np.linspace(-0.5, 0.5, 20).round(1)
    report = project_tm21(pl.concat([logged(55, 30 + jitter, 2e-5), logged(55, 60 + jitter, 4e-5)]))
    assert report.select("current_ma", "units", "reported").rows() == [(30, 20, "17,834 h"), (60, 20, "8,917 h")]


def test_parts_keep_their_own_conditions():
    tests = pl.concat(logged([50 + part] * 10, 20 + part, part=str(part)) for part in range(10))
    report = project_tm21(tests).select("part_number", "temperature_c", "current_ma", "units")
    assert report.rows() == [(str(part), 50 + part, 20 + part, 10) for part in range(10)]


def sizes(temperatures, currents):
    units = len(temperatures)
    columns = {"device_id": np.arange(units), "hours": np.ones(units), "relative_output": np.ones(units)}
    history = History.of(columns | {"temperature_c": temperatures, "current_ma": currents})
    return [test.units for test in find_tests(history, np.zeros(units, int))]


@given(st.integers(0, 10_000), st.sampled_from([(0, 1.5), (0.1, 2), (0.3, 3), (0.5, 5), (0.5, 30)]), st.integers(1, 4))
def test_set_points_are_told_apart_whatever_their_jitter(seed, spacing, count):
    rng, (jitter, step) = np.random.default_rng(seed), spacing
    temperatures = np.tile(np.repeat(55 + step * np.arange(count), 20), 2) + jitter * rng.uniform(-1.7, 1.7, 40 * count)
    currents = np.repeat([350, 375], 20 * count) * rng.uniform(0.99, 1.01, 40 * count)
    assert sizes(temperatures.round(1), currents.round()) == [20] * 2 * count


def test_temperatures_logged_in_whole_degrees_are_one_test():
    assert sizes(np.repeat([53.0, 54, 55, 56, 57], [1, 5, 9, 4, 1]), np.full(20, 350.0)) == [20]


def test_spread_of_conditions_is_cut_into_bands(caplog):
    report = project_tm21(logged(np.linspace(32.6, 52.4, 100).round(1), 350))
    assert report.select("temperature_c", "units").rows() == [(35, 25), (40, 25), (45, 25), (50, 25)]
    assert "bands" in caplog.text


def test_stepped_test_is_kept_apart_and_allows_no_claim():
    stepped = logged([70] * 10, 350, 2e-5).with_columns(temperature_c=52.5 + pl.col("hours") / 200)
    report = project_tm21(pl.concat([logged([70] * 10, 350), stepped]))
    assert report.select("units", "withheld").rows() == [(10, None), (10, "the stress changed during the test")]


def test_measured_crossing_is_reported_where_the_curve_starts_below_the_threshold():
    (row,) = project_tm21(readings([1, 0.75, 0.65, 0.62, 0.6, 0.59, 0.58])).to_dicts()
    assert (row["measured_hours"], row["reported"]) == (1_500, "1,500 h")
    (row,) = project_tm21(readings([1, 0.6, 0.58, 0.56, 0.54, 0.52, 0.5])).to_dicts()
    assert (row["b"] < 0.7, row["calculated_hours"], row["reported"]) == (True, 750, "750 h")


def test_life_between_measured_crossings_lies_between_them():
    cool, hot = [1, 0.75, 0.65, 0.62, 0.6, 0.59, 0.58], [1, 0.6, 0.58, 0.56, 0.54, 0.52, 0.5]
    tests = pl.concat([readings(cool, 10, 55.0), readings(hot, 10, 85.0)])
    (life,) = project_tm21(tests, temperature_c=70).filter("interpolated")["calculated_hours"]
    assert life == pytest.approx(1_500 * 0.5**0.5219, abs=1)
