import json
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from fadecast import limits
from fadecast.messages import json_template
from fadecast.streams.kafka.partitioning import partition_for
from tests.light_stream.streams import WEEK, Stream, moment, reading, wearing

READINGS = wearing(4, timed=True, site="east", temperature_c=45.0)
OTHER_KEYS = ("output_unit", "temperature_unit", "quality", "__deleted", "op", "fields", "note", "value")


def telegraf(item):
    tags = {name: item[name] for name in ("device_id", "site")}
    fields = {name: item[name] for name in ("hours", "relative_output", "temperature_c")}
    return {
        "name": "led",
        "tags": tags,
        "fields": fields,
        "timestamp": datetime.fromisoformat(item["time"]).timestamp(),
    }


@pytest.mark.parametrize(
    "messages",
    [
        [telegraf(item) for item in READINGS],
        [{"metrics": [telegraf(item) for item in READINGS]}],
        [{"schema": {"type": "struct", "fields": []}, "payload": item} for item in READINGS],
        [b"\0\0\0\0{" + json.dumps(item).encode() for item in READINGS],
        [READINGS],
        [{name: f" {value} " for name, value in item.items()} | {"current_ma": "", "event": ""} for item in READINGS],
        [item | {"firmware": {"parts": [1, 2]}} for item in READINGS],
    ],
    ids=["telegraf", "telegraf batch", "connect", "schema registry", "array", "all text", "other fields"],
)
def test_an_envelope_gives_the_forecasts_of_plain_messages(messages):
    assert Stream(messages).outputs.messages == Stream(READINGS).outputs.messages


@given(st.data())
def test_the_short_cut_for_plain_messages_agrees_with_the_full_check(data):
    fields = st.sampled_from([*READINGS[0], "event", "radiant_power_mw", "current_ma", *OTHER_KEYS])
    values = st.sampled_from([None, True, "", " d", "east", "off", "1", -1, -0.04, 0, 1, 2.5, 250, 1e7, 1.8e9, 10**30])
    values |= st.sampled_from(["2026-03-01T00:00:00.0004995Z", "2026-03-01 10:00", "1970-01-01T00:00:00Z", "Zürich"])
    values |= st.sampled_from(["true", "d", "Bad", "ratio", "percent", "kelvin", -0.0, 'a "b"', "2026-02-30T00:00:00Z"])
    changes = data.draw(st.lists(st.dictionaries(fields, values, max_size=2), min_size=4, max_size=4))
    messages = [READINGS[0]] + [item | change for item, change in zip(READINGS, changes, strict=True)]
    plain, wrapped = Stream(messages), Stream([[item] for item in messages])
    assert (plain.outputs.messages, plain.state()) == (wrapped.outputs.messages, wrapped.state())
    assert [each.detail for each in plain.outputs.rejections] == [each.detail for each in wrapped.outputs.rejections]


@given(st.data())
def test_the_short_cut_for_telegraf_agrees_with_the_full_check(data):
    values = st.sampled_from([None, 0.5, 1.8e9, "east", "d", "München", "2026-03-01T00:00:00Z", {}, [1]])
    inner = st.dictionaries(st.sampled_from([*READINGS[0], "value", "quality", "op"]), values, max_size=2)
    metrics = [telegraf(item) for item in READINGS]
    for metric in metrics[1:]:
        metric["tags"] |= data.draw(inner)
        metric["fields"] |= data.draw(inner)
        metric |= data.draw(st.dictionaries(st.sampled_from([*metric, "hours"]), values, max_size=1))
    short, full = Stream(metrics[:1]), Stream(metrics[:1])
    short.send(metrics[1:])
    full.send([[metric] for metric in metrics[1:]])
    assert (short.outputs.messages, short.state()) == (full.outputs.messages, full.state())
    assert len(short.outputs.rejections) == len(full.outputs.rejections)


def test_a_row_that_its_database_deleted_is_no_reading():
    deleted = READINGS[3] | {"__deleted": "true"}
    assert Stream([*READINGS[:3], deleted]).outputs.messages == Stream(READINGS[:3]).outputs.messages


def test_a_ratio_is_refused_where_percent_is_expected():
    assert "looks like a ratio" in Stream([reading(0, 0.98)], output_unit="percent").outputs.rejections[0].detail


def test_fields_can_be_mapped():
    messages = [{"lamp": {"serial": 7, "h": item["hours"]}, "uv.rel": item["relative_output"]} for item in wearing(4)]
    stream = Stream(messages, fields={"device_id": "lamp.serial", "hours": "lamp.h", "relative_output": "uv.rel"})
    assert stream.last == Stream(wearing(4, device_id="7")).last


def test_the_good_readings_of_a_batch_count_and_the_bad_one_is_named():
    stream = Stream([[READINGS[0], {"cpu": 0.4, "hours": 1}, READINGS[1]]])
    assert [rejection.detail for rejection in stream.outputs.rejections] == [
        "reading 2 of 3: device_id: Field required"
    ]
    assert stream.outcomes == {"applied": 2}


