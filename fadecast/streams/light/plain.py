"""The short cut for plain readings: flat objects from known devices, in the documented types and units.

They go through msgspec, with limits generated from `Reading`, and then a column at a time into READING records. So no
line of Python runs for each of them.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from math import nan
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from fadecast.domain.devices.records import EVENTS, READING, Array
from fadecast.domain.devices.table import DeviceTable
from fadecast.errors import InputError
from fadecast.limits import MESSAGE_BYTES
from fadecast.messages import columns
from fadecast.messages.outputs import Record
from fadecast.messages.reading_checks import OTHER_UNITS, milliseconds_of
from fadecast.messages.readings import LABELS, LIMITS, NUMBERS, OUTPUTS
from fadecast.messages.single_values import QUALITY_KEYS
from fadecast.messages.texts import UNKNOWN, Names

WORDS = (*LABELS, "event")
_UNREADABLE = -1.0  # in place of a time
_value_of, _timestamp_of, _time_of = attrgetter("value"), attrgetter("timestamp"), attrgetter("time")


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


class PlainReader:
    def __init__(self, table: DeviceTable) -> None:
        self._table = table
        self._labels = Names()  # the table's. Here and in the events, an empty name stands for none
        self._events = Names((event or "").encode() for event in EVENTS)

    def read(self, records: Sequence[Record]) -> tuple[Array, list[Any]]:
        """A READING for each record, and what it decoded to. Where a record is not plain, its slot is UNKNOWN."""
        if new_labels := self._table.labels[len(self._labels) :]:
            self._labels.extend((label or "").encode() for label in new_labels)
        decoded = _decode_all(list(map(_value_of, records)))
        packed, fields = columns.of_structs(decoded)

        def numbers_of(field: str, names: Names) -> Array:
            return names.find_all(packed, fields[field].starts, fields[field].ends)

        readings = np.zeros(len(records), READING)
        for name in NUMBERS:
            readings[name] = fields[name].numbers
        readings["time"] = times = _milliseconds(list(map(_time_of, decoded)))
        readings["received"] = np.fromiter(map(_timestamp_of, records), np.int64, len(records))
        labels = np.array([numbers_of(name, self._labels) for name in LABELS])
        readings["labels"] = labels.T
        readings["event"] = events = numbers_of("event", self._events)

        has_no_output = np.isnan([fields[name].numbers for name in OUTPUTS]).all(axis=0)
        has_no_place = np.isnan(fields["hours"].numbers) & np.isnan(times)
        has_unknown_word = (labels == UNKNOWN).any(axis=0) | (events == UNKNOWN)
        needs_check = has_no_output | has_no_place | has_unknown_word | (times == _UNREADABLE)
        readings["slot"] = np.where(needs_check, UNKNOWN, numbers_of("device_id", self._table.ids))
        return readings, decoded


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


def _milliseconds(times: list[Any]) -> Array:
    """All at once if all are ISO 8601 with a zone, and else one by one."""
    with suppress(TypeError, ValueError):
        if (seconds := columns.of_times(list(map(datetime.fromisoformat, times)))) is not None:
            milliseconds = np.rint(1000 * seconds)
            return np.where(milliseconds > 0, milliseconds, nan)
    return np.fromiter(map(_milliseconds_of_one, times), np.float64, len(times))


def _milliseconds_of_one(time: str | float | None) -> float:
    try:
        return nan if time is None else milliseconds_of(time) or nan
    except InputError:
        return _UNREADABLE
