"""Times as nearly every program writes them, such as `2027-01-04T16:02:30.25Z`, read in compiled code."""

from typing import Any

import numpy as np

from fadecast.models.light.wear import inlined, leaf

Array = Any  # compiled code has no types of its own to annotate with

FIRST_YEAR, LAST_YEAR = 1971, 2199  # a later time has too many microseconds for a float
_MONTHS = np.arange(f"{FIRST_YEAR}-01", f"{LAST_YEAR + 1}-02", dtype="datetime64[M]")
_FIRST_DAYS = _MONTHS.astype("datetime64[D]").astype(np.int64)
_MOMENT, _OFFSET = (np.frombuffer(pattern, np.uint8) for pattern in (b"0000-00-00T00:00:00", b"00:00"))
_ZERO, _NINE, _POINT, _PLUS, _MINUS, _Z = b"09.+-Z"


def milliseconds_of_all(text: Array, starts: Array, ends: Array) -> Array:
    """Since 1970, for some stretches of the text. It is NaN for a time in any other form, or with no zone."""
    milliseconds = np.empty(len(starts))
    _read_all(text, starts, ends, milliseconds)
    return milliseconds


@leaf
def _read_all(text: Array, starts: Array, ends: Array, milliseconds: Array) -> None:
    for index in range(len(starts)):
        time = text[starts[index] : ends[index]]
        microseconds, zone = _fraction(time[len(_MOMENT) :])
        seconds = _seconds(time[: len(_MOMENT)]) - _zone_seconds(zone)
        milliseconds[index] = np.rint((seconds * 1e6 + microseconds) / 1e6 * 1000)  # rounded as from `timestamp()`


@inlined
def _seconds(moment: Array) -> float:
    if not _fits(moment, _MOMENT):
        return np.nan
    year, month, day = 100 * _pair(moment, 0) + _pair(moment, 2), _pair(moment, 5), _pair(moment, 8)
    hour, minute, second = _pair(moment, 11), _pair(moment, 14), _pair(moment, 17)
    if not (FIRST_YEAR <= year <= LAST_YEAR and 1 <= month <= 12 and hour < 24 and minute < 60 and second < 60):
        return np.nan
    months = 12 * (year - FIRST_YEAR) + month - 1
    days = _FIRST_DAYS[months] + day - 1
    if not _FIRST_DAYS[months] <= days < _FIRST_DAYS[months + 1]:
        return np.nan
    return ((24 * days + hour) * 60 + minute) * 60 + second


@inlined
def _fraction(rest: Array) -> tuple[int, Array]:
    """Its whole microseconds, and what follows it."""
    if not len(rest) or rest[0] != _POINT:
        return 0, rest
    microseconds, worth, at = 0, 100_000, 1
    while at < len(rest) and _ZERO <= rest[at] <= _NINE:
        microseconds += worth * (rest[at] - _ZERO)
        worth, at = worth // 10, at + 1
    return microseconds, rest[at:] if at > 1 else rest


@inlined
def _zone_seconds(zone: Array) -> float:
    if len(zone) == 1 and zone[0] == _Z:
        return 0
    if not (_fits(zone[1:], _OFFSET) and zone[0] in (_PLUS, _MINUS)):
        return np.nan
    hours, minutes = _pair(zone, 1), _pair(zone, 4)
    sign = 1 if zone[0] == _PLUS else -1
    return sign * (60 * hours + minutes) * 60 if hours < 24 and minutes < 60 else np.nan


@inlined
def _fits(text: Array, pattern: Array) -> bool:
    """A zero in the pattern stands for any digit."""
    fits = len(text) == len(pattern)
    for at in range(len(pattern) if fits else 0):
        fits &= _ZERO <= text[at] <= _NINE if pattern[at] == _ZERO else text[at] == pattern[at]
    return fits


@inlined
def _pair(text: Array, at: int) -> int:
    return 10 * (text[at] - _ZERO) + text[at + 1] - _ZERO
