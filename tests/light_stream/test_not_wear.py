"""Fouling, heat, dimming and bad values, on simulated devices."""

import math

import numpy as np
import polars as pl
import pytest
from pytest import approx

from fadecast.api.light import forecast_light
from fadecast.api.light_readings import measurements
from tests.light_stream.streams import WEEK, Stream, moment, reading, scaled, wearing

both_clocks = pytest.mark.parametrize("timed", [False, True], ids=["untimed", "timed"])


def fouled(readings, depth, cycle_hours, announced=False):
    """The window loses `depth` between cleanings, each of which comes just before a reading."""
    return [
        item
        | {"relative_output": item["relative_output"] * (1 - depth * (item["hours"] % cycle_hours) / cycle_hours)}
        | ({"event": "cleaned"} if announced and item["hours"] and not item["hours"] % cycle_hours else {})
        for item in readings
    ]


def every(hours, count, rate=0.01, noise=0.002, seed=0, **fields):
    errors = np.random.default_rng(seed).normal(0, noise, count)
    return [
        reading(n * hours, math.exp(-rate * n * hours / WEEK) + errors[n] * bool(n), **fields) for n in range(count)
    ]


def as_sensor(readings, scale, field="sensor_output", **fields):
    return [item | {"relative_output": None, field: scale * item["relative_output"], **fields} for item in readings]


def life_range(forecast):
    return forecast["remaining_hours_p10"], forecast["remaining_hours_p90"] or math.inf


@pytest.mark.parametrize("announced", [False, True])
@pytest.mark.parametrize("gap", [1, 24, WEEK])
def test_a_window_that_fouls_over_an_led_that_never_wears_gives_no_crossing(announced, gap):
    last = Stream(fouled(every(gap, int(34 * WEEK / gap), rate=0), 0.06, 6 * WEEK, announced)).last
    assert last["remaining_hours_p50"] is None
    assert last["measured_output"] == approx(1, abs=0.012)
    assert last["fouling_share"] == approx(1 - last["delivered_output"], abs=0.012)


@pytest.mark.parametrize("announced", [False, True])
@pytest.mark.parametrize("depth", [0.04, 0.1])
def test_the_life_of_an_led_behind_a_fouling_window_is_its_own(announced, depth):
    stream = Stream(fouled(every(24, 180, rate=0.005), depth, 30 * 24, announced))
    truth = -math.log(0.7) / 0.005 * WEEK - 179 * 24
    assert life_range(stream.last)[0] < truth < life_range(stream.last)[1]
    assert stream.last["life"] == 1 and not stream.alerts("sudden_drop")


@pytest.mark.parametrize("noise", [0.003, 0.01])
@pytest.mark.parametrize(("gap", "count"), [(0.5, 3000), (24, 365), (WEEK, 52)])
def test_noise_is_seldom_taken_for_a_cleaning(noise, gap, count):
    devices = 100 if count < 1000 else 10
    readings = [item for n in range(devices) for item in every(gap, count, 0.004, noise, n, device_id=str(n))]
    fouling = {each["device_id"] for each in Stream(readings).decoded("forecasts") if each["fouling_share"]}
    assert len(fouling) <= 0.06 * devices


def test_a_cleaning_is_asked_for_where_it_is_enough_and_a_replacement_where_it_is_not():
    stream = Stream(fouled(every(24, 300, rate=0.01), 0.1, 30 * 24, announced=True))
    forecasts = stream.decoded("forecasts")
    dim = [each for each in forecasts if each["delivered_output"] < 0.7]
    assert (dim[0]["health"], dim[0]["measured_output"] > 0.73) == ("needs_cleaning", True)
    assert {each["health"] for each in dim} == {"needs_cleaning", "below_threshold"}
    assert [state for _, state, _ in stream.alerts("cleaning_needed")][:2] == ["raised", "cleared"]
    [(_, _, crossed)] = stream.alerts("threshold_crossed")
    assert crossed == approx(-math.log(0.7) / 0.01 * WEEK, abs=2 * WEEK)


