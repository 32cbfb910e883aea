"""Validate one reading, as loosely spelled as collectors send it."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fadecast.domain.devices.policy import LightPolicy
from fadecast.errors import InputError, explain
from fadecast.messages.readings import Reading
from fadecast.spelling.dates import parse_time
from fadecast.spelling.text import is_missing

LAST_MS = 253_402_300_800_000  # the year 10000
_VALIDATOR = TypeAdapter(Reading).validator
_NAMES = ("device_id", "part_number", "site")
_FIELDS = tuple(Reading.__annotations__)
_UNITS: dict[str, Callable[[Any], Any]] = {"percent": lambda value: value / 100, "kelvin": lambda value: value - 273.15}
# A field, the range in which it is probably in another unit, and the setting that converts it.
_HINTS = (
    ("relative_output", 2, 200, 'percent? Set light.output_unit = "percent"'),
    ("temperature_c", 200, 475, 'kelvin? Set light.temperature_unit = "kelvin"'),
)

# A reading whose `time`, if any, is in milliseconds since 1970.
Checked = dict[str, Any]
Conversions = dict[str, Callable[[Any], Any]]


def conversions(policy: LightPolicy) -> Conversions:
    """For each field that is sent in another unit, the function that converts it."""
    units = {"relative_output": policy.output_unit, "temperature_c": policy.temperature_unit}
    return {field: _UNITS[unit] for field, unit in units.items() if unit in _UNITS}


def check(item: dict[str, Any], converters: Conversions | None = None) -> Checked:
    """Numbers may be text, and names may be numbers. Raises an InputError that names the field."""
    if not converters:
        try:
            return _complete(_VALIDATOR.validate_python(item))
        except ValidationError:
            pass
    fields = {field: _loosened(field, item[field]) for field in _FIELDS if field in item}
    for field, convert in (converters or {}).items():
        value: Any = fields.get(field)
        if type(value) in (int, float) and abs(value) < 1e300:
            if field == "relative_output" and 0.3 < value < 1.3:  # read as a percentage, it would be a false failure
                raise InputError('relative_output: this looks like a ratio, but light.output_unit is "percent"')
            fields[field] = convert(value)
    try:
        return _complete(_VALIDATOR.validate_python(fields))
    except ValidationError as error:
        hints = [
            f". Is it in {hint}"
            for field, low, high, hint in _HINTS
            if type(fields.get(field)) in (int, float) and low < fields[field] <= high
        ]
        raise InputError(explain(error) + "".join(hints)) from None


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
        reading["time"] = milliseconds_of(time)
    return reading


@lru_cache(1024)  # readings that arrive together share their stamps
def milliseconds_of(time: str | float) -> float | None:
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
