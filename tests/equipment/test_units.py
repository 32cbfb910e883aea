import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from benchmarks.equipment_fleets import simulate
from fadecast import EquipmentPolicy, InputError, forecast_light, forecast_units
from fadecast.cli.light import app
from fadecast.messages.equipment import MOST_LISTED
from tests.equipment.support import fouled, leds, table
from tests.light_stream.streams import WEEK, wearing

LIFE = [f"remaining_hours_p{percent}" for percent in (10, 50, 90)]


def outlook(readings, until=None, **policy):
    frame = forecast_units(table(readings), until=until, model="generic", equipment=EquipmentPolicy(**policy))
    return frame.row(0, named=True)


def in_milliwatts(readings, when_new):
    return [
        each | {"relative_output": None, "radiant_power_mw": each["relative_output"] * when_new[each["device_id"]]}
        for each in readings
    ]


def test_a_unit_with_one_sensor_has_that_devices_range():
    readings = leds([0.01], 25)
    device = forecast_light(table(readings), model="generic").row(0, named=True)
    unit = outlook(readings)
    assert [unit[name] for name in LIFE] == pytest.approx([device[name] for name in LIFE], rel=0.04)
    assert abs((unit["limit_date_p50"] - device["threshold_date_p50"]).days) <= 3


def test_the_range_holds_the_crossing_of_the_sum_and_not_of_the_worst_led():
    rates = np.array([0.004, 0.008, 0.02])
    weeks = np.arange(0, 200, 0.01)
    left = (weeks[np.exp(-np.outer(weeks, rates)).mean(axis=1) > 0.7][-1] - 24) * WEEK
    unit = outlook(leds(rates, 25))
    assert unit["output"] == pytest.approx(np.exp(-24 * rates).mean(), abs=0.004)
    assert unit["remaining_hours_p10"] < left < unit["remaining_hours_p90"]
    assert unit["remaining_hours_p50"] == pytest.approx(left, rel=0.25)


def test_many_leds_narrow_the_range_but_the_error_in_the_law_stays():
    one = leds([0.008], 25)
    many = [each | {"device_id": f"d{number}"} for each in one for number in range(40)]
    sides_of_one, sides_of_many = (np.diff(np.log([outlook(unit)[name] for name in LIFE])) for unit in (one, many))
    assert sides_of_many[0] > sides_of_one[0] / 2  # independent errors would leave a sixth
    assert (sides_of_many < sides_of_one).all()


def test_simulated_reactors_get_a_range_that_holds_and_a_close_median():
    fleet = simulate(3, units=4)
    weeks, lives = round(fleet.life_weeks / 2), fleet.unit_lives()
    for unit in forecast_units(fleet.readings(weeks), model="generic").iter_rows(named=True):
        left = lives[unit["unit_id"]] - fleet.hours[0, weeks]
        assert unit["devices"] == 40
        assert unit["remaining_hours_p10"] < left < 1.2 * unit["remaining_hours_p90"]
        assert unit["remaining_hours_p50"] == pytest.approx(left, rel=0.3)


def test_an_absolute_limit_weighs_each_led_by_what_it_gives():
    readings = in_milliwatts(leds([0.01, 0.002], 20), {"r1-a": 90, "r1-b": 10})
    unit = outlook(readings, irradiance_limits={"r1": 75}, limit=0.5)
    assert unit["irradiance"] == pytest.approx(90 * np.exp(-0.19) + 10 * np.exp(-0.038), rel=0.01)
    assert (unit["limit"], unit["irradiance_limit"]) == (pytest.approx(0.75, abs=0.005), 75)
    assert unit["remaining_hours_p50"] == pytest.approx(outlook(readings, limit=unit["limit"])[LIFE[1]], rel=0.01)


def test_an_absolute_limit_on_ratios_is_withheld_and_never_healthy():
    unit = outlook(leds([0.01], 20), irradiance_limit=30)
    assert (unit["health"], unit["remaining_hours_p50"]) == ("unknown", None)
    assert "ratios" in unit["withheld"]


def test_the_most_worn_leds_are_replaced_and_more_for_a_later_date():
    readings = leds([0.004, 0.03, 0.004, 0.02, 0.004, 0.004], 25)
    soon, later, never = (outlook(readings, day) for day in ("2026-06-23", "2026-10-15", "2036-01-01"))
    assert (soon["replace"], soon["replacing_suffices"]) == ([], True)
    assert later["replace"] in (["r1-b"], ["r1-b", "r1-d"])
    assert (later["until"], later["replacing_suffices"]) == (date(2026, 10, 15), True)
    assert never["replacing_suffices"] is False


