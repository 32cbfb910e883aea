"""Devices that are gone for good."""

import json

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from fadecast.api.light import demand, forecast_light
from fadecast.api.plan import plan_purchases
from fadecast.domain.devices.table import BLOCK
from tests.light_stream.streams import WEEK, Stream, moment, reading, wearing


def retire(*device_ids):
    return [{"device_id": device_id, "event": "retired"} for device_id in device_ids]


def test_a_retired_device_clears_its_alerts_and_leaves_forecasts_metrics_and_demand():
    stream = Stream(wearing(40, part_number="P"))
    stream.tick(1000)
    stream.send(retire("d", "d", "never-seen"))
    assert [value for _, value in stream.outputs.messages["forecasts"]].count(None) == 1
    assert stream.outputs.messages["forecasts"][-1] == (b"d", None)
    assert [state for _, state, _ in stream.alerts("threshold_crossed", "device_silent")] == ["raised"] * 2 + [
        "cleared"
    ] * 2
    assert not any(stream.processor.gauges().values())
    outputs = stream.tick(2000)
    assert json.loads(outputs.messages["demand"][0][1])["cohorts"] == [] and not outputs.messages["alerts"]


def test_a_held_reading_keeps_its_device_when_another_is_retired():
    reset_meter = [reading(week * WEEK, 0.74, (30 + week) * WEEK, device_id="e") for week in range(2)]
    stream = Stream([*wearing(3), *wearing(30, device_id="e", timed=True), reset_meter[0], *retire("d")])
    assert stream.outcomes["held"] == 1
    stream.tick(1)
    stream.send(wearing(1, device_id="newcomer"))
    assert [key for key, _ in stream.send(reset_meter[1:]).messages["forecasts"]] == [b"e", b"e"]


def test_a_device_that_has_long_been_silent_stops_counting_as_demand_with_a_note():
    readings = [*wearing(40, timed=True, part_number="P"), *wearing(20, timed=True, part_number="P", device_id="gone")]
    stream = Stream()
    stream.send(readings, received=40 * WEEK)
    [(_, by_stream)] = stream.tick(40 * WEEK).messages["demand"]
    assert demand(pl.DataFrame(readings), as_of=moment(40 * WEEK).date()) == [by_stream]
    [(_, later)] = stream.tick(54 * WEEK).messages["demand"]
    assert (json.loads(later)["silent"], json.loads(later)["cohorts"]) == (2, [])

    bom = pl.DataFrame({"part_number": ["P"], "quantity": [1]})
    [plan] = plan_purchases(
        bom, bom.select("part_number"), readings=pl.DataFrame(readings), as_of="2030-01-01"
    ).to_dicts()
    assert plan["devices"] == 1 and any("1 devices have been silent" in note for note in plan["notes"])


def test_a_file_leaves_retired_devices_out():
    readings = [*wearing(5), *wearing(5, device_id="gone"), *retire("gone")]
    assert forecast_light(pl.DataFrame(readings))["device_id"].to_list() == ["d"]
    assert forecast_light(pl.DataFrame(readings[5:])).is_empty()


def test_retired_devices_give_their_memory_and_their_stored_pieces_back():
    ids = [f"d{n}" for n in range(10 * BLOCK)]
    stream = Stream([reading(week * WEEK, 1 - week / 99, device_id=name) for week in range(3) for name in ids])
    stream.restart()
    stream.send(retire(*ids[:-1]))
    stream.tick(0)
    assert len(stream.processor._engine.table.records) == BLOCK
    assert sum(len(piece or b"") for piece in stream.state().values()) < 20_000
    stream.restart()
    assert len(stream.processor._engine.table) == 1


@given(st.sets(st.integers(0, 11)), st.sampled_from(["back-to-original", "progressing"]))
def test_the_devices_that_stay_are_not_affected(gone, mode):
    def fleet(numbers, **when):
        return [item for n in numbers for item in wearing(**when, seed=n, device_id=str(n), part_number="P")]

    staying = sorted(set(range(12)) - gone)
    stream, alone = Stream(fleet(range(12), count=15), mode=mode), Stream(fleet(staying, count=15), mode=mode)
    stream.restart()
    stream.send(retire(*map(str, gone)))
    results = []
    for each in (stream, alone):
        each.tick(1)
        each.restart()
        forecasts = each.send(fleet(staying, count=2, first=15)).messages["forecasts"]
        ticked = each.tick(2).messages
        results.append((forecasts, ticked["paths"], ticked["demand"]))
    assert results[0] == results[1]
