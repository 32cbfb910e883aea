"""From records to the engine's READING records, or else to a rejection or to the device's home partition.

Nearly every message is a flat object from a known device, in the documented types. Those take a short cut through
msgspec, with limits generated from `Reading`, at under half of pydantic's cost. Pydantic has the word on all the rest.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from math import nan
from typing import Annotated, Any

import msgspec
import numpy as np
from pydantic_core import to_json

from fadecast.domain.devices.checking import Checked, check, conversions, milliseconds_of
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.devices.records import EVENTS, READING, Array, pack_reading
from fadecast.domain.devices.table import DeviceTable
from fadecast.errors import InputError
from fadecast.limits import MESSAGE_BYTES
from fadecast.messages.envelopes import Refusal, unwrap
from fadecast.messages.outputs import Outputs, Record, Rejection
from fadecast.messages.readings import reading_limits
from fadecast.streams.kafka.partitioning import partition_for

_NUMBERS = ("hours", "relative_output", "radiant_power_mw", "temperature_c", "current_ma", "time")
_BRACKET = ord("[")
_home = lru_cache(1 << 16)(partition_for)


def _plain_decoder() -> "msgspec.json.Decoder[Any]":
    """An absent number is NaN. Names need no limits, since only those already in the table are taken."""
    fields: list[Any] = [
        (name, Annotated[float, msgspec.Meta(ge=limits["minimum"], le=limits["maximum"])], nan)
        if "maximum" in limits
        else (name, str | float | None if name == "time" else str | None, None)
        for name, limits in reading_limits().items()
    ]
    return msgspec.json.Decoder(msgspec.defstruct("PlainReading", fields, gc=False))


_decode_plain = _plain_decoder().decode


class Decoder:
    def __init__(self, table: DeviceTable, policy: LightPolicy, partition: int = 0, partitions: int = 1) -> None:
        self._table, self._partition, self._partitions = table, partition, partitions
        self._paths = {str(field): path for field, path in policy.fields.items()}
        self._conversions = conversions(policy)

    def decode(self, records: Sequence[Record], outputs: Outputs) -> Array:
        """The readings that belong here. Devices and labels that are new are added to the table."""
        packed, slots, numbers = [], self._table.slots, self._table.numbers
        plain = not (self._paths or self._conversions)
        for record in records:
            value = record.value
            if plain and value and value.rfind(b"{") == 0 and _BRACKET not in value and len(value) <= MESSAGE_BYTES:
                try:
                    sent = _decode_plain(value)
                    hours, ratio, milliwatts, time = sent.hours, sent.relative_output, sent.radiant_power_mw, sent.time
                    if hours is not nan and (ratio is not nan or milliwatts is not nan):
                        packed.append(
                            pack_reading(
                                hours,
                                ratio,
                                milliwatts,
                                sent.temperature_c,
                                sent.current_ma,
                                nan if time is None else milliseconds_of(time) or nan,
                                record.timestamp,
                                slots[sent.device_id],
                                numbers[sent.part_number],
                                numbers[sent.site],
                                EVENTS[sent.event],
                            )
                        )
                        continue
                except (msgspec.MsgspecError, ValueError, KeyError):
                    pass
            for reading in self._readings(record, outputs.rejections):
                if reading["device_id"] in slots or self._is_home(reading, outputs):
                    packed.append(self._pack(reading, record.timestamp))
        return np.frombuffer(bytearray().join(packed), READING)

    def _readings(self, record: Record, rejections: list[Rejection]) -> Iterator[Checked]:
        """The good readings of a batched message count even if it is rejected for others."""
        try:
            items = unwrap(record.value)
        except Refusal as refusal:
            rejections.append(Rejection(record, refusal.reason, str(refusal)))
            return
        faults = []
        for place, item in enumerate(items, 1):
            try:
                yield check(self._mapped(item) if self._paths else item, self._conversions)
            except InputError as error:
                faults.append(f"reading {place} of {len(items)}: {error}" if len(items) > 1 else str(error))
        if faults:
            more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
            rejections.append(Rejection(record, "invalid", faults[0] + more))

    def _mapped(self, item: dict[str, Any]) -> dict[str, Any]:
        found = {}
        for field, path in self._paths.items():
            value: Any = item
            for name in [path] if path in item else path.split("."):
                value = value.get(name) if isinstance(value, dict) else None
            if value is not None:
                found[field] = value
        return item | found

    def _is_home(self, reading: Checked, outputs: Outputs) -> bool:
        """Whether the device lives in this partition. If not, the reading is sent on as a plain message."""
        key = reading["device_id"].encode()
        if self._partitions == 1 or _home(key, self._partitions) == self._partition:
            return True
        if reading.get("time"):
            reading["time"] = datetime.fromtimestamp(reading["time"] / 1000, UTC)
        outputs.messages["routed"].append((key, to_json({f: v for f, v in reading.items() if v is not None})))
        outputs.counts["readings", "routed"] += 1
        return False

    def _pack(self, reading: Checked, received: int) -> bytes:
        table, get = self._table, reading.get
        return pack_reading(
            *[nan if value is None else value for value in map(get, _NUMBERS)],
            received,
            table.slot(reading["device_id"]),
            table.label(get("part_number")),
            table.label(get("site")),
            EVENTS[get("event")],
        )
