"""Finding a BOM's parts in the catalog.

A number matches in any letter case and spacing, or as an ordering code. Anything that is only near it is a suggestion,
which lends the BOM no date until the user confirms it with `same_as`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from datetime import date
from functools import lru_cache
from typing import Literal, NamedTuple

from fadecast.domain.catalog.brief import LtbBrief
from fadecast.domain.catalog.identity import Namesakes, chain_of, listed, made_by, parts_named, plain_number
from fadecast.domain.catalog.makers import related_makers
from fadecast.messages.parts import LtbForecast
from fadecast.models.ltb.parts import Part, rank_of_stage, speaks_of_a_seller, tells_stage
from fadecast.spelling.text import fold

# Tape, reel, tube and lead-free marks, Infineon's packing codes, and a distributor's own endings.
_PACKAGING = re.compile(
    r"([-/#+,._ ]*(t&r|t/r|tr\d{0,2}|ct|dkr|nd|reel\d{0,2}|rl\d?|pbf|nopb|lf|tape|tube|tray|bulk|t[13]g?|[rtg]"
    r"|[abfhx][ktu][ms]a\d|[gr]?e3)|[-,](7|13|1\d[258]|2\d5)(-f)?){1,3}\+?$"
)
SHORTEST_STEM = 4
MOST_SUGGESTIONS = 5


class CatalogMatch(NamedTuple):
    match: Literal["matched", "ambiguous", "rejected"]
    reason: str | None = None
    key: str | None = None
    forecast: LtbForecast | LtbBrief | None = None


class _Names:
    """Parts by some of their names. A part is filed when a search first follows its change."""

    def __init__(self, parts: Mapping[str, Part], names_of: Callable[[Part], Collection[str]]) -> None:
        self._parts, self._names_of = parts, names_of
        self._keys: defaultdict[str, set[str]] = defaultdict(set)
        self._filed: dict[str, Part] = {}
        self.outdated = dict.fromkeys(parts)

    def parts(self, name: str) -> dict[str, Part]:
        if self.outdated:
            for key in self.outdated:
                self._file(key)
            self.outdated = {}
        return {key: self._parts[key] for key in self._keys.get(name, ())}

    def _file(self, key: str) -> None:
        before, part = self._filed.pop(key, None), self._parts.get(key)
        for name in self._names_of(before) if before else ():
            self._keys[name].discard(key)
            if not self._keys[name]:
                del self._keys[name]
        for name in self._names_of(part) if part else ():
            self._keys[name].add(key)
            self._filed[key] = self._parts[key]


class CatalogIndex:
    """Reads the catalog's own tables."""

    def __init__(self, parts: Mapping[str, Part], namesakes: Namesakes) -> None:
        self._namesakes = namesakes
        self._by_code, self._by_stem = _Names(parts, _codes_of), _Names(parts, _stems_of)

    def outdate(self, key: str) -> None:
        self._by_code.outdated[key] = self._by_stem.outdated[key] = None

    def find(self, part_number: str, manufacturer: str | None, today: date) -> CatalogMatch:
        """The match, without its forecast."""
        numbered = parts_named(self._namesakes, part_number)
        coded = self._by_code.parts(plain_number(part_number))
        if not numbered and not coded:
            return self._suggestion(part_number)
        own, ordered = _of_maker(numbered, manufacturer), _of_maker(coded, manufacturer)
        if not own and not ordered:
            return CatalogMatch(
                "ambiguous", f"the catalog has {listed((numbered | coded).values())}, not {manufacturer}'s"
            )
        if len(targets := self._targets(own or ordered)) > 1:
            return CatalogMatch("ambiguous", f"it may be {listed(targets.values())}")
        ((key, part),) = targets.items()
        if part.is_alias:
            return CatalogMatch("ambiguous", f"it is recorded as {part.same_as}, which is not one part of the catalog")
        if own and key not in own:
            remark = f"recorded as {listed([part])}{_own_status(own)}"
        elif not own:
            remark = f"an ordering code of {listed([part])}"
        elif product := self._product_further_on(part, ordered, today):
            key, part = product
            remark = f"an ordering code of {listed([part])}"
        elif not made_by({key: part}, manufacturer):
            remark = f"the catalog has it under {part.manufacturer}, which shares its lines with {manufacturer}"
        else:
            remark = ""
        if key in ordered and key not in own:  # the BOM names one code, and the others do not concern it
            return CatalogMatch("matched", remark, key)
        key, of_codes = self._by_its_codes(key, part, today)
        return CatalogMatch("matched", "; ".join(filter(None, [remark, of_codes])) or None, key)

    def _product_further_on(self, part: Part, products: Mapping[str, Part], today: date) -> tuple[str, Part] | None:
        """A distributor's row for one ordering code must not hide that the maker is ending the product."""
        found = list(self._targets(_of_maker(products, part.manufacturer)).items())
        return found[0] if len(found) == 1 and _progress(found[0][1], today) > _progress(part, today) else None

    def _by_its_codes(self, key: str, product: Part, today: date) -> tuple[str, str]:
        """Notices list ordering codes, and a product ends with the last of its own. Returns the key and a remark."""
        rows = [parts_named(self._namesakes, code, product.manufacturer) for code in product.ordering_codes]
        ending = {
            code: part
            for parts in rows
            for code, part in parts.items()
            if part.is_ending() and _progress(part, today) > _progress(product, today)
        }
        if not ending:
            return key, ""
        if all(ending.keys() & parts.keys() for parts in rows):
            last = min(ending, key=lambda code: _progress(ending[code], today))
            return last, f"all its ordering codes are ending, the last being {listed([ending[last]])}"
        return key, f"some of its ordering codes are ending: {listed(list(ending.values())[:MOST_SUGGESTIONS], ', ')}"

    def _suggestion(self, part_number: str) -> CatalogMatch:
        near: dict[str, Part] = {}
        for stem in _stems(part_number):
            near |= self._by_stem.parts(stem)
        targets = self._targets(near)
        parts = [targets[key] for key in sorted(targets) if not targets[key].is_alias][:MOST_SUGGESTIONS]
        if parts:
            return CatalogMatch("ambiguous", f"not in the catalog as written; it may be {listed(parts)}")
        return CatalogMatch("rejected", "not in the catalog")

    def _targets(self, parts: Mapping[str, Part]) -> dict[str, Part]:
        return dict(chain_of(self._namesakes, key, part)[-1] for key, part in parts.items())


