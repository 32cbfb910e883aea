"""The same readings give the same bytes, however they are batched, restarted or sent again."""

import json
import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from fadecast.domain.devices import table
from fadecast.messages.forecasts import Forecast
from fadecast.streams.state.arrays import head_of
from tests.light_stream.streams import WEEK, Stream, reading, scaled, wearing

FORECAST = TypeAdapter(Forecast)


@st.composite
def unruly_readings(draw):
    """A few devices whose meters, clocks and sensors do whatever they like."""
    rng = random.Random(draw(st.integers(0, 2**32)))
    devices = {name: [0.0, 0.0, 1.0] for name in "abc"}
    readings = []
    for _ in range(draw(st.integers(1, 150))):
        name = rng.choice("aabc")
        device = devices[name]
        gap = rng.choice([0, 0.02, 0.02, 24, WEEK, WEEK, WEEK, WEEK, 2000])
        device[:] = device[0] + gap, device[1] + 1.3 * gap + 0.01, device[2] * (1 - rng.random() * gap / 10_000)
        if rng.random() < 0.03:
            device[0], device[2] = rng.choice([0, device[0]]), 1.0
        item = reading(device[0], device[2], device[1] if name != "a" else None, name)
        oddities = {
            "hours": [0, device[0] / 2, max(device[0] - 200, 0), 999_999],
            "relative_output": [0, 2, 0.8 * device[2], math.nan, None],
            "radiant_power_mw": [0, 500, 1e9],
            "temperature_c": [-80, 40, 200],
            "current_ma": [0, 1e-9, 350, 1e6],
            "time": [0, 4e9, 1e9, None],
            "event": ["replaced", "cleaned", "recalibrated", "off"],
            "part_number": ["P", "Q"],
            "site": ["P", 'the "east" site'],
        }
        item |= {field: rng.choice(values) for field, values in oddities.items() if rng.random() < 0.06}
        readings.append(rng.choice(readings) if readings and rng.random() < 0.08 else item)
    return readings


@given(unruly_readings(), st.sampled_from(["back-to-original", "progressing"]), st.data())
def test_batches_and_restarts_change_no_output(other_model, readings, mode, data):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(readings)), max_size=12)))
    whole, pieces = Stream(mode=mode), Stream(mode=mode)
    for stream in (whole, pieces):
        stream.configure("model/Q", other_model.to_json())
    whole.send(readings)
    for first, end in zip([0, *cuts], [*cuts, len(readings)], strict=True):
        pieces.send(readings[first:end])
        if data.draw(st.booleans()):
            pieces.restart()
    for stream in (whole, pieces):
        stream.tick(10_000)
    assert pieces.outputs.messages == whole.outputs.messages
    assert pieces.whole_state() == whole.whole_state()
    assert pieces.processor.gauges() == whole.processor.gauges()


@st.composite
def long_lives(draw):
    """Two devices that outlive their rings, with windows that foul, and heat and dimming that give output back."""
    rng = random.Random(draw(st.integers(0, 2**32)))
    readings = []
    for name in "ab":
        hours, cleaned = 0.0, 0.0
        fouling, heat = rng.choice([0, 1e-4]), rng.choice([0, 0.006])
        for number in range(60):
            hours += rng.choice([0.5, WEEK, WEEK])
            event = rng.choices([None, "cleaned", "recalibrated", "replaced"], [80, 16, 2, 2])[0]
            cleaned = hours if event == "cleaned" else cleaned
            kelvin, share = rng.uniform(-7, 7), rng.choice([1, 1, 1, 0.8])
            output = share * math.exp(-hours / 40_000 - fouling * (hours - cleaned) - heat * kelvin)
            stress = {"temperature_c": 50 + kelvin, "current_ma": 350 * share} if rng.random() < 0.8 else {}
            item = reading(hours, output + rng.gauss(0, 0.002), hours, name, event=event, **stress)
            readings.append((number + rng.choice([0] * 9 + [3]), item))
    return [item for _, item in sorted(readings, key=lambda pair: pair[0])]


@given(unruly_readings() | long_lives())
def test_no_output_depends_on_whether_a_filter_was_cached(other_model, readings):
    cached, uncached = Stream(), Stream()
    for stream in (cached, uncached):
        stream.configure("model/", other_model.to_json())
    cached.send(readings)
    for item in readings:
        uncached.processor._engine.table.filters["is_filled"] = False
        uncached.send([item])
    assert uncached.outputs.messages == cached.outputs.messages
    assert uncached.whole_state() == cached.whole_state()


def test_devices_that_share_a_cached_filter_get_the_forecasts_of_those_that_do_not(monkeypatch):
    lives = [wearing(20, rate=0.01 * (1 + seed), seed=seed, device_id=str(seed)) for seed in range(4)]
    readings = [item for week in zip(*lives, strict=True) for item in week]
    expected = Stream(readings).outputs.messages
    monkeypatch.setattr(table, "MOST_CACHED_FILTERS", 2)
    assert Stream(readings).outputs.messages == expected


