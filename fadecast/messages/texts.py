"""Texts by number, in arrays that compiled code can read. An id takes a fifth of what a list and a dictionary would."""

import io
import secrets
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fadecast.models.light.wear import inlined, leaf

Array = Any  # compiled code has no types of its own to annotate with

UNKNOWN = -1  # in place of a name's number
PLACES_PER_NAME = 2  # at least, in the hash table
_MULTIPLIER = secrets.randbits(62) | 1  # so that no sender can choose names that collide. No result depends on it


class Texts:
    """Text `n` is `bytes[bounds[n] : bounds[n + 1]]`, in UTF-8."""

    def __init__(self, texts: Iterable[bytes] = ()) -> None:
        self.bytes = np.zeros(0, np.uint8)
        self.bounds = np.zeros(1, np.int64)
        self.longest = self._count = 0
        self.extend(texts)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> str:
        return self.bytes[self.bounds[number] : self.bounds[number + 1]].tobytes().decode()

    def __iter__(self) -> Iterator[str]:
        return map(bytes.decode, self.encoded(np.arange(len(self))))

    def encoded(self, numbers: Array) -> list[bytes]:
        lengths = self.bounds[numbers + 1] - self.bounds[numbers]
        joined = np.empty(lengths.sum(), np.uint8)
        _gather(self.bytes, self.bounds, numbers, joined)
        return list(map(io.BytesIO(joined.data).read, lengths.tolist()))

    def extend(self, texts: Iterable[bytes]) -> None:
        listed = list(texts)
        joined, lengths = b"".join(listed), np.fromiter(map(len, listed), np.int64, len(listed))
        start, count = int(self.bounds[self._count]), self._count + len(listed)
        self.bytes = _with_room(self.bytes, start + len(joined))
        self.bounds = _with_room(self.bounds, count + 1)
        self.longest = max(self.longest, _append(joined, lengths, self.bytes, self.bounds, self._count))
        self._count = count


class NameTable(NamedTuple):
    """Names, as compiled code looks them up."""

    places: Array  # a hash table of their numbers, with linear probing
    multiplier: int
    bytes: Array
    bounds: Array


class Names(Texts):
    """Texts whose numbers can be looked up. Of two that are alike, the first is found."""

    def __init__(self, names: Iterable[bytes] = ()) -> None:
        self._places = np.full(PLACES_PER_NAME, UNKNOWN, np.int32)
        self.repeats = 0  # how many are like an earlier one
        super().__init__(names)

    def __contains__(self, name: str) -> bool:
        return self.find(name) != UNKNOWN

    @property
    def table(self) -> NameTable:
        """It must not be kept while names are added."""
        return NameTable(self._places, _MULTIPLIER, self.bytes, self.bounds)

    def find(self, name: str) -> int:
        """Its number, or UNKNOWN."""
        return _find(self._places, _MULTIPLIER, self.bytes, self.bounds, name.encode())

    def find_all(self, source: Array, starts: Array, ends: Array) -> Array:
        """The same for each of some stretches of `source`."""
        numbers = np.empty(len(starts), np.int32)
        _find_all(self.table, source, starts, ends, numbers)
        return numbers

    def extend(self, texts: Iterable[bytes]) -> None:
        first = len(self)
        super().extend(texts)
        if PLACES_PER_NAME * len(self) > len(self._places):
            self._places = np.full(1 << (PLACES_PER_NAME * len(self)).bit_length(), UNKNOWN, np.int32)
            first = self.repeats = 0
        self.repeats += _enter(*self.table, first, len(self))


def _with_room(array: Array, size: int) -> Array:
    return array if size <= len(array) else np.pad(array, (0, size + size // 4 - len(array)))


@leaf
def _append(joined: bytes, lengths: Array, texts: Array, bounds: Array, count: int) -> int:
    """Returns the length of the longest."""
    for offset in range(len(joined)):
        texts[bounds[count] + offset] = joined[offset]
    longest = 0
    for index in range(len(lengths)):
        bounds[count + index + 1] = bounds[count + index] + lengths[index]
        longest = max(longest, lengths[index])
    return longest


@leaf
def _gather(texts: Array, bounds: Array, numbers: Array, joined: Array) -> None:
    at = 0
    for index in range(len(numbers)):
        for source in range(bounds[numbers[index]], bounds[numbers[index] + 1]):
            joined[at] = texts[source]
            at += 1


@leaf
def _enter(places: Array, multiplier: int, texts: Array, bounds: Array, first: int, end: int) -> int:
    """Enter some texts in the hash table. Returns how many were there already."""
    repeats = 0
    for number in range(first, end):
        place = _place_of(places, multiplier, texts, bounds, texts, bounds[number], bounds[number + 1])
        if places[place] == UNKNOWN:
            places[place] = number
        else:
            repeats += 1
    return repeats


@leaf
def _find(places: Array, multiplier: int, texts: Array, bounds: Array, name: bytes) -> int:
    return places[_place_of(places, multiplier, texts, bounds, name, np.int64(0), len(name))]


@leaf
def _find_all(names: NameTable, source: Array, starts: Array, ends: Array, numbers: Array) -> None:
    of_empty = number_of(names, source, np.int64(0), np.int64(0))
    for index in range(len(starts)):
        start, end = np.int64(starts[index]), np.int64(ends[index])
        numbers[index] = number_of(names, source, start, end) if end else of_empty


@inlined
def number_of(names: NameTable, source: Array, start: int, end: int) -> int:
    """The number of the name in this stretch of `source`, or UNKNOWN."""
    return names.places[_place_of(names.places, names.multiplier, names.bytes, names.bounds, source, start, end)]


@inlined
def _place_of(places: Array, multiplier: int, texts: Array, bounds: Array, source: Array, start: int, end: int) -> int:
    """Where the hash table has this stretch of `source`, or else would put it."""
    mixed = end - start
    for at in range(start, end):
        mixed = (mixed + source[np.uint64(at)]) * multiplier
    mixed = (mixed ^ mixed >> 32) * multiplier  # or names that count up would crowd together
    place = mixed >> 32 & len(places) - 1
    while places[place] != UNKNOWN and not _is_alike(texts, bounds, places[place], source, start, end):
        place = (place + 1) & len(places) - 1
    return place


@inlined
def _is_alike(texts: Array, bounds: Array, number: int, source: Array, start: int, end: int) -> bool:
    if bounds[number + 1] - bounds[number] != end - start:
        return False
    for offset in range(end - start):
        if texts[np.uint64(bounds[number] + offset)] != source[np.uint64(start + offset)]:
            return False
    return True
