import numpy as np
import polars as pl
import pytest

from fadecast.api.light_tm21 import project_tm21
from fadecast.models.light import tm21

HOURS = 1_000.0 * np.arange(7)
CHECK = np.array([1, 0.9680, 0.9719, 0.9667, 0.9599, 0.9553, 0.9542])


def readings(output, units=20, temperature=55.0):
    return pl.concat(
        pl.DataFrame({"hours": HOURS, "relative_output": output}).with_columns(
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
    assert tm21.project(HOURS, CHECK, units).reported(0.7) == reported


def test_short_test_allows_no_claim():
    (row,) = project_tm21(readings(CHECK).filter(pl.col("hours") < 6_000)).to_dicts()
    assert (row["reported"], row["calculated_hours"]) == (None, None)
    assert "6,000 h" in row["withheld"]


@pytest.mark.parametrize(("duration", "first"), [(6_000, 1_000), (9_000, 4_000), (14_000, 7_000), (13_000, 6_000)])
def test_only_the_end_of_the_test_is_fitted(duration, first):
    hours = np.arange(0.0, duration + 1, 1_000)
    output = np.exp(-1e-5 * hours)
    assert tm21.project(hours, np.where(hours < first, 0.5, output), 20).decay_per_hour == pytest.approx(1e-5)
    assert tm21.project(hours, np.where(hours == first, 0.5, output), 20).decay_per_hour < 0


def test_temperature_between_two_tests_follows_arrhenius():
    def decay(celsius):
        return 2 * np.exp(-4_000 / (celsius + 273.15))

    tests = pl.concat(readings(np.exp(-decay(celsius) * HOURS), 10, celsius) for celsius in (55.0, 85.0))
    (row,) = project_tm21(tests, temperature_c=70).filter("interpolated").to_dicts()
    assert row["alpha_per_hour"] == pytest.approx(decay(70), rel=1e-4)
    assert not project_tm21(tests, temperature_c=90)["interpolated"].any()
