"""Files of supply and of cases, checked as the daemon would check their messages."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from pydantic import ValidationError

from fadecast.domain.catalog.identity import plain_number
from fadecast.domain.supply.cases import KeptCase, update_case
from fadecast.domain.supply.figures import LOTS, combined
from fadecast.domain.supply.ledger import KeptSupply, may_be_one_maker
from fadecast.errors import InputError, explain
from fadecast.messages.supply import Supply
from fadecast.spelling.text import fold, quoted
from fadecast.tables import Table
from fadecast.tables.filled import Cells, filled_rows
from fadecast.tables.headers import listed
from fadecast.tables.kinds import KINDS

log = logging.getLogger(__name__)

# Headers that do not say their unit, and the unit in which a bare number under them is read.
_BARE_HEADERS = {
    "lead_time_weeks": ("leadtime", "weeks"),
    "shelf_life_months": ("life", "months"),
    "qualification_months": ("time", "months"),
    "redesign_months": ("time", "months"),
}
_TOTALS = ("total", "subtotal", "grandtotal", "sum")
_SELLER_COLUMNS = ("supplier", "distributor", "vendor")


class SupplyFile(NamedTuple):
    updates: list[dict[str, Any]]
    """The valid fields of a message for each part. An empty cell clears what an earlier message gave."""
    faulty: list[KeptSupply]
    """The parts with a row that cannot be used. The rest of their figures would mislead without it."""


def read_supply(table: Table) -> SupplyFile:
    """The rows of one part are its lots, whose stock adds up."""
    note_columns(table, "supply")
    if fold(table.headers.get("stock", "")) == "stock" and any(fold(name) in _SELLER_COLUMNS for name in table.columns):
        log.warning("%s: %r is counted as your own, and not as the supplier's", table.name, table.headers["stock"])
    read, given = SupplyFile([], []), dict.fromkeys(table.found & Supply.model_fields.keys())
    for rows in _by_part(table):
        number, maker = rows[0]["part_number"], rows[0]["manufacturer"]
        try:
            fields = _one_record(table, rows)
        except InputError as error:
            log.warning("%s. No figure of %s is used", error, quoted(number))
            read.faulty.append(KeptSupply.model_construct(part_number=number, manufacturer=maker, problem=str(error)))
        else:
            read.updates.append(given | fields)
    return read


def _by_part(table: Table) -> list[list[Cells]]:
    parts: defaultdict[str, list[list[Cells]]] = defaultdict(list)
    for row in filled_rows(table.frame.sort(table.frame["manufacturer"].is_null(), maintain_order=True)):
        is_total = any(fold(row[name] or "") in _TOTALS for name in ("lot", "location"))
        if is_total:
            log.warning("%s, row %s: row left out: it is a total", table.name, row["_row"])
        elif row["part_number"] is not None:
            namesakes = parts[plain_number(row["part_number"])]
            fitting = [rows for rows in namesakes if may_be_one_maker(rows[0]["manufacturer"], row["manufacturer"])]
            if len(fitting) > 1:
                log.warning("%s, row %s: row left out: several makers have its number", table.name, row["_row"])
            elif fitting:
                fitting[0].append(row)
            else:
                namesakes.append([row])
    return [rows for namesakes in parts.values() for rows in namesakes]


def _one_record(table: Table, rows: list[Cells]) -> dict[str, Any]:
    lots: dict[str, Supply] = {}
    for row in rows:
        with naming_row(table, row):
            if row["_problem"]:
                raise InputError(row["_problem"])
            stated = {name: cell for name, cell in row.items() if name != "_row"}
            lots[json.dumps(stated, default=str) if len(rows) > 1 else ""] = Supply.model_validate(stated)
    fields, disputed = combined(lots.values(), LOTS)
    if len(rows) == 1:
        return fields
    where = f"{table.name}, row {rows[0]['_row']}: the rows of {quoted(rows[0]['part_number'])}"
    if len(lots) < len(rows):
        log.warning("%s repeat one another, and count once. If they are lots, name each in a column lot", where)
    orders = [lot.on_order for lot in lots.values()]
    if len(orders) > 1 and orders[0] and len(set(orders)) == 1:
        log.warning("%s all have %g on order, which counts once", where, orders[0])
        fields["on_order"] = orders[0]
    if len(lots) > 1 and fields.get("stock") and table.found.isdisjoint({"lot", "location"}):
        log.warning("%s are taken for lots, and add up to %g in stock", where, fields["stock"])
    for name in disputed:
        log.warning("%s differ in %s, which is taken as %s", where, name, fields[name])
    with naming_row(table, rows[0]):
        Supply.model_validate(fields)
    return fields


def read_cases(table: Table) -> dict[str, KeptCase]:
    cases: dict[str, KeptCase] = {}
    for row in table.frame.iter_rows(named=True):
        with naming_row(table, row):
            case = update_case(row, {})
            if cases.setdefault(case.case_id, case) != case:
                raise InputError(f"an earlier, different case has the id {case.case_id!r}. Give each case its own")
    return cases


def note_columns(table: Table, kind: str) -> None:
    """Say which columns have no part in the plan, and which unit a header that gives none is read in."""
    known = {field.name for field in KINDS[kind].fields}
    unused = [name for name in table.columns if name not in known and not name.startswith("_")]
    if unused := [name for name in unused if table.frame[name].count()]:
        log.warning("%s: columns not used: %s. --column FIELD=HEADER would use one", table.name, listed(unused))
    for name, (ending, unit) in _BARE_HEADERS.items():
        if fold(header := table.headers.get(name, "")).endswith(ending):
            log.warning("%s: a bare number under %r is read as %s", table.name, header, unit)


@contextmanager
def naming_row(table: Table, row: Mapping[str, Any]) -> Iterator[None]:
    """Raise a row's fault as an InputError that says where it is."""
    try:
        yield
    except (ValidationError, InputError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{table.name}, row {row['_row']}: {cause}") from None
