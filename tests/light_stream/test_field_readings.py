"""Readings as they really come."""

import math

import numpy as np
import pytest
from pytest import approx

from tests.light_stream.streams import WEEK, Stream, moment, reading, scaled, wearing

both_clocks = pytest.mark.parametrize("timed", [False, True], ids=["untimed", "timed"])
WEAR_ALERTS = ("sudden_drop", "threshold_near", "threshold_crossed")


def width(forecast):
    return forecast["forecast"][0]["high"] - forecast["forecast"][0]["low"]


def by_the_minute(hours, noise=0.01, every=1):
    minutes = np.arange(0, hours * 60, every)
    outputs = np.exp(-0.01 * minutes / 60 / WEEK) + np.random.default_rng(1).normal(0, noise, len(minutes))
    return [reading(minute / 60, output, minute / 60) for minute, output in zip(minutes, outputs, strict=True)]


def test_readings_by_the_minute_are_averaged_by_period():
    readings = by_the_minute(5 * WEEK, every=5)
    stream = Stream(readings)
    # Whole weeks: the measurements are far less noisy than a reading. The first lies outside the ASM's window.
    assert stream.last["pc_p_hours"] in (approx(3 * WEEK, abs=1), approx(4 * WEEK, abs=1))
    assert stream.next_output == approx(math.exp(-0.06), abs=0.008)
    assert stream.alerts() == []


def test_a_failure_among_readings_by_the_minute_alerts_at_once_and_moves_the_forecast():
    readings = by_the_minute(1.5 * WEEK, noise=0.003, every=5)
    stream = Stream(readings[:-10] + scaled(readings[-10:], 0.88))
    assert stream.alerts() == [("sudden_drop:d:1", "raised", readings[-10]["hours"])]
    assert stream.next_output == approx(0.88 * math.exp(-0.025), abs=0.02)


def test_a_glitch_among_readings_by_the_minute_leaves_the_history_as_it_was():
    readings = by_the_minute(3.5 * WEEK, noise=0.003, every=10)
    stream = Stream([*readings[:-9], *scaled(readings[-9:-8], 0.8), *readings[-8:]], refresh_hours=0)
    assert [state for _, state, _ in stream.alerts("sudden_drop")] == ["raised", "cleared"]
    assert stream.outlook == approx(Stream(readings, refresh_hours=0).outlook, abs=1e-3)


def test_a_meter_that_counts_whole_hours_loses_no_reading():
    readings = [item | {"hours": math.floor(item["hours"])} for item in by_the_minute(5)]
    assert Stream(readings).outcomes == {"applied": len(readings)}


@both_clocks
def test_a_long_gap_uses_the_real_hours_and_widens_the_interval(timed):
    readings = wearing(31, timed=timed)
    stream = Stream([*readings[:10], readings[30]])
    assert stream.last["hours"] == 30 * WEEK
    assert stream.next_output == approx(math.exp(-0.31), abs=0.015)
    assert stream.alerts("sudden_drop") == []
    points = Stream(readings[:10]).last["forecast"]
    assert points[5]["high"] - points[5]["low"] > points[0]["high"] - points[0]["low"]


@both_clocks
@pytest.mark.parametrize("count", [8, 30])
def test_a_late_reading_is_placed_by_its_hours(timed, count):
    readings = wearing(count, timed=timed)
    stream = Stream([*readings[:-4], *readings[-3:], readings[-4]])
    assert stream.outlook == approx(Stream(readings).outlook, abs=2e-5)
    assert stream.outcomes == {"applied": count - 1, "late": 1}


def test_a_late_first_reading_is_not_taken_for_a_reset():
    readings = wearing(6)
    assert Stream([*readings[2:], *readings[:2]]).outlook == Stream(readings).outlook


@both_clocks
def test_repeats_and_conflicts_change_nothing_and_are_counted(timed):
    readings = wearing(10, timed=timed)
    stream = Stream(readings)
    before = stream.state()
    assert not stream.send([readings[7], readings[9], *scaled(readings[8:], 0.9)]).messages
    assert stream.state() == before
    assert stream.outcomes == {"applied": 10, "repeated": 2, "conflicting": 2}


@both_clocks
@pytest.mark.parametrize("announced", [False, True])
@pytest.mark.parametrize("weeks", [9, 40])
def test_a_reset_meter_begins_a_new_life(timed, announced, weeks):
    second = wearing(6, seed=1, timed=timed, since=weeks * WEEK)
    second[0] |= {"event": "replaced"} if announced else {}
    stream = Stream(wearing(weeks, timed=timed) + second)
    assert (stream.last["life"], stream.last["hours"], stream.last["health"]) == (2, 5 * WEEK, "healthy")
    assert stream.outlook == approx(Stream(second).outlook, abs=0.01)


