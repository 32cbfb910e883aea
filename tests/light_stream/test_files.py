import json
import logging

import polars as pl
import pytest
from pytest import approx
from typer.testing import CliRunner

from fadecast.api import light_models
from fadecast.api.light import demand, forecast_light
from fadecast.api.light_readings import FileReadings, measurements
from fadecast.cli.light import app
from fadecast.domain.devices.policy import LightPolicy
from fadecast.errors import InputError
from fadecast.messages.forecasts import Forecast
from fadecast.messages.frames import message_frame
from fadecast.models.light.simulator import simulate_fleet
from fadecast.tables import read_table
from tests.light_stream.streams import WEEK, Stream, moment, reading, wearing

FLEET = [
    *wearing(30, timed=True, device_id="old", site="east", part_number="P", temperature_c=55.0),
    *wearing(30, timed=True, device_id="slow", site="east", part_number="P", temperature_c=45.0, rate=0.002),
    *wearing(30, timed=True, device_id="dead", site="west", part_number="P", temperature_c=65.0, rate=0.02),
]


def frame(readings):
    return pl.DataFrame(readings, infer_schema_length=None)


def test_a_file_gives_the_forecasts_and_the_demand_of_the_stream():
    stream = Stream()
    stream.send([value for _, value in read_table(frame(FLEET), "readings").messages()], received=5000)
    last = dict(stream.outputs.messages["forecasts"])
    expected = message_frame(Forecast, (last[key] for key in (b"dead", b"old", b"slow")))
    assert forecast_light(frame(FLEET)).equals(expected)
    assert demand(frame(FLEET), as_of=moment(6000).date()) == [stream.tick(6000).messages["demand"][0][1]]


@pytest.mark.parametrize("dropped", [[], ["time"]])
def test_the_order_of_a_files_rows_does_not_matter(dropped):
    rows = frame(FLEET).drop(dropped)
    orders = [rows.reverse(), rows.sort(pl.col("hours").cast(str)), rows.sort(pl.col("hours") < 2000, "hours")]
    for other in orders + [rows.sample(fraction=1, shuffle=True, seed=seed) for seed in range(5)]:
        assert forecast_light(other).equals(forecast_light(rows))


def test_percent_is_converted_once_whether_the_header_or_the_settings_say_so():
    rows, policy = frame(FLEET), LightPolicy(output_unit="percent")
    percent = rows.with_columns(pl.col("relative_output") * 100)
    for sent in (percent, percent.rename({"relative_output": "relative_output (%)"})):
        assert forecast_light(sent, policy=policy).equals(forecast_light(rows))


def test_a_files_lives_are_kept_apart():
    rows = frame(wearing(20) + wearing(8, seed=1))
    assert forecast_light(rows).select("life", "hours").row(0) == (2, 7 * WEEK)
    assert measurements(rows).group_by("life").agg(pl.col("hours").max()).sort("life").rows() == [
        (1, 19 * WEEK),
        (2, 7 * WEEK),
    ]


def test_points_agree_with_the_forecast_and_another_stress_continues_from_the_wear_done():
    points = forecast_light(frame(FLEET)).filter(device_id="old")["forecast"][0]
    asked = [{"device_id": "old", "hours": hours} for hours in points.struct.field("hours")]
    assert (
        forecast_light(frame(FLEET), at=frame(asked)).select(points.struct.fields).rows()
        == points.struct.unnest().rows()
    )

    asked = [{"device_id": "old", "hours": 29 * WEEK + h, "temperature_c": t} for h in (1, 3000) for t in (35, 55, 75)]
    outputs = forecast_light(frame(FLEET), at=frame(asked))["relative_output"].to_list()
    assert outputs[:3] == approx([FLEET[29]["relative_output"]] * 3, abs=0.01)
    assert outputs[0] > outputs[3] > outputs[4] > outputs[5]


def test_a_point_of_an_unknown_device_keeps_its_row_and_says_why():
    answers = forecast_light(frame(FLEET), at=frame([{"device_id": name, "hours": 9000} for name in ("who", "old")]))
    assert answers["relative_output"].is_null().to_list() == [True, False]
    assert answers["withheld"].to_list() == ["the device has no readings", None]


def test_due_by_lists_the_devices_to_replace_at_a_site():
    def due(weeks, site=None):
        return (
            forecast_light(frame(FLEET), due_by=moment(weeks * WEEK).date(), site=site)
            .select("device_id", "due")
            .rows()
        )

    assert due(30) == [("dead", "now")]
    assert due(45) == [("old", "likely"), ("dead", "now")]
    assert due(45, "East") == [("old", "likely")]


@pytest.mark.parametrize(
    ("readings", "arguments", "words"),
    [
        (FLEET, {"site": "north"}, "east, west"),
        (wearing(5), {"due_by": "2030-01-01"}, "no times"),
        ([reading(0, 100.0), reading(WEEK, 99.0)], {}, "percent"),
        ([reading(0, 0.0, event="off")], {}, "switched on"),
        (FLEET, {"at": frame([{"device_id": "old", "hours": 1, "temperature_c": 330}])}, "temperature_c"),
    ],
)
def test_what_cannot_be_answered_names_the_cause(readings, arguments, words):
    with pytest.raises(InputError, match=words):
        forecast_light(frame(readings), **arguments)


def test_a_row_that_is_left_out_is_reported(caplog):
    with caplog.at_level(logging.WARNING):
        forecast_light(frame([*wearing(4), reading(4 * WEEK, -9999.0)]))
    assert "left out: relative_output" in caplog.text


def test_the_command_prints_forecasts_and_writes_a_report(tmp_path):
    frame(FLEET).write_csv(tmp_path / "readings.csv")
    arguments = ["forecast", str(tmp_path / "readings.csv"), "--threshold", "0.5", "--site", "west"]
    result = CliRunner().invoke(app, [*arguments, "--format", "jsonl", "--report", str(tmp_path / "report.html")])
    [forecast] = map(json.loads, result.stdout.splitlines())
    assert (forecast["device_id"], forecast["threshold"], len(forecast["forecast"])) == ("dead", 0.5, 6)
    assert "generic" in result.stderr and (tmp_path / "report.html").stat().st_size
    assert "dead" in CliRunner().invoke(app, arguments).stdout


@pytest.mark.parametrize("kind", ["alike", "few are old", "most were first seen in mid-life"])
def test_a_large_fleet_learns_from_the_lives_that_reading_it_all_would_choose(kind, monkeypatch):
    frame = pl.DataFrame(simulate_fleet(4000, 14, drop_share=0).readings)
    is_rare = pl.col("device_id").str.ends_with("7")
    if kind == "few are old":
        frame = frame.filter(is_rare | (pl.int_range(pl.len()) < 3 * 4000))
    elif kind == "most were first seen in mid-life":
        frame = frame.filter(is_rare | (pl.col("hours") > 500)).rename({"relative_output": "radiant_power_mw"})
    readings = FileReadings(frame, None, None)

    def chosen():
        samples, parts = light_models._samples_of(readings)
        return {group: [(path.key, path.points.tobytes()) for path in paths] for group, paths in samples.items()}, parts

    assert len(light_models._candidates(readings)[0]) < 2000
    from_candidates = chosen()
    monkeypatch.setattr(light_models, "CANDIDATES", 4000)
    assert from_candidates == chosen()
    assert all(len(paths) > 100 for paths in from_candidates[0].values())
