"""The short cut for plain readings: flat objects from known devices, in the documented types and units.

They are scanned into arrays, and checked a column at a time against limits generated from `Reading`. Telegraf's
usual message is first made flat.
"""

from collections.abc import Sequence
from math import nan
from operator import attrgetter

import msgspec
import numpy as np

from fadecast.domain.devices.records import EVENTS, READING, Array
from fadecast.domain.devices.table import DeviceTable
from fadecast.errors import InputError
from fadecast.limits import MESSAGE_BYTES
from fadecast.messages.envelopes import ENVELOPE_KEYS
from fadecast.messages.flat_json import NUMBER, TEXT, Scanner
from fadecast.messages.iso_times import milliseconds_of_all
from fadecast.messages.outputs import Record
from fadecast.messages.reading_checks import OTHER_UNITS, milliseconds_of
from fadecast.messages.readings import LABELS, LIMITS, NUMBERS, OUTPUTS
from fadecast.messages.single_values import QUALITY_KEYS
from fadecast.messages.texts import UNKNOWN, Names

WORDS = (*LABELS, "event")
_UNREADABLE = -1.0  # in place of a time
_timestamp_of = attrgetter("timestamp")

# Names need no limits, since only those that have passed the full check are taken.
_KINDS = {name: NUMBER if name in NUMBERS else TEXT for name in LIMITS} | {"time": NUMBER | TEXT}
_KINDS |= dict.fromkeys((*QUALITY_KEYS, *sorted(ENVELOPE_KEYS)), 0)  # any value of these needs the full check
_SCANNER = Scanner(_KINDS)


class _Metric(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    name: str
    tags: msgspec.Raw
    fields: msgspec.Raw
    timestamp: msgspec.Raw


_decode_metric = msgspec.json.Decoder(_Metric).decode


class PlainReader:
    def __init__(self, table: DeviceTable) -> None:
        self._table = table
        self._labels = Names()  # the table's. Here and below, an empty name stands for none
        self._events = Names((event or "").encode() for event in EVENTS)
        self._usual_units = {unit.setting: Names([b"", unit.usual.encode()]) for unit in OTHER_UNITS}

    def read(self, records: Sequence[Record]) -> Array:
        """A READING for each record. Where a record is not plain, its slot is UNKNOWN."""
        if new_labels := self._table.labels[len(self._labels) :]:
            self._labels.extend((label or "").encode() for label in new_labels)
        text, values, is_plain = _SCANNER.scan(_flat_messages(records))
        fields = dict(zip(_KINDS, values.T, strict=True))

        def numbers_of(field: str, names: Names) -> Array:
            numbers = names.find_all(text, fields[field]["start"], fields[field]["end"])
            is_plain[numbers == UNKNOWN] = False
            return numbers

        readings = np.zeros(len(records), READING)
        for name in NUMBERS:
            readings[name] = numbers = fields[name]["number"].copy()
            is_plain[(numbers < LIMITS[name]["minimum"]) | (numbers > LIMITS[name]["maximum"])] = False
        for index, name in enumerate(LABELS):
            readings["labels"][:, index] = numbers_of(name, self._labels)
        for setting, usual in self._usual_units.items():
            numbers_of(setting, usual)
        readings["event"] = numbers_of("event", self._events)
        readings["time"] = times = _milliseconds(text, fields["time"], is_plain)
        readings["received"] = np.fromiter(map(_timestamp_of, records), np.int64, len(records))
        slots = numbers_of("device_id", self._table.ids)

        has_no_output = np.isnan([readings[name] for name in OUTPUTS]).all(axis=0)
        has_no_place = np.isnan(readings["hours"]) & np.isnan(times)
        is_plain[has_no_output | has_no_place | (times == _UNREADABLE)] = False
        readings["slot"] = np.where(is_plain, slots, UNKNOWN)
        return readings


def _flat_messages(records: Sequence[Record]) -> list[bytes]:
    """Either way gives the same readings, so the first record may decide which is the quicker."""
    messages = [record.value or b"" for record in records]
    return list(map(_from_telegraf, messages)) if b'"fields"' in messages[0] else messages


def _from_telegraf(message: bytes) -> bytes:
    """Its time, tags and fields in one object, in which the later of two alike counts. Other messages stay."""
    if len(message) > MESSAGE_BYTES:
        return message
    try:
        metric = _decode_metric(message)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return message
    tags, fields = memoryview(metric.tags)[1:-1], memoryview(metric.fields)[1:-1]
    return b"".join((b'{"time":', metric.timestamp, b",", tags, b",", fields, b"}"))


def _milliseconds(text: Array, times: Array, is_wanted: Array) -> Array:
    """All at once for ISO 8601 with a zone, and one by one for any others."""
    milliseconds = milliseconds_of_all(text, times["start"], times["end"])
    is_given = (times["end"] > times["start"]) | ~np.isnan(times["number"])
    others = np.flatnonzero(is_wanted & is_given & np.isnan(milliseconds))
    milliseconds[others] = [
        _milliseconds_of_one(str(text.data[start:end], "utf-8") if end else number)
        for number, start, end in times[others].tolist()
    ]
    return milliseconds


def _milliseconds_of_one(time: str | float) -> float:
    try:
        return milliseconds_of(time) or nan
    except InputError:
        return _UNREADABLE
