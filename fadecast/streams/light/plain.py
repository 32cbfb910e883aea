"""The short cut for plain readings: flat objects from known devices, in the documented types and units.

They go through msgspec, with limits generated from `Reading`, and then a field at a time into READING records. So no
line of Python runs for each of them.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import repeat
from math import nan
from operator import attrgetter, sub
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec.structs import astuple

from fadecast.domain.devices.records import READING, Array
from fadecast.errors import InputError
from fadecast.limits import MESSAGE_BYTES
from fadecast.messages.outputs import Record
from fadecast.messages.reading_checks import LAST_MS, OTHER_UNITS, milliseconds_of
from fadecast.messages.readings import LABELS, LIMITS, NUMBERS, OUTPUTS
from fadecast.messages.single_values import QUALITY_KEYS

WORDS = (*LABELS, "event")
NOT_PLAIN = -1  # in place of a slot
_UNREADABLE = -1.0  # in place of a time
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNKNOWN_ENDING = np.full(len(WORDS), NOT_PLAIN, "<i4").tobytes()
_value_of, _timestamp_of = attrgetter("value"), attrgetter("timestamp")


def _plain_type() -> Any:
    """An absent number is NaN. Names need no limits, since only those that have passed the full check are taken."""
    types: dict[str, Any] = dict.fromkeys(LIMITS, str | None)
    types["time"] = str | float | None
    types |= dict.fromkeys(QUALITY_KEYS)
    for name in NUMBERS:
        types[name] = Annotated[float, msgspec.Meta(ge=LIMITS[name]["minimum"], le=LIMITS[name]["maximum"])]
    for unit in OTHER_UNITS:
        types[unit.setting] = Literal[unit.usual] | None
    fields = [(name, type_, nan if name in NUMBERS else None) for name, type_ in types.items()]
    return msgspec.defstruct("PlainReading", fields, gc=False)


_PlainReading = _plain_type()
_EMPTY = _PlainReading()
_decode = msgspec.json.Decoder(_PlainReading).decode
_NOT_DECODED = (msgspec.MsgspecError, ValueError, TypeError)


def read(
    records: Sequence[Record], slots: Mapping[str, int], endings: Mapping[tuple[str | None, ...], bytes]
) -> tuple[Array, Sequence[str]]:
    """A READING and a device's id for each record. Where a record is not plain, its slot is NOT_PLAIN.

    `endings` has the labels and the event of a READING, by the words that have passed the full check together.
    """
    decoded = _decode_all(list(map(_value_of, records)))
    columns: dict[str, Any] = dict(zip(_EMPTY.__struct_fields__, zip(*map(astuple, decoded), strict=True), strict=True))
    readings = np.zeros(len(records), READING)
    for name in NUMBERS:
        readings[name] = _floats(columns[name])
    readings["time"] = _milliseconds(columns["time"])
    readings["received"] = _floats(map(_timestamp_of, records))
    readings["slot"] = _floats(map(slots.get, columns["device_id"], repeat(NOT_PLAIN)))
    words = zip(*(columns[name] for name in WORDS), strict=True)
    ending = np.frombuffer(b"".join(map(endings.get, words, repeat(_UNKNOWN_ENDING))), "<i4").reshape(-1, len(WORDS))
    readings["labels"], readings["event"] = ending[:, :-1], ending[:, -1]

    has_no_output = np.logical_and.reduce([np.isnan(readings[name]) for name in OUTPUTS])
    has_no_place = np.isnan(readings["hours"]) & np.isnan(readings["time"])
    is_unknown = (readings["event"] == NOT_PLAIN) | (readings["time"] == _UNREADABLE)
    readings["slot"][has_no_output | has_no_place | is_unknown] = NOT_PLAIN
    return readings, columns["device_id"]


def _floats(numbers: Iterable[float]) -> Array:
    """It takes half of numpy's time."""
    listed = tuple(numbers)
    return np.frombuffer(struct.pack(f"{len(listed)}d", *listed))


def _decode_all(values: list[Any]) -> list[Any]:
    """All at once if all are plain, and else one by one, with _EMPTY for those that are not."""
    with suppress(*_NOT_DECODED):
        if _are_flat(b"".join(values), len(values)) and max(map(len, values)) <= MESSAGE_BYTES:
            return list(map(_decode, values))
    return list(map(_decode_one, values))


def _decode_one(value: bytes | None) -> Any:
    try:
        return _decode(value) if value and _are_flat(value, 1) and len(value) <= MESSAGE_BYTES else _EMPTY
    except _NOT_DECODED:
        return _EMPTY


def _are_flat(objects: bytes, count: int) -> bool:
    return b"[" not in objects and objects.count(b"{") == count


def _milliseconds(times: Sequence[Any]) -> Array:
    """All at once if all are ISO 8601 with a zone, and else one by one."""
    try:
        spans = map(sub, map(datetime.fromisoformat, times), repeat(_EPOCH))
        milliseconds = np.rint(1000 * _floats(map(timedelta.total_seconds, spans)))
    except (TypeError, ValueError):
        return _floats(map(_milliseconds_of_one, times))
    return np.where((milliseconds > 0) & (milliseconds < LAST_MS), milliseconds, nan)


def _milliseconds_of_one(time: str | float | None) -> float:
    try:
        return nan if time is None else milliseconds_of(time) or nan
    except InputError:
        return _UNREADABLE
