"""From records to the engine's READING records, or else to a rejection or to the device's home partition.

Nearly every message is a flat object from a known device, in the documented types. Those take a short cut through
msgspec, with limits generated from `Reading`, at under half of pydantic's cost. `check` has the word on all the rest.
"""

import struct
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from math import nan
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from pydantic_core import to_json

from fadecast.domain.devices.records import EVENTS, READING, SIDE_VALUE_LOST, Array
from fadecast.domain.devices.table import DeviceTable
from fadecast.errors import InputError
from fadecast.limits import MESSAGE_BYTES
from fadecast.messages.envelopes import Refusal, unwrap
from fadecast.messages.outputs import Outputs, Record, Rejection
from fadecast.messages.reading_checks import LOST, OTHER_UNITS, Checked, check, milliseconds_of
from fadecast.messages.readings import LABELS, LIMITS, NUMBERS, ReadingFormat
from fadecast.streams.kafka.partitioning import partition_for

AS_DECLARED = ReadingFormat()
_BRACE, _BRACKET = b"{["
_home = lru_cache(1 << 16)(partition_for)
_WORDS = (*LABELS, "event")
_numbers_of, _words_of = attrgetter(*NUMBERS), attrgetter(*_WORDS)
# A READING: the numbers, time, received and slot; its ending, which is its labels and event; and doubts.
_pack = struct.Struct(f"<{len(NUMBERS) + 2}di{4 * len(_WORDS)}si").pack
_pack_ending = struct.Struct(f"<{len(_WORDS)}i").pack


def _plain_type() -> type:
    """An absent number is NaN. Names need no limits, since only those that `check` has passed are taken."""
    types: dict[str, Any] = dict.fromkeys(LIMITS, str | None)
    types["time"] = str | float | None
    for name in NUMBERS:
        types[name] = Annotated[float, msgspec.Meta(ge=LIMITS[name]["minimum"], le=LIMITS[name]["maximum"])]
    for unit in OTHER_UNITS:
        types[unit.setting] = Literal[unit.usual] | None
    fields = [(name, type_, nan if name in NUMBERS else None) for name, type_ in types.items()]
    return msgspec.defstruct("PlainReading", fields, gc=False)


_decode_plain: Any = msgspec.json.Decoder(_plain_type()).decode


class Decoder:
    def __init__(self, table: DeviceTable, format: ReadingFormat, partition: int = 0, partitions: int = 1) -> None:
        self._table, self._format = table, format
        self._partition, self._partitions = partition, partitions
        self._endings: dict[tuple[str | None, ...], bytes] = {}  # by the words that `check` has passed together
        self._has_short_cut = all(getattr(format, name) == usual for name, usual in AS_DECLARED)

    def decode(self, records: Sequence[Record], outputs: Outputs) -> Array:
        """The readings that belong here. Devices and labels that are new are added to the table."""
        packed: list[bytes] = []
        slots, endings, has_short_cut = self._table.slots, self._endings, self._has_short_cut
        for record in records:
            value = record.value or b""
            is_flat = value.rfind(_BRACE) == 0 and _BRACKET not in value
            if has_short_cut and is_flat and len(value) <= MESSAGE_BYTES:
                try:
                    sent = _decode_plain(value)
                    time = nan if sent.time is None else milliseconds_of(sent.time) or nan
                    no_output = sent.relative_output is sent.radiant_power_mw is sent.sensor_output is nan
                    if not (no_output or sent.hours is time is nan):
                        rest = time, record.timestamp, slots[sent.device_id], endings[_words_of(sent)], 0
                        packed.append(_pack(*_numbers_of(sent) + rest))
                        continue
                except (msgspec.MsgspecError, ValueError, KeyError):
                    pass
            for reading in self._checked(record, outputs.rejections):
                if reading["device_id"] in slots or self._is_home(reading):
                    packed.append(self._packed(reading, record.timestamp))
                else:
                    _route(reading, outputs)
        return np.frombuffer(bytearray().join(packed), READING)

    def _checked(self, record: Record, rejections: list[Rejection]) -> Iterator[Checked]:
        """The good readings of a batched message count even if it is rejected for others."""
        try:
            items = unwrap(record.value)
        except Refusal as refusal:
            rejections.append(Rejection(record, refusal.reason, str(refusal)))
            return
        faults = []
        for place, item in enumerate(items, 1):
            try:
                yield check(item, self._format)
            except InputError as error:
                faults.append(f"reading {place} of {len(items)}: {error}" if len(items) > 1 else str(error))
        if faults:
            more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
            rejections.append(Rejection(record, "invalid", faults[0] + more))

    def _is_home(self, reading: Checked) -> bool:
        return self._partitions == 1 or _home(reading["device_id"].encode(), self._partitions) == self._partition

    def _packed(self, reading: Checked, received: int) -> bytes:
        numbers = [nan if value is None else value for value in map(reading.get, (*NUMBERS, "time"))]
        slot = self._table.slot(reading["device_id"])
        *labels, event = words = tuple(map(reading.get, _WORDS))
        if words not in self._endings:
            self._endings[words] = _pack_ending(*map(self._table.label, labels), EVENTS[event])
        return _pack(*numbers, received, slot, self._endings[words], SIDE_VALUE_LOST if LOST in reading else 0)


def _route(reading: Checked, outputs: Outputs) -> None:
    """Send a reading on to its device's partition, already mapped and converted."""
    if reading.get("time"):
        reading["time"] = datetime.fromtimestamp(reading["time"] / 1000, UTC)
    lost = dict.fromkeys(reading.pop(LOST, ()), "unreadable")  # so that they are lost in the same way there
    fields = {name: value for name, value in (reading | lost).items() if value is not None}
    outputs.messages["routed"].append((reading["device_id"].encode(), to_json(fields)))
    outputs.counts["readings", "routed"] += 1