def test_a_failure_between_cleanings_is_not_put_down_to_fouling():
    readings = fouled(every(24, 110, rate=0.002), 0.05, 30 * 24, announced=True)
    stream = Stream(readings[:100] + scaled(readings[100:], 0.85))
    assert stream.alerts("sudden_drop")[0] == ("sudden_drop:d:1", "raised", 2400)
    assert stream.last["measured_output"] < 0.86


def heated(readings, kelvins, per_kelvin=-0.005):
    return [
        item
        | {"temperature_c": 45 + kelvin, "relative_output": item["relative_output"] * math.exp(per_kelvin * kelvin)}
        for item, kelvin in zip(readings, kelvins, strict=True)
    ]


def test_what_heat_takes_is_learned_taken_out_of_the_wear_and_given_back_in_a_what_if():
    kelvins = np.linspace(0, 14, 30) + np.random.default_rng(0).normal(0, 2, 30) * (np.arange(30) > 0)
    readings = heated(wearing(30, rate=0.002), kelvins)
    last = Stream(readings).last
    assert last["measured_output"] == approx(math.exp(-0.058), abs=0.02)  # of the 7% that heat takes
    assert last["delivered_output"] == approx(readings[-1]["relative_output"], abs=1e-6)
    points = pl.DataFrame({"device_id": "d", "hours": 29 * WEEK + 1, "temperature_c": [45, 55]})
    cool, hot = forecast_light(pl.DataFrame(readings), model="generic", at=points)["relative_output"]
    assert hot / cool == approx(math.exp(-0.05), abs=0.015)


def test_a_temperature_that_does_not_move_the_output_is_left_alone():
    readings = heated(wearing(30), np.random.default_rng(0).normal(0, 4, 30), per_kelvin=0)
    assert Stream(readings).last["measured_output"] == readings[-1]["relative_output"]


def test_a_dimmed_device_shows_both_outputs_and_is_not_healthy():
    stream = Stream(wearing(20, current_ma=100) + scaled(wearing(5, first=20, current_ma=50), 0.5))
    assert stream.last["measured_output"] == approx(2 * stream.last["delivered_output"]) == approx(0.787, abs=0.01)
    assert (stream.last["health"], stream.alerts()) == ("low_output", [("output_low:d:1", "raised", 20 * WEEK)])
    stream.send(wearing(2, first=25, current_ma=100))
    assert stream.last["health"] == "healthy"


def test_dimming_every_night_is_one_episode_and_hides_no_wear():
    readings = every(1, 12 * 168)
    night = [item | {"current_ma": 50, "relative_output": item["relative_output"] / 2} for item in readings]
    stream = Stream(
        [
            dark if n % 24 >= 16 else lit | {"current_ma": 100}
            for n, (lit, dark) in enumerate(zip(readings, night, strict=True))
        ]
    )
    assert stream.alerts() == [("output_low:d:1", "raised", 16)]
    assert stream.last["remaining_hours_p50"] == approx(Stream(readings).last["remaining_hours_p50"], rel=0.25)


@pytest.mark.parametrize("spike", [0.5, 1.6, 10])
@pytest.mark.parametrize("gap", [1, WEEK])
def test_a_spike_in_the_first_reading_decides_nothing(spike, gap):
    readings = every(gap, 25 if gap > 1 else 2000)
    stream = Stream(as_sensor(scaled(readings[:1], spike) + readings[1:], 50))
    assert stream.last["measured_output"] == approx(readings[-1]["relative_output"], abs=0.012)
    assert (stream.last["flags"], stream.last["life"], stream.alerts()) == (["baseline_suspect"], 1, [])