@pytest.mark.parametrize("announced", [False, True])
def test_a_new_led_on_a_meter_that_runs_on_begins_a_new_life(announced):
    second = wearing(6, seed=1)
    second[0] |= {"event": "replaced"} if announced else {}
    stream = Stream(wearing(30) + [item | {"hours": item["hours"] + 30 * WEEK} for item in second])
    alone = Stream(second).last
    assert (stream.last["life"], stream.last["forecast"][0]["hours"]) == (2, 36 * WEEK)
    assert stream.next_output == alone["forecast"][0]["relative_output"]
    assert stream.last["remaining_hours_p50"] == alone["remaining_hours_p50"]


def test_each_announced_replacement_counts_though_their_first_readings_are_alike():
    lives = [wearing(20, seed=seed) for seed in range(4)]
    for life in lives[1:]:
        life[0]["event"] = "replaced"
    stream = Stream([item for life in lives for item in life])
    assert (stream.last["life"], stream.last["hours"]) == (4, 19 * WEEK)


def test_an_event_may_come_without_a_reading():
    stream = Stream([*wearing(20), {"device_id": "d", "hours": 0, "event": "replaced"}, reading(2, 0.999)])
    assert (stream.last["life"], stream.last["hours"]) == (2, 2)


def test_hours_that_go_back_once_keep_the_age_and_flag_the_device():
    readings = wearing(21)
    stream = Stream([*readings[:20], reading(3, 0.82), readings[20]])
    assert stream.outlook == Stream(readings).outlook
    assert (stream.last["life"], stream.last["flags"]) == (1, ["hours_suspect"])


@pytest.mark.parametrize("factor", [0.92, 1.08])
def test_a_recalibration_is_a_step_that_keeps_the_age_and_the_rate(factor):
    readings = wearing(18)
    after = scaled(readings[15:], factor)
    after[0]["event"] = "recalibrated"
    stream, plain = Stream(readings[:15] + after), Stream(readings).last["forecast"][5]
    assert stream.last["life"] == 1 and stream.alerts("sudden_drop", "pc_p_collapse") == []
    for name in ("relative_output", "asm_output"):
        assert stream.last["forecast"][5][name] == approx(factor * plain[name], abs=0.012)


@pytest.mark.parametrize("announced", [False, True])
def test_a_window_fouled_and_then_cleaned_keeps_the_age(announced):
    readings = wearing(18, rate=0.002)
    readings[14] |= {"event": "cleaned"} if announced else {}
    stream = Stream(readings[:10] + scaled(readings[10:14], 0.8) + readings[14:])
    assert stream.last["life"] == 1
    assert stream.next_output == approx(math.exp(-0.036), abs=0.01)


@pytest.mark.parametrize(
    "dark",
    [
        [reading(9.5 * WEEK, 0.0, event="off")],
        [reading(9.5 * WEEK, 0.0, current_ma=0)],
        [reading(9 * WEEK, -0.001)],
        [reading(9.5 * WEEK, 0.0), reading(9.5 * WEEK, 0.001)],
        [{"device_id": "d", "hours": 9.5 * WEEK, "event": "off"}],
    ],
)
def test_zero_output_while_switched_off_is_no_failure(dark):
    readings = wearing(11)
    stream = Stream(readings[:10] + dark + readings[10:])
    assert stream.alerts() == []
    assert stream.last == Stream(readings).last


@pytest.mark.parametrize(
    "dark",
    [
        [reading(10 * WEEK, 0.0, current_ma=350)],
        [reading(10 * WEEK, 0.0, 10 * WEEK)],
        [reading(10 * WEEK, 0.0), reading(11 * WEEK, 0.0)],
    ],
)
def test_zero_output_while_running_is_a_failure(dark):
    stream = Stream(wearing(10, timed=True) + dark)
    assert stream.alerts("sudden_drop", "threshold_crossed") == [
        ("threshold_crossed:d:1", "raised", 10 * WEEK),
        ("sudden_drop:d:1", "raised", 10 * WEEK),
    ]
    assert (stream.last["health"], stream.last["remaining_hours_p90"]) == ("below_threshold", 0)


@pytest.mark.parametrize(
    "outputs",
    [
        [1, 1.04, 1.06, 1.065, 1.062, 1.058, 1.054, 1.05, 1.045, 1.04],
        [1, 0.92, 0.895, 0.885, 0.88, 0.876, 0.873, 0.87, 0.868, 0.866],
    ],
)
def test_an_early_rise_or_fast_early_drop_raises_no_alarm(outputs):
    assert Stream([reading(week * WEEK, output) for week, output in enumerate(outputs)]).alerts() == []


