"""Python's objects as arrays, with no Python run for each of them.

Reading a field of a million objects takes longer than decoding their JSON did. But msgspec writes objects as
MessagePack far faster than that, and compiled code can walk it. The format is https://msgpack.org/.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import numpy as np

from fadecast.models.light.wear import inlined, leaf

Array = Any  # compiled code has no types of its own to annotate with

# The first byte of each kind of value. The short kinds hold their length in its last bits.
SHORT_TEXT, SHORT_TEXT_BITS, NIL, FLOAT = 0xA0, 0x1F, 0xC0, 0xCB
SECONDS, FINE_TIME = 0xD6, 0xD7
TEXT_8 = 0xD9  # the next two have lengths of 16 and 32 bits
LIST_16, LIST_32, MAP_16 = 0xDC, 0xDD, 0xDE
SECONDS_BITS = 34  # of a fine time. The rest are its nanoseconds
LAST_SECOND = 2**32  # in 2106. A later time has too many microseconds for a float

_encode = msgspec.msgpack.Encoder().encode


class Column(NamedTuple):
    numbers: Array  # NaN where the value is none
    starts: Array  # of each text, in the packed bytes. Any other value is an empty text
    ends: Array


def of_structs(structs: Sequence[msgspec.Struct]) -> tuple[bytes, dict[str, Column]]:
    """The packed bytes, and each field's column. The structs are of one type, and hold floats, texts and None."""
    packed, names = _encode(structs), structs[0].__struct_fields__
    shape = len(names), len(structs)
    numbers, starts, ends = np.empty(shape), np.empty(shape, np.int64), np.empty(shape, np.int64)
    _walk_structs(packed, numbers, starts, ends)
    return packed, dict(zip(names, map(Column, numbers, starts, ends), strict=True))


def of_times(times: Sequence[datetime]) -> Array | None:
    """Each one's `timestamp()`, or None unless all have a zone and lie between 1970 and LAST_SECOND."""
    seconds = np.empty(len(times))
    return seconds if _walk_times(_encode(times), seconds) else None


@leaf
def _walk_structs(packed: bytes, numbers: Array, starts: Array, ends: Array) -> None:
    at = _after_head(packed, np.int64(0))
    for row in range(numbers.shape[1]):
        at = _after_head(packed, at)
        for field in range(numbers.shape[0]):
            at = _text(packed, at)[1]  # the field's name
            kind, number, start, end = packed[np.uint64(at)], np.nan, 0, 0
            if kind == NIL:
                at += 1
            elif kind == FLOAT:
                number = np.int64(_big_endian(packed, at + 1, 8)).view(np.float64)
                at += 1 + 8
            else:
                start, end = _text(packed, at)
                at = end
            numbers[field, row], starts[field, row], ends[field, row] = number, start, end


@leaf
def _walk_times(packed: bytes, seconds: Array) -> bool:
    at = _after_head(packed, np.int64(0))
    for row in range(len(seconds)):
        if packed[at] not in (SECONDS, FINE_TIME):
            return False
        size = 4 if packed[at] == SECONDS else 8
        bits = _big_endian(packed, at + 2, size)
        whole, nanoseconds = bits & (1 << SECONDS_BITS) - 1, np.int64(np.uint64(bits) >> np.uint64(SECONDS_BITS))
        if whole > LAST_SECOND:
            return False
        seconds[row] = (whole * 1_000_000 + nanoseconds // 1000) / 1e6
        at += 2 + size
    return True


@inlined
def _after_head(packed: bytes, at: int) -> int:
    """Of a list or a map."""
    if packed[at] == LIST_32:
        return at + 1 + 4
    return at + 1 + 2 if packed[at] in (LIST_16, MAP_16) else at + 1


@inlined
def _text(packed: bytes, at: int) -> tuple[int, int]:
    """Its start and its end."""
    kind = packed[np.uint64(at)]
    if kind <= SHORT_TEXT + SHORT_TEXT_BITS:
        return at + 1, at + 1 + (kind & SHORT_TEXT_BITS)
    size = 1 << (kind - TEXT_8)
    return at + 1 + size, at + 1 + size + _big_endian(packed, at + 1, size)


@inlined
def _big_endian(packed: bytes, at: int, size: int) -> int:
    number = 0
    for offset in range(size):
        number = number << 8 | packed[np.uint64(at + offset)]
    return number
