"""Which part a message is about, and the key that it has.

A part is its maker and its number. Its key is the number alone while no other maker has that number, and otherwise
`number@maker`. So the keys follow from the parts, in whatever order those came.
"""

from collections import ChainMap
from collections.abc import Iterable, Mapping

from fadecast.domain.catalog.makers import same_maker
from fadecast.messages.envelopes import Refusal
from fadecast.messages.parts import PartUpdate
from fadecast.models.ltb.parts import Part
from fadecast.spelling.text import quoted

Namesakes = Mapping[str, Mapping[str, Part]]
"""Parts by their `plain_number`, and then by key."""

MAKER_MARK = "@"
MOST_NAMESAKES = 100
LONGEST_CHAIN = 20  # of `same_as`


def plain_number(part_number: str) -> str:
    """Letter case and spaces do not tell parts apart. Punctuation does: 1.5KE15 is not 15KE15."""
    return "".join(part_number.casefold().split())


def parts_named(namesakes: Namesakes, name: str, manufacturer: str | None = None) -> dict[str, Part]:
    """The parts, by key, that a number or a `number@maker` can mean."""
    parts = namesakes.get(plain_number(name), {})
    if not parts:
        number, _, maker = name.rpartition(MAKER_MARK)
        if not (number and maker):
            return {}
        return {key: part for key, part in parts_named(namesakes, number, maker).items() if part.manufacturer}
    parts = made_by(parts, manufacturer)
    return {key: part for key, part in parts.items() if part.part_number == name} or parts


def made_by(parts: Mapping[str, Part], manufacturer: str | None) -> dict[str, Part]:
    """Those that may be this maker's, which includes a part whose maker is not known."""
    if manufacturer is None:
        return dict(parts)
    exact = {key: part for key, part in parts.items() if part.manufacturer == manufacturer}
    return exact or {
        key: part for key, part in parts.items() if not part.manufacturer or same_maker(part.manufacturer, manufacturer)
    }


def chain_of(namesakes: Namesakes, key: str, part: Part) -> list[tuple[str, Part]]:
    """A part, and those that `same_as` leads to in turn. It stops where that names no single part, or after a loop."""
    chain = [(key, part)]
    while len(chain) <= LONGEST_CHAIN and len(targets := _targets(namesakes, part)) == 1:
        ((key, part),) = targets.items()
        chain.append((key, part))
    return chain


def _targets(namesakes: Namesakes, part: Part) -> dict[str, Part]:
    named = parts_named(namesakes, part.same_as) if part.same_as else {}
    others = {key: other for key, other in named.items() if other is not part}
    return made_by(others, part.manufacturer) if len(others) > 1 else others


class Revision:
    """Changes to a catalog, kept apart from it, so that a record can be taken or refused whole."""

    def __init__(self, namesakes: Namesakes) -> None:
        self._before = namesakes
        self._revised: dict[str, Mapping[str, Part]] = {}
        self.namesakes = _laid_over(namesakes, self._revised)

    def update(self, update: PartUpdate) -> Part:
        """Returns the part as it now is. Raises Refusal, and then changes nothing."""
        plain = plain_number(update.part_number)
        if plain not in self.namesakes and MAKER_MARK not in plain and update.same_as is None:
            part = update.applied_to(None)  # as most are: new, and with no bearing on any other
            self._revised[plain] = {part.part_number: part}
            return part
        before = self._subject(update)
        part = update.applied_to(before)
        others = self._others(part.part_number, [before] if before else [])
        rivals = [other for other in others if other.part_number == part.part_number]
        if before and rivals:  # the maker is in the key, which another spelling must not move
            part = part._replace(manufacturer=before.manufacturer)
        if part.same_as in (part.part_number, update.part_number) and not (rivals and part.is_alias):
            part = part._replace(same_as=None)
        is_emptied = bool(before and before.is_alias) and part == Part(part.part_number, part.manufacturer)
        keyed = _keyed(others if is_emptied else [*others, part])
        self._check(part, keyed)
        self._revised[plain_number(part.part_number)] = keyed
        return part

    def remove(self, name: str, manufacturer: str | None = None) -> None:
        """A bare number with no maker removes every maker's part of that number."""
        if removed := list(parts_named(self.namesakes, name, manufacturer).values()):
            number = removed[0].part_number
            self._revised[plain_number(number)] = _keyed(self._others(number, removed))

    def parts(self) -> dict[str, Part]:
        """The whole catalog as revised, by key."""
        return {key: part for parts in self.namesakes.values() for key, part in parts.items()}

    def changes(self) -> dict[str, Part | None]:
        """The parts by key, with None for a key that is no longer in use."""
        changes: dict[str, Part | None] = {}
        for number, parts in self._revised.items():
            changes |= {key: None for key in self._before.get(number, ()) if key not in parts}
            changes |= parts
        return changes

    def _subject(self, update: PartUpdate) -> Part | None:
        parts = list(parts_named(self.namesakes, update.part_number, update.manufacturer).values())
        if update.exact_number:
            parts = [part for part in parts if part.part_number == update.part_number]
        if len(parts) > 1:
            parts = [part for part in parts if not part.is_alias] or parts
        if len(parts) > 1:
            raise Refusal(
                "conflict",
                f"{quoted(update.part_number)} can be {listed(parts)}. Give its number and maker as written",
            )
        return parts[0] if parts else None

    def _check(self, part: Part, keyed: dict[str, Part]) -> None:
        number = part.part_number
        if len(keyed) > MOST_NAMESAKES:
            raise Refusal("too_large", f"{MOST_NAMESAKES} makers already have the number {quoted(number)}")
        for key, one in keyed.items():
            if key != one.part_number and self.namesakes.get(plain_number(key)):
                raise Refusal("conflict", f"its key, {quoted(key)}, is another part's number")
        if part.same_as:
            chain = chain_of(_laid_over(self.namesakes, {plain_number(number): keyed}), number, part)
            if len(chain) > LONGEST_CHAIN:
                raise Refusal(
                    "conflict",
                    f"same_as leads from {quoted(number)} in a circle, or through more than {LONGEST_CHAIN} parts. "
                    f"First clear that of {quoted(part.same_as)}, by giving it its own number",
                )

    def _others(self, part_number: str, parts: list[Part]) -> list[Part]:
        return [part for part in self.namesakes.get(plain_number(part_number), {}).values() if part not in parts]


def listed(parts: Iterable[Part], between: str = " or ") -> str:
    """As in "REG117 (Alder, Last Time Buy) or REG117 (Corvo, Active)"."""
    names = []
    for part in parts:
        facts = [part.manufacturer, part.status, part.ltb_date and f"LTB {part.ltb_date}"]
        said = ", ".join(fact for fact in facts if fact)
        names.append(f"{part.part_number} ({said})" if said else part.part_number)
    return between.join(sorted(names))


def _laid_over(namesakes: Namesakes, revised: dict[str, Mapping[str, Part]]) -> Namesakes:
    """A view that follows `revised`."""
    return ChainMap(revised, namesakes) if namesakes else revised  # type: ignore[arg-type]


def _keyed(parts: list[Part]) -> dict[str, Part]:
    if len(parts) == 1:
        return {parts[0].part_number: parts[0]}
    numbers = [part.part_number for part in parts]
    return {
        f"{number}{MAKER_MARK}{part.manufacturer}" if numbers.count(number) > 1 else number: part
        for number, part in zip(numbers, parts, strict=True)
    }
