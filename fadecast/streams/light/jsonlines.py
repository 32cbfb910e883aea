"""Write rows of numbers as JSON, by a template.

A forecast has about fifty numbers. Libraries take 3 to 5 µs for one, and polars 0.5 ms more a call, which is as much
as all the mathematics. This fills in a template at a fraction of that. Strings are still escaped by a library.
"""

from collections.abc import Iterable

import numpy as np

from fadecast.models.light.wear import inlined, leaf
from fadecast.streams.light.layout import DAY_MS, Array

# How a step writes its column. A step from OPTIONAL on writes nothing at all, prefix included, for NaN or empty text.
NUMBER, LITERAL, ID, LABEL, WORD, DATE, TIME = range(7)
OPTIONAL = LABEL
PREFIX_BYTES = 32
STEP = np.dtype(
    [("prefix", "u1", PREFIX_BYTES), *((name, "i8") for name in ("prefix_length", "kind", "column", "detail"))]
)
_POWERS = 10 ** np.arange(19)
_PAIRS = np.frombuffer("".join(f"{pair:02}" for pair in range(100)).encode(), np.uint8)
_NULL = np.frombuffer(b"null", np.uint8)
_ZERO, _POINT, _MINUS, _QUOTE, _COLON, _T, _Z, _NEWLINE = b'0.-":TZ\n'
_LARGEST = 1e12


class Texts:
    """Byte strings by number, in a form that compiled code can read."""

    def __init__(self, texts: Iterable[bytes] = ()) -> None:
        self.bytes = np.zeros(256, np.uint8)
        self.bounds = np.zeros(16, np.int64)
        self.count = self.longest = 0
        for text in texts:
            self.add(text)

    def add(self, text: bytes) -> int:
        start = self.bounds[self.count]
        if start + len(text) > len(self.bytes):
            self.bytes = np.resize(self.bytes, 2 * (start + len(text)))
        if self.count + 2 > len(self.bounds):
            self.bounds = np.resize(self.bounds, 2 * len(self.bounds))
        self.bytes[start : start + len(text)] = np.frombuffer(text, np.uint8)
        self.count += 1
        self.bounds[self.count] = start + len(text)
        self.longest = max(self.longest, len(text))
        return self.count - 1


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
    ends: Array,
) -> None:
    """Write each row to `out`, and where it ends to `ends`. `ids` has each row's id and a newline.

    A step's `detail` is a number's decimals, or the word that a column of 0 stands for.
    """
    at = id_start = 0
    for row in range(len(rows)):
        id_end = id_start
        while ids[id_end] != _NEWLINE:
            id_end += 1
        for index in range(len(steps)):
            step = steps[index]
            value, kind, before = rows[row, step.column], step.kind, at
            for offset in range(PREFIX_BYTES):  # a fixed count compiles to one move. The excess is overwritten
                out[np.uint64(at + offset)] = step.prefix[offset]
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
            elif kind != LITERAL and 0 <= value < 2.5e14:
                at = _moment(int(value), kind == TIME, out, at)
            if kind >= OPTIONAL and at == begun:
                at = before
        ends[row], id_start = at, id_end + 1


# Unsigned indexes spare the compiled code its check for negative ones.
@inlined
def _copy(source: Array, start: int, end: int, out: Array, at: int) -> int:
    for offset in range(end - start):
        out[np.uint64(at + offset)] = source[np.uint64(start + offset)]
    return at + end - start


@inlined
def _digits(value: int, width: int, out: Array, at: int) -> int:
    rest, end = np.uint64(value), at + width
    while end - at >= 2:
        pair = rest % np.uint64(100) * np.uint64(2)
        out[np.uint64(end - 2)], out[np.uint64(end - 1)] = _PAIRS[pair], _PAIRS[pair + np.uint64(1)]
        rest //= np.uint64(100)
        end -= 2
    if end > at:
        out[np.uint64(at)] = _ZERO + rest
    return at + width


@leaf(forceinline=True)
def _number(value: float, decimals: int, out: Array, at: int) -> int:
    if not abs(value) < _LARGEST:
        return _copy(_NULL, at - at, len(_NULL), out, at)
    if value < 0:
        out[at], at = _MINUS, at + 1
    whole = int(abs(value))
    fraction = int((abs(value) - whole) * _POWERS[decimals] + 0.5)
    if fraction == _POWERS[decimals]:
        whole, fraction = whole + 1, 0
    width = 1
    while whole >= _POWERS[width]:
        width += 1
    at = _digits(whole, width, out, at)
    if fraction:
        out[at] = _POINT
        at = _digits(fraction, decimals, out, at + 1)
        while out[at - 1] == _ZERO:
            at -= 1
    return at


@leaf
def _moment(milliseconds: int, with_time: bool, out: Array, at: int) -> int:
    """An ISO 8601 date or time, in quotes. Years are counted from March, so that a leap day ends its year."""
    days, clock = divmod(milliseconds, int(DAY_MS))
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
