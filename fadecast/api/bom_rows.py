"""A BOM's rows as lines that are bought for a product. Every other row has the reason why it is not one."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import ValidationError

from fadecast.api.bom_marks import NO, YES, depths_of, designators_in, is_fitted
from fadecast.domain.catalog.identity import plain_number
from fadecast.errors import InputError, explain
from fadecast.messages.bom import BomLine
from fadecast.spelling.text import BETWEEN_NUMBERS, fold, quoted
from fadecast.tables.filled import Cells
from fadecast.tables.kinds.supply import MOST_SOURCES

MOST_LEVELS = 50
_BOUGHT = ("buy", "b", "p", "f", "purchase", "purchased", "bought", "external", "ots")
_NUMBERED = re.compile(r"[A-Z]+\d+")  # a place on a board, unlike "R?" or "MECH"
_AS_WRITTEN = BomLine.model_fields.keys() - {"used_in", "alternates", "note"}
_SOURCE = ("part_number", "manufacturer", "status")
_FURTHER_SOURCES = [{name: f"{name}_{number}" for name in _SOURCE} for number in range(2, MOST_SOURCES + 1)]


@dataclass(eq=False, slots=True)
class BomRow:
    cells: Cells
    quantity: float = 1
    """In one of its parent."""
    parents: list["BomRow"] = field(default_factory=list)
    has_children: bool = False
    alternates: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outcome: Literal["rejected", "skipped"] | None = None
    reason: str | None = None
    lines: dict[str, BomLine] = field(default_factory=dict)
    """By product. The name is empty where the file gives none."""

    @property
    def number(self) -> int:
        return int(self.cells["_row"])

    @property
    def part_number(self) -> str | None:
        return self.cells["part_number"]

    @property
    def is_bought_whole(self) -> bool:
        return fold(self.cells["make_or_buy"] or "") in _BOUGHT

    def leave_out(self, outcome: Literal["rejected", "skipped"], reason: str) -> None:
        if self.outcome is None:
            self.outcome, self.reason = outcome, reason


def read_rows(table: Iterable[Cells], has_levels: bool) -> list[BomRow]:
    rows = [BomRow(cells) for cells in table]
    if has_levels:
        _link_by_level(rows)
    else:
        _link_by_name(rows)
    main = None
    for row in rows:
        _read_row(row)
        if main and _is_alternate_of(row, main):
            main.alternates += [{name: row.cells[name] for name in _SOURCE}, *row.alternates]
            row.leave_out("skipped", f"an alternate of {main.part_number}")
        else:
            if main and not (row.outcome or main.outcome) and _takes_the_same_places(row, main):
                row.notes.append(f"A BOM line has the designators of {main.part_number}, and both are counted.")
            main = row
    totals: dict[BomRow, dict[str, float]] = {}
    for row in rows:
        quantities = _quantities(row, totals, depth=0)
        if row.has_children and not row.is_bought_whole:
            row.leave_out("skipped", "an assembly, whose parts are planned in its place")
        if row.part_number is None:
            row.leave_out("rejected", "no part number")
        if row.outcome is None:
            _make_lines(row, quantities)
    return rows


def _link_by_level(rows: list[BomRow]) -> None:
    above: list[tuple[int, BomRow]] = []
    for row, depth in zip(rows, depths_of([row.cells["level"] for row in rows]), strict=True):
        if depth is None:
            level = row.cells["level"]
            row.leave_out("rejected", f"the level {quoted(level)} cannot be read" if level else "no level")
            continue
        while above and above[-1][0] >= depth:
            above.pop()
        if above:
            row.parents, above[-1][1].has_children = [above[-1][1]], True
        above.append((depth, row))


def _link_by_name(rows: list[BomRow]) -> None:
    """A row is inside every row whose part number is its parent, or what it is used in."""
    by_number = defaultdict(list)
    for row in rows:
        by_number[plain_number(row.part_number or "")].append(row)
    for row in rows:
        if parent := row.cells["parent"] or row.cells["used_in"]:
            row.parents = by_number.get(plain_number(parent), [])
            for assembly in row.parents:
                assembly.has_children = True


def _read_row(row: BomRow) -> None:
    cells = row.cells
    try:
        fitted, remark = is_fitted(cells)
    except InputError as error:
        return row.leave_out("rejected", str(error))
    if not fitted or cells["quantity"] == 0:
        return row.leave_out("skipped", "not fitted")
    if cells["_problem"] and cells["_problem"].rpartition(": ")[2] != "no part number":
        return row.leave_out("rejected", cells["_problem"])
    if (cells["quantity"] or 0) < 0:
        return row.leave_out("rejected", "the quantity is below zero")
    row.notes += [remark] if remark else []
    row.alternates = _alternates(cells)
    designators = len(set(designators_in(cells["designator"])))
    row.quantity = cells["quantity"] or designators or 1
    if cells["quantity"] is None and not designators:
        row.notes.append("A BOM line has neither a quantity nor designators, and counts as one.")
    elif designators > row.quantity:
        row.notes.append(f"A BOM line has {designators} designators, but its quantity, {row.quantity:g}, is used.")
    return None


def _alternates(cells: Cells) -> list[dict[str, Any]]:
    sources = [
        {name: cells[column] for name, column in columns.items()}
        for columns in _FURTHER_SOURCES
        if columns["part_number"] in cells
    ]
    if (listed := cells["alternates"]) and fold(listed) not in {*YES, *NO, "none"}:
        numbers = map(str.strip, BETWEEN_NUMBERS.split(listed.replace(" or ", ";")))
        sources += [{"part_number": number} for number in numbers if number]
    return sources


def _is_alternate_of(row: BomRow, main: BomRow) -> bool:
    """A fuse and its holder share a designator too, so it takes more than that."""
    cells, above = row.cells, main.cells
    if row.outcome or main.outcome or not row.part_number or row.parents != main.parents:
        return False
    if cells["used_in"] not in (None, above["used_in"]):
        return False
    if fold(cells["alternates"] or "") in YES and fold(above["alternates"] or "") not in YES:
        return cells["designator"] in (None, above["designator"])
    is_uncounted = cells["quantity"] is None and above["quantity"] is not None
    is_second_source = row.part_number == main.part_number and cells["manufacturer"] != above["manufacturer"]
    return (is_uncounted or is_second_source) and _takes_the_same_places(row, main)


def _takes_the_same_places(row: BomRow, main: BomRow) -> bool:
    places = designators_in(row.cells["designator"])
    is_same_board = row.parents == main.parents and row.cells["used_in"] in (None, main.cells["used_in"])
    is_same = bool(places) and places == designators_in(main.cells["designator"])
    return is_same_board and is_same and all(map(_NUMBERED.fullmatch, places))


def _quantities(row: BomRow, totals: dict[BomRow, dict[str, float]], depth: int) -> dict[str, float]:
    """The units of a row in each product. A row inside one that is left out is left out too."""
    if row in totals:
        return totals[row]
    if depth > MOST_LEVELS:
        row.leave_out("rejected", f"it is inside itself, or over {MOST_LEVELS} levels deep")
    found: defaultdict[str, float] = defaultdict(float)
    if not row.parents:
        is_product = row.has_children and fold(row.cells["level"] or "") in ("0", "00")
        found[row.cells["used_in"] or row.cells["parent"] or (is_product and row.part_number) or ""] = row.quantity
    for parent in row.parents if row.outcome is None else ():
        in_products = _quantities(parent, totals, depth + 1)
        if parent.outcome == "rejected":
            row.leave_out("rejected", f"it is inside row {parent.number}, which cannot be used")
        for product, units in in_products.items() if not parent.is_bought_whole else ():
            found[product] += units * row.quantity
    if not found:
        row.leave_out("skipped", "inside an assembly that is bought whole, or is not fitted")
    totals[row] = {} if row.outcome else dict(found)
    return totals[row]


def _make_lines(row: BomRow, quantities: dict[str, float]) -> None:
    fields = {name: cell for name, cell in row.cells.items() if name in _AS_WRITTEN}
    if row.alternates:
        fields["alternates"] = row.alternates
    if row.notes:
        fields["note"] = " ".join(row.notes)
    try:
        row.lines = {name: BomLine.model_validate(fields | {"quantity": units}) for name, units in quantities.items()}
    except ValidationError as error:
        row.leave_out("rejected", explain(error))