def test_an_led_that_was_just_replaced_counts_as_new_and_wears_like_the_others():
    worn = leds([0.01] * 4, 25)
    replaced = outlook([*worn, worn[-1] | {"hours": 0, "relative_output": 1.0, "event": "replaced"}])
    assert replaced["output"] == pytest.approx((3 * np.exp(-0.24) + 1) / 4, abs=0.005)
    assert replaced["flags"] == ["young_devices"]
    assert 1.2 < replaced["remaining_hours_p50"] / outlook(worn)["remaining_hours_p50"] < 2.2


def test_a_device_that_stopped_reporting_goes_on_wearing():
    readings = [each for each in leds([0.01, 0.01], 30) if each["device_id"] == "r1-a" or each["hours"] < 20 * WEEK]
    unit = outlook(readings)
    assert unit["output"] == pytest.approx(np.exp(-0.29), abs=0.015)
    assert unit["flags"] == ["devices_behind"]


def test_a_fouled_unit_needs_cleaning_and_no_new_leds():
    readings = fouled(leds([0.002] * 3, 60), 0.01)
    unit = outlook(readings, "2027-03-01", limit=0.84)
    assert (unit["health"], unit["clean_within_hours"], unit["replace"]) == ("needs_cleaning", 0, [])
    assert unit["output_if_cleaned"] == pytest.approx(np.exp(-0.118), abs=0.015)


@pytest.mark.parametrize(
    ("readings", "health", "median"),
    [
        (leds([0.01], 2), "healthy", None),
        (leds([0.02, 0.03], 25), "below_limit", 0),
        (leds([0.9, 2.0], 25), "below_limit", 0),
    ],
)
def test_young_and_dead_units_get_plain_answers(readings, health, median):
    unit = outlook(readings)
    assert (unit["health"], unit["remaining_hours_p50"]) == (health, median)


def test_the_list_of_a_huge_unit_is_cut_and_its_count_is_not():
    readings = [each for n in range(300) for each in wearing(8, rate=0.1, device_id=f"d{n}", unit_id="wall")]
    unit = outlook(readings, service_days=1, limit=0.9)
    assert len(unit["replace"]) == MOST_LISTED < unit["replace_count"] < 300


@pytest.mark.parametrize(
    ("readings", "until", "cause"),
    [
        (wearing(5), None, "no device a unit_id"),
        (wearing(5, unit_id="r"), "2027-01-01", "no times"),
        (leds([0.01], 5), "2025-01-01", "in the past"),
    ],
)
def test_a_question_that_the_file_cannot_answer_names_the_cause(readings, until, cause):
    with pytest.raises(InputError, match=cause):
        outlook(readings, until)


def test_the_command_takes_limits_from_flags_and_by_unit_from_settings(tmp_path):
    pl.concat(table(leds([0.01], 20, unit_id=name)) for name in ("007", "r2")).write_csv(tmp_path / "r.csv")
    (tmp_path / "s.toml").write_text("[equipment]\nirradiance_limit = 5\nlimits = {r2 = 0.9}")
    arguments = ["units", f"{tmp_path}/r.csv", "--config", f"{tmp_path}/s.toml", "--limit", "0.6", "--model", "generic"]
    rows = map(json.loads, CliRunner().invoke(app, [*arguments, "--format", "jsonl"]).stdout.splitlines())
    assert [(row["unit_id"], row["limit"], row["health"]) for row in rows] == [
        ("r2", 0.9, "below_limit"),
        ("007", 0.6, "healthy"),
    ]
    assert "below_limit" in CliRunner().invoke(app, arguments).stdout


def test_a_unit_whose_long_end_alone_is_withheld_says_so():
    found = [outlook(leds([rate], 6), limit=0.7) for rate in (0.00002, 0.001, 0.002, 0.005, 0.02)]
    long_end_only = [each for each in found if each[LIFE[1]] is not None and each[LIFE[2]] is None]
    assert {each["withheld"] for each in long_end_only} == {"the long end lies beyond 50 years of operation"}
    assert found[0]["withheld"].startswith("no crossing")