@pytest.mark.parametrize(
    ("message", "reason", "words"),
    [
        (None, "malformed", "empty"),
        (b"\xff\xfe", "malformed", "not JSON"),
        (b"\0\0\0\0\1\x06avro", "malformed", "Schema Registry"),
        (b"12", "malformed", "no JSON object"),
        (b"[]", "malformed", "no JSON object"),
        (b"[" * 100_000, "too_large", "nested"),
        (reading(0, 1, extra=json.loads("[" * limits.NESTING + "]" * limits.NESTING)), "too_large", "nested"),
        (reading(0, 1, extra="x" * limits.MESSAGE_BYTES), "too_large", "bytes"),
        (reading(0, 1, device_id="x" * (limits.ID_LENGTH + 1)), "invalid", "device_id"),
        (reading(0, 1, device_id=" "), "invalid", "device_id"),
        (reading(0, True), "invalid", "relative_output"),
        (reading(0, None), "invalid", "relative_output"),
        (reading(10**400, 1), "invalid", "hours"),
        (reading(None, 1, time="soon"), "invalid", "time"),
        (reading(0, 1, event="exploded"), "invalid", "event"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_message_is_rejected_with_its_cause_and_touches_nothing(message, reason, words):
    stream = Stream([message])
    [rejection] = stream.outputs.rejections
    assert rejection.reason == reason and words in rejection.detail
    assert not stream.outputs.messages and stream.state() == Stream().state()


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=12) | st.datetimes().map(str),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)
KEYS = st.sampled_from([*READINGS[0], "event", "radiant_power_mw", "fields", "tags", "metrics", "schema", "payload"])


@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=3), max_size=10))
def test_any_message_is_either_counted_or_rejected(changes):
    stream = Stream([READINGS[0] | change for change in changes], partitions=2)
    stream.tick(1)
    assert stream.outcomes.total() + len(stream.outputs.rejections) >= len(changes)
    assert len(stream.decoded("forecasts")) <= stream.outcomes.total()


@given(st.text(st.characters(codec="utf-8"), max_size=20))
def test_any_name_comes_back_as_it_was_sent(text):
    name = f"<{text}>"
    forecast = Stream([reading(0, 1, device_id=name, site=name)]).last
    assert (forecast["id"], forecast["device_id"], forecast["site"]) == (f"{name}:1", name, name)


@given(st.floats(-1e11, 1e11), st.integers(0, 6), st.datetimes(datetime(1970, 1, 1), datetime(9000, 1, 1)))
def test_numbers_and_times_are_written_as_the_standard_library_reads_them(number, decimals, time):
    text = np.empty(80, np.uint8)
    out = json_template.overlapping(text)
    assert json.loads(text[: json_template._number(number, decimals, out, 0)].tobytes()) == approx(
        number, abs=0.500001 * 10**-decimals + abs(number) * 1e-15
    )
    milliseconds = (time - datetime(1970, 1, 1)) // timedelta(milliseconds=1)
    written = json.loads(text[: json_template._moment(milliseconds, True, out, 0)].tobytes())
    assert datetime.fromisoformat(written) == time.replace(microsecond=time.microsecond // 1000 * 1000, tzinfo=UTC)


def test_a_device_has_one_history_wherever_its_readings_land():
    readings = wearing(8, timed=True, device_id="TT0124")
    home, other = Stream(partition=10, partitions=15), Stream(partition=9, partitions=15, output_unit="percent")
    assert partition_for(b"TT0124", 15) == 10
    for number, item in enumerate(readings):
        if number % 2:
            home.send([item])
        else:
            [(key, value)] = other.send([item | {"relative_output": 100 * item["relative_output"]}]).messages["routed"]
            assert key == b"TT0124"
            home.send([value], kind="routed")
    assert home.outputs.messages == Stream(readings).outputs.messages
    assert other.state() == Stream(partition=9, partitions=15).state()


def test_dates_follow_the_duty_cycle():
    forecast = Stream(wearing(20, timed=True, duty=0.25)).last
    for quantile in ("p10", "p50", "p90"):
        expected = moment(4 * (19 * WEEK + forecast[f"remaining_hours_{quantile}"])).date()
        assert abs(date.fromisoformat(forecast[f"threshold_date_{quantile}"]) - expected) <= timedelta(days=1)
    assert "threshold_date_p50" not in Stream(wearing(20)).last


def test_the_published_method_runs_alone_when_asked():
    forecast, default = Stream(wearing(10), method="asm").last, Stream(wearing(10)).last
    assert [point["relative_output"] for point in forecast["forecast"]] == [
        p["asm_output"] for p in default["forecast"]
    ]
    assert forecast["trusted_hours"] == forecast["pc_p_hours"] == default["pc_p_hours"]


@pytest.mark.parametrize("count", [8, 30])
def test_a_new_model_takes_over_its_part_and_keeps_the_history(other_model, count):
    readings = wearing(count, part_number="P")
    stream, throughout = Stream(readings[:-1] + wearing(3, device_id="e", part_number="Q")), Stream()
    for each in (stream, throughout):
        each.configure("model/P", other_model.to_json())
    stream.restart()
    stream.send(wearing(1, first=3, device_id="e"))
    assert stream.last["model_version"].startswith("generic-")
    stream.send(readings[-1:])
    throughout.send(readings)
    assert stream.last["model_version"] == other_model.version
    assert stream.next_output == approx(throughout.next_output, abs=0.005)
    assert stream.outlook == approx(throughout.outlook, abs=0.015)
