"""From messages to checked readings, and from those to the engine's records."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from math import nan
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from fadecast import limits
from fadecast.errors import InputError, explain
from fadecast.spelling.dates import parse_time
from fadecast.spelling.text import is_missing
from fadecast.streams.envelopes import Refusal, unwrap
from fadecast.streams.light.layout import EVENTS, READING, Array, pack_reading
from fadecast.streams.light.messages import Reading
from fadecast.streams.light.policy import LightPolicy
from fadecast.streams.light.table import DeviceTable
from fadecast.streams.processor import Record, Rejection

_VALIDATOR = TypeAdapter(Reading).validator
_NAMES = ("device_id", "part_number", "site")
_FIELDS = tuple(Reading.__annotations__)
_UNITS: dict[str, Callable[[Any], Any]] = {
    "percent": lambda value: value / 100,
    "kelvin": lambda value: value - 273.15,
    "fahrenheit": lambda value: (value - 32) / 1.8,
}
# A field, the range in which it is probably in another unit, and the setting that converts it.
_HINTS = (
    ("relative_output", 2, 200, 'percent? Set light.output_unit = "percent"'),
    ("temperature_c", 200, 475, 'kelvin? Set light.temperature_unit = "kelvin"'),
)
LAST_MS = 253_402_300_800_000  # the year 10000

# A reading whose `time`, if any, is in milliseconds since 1970.
Checked = dict[str, Any]


class Decoder:
    def __init__(self, policy: LightPolicy) -> None:
        self._paths = {str(field): path for field, path in policy.fields.items()}
        units = {"relative_output": policy.output_unit, "temperature_c": policy.temperature_unit}
        self.conversions = {field: _UNITS[unit] for field, unit in units.items() if unit in _UNITS}

    def decode(self, records: Sequence[Record], rejections: list[Rejection]) -> tuple[list[Checked], list[int]]:
        """The readings in the records, and each one's record timestamp.

        The good readings of a batched message count even if it is rejected for others.
        """
        readings, received = [], []
        plain, validate = not (self._paths or self.conversions), _VALIDATOR.validate_json
        for record in records:
            value = record.value
            if plain and value and value.rfind(b"{") == 0 and 91 not in value and len(value) <= limits.MESSAGE_BYTES:
                try:  # one flat object, with no "[" (91) in it, in the documented types
                    readings.append(_complete(validate(value)))
                    received.append(record.timestamp)
                    continue
                except ValueError:
                    pass
            try:
                items = unwrap(value)
            except Refusal as refusal:
                rejections.append(Rejection(record, refusal.reason, str(refusal)))
                continue
            faults = []
            for place, item in enumerate(items, 1):
                try:
                    readings.append(self.check(self._mapped(item) if self._paths else item))
                    received.append(record.timestamp)
                except InputError as error:
                    faults.append(f"reading {place} of {len(items)}: {error}" if len(items) > 1 else str(error))
            if faults:
                more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
                rejections.append(Rejection(record, "invalid", faults[0] + more))
        return readings, received

    def check(self, item: dict[str, Any]) -> Checked:
        """Validate one reading, whose numbers may be text and whose names may be numbers. Raises InputError."""
        if not self.conversions:
            try:
                return _complete(_VALIDATOR.validate_python(item))
            except ValidationError:
                pass
        fields = {field: _loosened(field, item[field]) for field in _FIELDS if field in item}
        for field, convert in self.conversions.items():
            if type(fields.get(field)) in (int, float) and abs(fields[field]) < 1e300:
                fields[field] = convert(fields[field])
        try:
            return _complete(_VALIDATOR.validate_python(fields))
        except ValidationError as error:
            hints = [
                f". Is it in {hint}"
                for field, low, high, hint in _HINTS
                if type(fields.get(field)) in (int, float) and low < fields[field] <= high
            ]
            raise InputError(explain(error) + "".join(hints)) from None

    def _mapped(self, item: dict[str, Any]) -> dict[str, Any]:
        found = {}
        for field, path in self._paths.items():
            value: Any = item
            for name in [path] if path in item else path.split("."):
                value = value.get(name) if isinstance(value, dict) else None
            if value is not None:
                found[field] = value
        return item | found


def _loosened(field: str, value: Any) -> Any:
    if field in _NAMES:
        if type(value) is int or (type(value) is float and value.is_integer()):
            return str(int(value))
        return None if isinstance(value, str) and not value.strip() else value
    if not isinstance(value, str) or field == "time":
        return value
    if field == "event":
        return None if is_missing(value) else value.strip().lower()
    try:
        return float(value)
    except ValueError:
        return None if is_missing(value) else value


def _complete(reading: Checked) -> Checked:
    if reading.get("relative_output") is None and reading.get("radiant_power_mw") is None and not reading.get("event"):
        raise InputError("relative_output: a reading needs this, radiant_power_mw or an event")
    if (time := reading.get("time")) is not None:
        reading["time"] = _milliseconds(time)
    return reading


@lru_cache(1024)  # readings that arrive together share their stamps
def _milliseconds(time: str | float) -> float | None:
    moment = None
    if isinstance(time, str):
        try:
            moment = datetime.fromisoformat(time)
        except ValueError:
            moment = None
    elif 1e9 <= time < 1e10:
        return round(time * 1000)
    elif 1e12 <= time < 1e13:
        return round(time)
    if moment is None or moment.tzinfo is None:
        moment = _parsed(time)
    if moment is None:
        return None
    milliseconds = round(moment.timestamp() * 1000)
    return milliseconds if 0 < milliseconds < LAST_MS else None  # a clock that was never set says 1970


def _parsed(time: str | float) -> datetime | None:
    try:
        return parse_time(time)
    except InputError as error:
        raise InputError(f"time: {error}") from None


def as_records(readings: Iterable[Checked], received: Iterable[int], table: DeviceTable) -> Array:
    """READING records. Devices and labels that are new are added to the table."""
    packed, slots, numbers = [], table.slots, table.numbers
    for reading, timestamp in zip(readings, received, strict=False):
        get = reading.get
        slot, part, site = slots.get(reading["device_id"]), numbers.get(get("part_number")), numbers.get(get("site"))
        if slot is None or part is None or site is None:
            slot = table.add(reading["device_id"]) if slot is None else slot
            part = table.label(reading["part_number"]) if part is None else part
            site = numbers.get(get("site")) or table.label(reading["site"]) if site is None else site
        packed.append(
            pack_reading(
                reading["hours"],
                nan if (ratio := get("relative_output")) is None else ratio,
                nan if (milliwatts := get("radiant_power_mw")) is None else milliwatts,
                nan if (temperature := get("temperature_c")) is None else temperature,
                nan if (current := get("current_ma")) is None else current,
                get("time") or nan,
                timestamp,
                slot,
                part,
                site,
                EVENTS[get("event")],
            )
        )
    return np.frombuffer(bytearray().join(packed), READING)