def test_a_fast_early_drop_is_no_spike():
    readings = [reading(week * WEEK, output) for week, output in enumerate([1, 0.82, 0.79, 0.775, 0.765])]
    last = Stream(as_sensor(readings, 50)).last
    assert (last["measured_output"], last.get("flags")) == (0.765, None)


@pytest.mark.parametrize(
    "wrong", [{"temperature_c": 85}, {"temperature_c": 0}, {"current_ma": 3500}, {"current_ma": 35}]
)
@pytest.mark.parametrize("week", [0, 10, 19])
def test_one_odd_temperature_or_current_decides_nothing(wrong, week):
    readings = wearing(20, temperature_c=45, current_ma=350)
    last = Stream([item | wrong if n == week else item for n, item in enumerate(readings)]).last
    assert life_range(last) == approx(life_range(Stream(readings).last), rel=0.01)
    assert last.get("flags") == (["side_value_suspect"] if week == 19 else None)


def test_a_large_change_of_temperature_counts_once_the_next_reading_has_it_too():
    readings = wearing(20, temperature_c=45) + wearing(2, first=20, temperature_c=75)
    assert measurements(pl.DataFrame(readings))["temperature_c"][-3:].to_list() == [45, 45, 75]


@pytest.mark.parametrize(
    "wrong", [{"temperature_c": -127}, {"temperature_c": "open"}, {"current_ma": math.inf}, {"time": "soon"}], ids=str
)
def test_a_wrong_side_value_costs_only_itself_also_on_the_way_to_another_partition(wrong):
    readings = wearing(10, temperature_c=45, current_ma=350, device_id="TT0124")
    stream, home = Stream([*readings[:9], readings[9] | wrong]), Stream(readings[:9], partition=10, partitions=15)
    assert stream.last == Stream(readings).last | {"flags": ["side_value_suspect"]}
    [(_, routed)] = Stream(partition=9, partitions=15).send([readings[9] | wrong]).messages["routed"]
    home.send([routed], kind="routed")
    assert home.last == stream.last


@pytest.mark.parametrize("year", [1970, 2000])
def test_a_clock_that_restarts_and_stays_leaves_the_dates_as_they_were(year):
    readings = wearing(25, timed=True)
    unset = [item | {"time": f"{year}-01-{7 * n + 1:02}T00:00:41Z"} for n, item in enumerate(readings[21:])]
    last = Stream(readings[:21] + unset).last
    assert (last["threshold_date_p50"], last["flags"]) == (
        Stream(readings).last["threshold_date_p50"],
        ["time_suspect"],
    )


@both_clocks
@pytest.mark.parametrize(
    ("wrap", "rate", "gap"), [(2**32 / 3.6e6, 0.002, 24), (6553.6, 0.002, WEEK), (1e4, 0.004, WEEK)]
)
def test_a_counter_that_wraps_goes_on_with_the_same_life(timed, wrap, rate, gap):
    readings = [item | ({"time": moment(item["hours"]).isoformat()} if timed else {}) for item in every(gap, 130, rate)]
    wrapped = [item | {"hours": item["hours"] % wrap} for item in as_sensor(readings, 50)]
    stream, plain = Stream(wrapped), Stream(readings).last
    assert (stream.last["life"], stream.last["hours"]) == (1, approx(plain["hours"]))
    assert stream.last["measured_output"] == approx(plain["measured_output"])
    assert not stream.send(wrapped).messages


def test_a_meter_that_restarts_under_a_worn_led_keeps_its_age_until_the_led_is_replaced():
    readings = wearing(30)
    stream = Stream(readings[:20] + [item | {"hours": item["hours"] - 20 * WEEK} for item in readings[20:]])
    assert stream.outlook == approx(Stream(readings).outlook)
    stream.send(wearing(5, seed=1))
    assert (stream.last["life"], stream.last["hours"]) == (2, 4 * WEEK)


