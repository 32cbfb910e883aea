"""A bill of materials as one entry per part, and one per row that names none or cannot be used."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from fadecast.errors import explain
from fadecast.messages.supply import Supply
from fadecast.tables import Table

# Where a part's lines each state a figure, use adds up. For the rest, the figure that buys more is the safe one.
_COMBINED: dict[str, Any] = dict.fromkeys(("yearly_use", "production_use", "in_service"), sum)
_COMBINED |= dict.fromkeys(("stock", "on_order"), min)


@dataclass
class Entry:
    part_number: str | None
    rows: list[int] = field(default_factory=list)
    quantity: float | None = None
    manufacturer: str | None = None
    supply: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    problem: str | None = None


def read_entries(bom: Table) -> list[Entry]:
    """Every row of the table is in exactly one entry."""
    lines: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    unusable = []
    columns = dict.fromkeys([*Supply.model_fields, "quantity", "manufacturer", "_row", "_problem"])
    for line in bom.frame.select(*columns).iter_rows(named=True):
        if problem := line["_problem"] or _fault(line):
            unusable.append(Entry(line["part_number"], [line["_row"]], line["quantity"], problem=problem))
        else:
            lines[line["part_number"]].append(line)
    entries = {part_number: _entry(part_number, its) for part_number, its in lines.items()}
    for rejected in unusable:
        if entry := entries.get(rejected.part_number or ""):
            entry.notes.append(f"BOM row {rejected.rows[0]} also names this part, and is not counted.")
    return [*entries.values(), *unusable]


def _fault(line: dict[str, Any]) -> str | None:
    if not 0 <= (line["quantity"] or 0) <= 1e9:
        return "quantity: must be from 0 to 1,000,000,000"
    try:
        Supply.model_validate(line)
    except ValidationError as error:
        return explain(error)
    return None


def _entry(part_number: str, lines: list[dict[str, Any]]) -> Entry:
    entry = Entry(part_number, [line["_row"] for line in lines])
    entry.quantity = sum(1 if line["quantity"] is None else line["quantity"] for line in lines)
    entry.manufacturer = next((line["manufacturer"] for line in lines if line["manufacturer"]), None)
    for name in Supply.model_fields:
        if not (values := [line[name] for line in lines if line[name] is not None]):
            continue
        if name == "used_in":
            entry.supply[name] = "; ".join(dict.fromkeys(values))
            continue
        entry.supply[name] = _COMBINED.get(name, max)(values)
        if any(value != entry.supply[name] for value in values):
            entry.notes.append(f"{len(values)} BOM lines give {name}, which is taken as {entry.supply[name]}.")
    return entry
