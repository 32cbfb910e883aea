"""The compiled readers of JSON and of times agree with the libraries, or else give up."""

import json
import math
from contextlib import suppress
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import from_json

from fadecast import limits
from fadecast.messages.flat_json import NUMBER, TEXT, Scanner
from fadecast.messages.iso_times import FIRST_YEAR, LAST_YEAR, milliseconds_of_all

KINDS = {"n": NUMBER, "t": TEXT, "either": NUMBER | TEXT, "größe": NUMBER}
SCANNER = Scanner(KINDS)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**30), 10**30)
TEXTS = st.text(st.characters(min_codepoint=32, exclude_characters='"\\{', codec="utf-8"), max_size=20)
VALUES = {"n": NUMBERS, "t": TEXTS, "either": NUMBERS | TEXTS, "größe": NUMBERS, "other": st.booleans() | TEXTS}
OBJECTS = st.fixed_dictionaries({"x": NUMBERS}, optional={name: st.none() | each for name, each in VALUES.items()})
MESSAGES = st.builds(
    json.dumps,
    OBJECTS,
    ensure_ascii=st.booleans(),
    indent=st.sampled_from([None, 1, "\t"]),
    separators=st.sampled_from([(",", ":"), (", ", ": "), (" ,", " :\r\n")]),
).map(str.encode)
ZONES = st.integers(-720, 840).map(lambda minutes: timezone(timedelta(minutes=minutes)))
TIMES = st.builds(
    datetime.isoformat,
    st.datetimes(datetime(FIRST_YEAR, 1, 1), datetime(LAST_YEAR, 12, 31), timezones=ZONES),
    timespec=st.sampled_from(["seconds", "milliseconds", "microseconds"]),
)


def scanned(messages):
    """For each message, each field's number and text, or None."""
    text, values, is_read = SCANNER.scan(messages)
    rows = ([(repr(number), text[start:end].tobytes()) for number, start, end in row] for row in values.tolist())
    return [row if read else None for row, read in zip(rows, is_read, strict=True)]


def parsed(message):
    values = map(from_json(message, allow_inf_nan=False).get, KINDS)
    return [("nan", (v or "").encode()) if v is None or isinstance(v, str) else (repr(float(v)), b"") for v in values]


@st.composite
def damaged(draw, whole, pieces):
    text = draw(whole)
    for _ in range(draw(st.integers(1, 2))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(pieces)) + text[at + draw(st.integers(0, 2)) :]
    return text


@given(st.lists(MESSAGES, max_size=5))
def test_flat_objects_are_read_as_a_library_reads_them(messages):
    assert scanned(messages) == list(map(parsed, messages))


@settings(max_examples=1000)
@given(damaged(MESSAGES, [b"", b"\xff", b"\\u00", *(bytes([byte]) for byte in b'{}[]":,\\-+.0eEn \0\n')]), MESSAGES)
def test_a_damaged_message_is_read_right_or_not_at_all_and_spares_the_next(message, sound):
    first, second = scanned([message, sound])
    assert first is None or first == parsed(message)
    assert second == parsed(sound)


@pytest.mark.parametrize("number", ["-0", "-0.0", "0e5", "1E+2", "0.1e-400", "9007199254740993", "0.30000000000000004"])
def test_an_odd_number_is_the_very_same_float(number):
    message = b'{"n":%s}' % number.encode()
    assert scanned([message]) == [parsed(message)]


def test_the_last_of_a_repeated_field_counts():
    message = b'{"either":1,"either":"a","n":2,"n":null}'
    assert scanned([message]) == [parsed(message)]


@pytest.mark.parametrize(
    "message",
    [
        *(b"", b"[]", b"1", b'{"n":1', b'{"n":1,}', b'{"n":1}{"n":2}', b'{"n":1}\0', b'{"x":[]}', b'{"x":{}}'),
        *(b'{"n":%s}' % value for value in (b'"1"', b"true", b"01", b"1.", b".5", b"+1", b"1e", b"-", b"NaN", b"nul")),
        *(b'{"t":%s}' % value for value in (b"1", b'"a\\"b"', b'"\xff"', b'"\\ud800"', b'"a\nb"')),
        b'{"x":"\xc3\xa9","y":' + b"[" * 10_000,
        b'{"x":"' + b"a" * limits.MESSAGE_BYTES + b'"}',
    ],
    ids=lambda message: str(message[:20]),
)
def test_it_gives_up_on_all_else(message):
    assert scanned([message]) == [None]


def milliseconds(time):
    return milliseconds_of_all(np.frombuffer(time.encode(), np.uint8), np.array([0]), np.array([len(time)]))[0]


@given(TIMES)
def test_a_time_is_the_very_timestamp(time):
    for spelling in (time, time[:-6] + "Z", time[:19] + ".123456789Z", time[:19] + ".5Z"):
        assert milliseconds(spelling) == round(datetime.fromisoformat(spelling).timestamp() * 1000)


@settings(max_examples=1000)
@given(damaged(TIMES, ["", "00", "13", "24", "31", "60", *"0369-+:.TZ "]))
def test_a_damaged_time_is_read_right_or_not_at_all(time):
    expected = math.nan
    with suppress(ValueError):
        expected = round(datetime.fromisoformat(time).timestamp() * 1000)
    assert math.isnan(milliseconds(time)) or milliseconds(time) == expected


@pytest.mark.parametrize(
    "time",
    ["", "2026-01-05", "2026-01-05T10:00:00", "2026-02-29T10:00:00Z", "1970-01-01T00:00:00Z", "2026-01-05T10:00:00.Z"],
)
def test_it_gives_up_on_other_times(time):
    assert math.isnan(milliseconds(time))
