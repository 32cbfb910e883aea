"""A file, the topic, and a file that `send` puts on the topic give the same forecasts, whatever the settings."""

import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fadecast.api.light import forecast_light
from fadecast.domain.devices.policy import LightPolicy
from fadecast.errors import InputError
from fadecast.messages.forecasts import Forecast
from fadecast.messages.frames import message_frame
from fadecast.tables.readings import read_readings
from tests.light_stream.streams import WEEK, Stream, reading, wearing

SETTINGS = {
    "method": st.sampled_from(["default", "asm"]),
    "mode": st.sampled_from(["back-to-original", "progressing"]),
    "refresh_hours": st.sampled_from([0, 1]),
    "threshold": st.sampled_from([0.7, 0.9]),
    "thresholds": st.sampled_from([{}, {"P": 0.95}]),
    "tolerance": st.sampled_from([0.02, 0.005]),
    "near_hours": st.sampled_from([720, 9000]),
    "sudden_drop": st.sampled_from([0.05, 0.3]),
    "silent_hours": st.sampled_from([1, 24]),
    "pc_p_low_periods": st.sampled_from([2, 5]),
    "pc_p_good_periods": st.sampled_from([3, 6]),
    "output_unit": st.sampled_from(["ratio", "percent"]),
    "temperature_unit": st.sampled_from(["celsius", "kelvin"]),
    "fields": st.sampled_from(
        [
            {},
            {"hours": "run", "relative_output": "uv.level"},
            {"device_id": "lamp.serial", "hours": "lamp.meter.total", "temperature_c": "probe", "site": "absent.here"},
        ]
    ),
}
FAULTS = [{}] * 8 + [
    {"relative_output": 0.01},
    {"relative_output": -9999},
    {"temperature_c": 900},
    {"event": "cleaned"},
]


@st.composite
def fleets(draw):
    readings = wearing(6, device_id="sound", part_number="P", temperature_c=50.0, timed=True)
    for name in draw(st.sets(st.sampled_from("abc"))):
        life = wearing(draw(st.integers(1, 14)), device_id=name, temperature_c=60.0, site="east", seed=ord(name))
        dies_at = draw(st.integers(1, 14))
        readings += [item | draw(st.sampled_from(FAULTS)) for item in life[:dies_at]]
        readings += [item | {"relative_output": 0.01, "current_ma": 350} for item in life[dies_at:]]
    return readings


def as_sent(item, settings):
    """The reading as a collector that needs these settings would write it."""
    sent = dict(item)
    if settings["output_unit"] == "percent":
        sent["relative_output"] = round(100 * sent["relative_output"], 3)
    if settings["temperature_unit"] == "kelvin":
        sent["temperature_c"] += 273.15
    for field, path in settings["fields"].items():
        if not path.startswith("absent"):
            *outer, last = path.split(".")
            inner = sent
            for name in outer:
                inner = inner.setdefault(name, {})
            inner[last] = sent.pop(field)
    return sent


def latest(stream):
    return message_frame(Forecast, dict(stream.outputs.messages["forecasts"]).values()).sort("device_id")


def assert_all_agree(source, settings, expected):
    policy = LightPolicy(**settings)
    assert forecast_light(source, model="generic", policy=policy).sort("device_id").equals(expected)
    sent = Stream([value for _, value in read_readings(source, policy).messages()], **settings)
    assert latest(sent).equals(expected)


def test_every_setting_is_tried():
    assert SETTINGS.keys() == LightPolicy.model_fields.keys()


@given(fleets(), st.fixed_dictionaries(SETTINGS))
def test_file_and_stream_agree_under_every_setting(tmp_path_factory, readings, settings):
    messages = [as_sent(item, settings) for item in readings]
    path = tmp_path_factory.getbasetemp() / "readings.jsonl"
    path.write_text("\n".join(map(json.dumps, messages)))
    assert_all_agree(path, settings, latest(Stream(messages, **settings)))


@pytest.mark.parametrize("dead_output", [0.0, 1.0, 1.5])
def test_dead_devices_do_not_cost_a_file_in_percent_its_healthy_one(dead_output):
    readings = [reading(week * WEEK, 100.0 - week, device_id="healthy") for week in range(6)]
    readings += [
        reading(week * WEEK, dead_output, device_id=name, current_ma=350) for name in "xy" for week in range(6)
    ]
    settings = {"output_unit": "percent"}
    expected = latest(Stream(readings, **settings))
    assert expected.filter(device_id="healthy")["measured_output"].item() == 0.95
    assert_all_agree(pl.DataFrame(readings), settings, expected)


@pytest.mark.parametrize("settings", [{}, {"output_unit": "percent", "temperature_unit": "kelvin"}], ids=str)
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Output (%),Temperature (°C)", "{percent},55"),
        ("relative_output,temperature", "{percent}%,55 °C"),
        ("output_pct,Temp (K)", "{percent},328.15"),
        ("relative_output,temperature_c,output_unit,temperature_unit", "{percent},55,Percent,celsius"),
    ],
)
def test_a_unit_that_a_file_states_is_converted_once_whatever_the_settings(tmp_path, settings, header, row):
    path = tmp_path / "readings.csv"
    rows = [f"d,{week * WEEK}," + row.format(percent=100 - 2 * week) for week in range(6)]
    path.write_text("\n".join([f"device_id,hours,{header}", *rows]))
    clean = Stream([reading(week * WEEK, (100 - 2 * week) / 100, temperature_c=55) for week in range(6)])
    assert_all_agree(path, settings, latest(clean))


def test_fields_names_the_columns_of_a_flat_file_too(tmp_path):
    path = tmp_path / "readings.csv"
    path.write_text("lamp.serial,run,uv\n" + "".join(f"7,{r['hours']},{r['relative_output']}\n" for r in wearing(6)))
    settings = {"fields": {"device_id": "lamp.serial", "hours": "run", "relative_output": "uv"}}
    assert_all_agree(path, settings, latest(Stream(wearing(6, device_id="7"))))


@pytest.mark.parametrize(
    ("scale", "unit", "words"), [(100, "ratio", "Is it in percent"), (1, "percent", "like a ratio")]
)
def test_a_file_in_another_unit_is_refused_though_its_dead_devices_would_pass(scale, unit, words):
    outputs = [0.9] * 9 + [0.015]
    frame = pl.DataFrame([reading(0, scale * output, device_id=str(n)) for n, output in enumerate(outputs)])
    with pytest.raises(InputError, match=words):
        forecast_light(frame, policy=LightPolicy(output_unit=unit))
