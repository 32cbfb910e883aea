"""The trace that a device keeps, and the rounds in which a partition publishes it."""

import json

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fadecast.domain.devices import traces
from fadecast.messages.charts import PROGRESS_KEY, Chart, Heartbeat, Inherited, ProgressNote, RoundBegan
from fadecast.streams.light import charts
from tests.light_stream.streams import WEEK, Stream, reading, wearing


def charted(outputs):
    """By device, its chart, or None for a tombstone."""
    records = [(key, value) for key, value in outputs.messages["charts"] if not key.startswith(PROGRESS_KEY)]
    return {key.decode(): value and msgspec.json.decode(value, type=Chart) for key, value in records}


def notes(outputs):
    values = [value for key, value in outputs.messages["charts"] if key.startswith(PROGRESS_KEY)]
    return [msgspec.json.decode(value, type=ProgressNote) for value in values]


def points_of(readings):
    return list(charted(Stream(readings).tick(0))["d"].trace.unpacked())


def marks_of(readings):
    return [(hours, mark) for hours, _, mark in points_of(readings) if mark]


def fleet(count, weeks=1, first=0):
    return [item for number in range(count) for item in wearing(weeks, first, device_id=f"d{number}")]


def test_a_short_life_is_kept_whole():
    assert points_of([reading(WEEK * week, 1 - week / 100) for week in range(3)]) == [
        (0, 1, ""),
        (168, 0.99, ""),
        (336, 0.98, ""),
    ]


def test_a_drop_stays_on_the_chart_through_years_of_readings():
    noise = np.random.default_rng(0).normal(0, 0.002, 2000).tolist()
    outputs = [0.91 + error for error in noise[:365]] + [0.60] + [0.86 + error for error in noise[366:]]
    points = points_of([reading(24 * day, output) for day, output in enumerate(outputs)])
    assert (24 * 365, 0.6, "dropped") in points
    hours = [point[0] for point in points]
    assert (len(hours), hours[0], hours[-1]) == (traces.POINTS, 0, 24 * 1999)
    assert np.diff(hours).max() < hours[-1] / 10


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(1, 3000), st.sampled_from([1 / 60, 1, 24]), st.sampled_from([0, 0.001, 0.01]))
def test_a_trace_keeps_its_ends_and_extremes_and_spreads_the_rest(seed, count, gap, noise):
    outputs = np.round(np.linspace(1, 0.9, count) + np.random.default_rng(seed).normal(0, noise, count), 3).tolist()
    points = points_of([reading(gap * index, output) for index, output in enumerate(outputs)])
    hours, kept = [point[0] for point in points], [point[1] for point in points]
    assert (kept[0], min(kept), max(kept), kept[-1]) == (outputs[0], min(outputs), max(outputs), outputs[-1])
    assert hours == sorted(hours)
    assert np.diff(hours).max(initial=0) <= max(hours[-1] / 8, 2 * gap)


def test_a_late_reading_is_marked_in_its_place():
    first, second, third, fourth = wearing(4)
    assert [(hours, mark) for hours, _, mark in points_of([first, second, fourth, third])] == [
        (0, ""),
        (168, ""),
        (336, "late"),
        (504, ""),
    ]


def test_a_correction_replaces_the_wrong_reading():
    readings = [reading(0, 1), reading(168, 0.99), reading(336, 0.098), reading(336, 0.98, event="corrected")]
    assert points_of(readings) == [(0, 1, ""), (168, 0.99, ""), (336, 0.98, "corrected")]


@pytest.mark.parametrize(("event", "mark"), [("cleaned", "cleaned"), ("recalibrated", "step")])
def test_an_event_is_marked(event, mark):
    assert marks_of([*wearing(6), reading(6 * WEEK, 0.98, event=event)]) == [(6 * WEEK, mark)]


def test_a_cleaning_that_nobody_announced_is_marked_where_the_output_rose():
    readings = [reading(24 * day, 1 - 0.0001 * day - 0.002 * (day % 30)) for day in range(35)]
    assert marks_of(readings) == [(24 * 30, "cleaned")]


