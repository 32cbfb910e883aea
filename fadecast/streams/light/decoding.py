"""From records to the engine's READING records, or else to a rejection or to the device's home partition.

Nearly every message takes the short cut of `plain`. `check_values` has the word on all the rest.
"""

import struct
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from math import nan
from typing import Any

import numpy as np
from pydantic_core import to_json

from fadecast.domain.devices.records import EVENTS, READING, SIDE_VALUE_LOST, Array
from fadecast.domain.devices.table import DeviceTable
from fadecast.errors import InputError
from fadecast.messages.envelopes import Refusal, unwrap
from fadecast.messages.joining import Values, is_partial
from fadecast.messages.outputs import Outputs, Record, Rejection
from fadecast.messages.reading_checks import LOST, NEEDS_OUTPUT, check_values
from fadecast.messages.readings import LABELS, LIMITS, NUMBERS, OUTPUTS, ReadingFormat
from fadecast.messages.single_values import is_bad, spread
from fadecast.messages.texts import UNKNOWN
from fadecast.streams.kafka.partitioning import partition_for
from fadecast.streams.light.joiner import Joiner
from fadecast.streams.light.plain import WORDS, PlainReader

AS_DECLARED = ReadingFormat()
_home = lru_cache(1 << 16)(partition_for)
_WHOLE_READING = np.dtype((np.void, READING.itemsize))
# A READING: the numbers, time, received and slot; its ending, which is its labels and event; and doubts.
_pack = struct.Struct(f"<{len(NUMBERS) + 2}di{4 * len(WORDS)}si").pack
_pack_ending = struct.Struct(f"<{len(WORDS)}i").pack


