"""The inputs that plans and recommendations rest on: products, supply, demand and cases."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from fadecast.domain.catalog.identity import MAKER_MARK, plain_number
from fadecast.domain.catalog.makers import same_maker
from fadecast.domain.supply.cases import KeptCase, by_plain_name, update_case
from fadecast.errors import InputError
from fadecast.messages.bom import Bom, BomLine, Product, plain_name
from fadecast.messages.envelopes import Removal, open_record
from fadecast.messages.outputs import Record
from fadecast.messages.supply import MOST_UNITS, Demand, Supply, SupplyUpdate
from fadecast.spelling.text import quoted

MOST_LOTS = 1000  # of one part
Changes = dict[tuple[str, str], Any]
"""New values by kind of entry and key, with None for a removal."""


class KeptSupply(Supply):
    lots: dict[str, float] = {}  # noqa: RUF012
    problem: str | None = None
    """Why a file's figures for the part cannot be trusted."""


class Page(BaseModel):
    """Some of a product's lines."""

    product: str
    number: int
    lines: list[BomLine]


ENTRY_TYPES: dict[str, type[BaseModel]] = {
    "cases": KeptCase,
    "supply": KeptSupply,
    "demand": Demand,
    "products": Product,
    "pages": Page,
}
_NO_SUPPLY = KeptSupply(part_number="-")
_ID_FIELDS = {"cases": "case_id", "supply": "part_number", "demand": "part_number", "bom": "product"}
_DATE_FIELDS = ("ltb_date", "support_until", "production_until")


