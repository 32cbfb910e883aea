"""How the charts and forecasts topics together give a device's forecast and chart."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import msgspec
import pytest

from fadecast.messages.charts import Heartbeat, RoundBegan
from fadecast.view.devices import INHERITED, Devices
from fadecast.view.pulse import PATIENCE_SECONDS, Pulse
from fadecast.view.reading import MARGIN_MS, Coverage
from tests.light_stream.streams import WEEK, Stream, reading, wearing
from tests.view.messages import forecast


def entries(outputs, kind):
    return [(kind, *message) for message in outputs.messages[kind]]


def taking(*batches):
    devices = Devices()
    for batch in batches:
        assert devices.take(batch) == []
    return devices


def shown(devices):
    return {key.decode(): value and json.loads(value)["id"] for _, key, value in devices.news()}


@pytest.mark.parametrize("charts_first", [True, False])
def test_the_higher_number_is_shown_and_each_reading_once_whichever_topic_comes_first(charts_first):
    stream = Stream(wearing(5))
    charts, forecasts = entries(stream.tick(0), "charts"), entries(stream.outputs, "forecasts")[1:3]
    devices = taking(charts, forecasts) if charts_first else taking(forecasts, charts)
    assert shown(devices) == {"d": "d:5"}
    devices.take(entries(stream.send(wearing(1, first=5)), "forecasts"))
    devices.take(charts)
    assert shown(devices) == {"d": "d:6"}
    chart = devices.chart("d")
    assert chart["hours"] == [WEEK * week for week in range(6)]
    assert chart["outputs"] == pytest.approx([each["relative_output"] for each in wearing(6)], abs=0.0002)


def test_a_correction_takes_the_wrong_reading_off_a_chart_that_had_shown_it():
    stream = Stream([reading(0, 1), reading(168, 0.899), reading(336, 0.98)])
    stream.send([reading(168, 0.99, event="corrected")])
    chart = taking(entries(stream.outputs, "forecasts"), entries(stream.tick(0), "charts")).chart("d")
    assert (chart["outputs"], chart["marks"]) == (
        [1, 0.99, 0.98],
        [{"kind": "corrected", "hours": 168, "output": 0.99}],
    )


@pytest.mark.parametrize(("hours", "start"), [(1000, 1000), (5, 0)], ids=["the meter runs on", "it restarts"])
def test_forecasts_alone_and_a_chart_alone_agree_on_a_new_life(hours, start):
    stream = Stream([*wearing(5), reading(hours, 1, event="replaced"), reading(hours + WEEK, 0.99)])
    for batch in entries(stream.outputs, "forecasts"), entries(stream.tick(0), "charts"):
        chart = taking(batch).chart("d")
        assert (chart["life"], chart["start_hours"], chart["hours"]) == (2, start, [hours, hours + WEEK])
        assert chart["marks"] == [{"kind": "replaced", "hours": start, "output": None}]


def test_a_new_led_that_has_not_been_read_has_an_empty_chart():
    stream = Stream([*wearing(5), {"device_id": "d", "hours": 700, "event": "replaced"}])
    for batch in entries(stream.outputs, "forecasts"), entries(stream.tick(0), "charts"):
        chart = taking(batch).chart("d")
        assert (chart["life"], chart["hours"]) == (2, [])


def test_a_retired_device_goes_by_either_topic_and_one_that_came_back_stays():
    stream = Stream(wearing(3))
    charts = entries(stream.tick(0), "charts")
    retired = entries(stream.send([{"device_id": "d", "event": "retired"}]), "forecasts")
    removed = entries(stream.tick(0.1), "charts")
    assert shown(taking(charts, retired)) == shown(taking(charts, removed)) == {"d": None}
    back = entries(stream.send(wearing(1)), "forecasts")
    assert shown(taking(charts, retired, back, removed)) == {"d": "d:1"}


def test_forecasts_from_before_the_traces_add_to_the_chart_and_not_to_the_table():
    devices = taking([forecast("a", hours=500)])
    devices.news()
    devices.take((INHERITED, *forecast(name, hours=hours)[1:]) for name in ("a", "gone") for hours in (100, 200))
    assert (devices.chart("a")["hours"], devices.news()) == ([100, 200, 500], [])


def test_an_unreadable_forecast_is_passed_on_to_be_counted_and_an_unreadable_chart_is_not():
    bad = [(kind, b"a", value) for kind in ("forecasts", "charts") for value in (b"\xff", b"[]", b"{}", b"[" * 5000)]
    assert Devices().take(bad) == bad[:4]


def charted_until(*notes):
    coverage = Coverage()
    coverage.take(SimpleNamespace(key=note.key, value=msgspec.json.encode(note), timestamp=ms) for note, ms in notes)
    return coverage.charted_until_ms()


def test_forecasts_are_skipped_only_up_to_the_earliest_round_that_every_partition_has_finished():
    first = [
        (RoundBegan(0, 2, round=1), 10_000),
        (RoundBegan(0, 2, round=2), 50_000),
        (Heartbeat(0, 2, finished=1), 60_000),
    ]
    began, beat = (RoundBegan(1, 2, round=7), 20_000), (Heartbeat(1, 2, finished=7), 60_000)
    assert charted_until(*first, began, beat) == 10_000 - MARGIN_MS
    assert charted_until() is None
    assert charted_until(*first) is None, "a partition has not been heard"
    assert charted_until(*first, beat) is None, "the topic was made again in mid-round"
    assert charted_until(*first, began, (Heartbeat(1, 2, finished=None), 60_000)) is None

    grown = [(note, 90_000) for n in range(3) for note in (RoundBegan(n, 3, round=8), Heartbeat(n, 3, finished=8))]
    assert charted_until(*first, began, beat, *grown[:-1]) == 10_000 - MARGIN_MS
    assert charted_until(*first, began, beat, *grown) == 90_000 - MARGIN_MS


def test_the_pulse_follows_the_state_topic_once_it_has_watched_it_and_heartbeats_until_then():
    clock = SimpleNamespace(now=1e9)
    pulse = Pulse(clock=lambda: clock.now)

    def after(seconds, *moving):
        for _ in range(int(seconds)):
            clock.now += 1
            ends.update({partition: ends[partition] + 1 for partition in moving})
            pulse.feel(dict(ends))
        return pulse.status()["daemon"]

    ends = {0: 5, 1: 5}
    assert pulse.status() == {"daemon": "unknown", "heard": None, "newest": None}
    pulse.hear(int(clock.now - 3600) * 1000, is_answer=True)
    assert after(1) == "stopped"
    assert pulse.status()["newest"] == datetime.fromtimestamp(1e9 - 3600, UTC)
    assert after(1, 0) == "running"
    assert after(PATIENCE_SECONDS + 1, 0) == "partly"
    assert after(1, 0, 1) == "running"
    assert after(PATIENCE_SECONDS + 1) == "stopped"


def test_the_pulse_stops_as_soon_as_the_last_worker_leaves_a_group_that_it_can_see():
    clock = SimpleNamespace(now=1e9)
    pulse = Pulse(clock=lambda: clock.now)

    def with_workers(count, after_seconds=5):
        clock.now += after_seconds
        pulse.hear(int(clock.now) * 1000, is_answer=False)
        pulse.count(count)
        return pulse.status()["daemon"]

    assert with_workers(0) == "running"  # the group is hidden
    assert [with_workers(count) for count in (2, 1, 0, 0, 1, 0)] == [
        *("running", "running", "stopped", "stopped", "running", "stopped")
    ]
    assert with_workers(0, after_seconds=30) == "running"  # it is hidden again