class Decoder:
    def __init__(
        self,
        table: DeviceTable,
        format: ReadingFormat,
        partition: int = 0,
        partitions: int = 1,
        *,
        joiner: Joiner,
    ) -> None:
        self._table, self._joiner, self._format = table, joiner, format
        self._partition, self._partitions = partition, partitions
        self._mapped = frozenset(format.fields.values())
        self._endings: dict[tuple[str | None, ...], bytes] = {}  # by a reading's WORDS
        self._plain = PlainReader(table)
        self._has_short_cut = all(getattr(format, name) == usual for name, usual in AS_DECLARED)

    def decode(self, records: Sequence[Record], outputs: Outputs) -> Array:
        """The readings that belong here. Devices and labels that are new are added to the table."""
        if not (self._has_short_cut and records):
            return _as_array(self._decode_fully(records, outputs))
        readings = self._plain.read(records)
        slots, joining = readings["slot"], self._joiner.devices
        if UNKNOWN not in slots and (not joining or joining.keys().isdisjoint(self._ids_of(slots))):
            return readings

        # One record can set its device joining, so each is asked about in its turn.
        packed: list[bytes] = []
        device_ids = self._ids_of(slots[slots != UNKNOWN])
        for record, slot, whole in zip(records, slots.tolist(), readings.view(_WHOLE_READING).tolist(), strict=True):
            if slot == UNKNOWN or next(device_ids) in joining:
                self._decode_record(record, packed, outputs)
            else:
                packed.append(whole)
        return _as_array(packed)

    def release(self, now: datetime) -> Array:
        """The joined readings that have waited long enough."""
        return _as_array([self._packed(*released) for released in self._joiner.release(now.timestamp() * 1000)])

    def _ids_of(self, slots: Array) -> Iterator[str]:
        return map(bytes.decode, self._table.ids.encoded(slots.astype(np.int64)))

    def _decode_fully(self, records: Sequence[Record], outputs: Outputs) -> list[bytes]:
        packed: list[bytes] = []
        for record in records:
            self._decode_record(record, packed, outputs)
        return packed

    def _decode_record(self, record: Record, packed: list[bytes], outputs: Outputs) -> None:
        """The good readings of a batched message count even if it is rejected for others."""
        if record.value is None and record.key:  # the tombstone of a row that its database has cleared away
            return
        try:
            items = unwrap(record.value)
        except Refusal as refusal:
            outputs.rejections.append(Rejection(record, refusal.reason, str(refusal)))
            return
        faults = []
        for place, item in enumerate(items, 1):
            try:
                self._take(self._checked(item), record.timestamp, packed, outputs)
            except InputError as error:
                faults.append(f"reading {place} of {len(items)}: {error}" if len(items) > 1 else str(error))
        if faults:
            more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
            outputs.rejections.append(Rejection(record, "invalid", faults[0] + more))

    def _checked(self, item: dict[str, Any]) -> Values:
        if is_bad(item):
            raise InputError("quality: its source says that the value is bad or uncertain")
        item = spread(item, self._mapped)
        values = check_values(item, self._format)
        if None in values.values():
            values = {name: value for name, value in values.items() if value is not None}
        if is_partial(values):
            if "time" not in values:
                raise InputError(f"{NEEDS_OUTPUT}, or a time by which to join it to one")
            if values["device_id"] not in self._joiner.devices and not self._seems_a_part(item, values):
                raise InputError(NEEDS_OUTPUT)
        return values

    def _seems_a_part(self, item: dict[str, Any], values: Values) -> bool:
        """As opposed to a whole reading whose output is empty, or has a name that we do not know."""
        has_empty_output = not item.keys().isdisjoint(OUTPUTS) and sum(name in values for name in NUMBERS) > 1
        has_unknown_number = any(type(item[name]) is float for name in item.keys() - LIMITS.keys() - self._mapped)
        has_value = LOST in values or not values.keys().isdisjoint((*NUMBERS, *LABELS))
        return has_value and not (has_empty_output or has_unknown_number)

    def _take(self, values: Values, received: int, packed: list[bytes], outputs: Outputs) -> None:
        device_id = values["device_id"]
        slot = self._table.ids.find(device_id)
        is_new = slot == UNKNOWN
        if is_new and not self._is_home(device_id):
            _route(values, outputs)
        elif self._joiner.wants(values, is_new):
            packed += (self._packed(*released) for released in self._joiner.add(values, received))
            if device_id in self._joiner.devices and self._joiner.devices[device_id].sends_parts:
                outputs.counts["readings", "joined"] += 1
            if self._joiner.is_found_to_lack_output(device_id):
                raise InputError(f"{NEEDS_OUTPUT}. This device has sent only other values so far, which are kept")
        else:
            packed.append(self._packed(values, received, slot))

    def _is_home(self, device_id: str) -> bool:
        return self._partitions == 1 or _home(device_id.encode(), self._partitions) == self._partition

    def _packed(self, reading: Values, received: float, slot: int = UNKNOWN) -> bytes:
        numbers = [reading.get(name, nan) for name in (*NUMBERS, "time")]
        if slot == UNKNOWN:
            slot = self._table.slot(reading["device_id"])
        *labels, event = words = tuple(map(reading.get, WORDS))
        if words not in self._endings:
            self._endings[words] = _pack_ending(*map(self._table.label, labels), EVENTS[event])
        return _pack(*numbers, received, slot, self._endings[words], SIDE_VALUE_LOST if LOST in reading else 0)


def _as_array(packed: list[bytes]) -> Array:
    return np.frombuffer(bytearray().join(packed), READING)


def _route(reading: Values, outputs: Outputs) -> None:
    """Send a reading on to its device's partition, already mapped and converted."""
    if "time" in reading:
        reading["time"] = datetime.fromtimestamp(reading["time"] / 1000, UTC)
    lost = dict.fromkeys(reading.pop(LOST, ()), "unreadable")  # so that they are lost in the same way there
    outputs.messages["routed"].append((reading["device_id"].encode(), to_json(reading | lost)))
    outputs.counts["readings", "routed"] += 1