def test_constant_output_with_rising_current_is_wear():
    stream = Stream([reading(week * WEEK, 1.0, current_ma=350 * math.exp(0.01 * week)) for week in range(20)])
    assert "per_ampere" in stream.last["flags"]
    assert stream.last["measured_output"] == approx(math.exp(-0.19), abs=1e-5)
    assert stream.next_output == approx(math.exp(-0.2), abs=0.01)
    assert stream.last["remaining_hours_p50"] == approx(16.7 * WEEK, rel=0.5)


def test_a_stress_test_with_rising_current_is_taken_as_measured():
    readings = [item | {"current_ma": 350 + 50 * min(week // 3, 2)} for week, item in enumerate(wearing(12))]
    assert Stream(readings).last["measured_output"] == readings[-1]["relative_output"]


def test_dimming_is_neither_a_drop_nor_the_end_of_life():
    stream = Stream(wearing(10, current_ma=350) + scaled(wearing(3, first=10, current_ma=175), 0.5))
    assert stream.alerts(*WEAR_ALERTS) == []


def in_milliwatts(readings):
    return [item | {"relative_output": None, "radiant_power_mw": 820 * item["relative_output"]} for item in readings]


def test_milliwatts_from_new_give_the_forecast_of_ratios():
    stream = Stream(in_milliwatts(wearing(10)))
    assert stream.outlook == approx(Stream(wearing(10)).outlook, abs=2e-5)
    assert "flags" not in stream.last


def test_milliwatts_first_seen_in_mid_life_say_that_the_baseline_is_estimated():
    stream = Stream(in_milliwatts(wearing(8, first=20)))
    assert "baseline_estimated" in stream.last["flags"]
    assert stream.decoded("forecasts")[0]["measured_output"] < 1


@pytest.mark.parametrize(
    ("field", "value", "hint"),
    [
        ("relative_output", math.nan, "finite"),
        ("relative_output", -9999, ""),
        ("relative_output", 97.5, "percent"),
        ("hours", -1, ""),
        ("hours", 4294967295, ""),
    ],
)
def test_a_wrong_value_never_enters_state_and_its_field_is_named(field, value, hint):
    good = [reading(0, 0.98), reading(2 * WEEK, 0.97)]
    stream = Stream([good[0], reading(WEEK, 0.975) | {field: value}, good[1]])
    [rejection] = stream.outputs.rejections
    assert rejection.detail.startswith(field) and hint in rejection.detail
    assert (stream.state(), stream.last) == (Stream(good).state(), Stream(good).last)


def test_percent_and_kelvin_are_converted_when_the_settings_say_so():
    sent = scaled(wearing(6, temperature_c=318.15), 100)
    stream = Stream(sent, output_unit="percent", temperature_unit="kelvin")
    assert stream.outlook == approx(Stream(wearing(6, temperature_c=45)).outlook, abs=2e-5)


@pytest.mark.parametrize("time", [1767571200, 1767571200_000, 1767571200 * 10**9, "1767571200", "2026-01-05 00:00"])
def test_a_time_is_read_in_any_unit(time):
    assert Stream([reading(0, 1, time=time)]).last["time"] == "2026-01-05T00:00:00Z"


@pytest.mark.parametrize("days", [200, 30_000])
@pytest.mark.parametrize("week", [0, 5])
def test_a_stamp_in_the_future_does_not_block_later_readings(days, week):
    readings = wearing(12, timed=True)
    sent = [item | {"time": moment(24 * days).isoformat()} if n == week else item for n, item in enumerate(readings)]
    assert Stream(sent).last == Stream(readings).last


@both_clocks
@pytest.mark.parametrize("hours", [5000, 900_000])
@pytest.mark.parametrize("week", [0, 5])
def test_a_wrong_hour_count_does_not_block_later_readings(timed, hours, week):
    readings = wearing(12, timed=timed)
    stream = Stream([item | {"hours": hours} if n == week else item for n, item in enumerate(readings)])
    assert stream.last["hours"] == 11 * WEEK
    assert stream.last["life"] == 1 or week == 0  # a wrong first count looks just like a used LED, then replaced
    assert stream.outlook == approx(Stream(readings).outlook, abs=0.01)


def test_a_leap_of_hours_counts_once_the_next_reading_confirms_it():
    stream = Stream([*wearing(5, rate=0.001), *wearing(2, first=100, rate=0.001)])
    assert [forecast["hours"] / WEEK for forecast in stream.decoded("forecasts")] == [0, 1, 2, 3, 4, 100, 101]


def test_stress_outside_the_trained_range_is_flagged_and_widens_the_interval():
    usual, extreme = (Stream(wearing(2, temperature_c=t, current_ma=i)).last for t, i in [(55, 350), (190, 5000)])
    assert (usual.get("flags"), extreme["flags"]) == (None, ["outside_trained_range"])
    assert all(math.isfinite(value) for point in extreme["forecast"] for value in point.values())
    assert width(extreme) > width(usual)
