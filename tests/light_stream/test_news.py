"""A reading gets a forecast when it is news, and is checked at once when it is not."""

import numpy as np
import polars as pl
import pytest

import fadecast
from fadecast.domain.devices.engine import Engine
from fadecast.streams.light.encoding import ForecastEncoder
from tests.light_stream.streams import WEEK, Stream, reading, wearing

BEGIN = 9 * WEEK


def minutes(count, level=0.914, first=1, fall=0.0, noise=0.002, seed=0, duty=1.0, **fields):
    """Readings a minute apart, after the ten weeks of `wearing`."""
    errors = np.random.default_rng(seed).normal(0, noise, count)
    return [
        reading(BEGIN + duty * n / 60, round(level - fall * (n - first) + error, 5), BEGIN + n / 60, **fields)
        for n, error in enumerate(errors, first)
    ]


def aged(**policy):
    stream = Stream(wearing(10, timed=True), **policy)
    stream.outputs.messages.clear()
    return stream


def test_a_device_that_reports_each_minute_has_a_forecast_at_least_hourly():
    stream = aged()
    stream.send(minutes(600))
    gaps = np.diff([BEGIN, *(forecast["hours"] for forecast in stream.decoded("forecasts"))])
    assert len(gaps) == 11
    assert ((gaps > 0.85) & (gaps <= 1)).all()
    assert stream.outcomes["applied"] == 610
    assert stream.outputs.counts["forecasts_scored", ""] == 609


def test_hourly_readings_are_all_news_even_when_some_come_early():
    stream = aged()
    stream.send(reading(BEGIN + n + 0.04 * (-1) ** n, 0.914) for n in range(1, 50))
    assert len(stream.decoded("forecasts")) == 49


def test_a_device_that_hardly_runs_is_refreshed_by_the_clock():
    stream = aged()
    stream.send(minutes(240, duty=0.05))
    assert len(stream.decoded("forecasts")) == 4


@pytest.mark.parametrize("mode", ["back-to-original", "progressing"])
@pytest.mark.parametrize("seed", range(4))
def test_what_is_published_is_what_every_reading_would_have_given(seed, mode):
    threshold = {"threshold": 0.9, "near_hours": 0.001, "mode": mode}
    readings = [*minutes(900, fall=4e-5, seed=seed), *minutes(90, 0.7, 901), *minutes(200, 0.93, 991)]
    every, default = aged(refresh_hours=0, **threshold), aged(**threshold)
    every.send(readings)
    default.send(readings)
    assert len(every.decoded("forecasts")) == len(readings) > 20 * len(default.decoded("forecasts"))
    assert set(default.outputs.messages["forecasts"]) < set(every.outputs.messages["forecasts"])
    at_once = "threshold_crossed", "sudden_drop", "output_low", "cleaning_needed"
    assert default.alerts(*at_once) == every.alerts(*at_once) != []
    forecast_at = {forecast["hours"] for forecast in default.decoded("forecasts")}
    assert {round(hours, 4) for _, _, hours in default.alerts()} <= forecast_at


@pytest.mark.parametrize("seed", range(4))
def test_news_depends_on_neither_batches_nor_restarts(seed):
    rng = np.random.default_rng(seed)
    readings = [*minutes(400, fall=8e-5, seed=seed, part_number="p"), *minutes(100, 0.6, 401)]
    whole, cut = aged(threshold=0.9), aged(threshold=0.9)
    for stream, cuts in ((whole, []), (cut, np.sort(rng.integers(1, 250, 12)))):
        for half in (readings[:250], readings[250:]):
            for piece in np.split(np.array(half), cuts):
                stream.send(piece)
                if stream is cut:
                    stream.restart()
            stream.tick(BEGIN + 10)
    assert cut.outputs.messages == whole.outputs.messages


@pytest.mark.parametrize(
    "fields",
    [{"site": "new"}, {"event": "cleaned"}, {"event": "recalibrated"}, {"current_ma": 250, "relative_output": 0.65}],
)
def test_a_change_is_news_at_once(fields):
    stream = Stream(wearing(10, timed=True, current_ma=350))
    stream.send(minutes(10, current_ma=350))
    (changed,) = minutes(1, first=11, current_ma=350)
    assert len(stream.send([changed | fields]).messages["forecasts"]) == 1


def test_the_first_reading_after_a_new_model_or_setting_is_news(other_model):
    stream = aged()
    assert not stream.send(minutes(5)).messages["forecasts"]
    stream.configure("policy", b'{"threshold": 0.6}')
    stream.send(minutes(5, first=6))
    stream.configure("model/", other_model.to_json())
    stream.send(minutes(5, first=11))
    assert [forecast["id"] for forecast in stream.decoded("forecasts")] == ["d:16", "d:21"]


def test_a_reading_that_ends_a_silence_is_news():
    stream = aged()
    stream.send(minutes(1), received=BEGIN)
    stream.tick(BEGIN + 5000)
    assert len(stream.send(minutes(1, first=2), received=BEGIN + 5001).messages["forecasts"]) == 1
    assert [state for _, state, _ in stream.alerts("device_silent")] == ["raised", "cleared"]


@pytest.mark.parametrize("level", [0.914, 0.5])
def test_a_device_is_restated_as_its_last_reading_would_have_been_forecast(level):
    every, default = aged(refresh_hours=0), aged()
    for stream in (every, default):
        stream.send(minutes(30, level))
    engine: Engine = default.processor._engine
    before = engine.table.devices.tobytes()
    (restated,) = engine.restate(np.array([0]))
    assert list(ForecastEncoder(engine).messages(restated.rows)) == every.outputs.messages["forecasts"][-1:]
    assert engine.table.devices.tobytes() == before


def test_a_file_is_forecast_from_its_very_last_reading():
    readings = [*wearing(10, timed=True), *minutes(30)]
    (row,) = fadecast.forecast_light(pl.DataFrame(readings), model="generic").to_dicts()
    assert (row["id"], row["hours"]) == ("d:40", BEGIN + 0.5)
    assert row["forecast"] == Stream(readings, refresh_hours=0).last["forecast"]
