"""All that the ledger and the catalog say of each part, however each of them writes its number and its maker."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fadecast.domain.catalog.identity import MAKER_MARK, plain_number
from fadecast.domain.catalog.matching import CatalogMatch
from fadecast.domain.supply.cases import KeptCase
from fadecast.domain.supply.ledger import KeptSupply, Ledger, may_be_one_maker
from fadecast.messages.bom import Alternate, BomLine, Product
from fadecast.messages.supply import Demand

Find = Callable[[str, str | None], CatalogMatch]


class Placing(NamedTuple):
    product: Product
    line: BomLine


@dataclass(slots=True)
class PartFacts:
    """A plan is a function of these, the date, the settings, and the redesigns of the part's products."""

    part_number: str
    manufacturer: str | None
    found: CatalogMatch
    key: str = ""  # of its plan
    placings: list[Placing] = field(default_factory=list)
    alternates: list[tuple[Alternate, CatalogMatch]] = field(default_factory=list)
    alternate_prices: dict[str, float] = field(default_factory=dict)
    supply: list[KeptSupply] = field(default_factory=list)
    demand: list[Demand] = field(default_factory=list)
    cases: list[KeptCase] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def is_planned(self) -> bool:
        return bool(self.placings or self.supply or self.demand)

    @property
    def name(self) -> str:
        """What the catalog's alerts and the automatic case call the part."""
        return self.found.key or self.key

    @property
    def qualification_months(self) -> float | None:
        for records in (self.supply, [line for _, line in self.placings]):
            if given := [one.qualification_months for one in records if one.qualification_months is not None]:
                return max(given)
        return None


def names_in(ledger: Ledger) -> Iterator[tuple[str, str | None]]:
    """Nearly all the numbers and makers that `Parts` will look for in the catalog."""
    yield from names_on_boms(ledger)
    yield from ((record.part_number, record.manufacturer) for record in ledger.supply.values())
    yield from ((case.part_number, None) for case in ledger.cases.values() if case.part_number)


def names_on_boms(ledger: Ledger) -> Iterator[tuple[str, str | None]]:
    """All the numbers and makers from which the parts of a BOM, and their alternates, can take a forecast."""
    for line in (line for page in ledger.pages.values() for line in page.lines):
        yield line.part_number, line.manufacturer
        yield from ((one.part_number, one.manufacturer) for one in line.alternates)
        if line.mpn:
            yield line.mpn, line.manufacturer


class Parts:
    """The ledger's entries by part. The result does not depend on the order in which they came."""

    def __init__(self, ledger: Ledger, find: Find) -> None:
        self._find = find
        self._by_number: defaultdict[str, list[PartFacts]] = defaultdict(list)
        self._by_catalog_key: dict[str, PartFacts] = {}
        self.all: list[PartFacts] = []

        pages = sorted(ledger.pages.values(), key=lambda page: (page.product, page.number))
        placings = [Placing(ledger.products[page.product], line) for page in pages for line in page.lines]
        # Entries that name a maker go first, so that one that names none can join them.
        for placing in sorted(placings, key=lambda placing: placing.line.manufacturer is None):
            line = placing.line
            part = self._place(line.part_number, line.manufacturer, line.mpn)
            if line.mpn:
                self._list_under(line.mpn, part)
            part.placings.append(placing)
            part.alternates += [(one, find(one.part_number, one.manufacturer)) for one in line.alternates]
        for _, record in sorted(ledger.supply.items(), key=lambda item: (item[1].manufacturer is None, item[0])):
            self._place(record.part_number, record.manufacturer).supply.append(record)
        for _, demand in sorted(ledger.demand.items()):
            self._place(demand.part_number, None).demand.append(demand)
        for _, case in sorted(ledger.cases.items()):
            if case.part_number:
                self._place(*self._number_and_maker(case.part_number)).cases.append(case)

        for part in self.all:
            for alternate, _ in part.alternates:
                for record in self.of(alternate.part_number, alternate.manufacturer).supply:
                    if record.unit_cost:
                        part.alternate_prices[alternate.part_number] = record.unit_cost
        planned = Counter(part.part_number for part in self.all if part.is_planned)
        for part in self.all:
            is_shared = planned[part.part_number] > 1 and part.manufacturer
            part.key = f"{part.part_number}{MAKER_MARK}{part.manufacturer}" if is_shared else part.part_number

    def named(self, name: str) -> PartFacts:
        """The part with this number, or this `number@maker`. The ledger may know nothing of it."""
        return self.of(*self._number_and_maker(name))

    def of(self, part_number: str, manufacturer: str | None, mpn: str | None = None) -> PartFacts:
        namesakes = self._by_number.get(plain_number(part_number), [])
        fitting = [part for part in namesakes if part.manufacturer == manufacturer] or [
            part for part in namesakes if may_be_one_maker(part.manufacturer, manufacturer)
        ]
        if len(fitting) == 1:
            return fitting[0]
        found = self._find(part_number, manufacturer)
        if mpn and not found.key:
            found = self._find(mpn, manufacturer)
        return self._by_catalog_key.get(found.key or "") or PartFacts(part_number, manufacturer, found, part_number)

    def _place(self, part_number: str, manufacturer: str | None, mpn: str | None = None) -> PartFacts:
        part, namesakes = self.of(part_number, manufacturer, mpn), self._by_number[plain_number(part_number)]
        if not (part.is_planned or part.cases):
            self.all.append(part)
            if part.found.key:
                self._by_catalog_key[part.found.key] = part
            for other in namesakes if manufacturer is None else ():
                other.notes.append("What is given for this number with no manufacturer is planned apart.")
        self._list_under(part_number, part)
        return part

    def _list_under(self, number: str, part: PartFacts) -> None:
        namesakes = self._by_number[plain_number(number)]
        if not any(part is other for other in namesakes):
            namesakes.append(part)

    def _number_and_maker(self, name: str) -> tuple[str, str | None]:
        number, _, maker = name.partition(MAKER_MARK)
        is_known = plain_number(number) in self._by_number or (maker and self._find(number, maker).key)
        return (number, maker) if maker and is_known else (name, None)
