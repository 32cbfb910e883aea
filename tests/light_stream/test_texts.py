"""Names in arrays and objects as columns agree with Python's own lists, dictionaries and fields."""

import math
from datetime import UTC, datetime, timedelta, timezone

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fadecast.messages import columns
from fadecast.messages.texts import UNKNOWN, Names

NAMES = st.text(max_size=3, alphabet="ab\0\né💡") | st.text(max_size=300)
ZONES = st.integers(-720, 840).map(lambda minutes: timezone(timedelta(minutes=minutes)))


@given(st.lists(st.lists(NAMES, max_size=40), max_size=5), st.lists(NAMES))
def test_names_are_found_by_their_first_number_and_others_are_unknown(groups, others):
    names, listed = Names(), []
    for group in groups:
        names.extend(name.encode() for name in group)
        listed += group
    assert list(names) == [names[number] for number in range(len(names))] == listed
    assert names.repeats == len(listed) - len(set(listed))
    for name in listed + others:
        assert names.find(name) == (listed.index(name) if name in listed else UNKNOWN)


def test_every_id_of_a_large_fleet_is_found():
    ids = [b"led-%07d" % number for number in range(100_000)]
    bounds = np.arange(len(ids) + 1) * len(ids[0])
    assert Names(ids).find_all(b"".join(ids), bounds[:-1], bounds[1:]).tolist() == list(range(len(ids)))


@given(st.sampled_from([1, 15, 16, 20]), st.sampled_from([1, 15, 16, 70_000]), st.data())
def test_columns_hold_every_number_and_text(fields, rows, data):
    kind = msgspec.defstruct("Kind", [f"field_{'x' * 2 * number}" for number in range(fields)])
    values = st.none() | st.floats() | NAMES | st.just("long" * 20_000)
    last = kind(*data.draw(st.lists(values, min_size=fields, max_size=fields)))
    packed, found = columns.of_structs([kind(*[None] * fields)] * (rows - 1) + [last])
    for name, value in msgspec.structs.asdict(last).items():
        number, start, end = (array[-1] for array in found[name])
        assert repr(float(number)) == repr(value if isinstance(value, float) else math.nan)
        assert packed[start:end].decode() == (value if isinstance(value, str) else "")


@given(st.lists(st.datetimes(datetime(1970, 1, 2), datetime(2106, 1, 1), timezones=ZONES), min_size=1, max_size=20))
def test_times_are_the_very_timestamps(times):
    times += [times[0].replace(microsecond=0)]
    assert columns.of_times(times).tolist() == [time.timestamp() for time in times]


@pytest.mark.parametrize(
    "odd", [datetime(2026, 1, 5), *(datetime(year, 1, 5, tzinfo=UTC) for year in (1969, 2300, 9999))], ids=str
)
def test_a_time_without_a_zone_or_out_of_range_gives_no_column(odd):
    assert columns.of_times([datetime(2026, 1, 5, tzinfo=UTC), odd]) is None