class Ledger:
    def __init__(self) -> None:
        self.cases: dict[str, KeptCase] = {}
        self.supply: dict[str, KeptSupply] = {}
        self.demand: dict[str, Demand] = {}
        self.products: dict[str, Product] = {}
        self.pages: dict[str, Page] = {}
        self._supply_keys: defaultdict[str, set[str]] = defaultdict(set)  # by plain number
        # What has changed since the processor last looked.
        self.stale = True
        self.stale_cases: set[str] = set()
        self.stale_history = True

    def read(self, topic: str, record: Record) -> Changes:
        """It raises InputError or pydantic's ValidationError on a bad record, and changes nothing."""
        changes: Changes = {}
        for item in open_record(record, _ID_FIELDS[topic], _DATE_FIELDS):
            if isinstance(item, Removal):
                changes |= self._removal(topic, item.id, by_plain_name(item.fields), changes)
            else:
                changes |= self._update(topic, by_plain_name(item), changes)
        return changes

    def put(self, kind: str, key: str, value: Any) -> bool:
        """Set one value, or remove it with None. Returns whether that changed anything."""
        values: dict[str, Any] = getattr(self, kind)
        before = values.get(key)
        if value == before:
            return False
        if value is None:
            del values[key]
        else:
            values[key] = value
        self.stale = True
        if kind == "cases":
            self.stale_cases.add(key)
            self.stale_history |= any(case and case.resolution for case in (before, value))
        if kind == "supply" and value:
            self._supply_keys[plain_number(value.part_number)].add(key)
        return True

    def changes_of_supply(self, stated: Mapping[str, Any]) -> Changes:
        """As `read`, for the fields of a `SupplyUpdate` that have been validated."""
        return self._supply(stated, {})

    def changes_of_bom(self, bom: Bom) -> Changes:
        """As `read`, for a message that has been validated."""
        return self._bom(bom, {})

    def _update(self, topic: str, fields: dict[str, Any], earlier: Changes) -> Changes:
        if topic == "cases":
            case = update_case(fields, self._after("cases", earlier))
            return {("cases", case.case_id): case}
        if topic == "supply":
            return self._supply(_valid_supply(fields), earlier)
        if topic == "bom":
            return self._bom(Bom.model_validate(fields), earlier)
        demand = Demand.model_validate(fields)
        kept = demand if demand.cohorts or demand.silent else None
        return {("demand", f"{demand.part_number}/{demand.partition}"): kept}

    def _removal(self, topic: str, name: str, fields: dict[str, Any], earlier: Changes) -> Changes:
        if topic == "bom":
            name = self._product(name, earlier).product
            return {("products", name): None} | self._pages_after(name, 0, earlier)
        if topic != "supply":
            return {(topic, name): None}
        row = {field: fields[field] for field in ("manufacturer", "lot", "location") if fields.get(field)}
        number, _, maker = (name, "", "") if plain_number(name) in self._supply_keys else name.partition(MAKER_MARK)
        update = _valid_supply({"part_number": number, "manufacturer": maker or None, "stock": None} | row)
        keys = self._supply_of(update, earlier)
        if keys and _lot_of(update):  # a table's row for one lot was deleted
            return self._supply(update, earlier)
        return {("supply", key): None for key in keys}

    def _supply(self, update: Mapping[str, Any], earlier: Changes) -> Changes:
        number, maker, known = update["part_number"], update.get("manufacturer"), self._after("supply", earlier)
        keys = self._supply_of(update, earlier)
        if len(keys) > 1 and number not in keys:
            raise InputError(f"{len(keys)} makers' parts have the number {quoted(number)}: give the manufacturer")
        if keys:
            key = number if number in keys else keys[0]
        else:
            key = f"{number}{MAKER_MARK}{maker}" if known.get(number) else number
        given = {name: value for name, value in update.items() if name not in ("lot", "location")}
        before = known.get(key) or _NO_SUPPLY
        given["part_number"] = number if before is _NO_SUPPLY else before.part_number
        given["manufacturer"] = maker or before.manufacturer
        if "stock" in given:
            given |= _stock(before.lots, _lot_of(update), update["stock"])
        return {("supply", key): before.model_copy(update=given)}

    def _supply_of(self, update: Mapping[str, Any], earlier: Changes) -> list[str]:
        """The keys of the records that this number and maker can mean."""
        number, maker = plain_number(update["part_number"]), update.get("manufacturer")
        known = self._after("supply", earlier)
        keys = self._supply_keys.get(number, set()) | {key for kind, key in earlier if kind == "supply"}
        return sorted(
            key
            for key in keys
            if (record := known.get(key)) and plain_number(record.part_number) == number
            if may_be_one_maker(record.manufacturer, maker)
        )

    def _bom(self, bom: Bom, earlier: Changes) -> Changes:
        before = self._product(bom.product, earlier)
        name, given = (
            before.product,
            bom.model_dump(exclude_unset=True, include=Product.model_fields.keys() - {"product"}),
        )
        changes: Changes = {("products", name): before.model_copy(update=given)}
        if bom.lines is not None:
            changes |= self._pages_after(name, bom.pages, earlier)
            changes["pages", f"{name}/{bom.page}"] = Page(product=name, number=bom.page, lines=bom.lines)
        return changes

    def _product(self, name: str, earlier: Changes) -> Product:
        """The product of this name, or a new one."""
        known = filter(None, self._after("products", earlier).values())
        return next(
            (one for one in known if plain_name(one.product) == plain_name(name)), Product.model_construct(product=name)
        )

    def _pages_after(self, product: str, last: int, earlier: Changes) -> Changes:
        """The removal of a product's pages past this one."""
        pages = self._after("pages", earlier).items()
        return {("pages", key): None for key, page in pages if page and page.product == product and page.number > last}

    def _after(self, kind: str, earlier: Changes) -> Mapping[str, Any]:
        """One kind of entry, as the earlier items of the same record leave it."""
        entries: dict[str, Any] = getattr(self, kind)
        changed = {key: value for (of, key), value in earlier.items() if of == kind}
        return ChainMap(changed, entries) if changed else entries


def may_be_one_maker(one: str | None, other: str | None) -> bool:
    return one is None or other is None or same_maker(one, other)


def _valid_supply(fields: dict[str, Any]) -> dict[str, Any]:
    return SupplyUpdate.model_validate(fields).model_dump(exclude_unset=True)


def _lot_of(update: Mapping[str, Any]) -> str:
    location, lot = update.get("location"), update.get("lot")
    return f"{location or ''}/{lot or ''}" if location or lot else ""


def _stock(lots: dict[str, float], lot: str, units: float | None) -> dict[str, Any]:
    """The fields of a record after a count of one lot, or of all its stock."""
    if not lot:
        return {"stock": units, "lots": {}}
    lots = {name: held for name, held in sorted((lots | {lot: units or 0}).items()) if held}
    if len(lots) > MOST_LOTS:
        raise InputError(f"the part would have more than {MOST_LOTS:,} lots in stock")
    return {"stock": min(sum(lots.values()), MOST_UNITS), "lots": lots}