def _codes_of(part: Part) -> Collection[str]:
    return part.ordering_codes and set(map(plain_number, part.ordering_codes)) - {plain_number(part.part_number)}


def _stems_of(part: Part) -> Collection[str]:
    return _stems(part.part_number).union(*map(_stems, _codes_of(part)))


def _of_maker(parts: Mapping[str, Part], manufacturer: str | None) -> dict[str, Part]:
    """The maker's own, or else those of a maker that took over its lines, or gave them up.

    Sellers of old stock list it under the old maker's name, so the successor's status goes before theirs.
    """
    own = made_by(parts, manufacturer)
    if not all(speaks_of_a_seller(part.status or "") for part in own.values()):
        return own
    related = {key: part for key, part in parts.items() if related_makers(part.manufacturer or "", manufacturer or "")}
    return {key: part for key, part in related.items() if tells_stage(part.status)} or own or related


def _own_status(aliases: Mapping[str, Part]) -> str:
    with_facts = [part for part in aliases.values() if part.status or part.ltb_date]
    return f", in place of {listed(with_facts)}" if with_facts else ""


def _progress(part: Part, today: date) -> tuple[int, int]:
    """How near its end a part is. Within a stage, a date counts for more than none, and an earlier one for more."""
    return rank_of_stage(part.stage(today)), -(part.ltb_date or date.max).toordinal()


@lru_cache(maxsize=2**14)
def _stems(part_number: str) -> frozenset[str]:
    whole = fold(part_number).lstrip("0")  # a spreadsheet drops leading zeros
    bare = fold(_PACKAGING.sub("", part_number.casefold())).lstrip("0")
    return frozenset({whole, bare} if len(bare) >= SHORTEST_STEM else {whole})
