"""Finding a BOM's part numbers in the catalog. Only the same text matches; anything near it is a suggestion."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, NamedTuple

from fadecast.spelling.text import fold

# Tape, reel, tube and lead-free marks, and a distributor's own endings.
_PACKAGING = re.compile(
    r"([-/#+,._ ]*(t&r|t/r|tr\d{0,2}|ct|dkr|nd|reel\d{0,2}|rl\d?|pbf|nopb|lf|tape|tube|tray|bulk|t[13]g?|[rtg])"
    r"|[-,](7|13|1\d5|2\d5)(-f)?){1,3}\+?$"
)
SHORTEST_STEM = 4
MOST_SUGGESTIONS = 5


class CatalogMatch(NamedTuple):
    match: Literal["matched", "ambiguous", "rejected"]
    reason: str | None = None


class CatalogIndex:
    def __init__(self, manufacturers: Mapping[str, str | None]) -> None:
        """`manufacturers` has every part number of the catalog as a key."""
        self._manufacturers = manufacturers
        self._by_stem: defaultdict[str, set[str]] = defaultdict(set)

    def find(self, part_number: str, manufacturer: str | None = None) -> CatalogMatch:
        if part_number in self._manufacturers:
            listed = self._manufacturers[part_number]
            if manufacturer and listed and not _same_maker(manufacturer, listed):
                return CatalogMatch(
                    "ambiguous", f"the catalog's part, whose date is used, is by {listed}, not {manufacturer}"
                )
            return CatalogMatch("matched")
        if not self._by_stem:
            for number in self._manufacturers:
                for stem in _stems(number):
                    self._by_stem[stem].add(number)
        near = sorted({number for stem in _stems(part_number) for number in self._by_stem.get(stem, ())})
        if near:
            return CatalogMatch(
                "ambiguous", f"not in the catalog as written; it may be {' or '.join(near[:MOST_SUGGESTIONS])}"
            )
        return CatalogMatch("rejected", "not in the catalog")


def _stems(part_number: str) -> set[str]:
    whole = fold(part_number).lstrip("0")  # a spreadsheet drops leading zeros
    bare = fold(_PACKAGING.sub("", part_number.casefold())).lstrip("0")
    return {whole, bare} if len(bare) >= SHORTEST_STEM else {whole}


def _same_maker(one: str, other: str) -> bool:
    """True of "Vishay" and "Vishay Dale", and of "TI" and "Texas Instruments"."""
    short, long = sorted((one, other), key=lambda name: len(fold(name)))
    return fold(short) in fold(long) or fold(short) == fold("".join(word[0] for word in long.split()))
