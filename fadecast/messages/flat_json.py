"""Flat JSON objects as arrays, with no Python object made for any of their values.

Making those objects, and reading them back into arrays, takes a library about twice as long.
This only finds the values of the commonest messages. It gives up on any other, and never says what is wrong with one.
Numbers and escapes are still read by libraries.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numba import types

from fadecast.limits import MESSAGE_BYTES
from fadecast.messages.texts import UNKNOWN, Names, NameTable, number_of
from fadecast.models.light.wear import inlined, leaf

Array = Any  # compiled code has no types of its own to annotate with

NUMBER, TEXT, TRUTH = 1, 2, 4  # what a field may hold, as bits. Any field may be null
# A value's number is NaN, and its text is empty, unless it is one.
VALUE = np.dtype([("number", "f8"), ("start", "i4"), ("end", "i4")])

_END = b"\0"  # follows each message. JSON has no place for it, so every loop stops there
_GIVEN_UP = -1  # in place of a position
_OPEN, _CLOSE, _QUOTE, _COLON, _COMMA, _BACKSLASH = b'{}":,\\'
_MINUS, _PLUS, _POINT, _ZERO, _NINE = b"-+.09"
_NULL, _TRUE, _FALSE = (np.frombuffer(word, np.uint8) for word in (b"null", b"true", b"false"))
_BYTES = np.arange(256)
_IS_SPACE = np.isin(_BYTES, list(b" \t\r\n"))
_IS_EXPONENT = np.isin(_BYTES, list(b"eE"))
_IS_LETTER = (ord(" ") <= _BYTES) & ~np.isin(_BYTES, [_QUOTE, _BACKSLASH])

# What Python's own `float` calls. It needs the GIL, and takes the addresses of a text and of a place for its end.
_to_float = types.ExternalFunction("PyOS_string_to_double", types.float64(types.uintp, types.uintp, types.uintp))


class Objects(NamedTuple):
    text: Array  # the bytes that the values point into
    values: Array  # VALUE, by message and field
    is_read: Array  # by message. Where it is not, its values mean nothing


class Scanner:
    def __init__(self, kinds: Mapping[str, int]) -> None:
        """By field, what it may hold. Other fields are passed over."""
        self._fields = Names(map(str.encode, kinds))
        self._kinds = np.array(list(kinds.values()))

    def scan(self, messages: Sequence[bytes]) -> Objects:
        joined = _END.join([*messages, b""])
        if b"\\" in joined or not joined.isascii():
            messages = list(map(_respelled, messages))
            joined = _END.join([*messages, b""])
        lengths = np.fromiter(map(len, messages), np.int64, len(messages))
        values = np.empty((len(messages), len(self._kinds)), VALUE)
        objects = Objects(np.frombuffer(joined, np.uint8), values, np.empty(len(messages), bool))
        _scan_all(objects, lengths, self._fields.table, self._kinds, np.empty(1, np.uintp))
        return objects


def _respelled(message: bytes) -> bytes:
    """In UTF-8 without needless escapes, or else empty."""
    if message.isascii() and b"\\" not in message:
        return message
    if len(message) <= MESSAGE_BYTES and message.count(b"{") == 1:
        with suppress(msgspec.MsgspecError, ValueError, RecursionError):
            return msgspec.json.encode(msgspec.json.decode(message))
    return b""


@leaf(nogil=False)
def _scan_all(objects: Objects, lengths: Array, fields: NameTable, kinds: Array, scratch: Array) -> None:
    start = 0
    for index in range(len(lengths)):
        values, end = objects.values[index], start + lengths[index]
        for field in range(len(values)):
            _clear(values[field])
        is_small = lengths[index] <= MESSAGE_BYTES
        objects.is_read[index] = is_small and _object(objects.text, start, fields, kinds, values, scratch) == end
        start = end + len(_END)


@inlined
def _clear(value: Any) -> None:
    value.number, value.start, value.end = np.nan, 0, 0


# Each of these takes the position of something, and returns the position after it, or _GIVEN_UP.


@inlined
def _object(text: Array, at: int, fields: NameTable, kinds: Array, values: Array, scratch: Array) -> int:
    at = _sign(text, at, _OPEN)
    while at != _GIVEN_UP:
        name_end = _text(text, at)
        if name_end == _GIVEN_UP:
            break
        field = number_of(fields, text, at + 1, name_end - 1)
        start = _sign(text, name_end, _COLON)
        if start == _GIVEN_UP:
            break
        end, kind = _value(text, start)
        if end == _GIVEN_UP or (field != UNKNOWN and kind & ~kinds[field]):
            break
        if field != UNKNOWN:
            _take(text, start, end, kind, values[field], scratch)
        at = _sign(text, end, _COMMA)
        if at == _GIVEN_UP:
            return _sign(text, end, _CLOSE)
    return _GIVEN_UP


@inlined
def _take(text: Array, start: int, end: int, kind: int, value: Any, scratch: Array) -> None:
    _clear(value)  # a field may come twice
    if kind == TEXT:
        value.start, value.end = start + 1, end - 1
    elif kind == NUMBER:
        number = _to_float(text.ctypes.data + np.uintp(start), scratch.ctypes.data, np.uintp(0))
        value.number = 0.0 if number == 0 and end - start == len("-0") else number  # a whole zero has no sign


@inlined
def _value(text: Array, at: int) -> tuple[int, int]:
    """Also its kind, which is 0 for null."""
    first = text[np.uint64(at)]
    if first == _QUOTE:
        return _text(text, at), TEXT
    if first == _NULL[0]:
        return _word(text, at, _NULL), 0
    if first == _TRUE[0]:
        return _word(text, at, _TRUE), TRUTH
    if first == _FALSE[0]:
        return _word(text, at, _FALSE), TRUTH
    return _number(text, at), NUMBER


@inlined
def _text(text: Array, at: int) -> int:
    if text[np.uint64(at)] != _QUOTE:
        return _GIVEN_UP
    at = _run(text, at + 1, _IS_LETTER)
    return at + 1 if text[np.uint64(at)] == _QUOTE else _GIVEN_UP


@inlined
def _number(text: Array, at: int) -> int:
    at += text[np.uint64(at)] == _MINUS
    at = at + 1 if text[np.uint64(at)] == _ZERO else _digits(text, at)
    if at != _GIVEN_UP and text[np.uint64(at)] == _POINT:
        at = _digits(text, at + 1)
    if at != _GIVEN_UP and _IS_EXPONENT[text[np.uint64(at)]]:
        at = _digits(text, at + 1 + (text[np.uint64(at + 1)] in (_MINUS, _PLUS)))
    return at


@inlined
def _digits(text: Array, at: int) -> int:
    end = at
    while _ZERO <= text[np.uint64(end)] <= _NINE:
        end += 1
    return end if end > at else _GIVEN_UP


@inlined
def _word(text: Array, at: int, word: Array) -> int:
    for offset in range(len(word)):
        if text[np.uint64(at + offset)] != word[offset]:
            return _GIVEN_UP
    return at + len(word)


@inlined
def _sign(text: Array, at: int, sign: int) -> int:
    """With any spaces around it."""
    at = _run(text, at, _IS_SPACE)
    return _run(text, at + 1, _IS_SPACE) if text[np.uint64(at)] == sign else _GIVEN_UP


@inlined
def _run(text: Array, at: int, belongs: Array) -> int:
    while belongs[text[np.uint64(at)]]:
        at += 1
    return at