@pytest.mark.parametrize("field", ["sensor_output", "radiant_power_mw"])
def test_a_stated_output_when_new_ends_the_guess_of_a_device_first_seen_in_mid_life(field):
    readings = wearing(8, first=45)
    guessed = Stream(as_sensor(readings, 1.8, field))
    assert (guessed.last["health"], guessed.last["remaining_hours_p10"] < 500) == ("untrusted", True)
    guessed.send(as_sensor(wearing(1, first=53), 1.8, field, output_when_new=1.8))
    stated = Stream(as_sensor(wearing(9, first=45), 1.8, field, output_when_new=1.8))
    for last in (guessed.last, stated.last):
        assert (last["health"], last.get("flags")) == ("below_threshold", None)
        assert last["measured_output"] == approx(math.exp(-0.53), abs=0.01)


@pytest.mark.parametrize(
    ("header", "scale"),
    [
        ("Output", 1.8),
        ("Output", 0.4),
        ("Output (V)", 1.05),
        ("Irradiance (mW/cm²)", 35),
        ("Lux", 12_000),
        ("Counts", 900),
    ],
)
def test_a_file_in_any_sensors_unit_gives_the_forecast_of_ratios(header, scale):
    frame = pl.DataFrame(wearing(12))
    sensor = frame.select("device_id", "hours", (pl.col("relative_output") * scale).alias(header))
    assert forecast_light(sensor)["remaining_hours_p50"][0] == approx(
        forecast_light(frame)["remaining_hours_p50"][0], rel=0.01
    )


def without_meter(readings):
    return [{name: value for name, value in item.items() if name != "hours"} for item in readings]


def test_a_device_with_no_meter_has_its_hours_from_its_times_by_topic_and_by_file():
    readings = wearing(20, timed=True)
    stream = Stream(without_meter(readings))
    assert stream.last == Stream(readings).last
    assert not stream.send(without_meter(readings)).messages
    assert forecast_light(pl.DataFrame(without_meter(readings)).reverse()).equals(
        forecast_light(pl.DataFrame(readings))
    )


def test_with_no_meter_the_time_switched_off_and_one_wrong_stamp_add_no_hours():
    def at(hours, output):
        return {"device_id": "d", "time": moment(hours).isoformat(), "relative_output": output}

    sent = [at(0, 1), at(10, 0.999), at(12, 0), at(23, 0), at(24, 0.999), at(5000, 0.998), at(34, 0.998)]
    stream = Stream(sent)
    assert (stream.last["hours"], stream.alerts()) == (22, [])
    assert not stream.send(sent).messages


@pytest.mark.parametrize("week", [0, 15, 19])
@pytest.mark.parametrize("typo", [0.1, 1.1])
def test_a_correction_replaces_a_mistyped_reading_and_undoes_its_alerts(week, typo):
    readings = as_sensor(wearing(20 if week else 10), 50)
    wrong = readings[week] | {"sensor_output": typo * readings[week]["sensor_output"]}
    sent = [*readings[:week], wrong, *readings[week + 1 :], readings[week] | {"event": "corrected"}]
    stream, plain = Stream(sent), Stream(readings)
    assert stream.outlook == approx(plain.outlook, abs=1e-4)
    assert stream.last["health"] == plain.last["health"]
    assert not stream.send(sent[-1:]).messages
    assert forecast_light(pl.DataFrame(sent))["forecast"][0][0] == stream.last["forecast"][0]


def test_a_replacement_sent_alone_ends_the_old_life_at_once():
    stream = Stream([*wearing(40, part_number="P"), {"device_id": "d", "event": "replaced"}])
    assert (stream.last["life"], stream.last["health"], stream.last["flags"]) == (2, "healthy", ["awaiting_reading"])
    assert stream.alerts("threshold_crossed")[-1][1] == "cleared"
    stream.send(wearing(3, seed=1))
    assert (stream.last["life"], stream.last["hours"], stream.last.get("flags")) == (2, 2 * WEEK, None)
