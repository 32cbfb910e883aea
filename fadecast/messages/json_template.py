"""Write rows of numbers as JSON, by a template.

A forecast has about fifty numbers. Libraries take 3 to 5 µs for one, and polars 0.5 ms more a call, which is as much
as all the mathematics. This fills in a template at a fraction of that. Strings are still escaped by a library.

The output is seen as overlapping 64-bit words, one starting at each byte. So one store writes up to eight characters,
and the next overwrites whatever was too much.
"""

from typing import Any

import numpy as np

from fadecast.models.light.wear import inlined, leaf

Array = Any  # compiled code has no types of its own to annotate with

DAY_MS = 86_400_000
# How a step writes its column. A step from OPTIONAL on writes nothing at all, prefix included, for NaN or empty text.
NUMBER, LITERAL, ID, LABEL, WORD, DATE, TIME = range(7)
OPTIONAL = LABEL
PREFIX_BYTES = 32
STEP = np.dtype([("prefix", "i8", 4), *((name, "i8") for name in ("prefix_length", "kind", "column", "detail"))])
_POWERS = 10 ** np.arange(9)
_DIGITS = np.arange(10**4)[:, None] // _POWERS[3::-1] % 10
_FOURS = (_DIGITS + ord("0")).astype(np.uint8).view("<i4").ravel()  # "0000" to "9999"
_UP_TO_ZEROS = ((_DIGITS > 0) * np.arange(1, 5)).max(axis=1).astype(np.int8)  # their length without trailing zeros
_NULL = int.from_bytes(b"null", "little")
_POINT, _MINUS, _QUOTE, _COLON, _T, _Z, _NEWLINE = b'.-":TZ\n'
_LARGEST = 1e12 - 1
_LAST_MS = 2.5e14  # in the year 9892


def overlapping(buffer: Any) -> Array:
    return np.ndarray(len(buffer) - 7, "<i8", buffer, strides=(1,))


@leaf
def fill(
    steps: Array,
    rows: Array,
    ids: Array,
    labels: Array,
    label_bounds: Array,
    words: Array,
    word_bounds: Array,
    out: Array,
    lengths: Array,
) -> None:
    """Write each row to `out`, and its length to `lengths`. `ids` has each row's id and a newline.

    A step's `detail` is a number's decimals, or the word that a column of 0 stands for.
    """
    at = id_start = 0
    for row in range(len(rows)):
        row_start, id_end = at, id_start
        while ids[id_end] != _NEWLINE:
            id_end += 1
        for index in range(len(steps)):
            step = steps[index]
            value, kind, before = rows[row, step.column], step.kind, at
            for word in range(4):
                out[np.uint64(at + 8 * word)] = step.prefix[word]
            at = begun = at + step.prefix_length
            if kind == NUMBER:
                at = _number(value, step.detail, out, at)
            elif kind == ID:
                at = _copy(ids, id_start, id_end, out, at)
            elif kind == LABEL:
                at = _copy(labels, label_bounds[int(value)], label_bounds[int(value) + 1], out, at)
            elif kind == WORD:
                word = step.detail + int(value)
                at = _copy(words, word_bounds[word], word_bounds[word + 1], out, at)
            elif kind != LITERAL and 0 <= value < _LAST_MS:
                at = _moment(int(value), kind == TIME, out, at)
            if kind >= OPTIONAL and at == begun:
                at = before
        lengths[row], id_start = at - row_start, id_end + 1


@inlined
def _copy(source: Array, start: int, end: int, out: Array, at: int) -> int:
    for offset in range(end - start):
        out[np.uint64(at + offset)] = source[np.uint64(start + offset)]
    return at + end - start


@inlined
def _digits(value: int, width: int, out: Array, at: int) -> int:
    """The last `width` digits, at most four, of a value under 10,000."""
    out[np.uint64(at)] = _FOURS[np.uint64(value)] >> 8 * (4 - width)
    return at + width


@leaf(forceinline=True)
def _number(value: float, decimals: int, out: Array, at: int) -> int:
    if not abs(value) < _LARGEST:
        out[at] = _NULL
        return at + 4
    if value < 0:
        out[at], at = _MINUS, at + 1
    whole = int(abs(value))
    fraction = int((abs(value) - whole) * _POWERS[decimals] + 0.5)
    if fraction == _POWERS[decimals]:
        whole, fraction = whole + 1, 0
    groups = (whole >= 10**4) + (whole >= 10**8)
    first = whole // _POWERS[4 * groups] if groups else whole
    at = _digits(first, 1 + (first >= 10) + (first >= 100) + (first >= 1000), out, at)
    for group in range(groups - 1, -1, -1):
        at = _digits(whole // _POWERS[4 * group] % 10**4, np.int64(4), out, at)
    if not fraction:
        return at
    eight = np.uint64(fraction * _POWERS[8 - decimals])
    high, low = eight // np.uint64(10**4), eight % np.uint64(10**4)
    out[np.uint64(at)] = _POINT
    out[np.uint64(at + 1)] = _FOURS[high] | _FOURS[low] << 32
    return at + 1 + (4 + _UP_TO_ZEROS[low] if low else _UP_TO_ZEROS[high])


@leaf
def _moment(milliseconds: int, with_time: bool, out: Array, at: int) -> int:
    """An ISO 8601 date or time, in quotes. Years are counted from March, so that a leap day ends its year."""
    days, clock = divmod(milliseconds, DAY_MS)
    century, day = divmod(4 * (days + 719_468) + 3, 146_097)
    year, day = divmod(day | 3, 1461)
    month, day = divmod(5 * (day // 4) + 2, 153)
    fields = (
        (_QUOTE, 100 * century + year + (month >= 10), 4),
        (_MINUS, (month + 2) % 12 + 1, 2),
        (_MINUS, day // 5 + 1, 2),
        (_T, clock // 3_600_000, 2),
        (_COLON, clock // 60_000 % 60, 2),
        (_COLON, clock // 1000 % 60, 2),
        (_POINT, clock % 1000, 3),
    )
    for index in range(6 + (clock % 1000 > 0) if with_time else 3):
        out[at], value, width = fields[index]
        at = _digits(value, width, out, at + 1)
    if with_time:
        out[at], at = _Z, at + 1
    out[at] = _QUOTE
    return at + 1