def test_a_replacement_begins_a_new_trace_with_its_own_age():
    stream = Stream([*wearing(10), reading(10 * WEEK, 1, event="replaced"), reading(11 * WEEK, 0.99)])
    trace = charted(stream.tick(0))["d"].trace
    assert (trace.life, trace.start_hours) == (2, 10 * WEEK)
    assert list(trace.unpacked()) == [(10 * WEEK, 1, ""), (11 * WEEK, 0.99, "")]


def test_a_chart_has_the_forecast_as_published_and_the_scores_as_counted():
    stream = Stream(wearing(30))
    chart = charted(stream.tick(0))["d"]
    assert (chart.number, json.loads(bytes(chart.forecast))) == (30, stream.last)
    counts = stream.outputs.counts
    assert (chart.trace.scored, chart.trace.covered) == (
        counts["forecasts_scored", ""],
        counts["forecasts_covered", ""],
    )
    assert chart.trace.scored > 20


def test_a_round_is_due_after_an_hour_of_forecasts_a_burst_or_a_day():
    stream = Stream(fleet(3))
    assert notes(stream.tick(0)) == [RoundBegan(0, 1, round=1), Heartbeat(0, 1, finished=1)]
    stream.send(fleet(3, first=1))
    assert charted(stream.tick(0.9)) == {}
    assert len(charted(stream.tick(1))) == 3
    stream.send(fleet(3, weeks=4, first=2))
    assert len(charted(stream.tick(1.1))) == 3
    assert charted(stream.tick(25)) == {}
    assert len(charted(stream.tick(25.2))) == 3


@pytest.mark.parametrize(("weeks", "count"), [(charts.FORECASTS_PER_CHART, 14), (charts.FORECASTS_PER_CHART - 1, 4)])
def test_after_a_burst_a_round_is_finished_at_once_or_else_keeps_its_pace(monkeypatch, weeks, count):
    monkeypatch.setattr(charts, "LEAST_PER_TICK", 4)
    monkeypatch.setattr(charts, "MOST_OUT_OF_TURN", 0)
    assert len(charted(Stream(fleet(14, weeks=weeks)).tick(0))) == count


def test_what_forecasts_do_not_tell_is_charted_at_the_next_tick():
    stream = Stream(fleet(10, weeks=3))
    stream.tick(0)
    stream.send([reading(250, 0.985, device_id="d4"), reading(0, 1, device_id="new")])
    stream.restart()
    assert charted(stream.tick(0.1)).keys() == {"d4", "new"}
    stream.restart()
    assert charted(stream.tick(0.2)) == {}


def test_a_round_in_bounded_ticks_misses_no_device_through_retirements_and_restarts(monkeypatch):
    monkeypatch.setattr(charts, "LEAST_PER_TICK", 4)
    monkeypatch.setattr(charts, "MOST_OUT_OF_TURN", 0)
    stream, seen = Stream(fleet(14)), {}
    for turn, retired in enumerate(["d0", "d13", "d3", None]):
        outputs = stream.tick(turn / 60)
        assert notes(outputs)[-1].finished == (None if retired else 1)
        assert sum(map(bool, charted(outputs).values())) <= 4
        seen |= charted(outputs)
        if retired:
            stream.send([{"device_id": retired, "event": "retired"}])
        stream.restart()
    assert {name for name, chart in seen.items() if chart is None} == {"d0", "d13", "d3"}
    assert len(seen) == 14


def test_a_fleets_history_is_charted_at_the_first_tick_after_it(monkeypatch):
    monkeypatch.setattr(charts, "LEAST_PER_TICK", 4)
    assert notes(Stream(fleet(14, weeks=52)).tick(0))[-1].finished == 1


def test_a_device_stored_without_a_trace_gets_its_ring_and_the_page_is_told():
    stream = Stream(wearing(20))
    table = stream.processor._engine.table
    table.devices["trace"] = np.zeros((), table.devices["trace"].dtype)
    stream.restart()
    outputs = stream.tick(0)
    assert [hours for hours, *_ in charted(outputs)["d"].trace.unpacked()] == [WEEK * week for week in range(8, 20)]
    assert Inherited(0, 1) in notes(outputs)
    stream.restart()
    assert Inherited(0, 1) not in notes(stream.tick(1))