@given(unruly_readings(), st.sampled_from(["default", "asm"]))
def test_every_forecast_is_well_formed_and_alerts_alternate(readings, method):
    stream = Stream(readings, method=method)
    for _, value in stream.outputs.messages["forecasts"]:
        forecast = FORECAST.validate_json(value, strict=True)
        assert forecast.keys() == json.loads(value).keys()
        assert all(point["low"] <= point["relative_output"] <= point["high"] for point in forecast["forecast"])
        assert (None in [forecast[f"remaining_hours_p{q}"] for q in (10, 50, 90)]) == ("withheld" in forecast)
    states = {}
    for alert_id, state, _ in stream.alerts():
        states.setdefault(alert_id, []).append(state)
    assert all(seen in (["raised"], ["raised", "cleared"]) for seen in states.values())


@given(unruly_readings())
def test_a_device_is_not_affected_by_others(readings):
    alone = Stream([item for item in readings if item["device_id"] == "b"])
    among = [message for message in Stream(readings).outputs.messages["forecasts"] if message[0] == b"b"]
    assert among == alone.outputs.messages["forecasts"]


def histories(timed):
    def life(count, seed, since=0, event=None):
        readings = wearing(count, seed=seed, timed=timed, since=since * WEEK)
        readings[0] |= {"event": event} if event else {}
        return readings

    plain = life(40, 0)
    dense = [reading(n / 2, 1 - n / 50_000 + n % 7 / 5000, n / 2 if timed else None) for n in range(6000)]
    return {
        "short": plain[:3],
        "long": plain,
        "dense": dense,
        "mid-life": plain[10:],
        "replaced": plain + life(15, 1, 40, "replaced"),
        "replaced twice": plain + life(50, 1, 40, "replaced") + life(6, 2, 90, "replaced"),
        "reset": plain + life(15, 1, 40),
        "meter runs on": plain + [item | {"hours": item["hours"] + 40 * WEEK} for item in life(20, 1, 40)],
        "late": [*plain[:8], *plain[9:11], plain[8], *plain[11:]],
        "late, then replaced": [*plain[:2], plain[3], plain[2], *plain[4:], *life(15, 1, 40, "replaced")],
        "conflict": [*plain[:9], *scaled(plain[8:9], 0.99), *plain[9:]],
        "wrong hours": [*plain[:8], plain[8] | {"hours": 99_999}, plain[9] | {"hours": 1}, *plain[10:]],
        "hours a little wrong": [*plain[:8], plain[8] | {"hours": 9000}, *plain[9:]],
        "wrong time": [*plain[:8], plain[8] | {"time": "2099-01-01T00:00:00Z"}, *plain[9:]],
        "off": [*plain[:30], plain[30] | {"event": "off", "relative_output": 0}, plain[31] | {"event": "off"}],
        "recalibrated": [*plain[:9], plain[9] | {"event": "recalibrated"}, *plain[10:]],
    }


@pytest.mark.parametrize("timed", [False, True], ids=["untimed", "timed"])
@pytest.mark.parametrize("name", histories(True))
def test_sending_a_file_twice_changes_nothing(name, timed):
    readings = histories(timed)[name]
    stream = Stream(readings)
    before = stream.state()
    assert not stream.send(readings, received=500).messages
    assert stream.state() == before


@pytest.mark.parametrize(
    ("name", "timed", "part"),
    [
        (name, timed, part)
        for name in ("long", "replaced", "reset")
        for timed in (False, True)
        for part in (slice(0, 2), slice(0, 25), slice(5, 20), slice(35, None))
        if timed or name == "long" or part.start != 5  # only times tell the middle of one life from that of the next
    ],
    ids=str,
)
def test_sending_part_of_a_file_again_neither_counts_nor_blocks_what_follows(name, timed, part):
    *earlier, last = histories(timed)[name]
    stream = Stream(earlier)
    assert not stream.send(earlier[part]).messages
    stream.send([last])
    assert stream.last == Stream([*earlier, last]).last


def test_a_checkpoint_holds_only_the_devices_that_changed_and_each_piece_is_small():
    ids = ["\x01" * 190 + str(n) for n in range(3 * table.BLOCK)]
    stream = Stream([reading(0, 1, device_id=name, site=name) for name in ids], mode="progressing")
    assert max(map(len, stream.state().values())) < 900_000
    stream.send([reading(WEEK, 0.99, device_id=ids[table.BLOCK + 1])])
    pieces = dict(stream.processor.checkpoint())
    assert list(pieces) == ["growth", "charts", "changes/1"]
    assert head_of(pieces["changes/1"])["places"] == [1]
    assert [name for name, _ in stream.processor.checkpoint()] == ["growth", "charts"]  # a few bytes, in every one


@pytest.mark.parametrize("mode", ["back-to-original", "progressing"])
@pytest.mark.parametrize("seed", range(5))
def test_checkpoints_of_few_changes_and_of_many_add_up_to_the_state(seed, mode):
    rng = np.random.default_rng(seed)
    stored, plain = Stream(mode=mode), Stream(mode=mode)
    for week in range(25):
        chosen = rng.choice(3 * table.BLOCK, rng.choice([1, 5, 60, 600]), replace=False)
        event = {"event": "retired"} if rng.random() < 0.2 else {}
        ticks = rng.random() < 0.5
        for stream in (stored, plain):
            stream.send(reading(week * WEEK, 1 - week / 100, device_id=str(n), **event) for n in chosen)
            if ticks:
                stream.tick(0)
        stored.restart() if rng.random() < 0.4 else stored.state()
    stored.restart()
    assert any(name.startswith("changes/") for name in stored.pieces)
    assert stored.outputs.messages == plain.outputs.messages
    assert stored.whole_state() == plain.whole_state()
