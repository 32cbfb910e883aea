"""BOM files and a table of products, as the messages of the `bom` topic."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import polars as pl
from pydantic import ValidationError

from fadecast import limits
from fadecast.api.bom_marks import is_outline, stock_is_a_sellers, tells_fitting
from fadecast.api.bom_rows import BomRow, read_rows
from fadecast.api.supply_files import naming_row, note_columns
from fadecast.domain.catalog.identity import plain_number
from fadecast.errors import InputError, explain
from fadecast.messages.bom import MOST_PAGES, Bom, BomLine, Product, plain_name
from fadecast.spelling.text import fold, quoted
from fadecast.tables import ReadOptions, Source, Table, read_table
from fadecast.tables.filled import filled_rows
from fadecast.tables.kinds.supply import PRODUCT_FIELDS

log = logging.getLogger(__name__)

PAGE_BYTES = limits.MESSAGE_BYTES // 2


@dataclass
class Boms:
    products: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each product's fields, by its plain name."""
    lines: dict[str, list[BomLine]] = field(default_factory=dict)
    rows: list[tuple[str, BomRow]] = field(default_factory=list)
    """Every row of every file, after the file's name."""

    def pages(self, defaults: Mapping[str, Any]) -> list[Bom]:
        """The messages of the `bom` topic."""
        messages = []
        for name, fields in self.products.items():
            pages = _pages(self.lines[name])
            try:
                product = Product.model_validate({**defaults, **fields}).model_dump(exclude_unset=True)
            except ValidationError as error:
                raise InputError(f"the product {quoted(fields['product'])}: {explain(error)}") from None
            for number, lines in enumerate(pages, 1):
                messages.append(Bom.model_construct(**product, lines=lines, page=number, pages=len(pages)))
        return messages


def read_boms(sources: Sequence[Source], options: ReadOptions | None) -> Boms:
    """A line belongs to the product that its `used_in` names, or else to one that is named after its file."""
    tables = [read_table(source, "bom", options) for source in sources]
    boms, names = Boms(), _product_names(sources)
    for table, name in zip(tables, names, strict=True):
        cells = _own_cells(table, options)
        rows = read_rows(filled_rows(cells), has_levels=cells["level"].count() > 0)
        boms.rows += [(table.name, row) for row in rows]
        _note_left_out(rows)
        for row in rows:
            for product, line in row.lines.items():
                key = plain_name(product or name)
                boms.lines.setdefault(key, []).append(line)
                _add_figures(boms.products.setdefault(key, {"product": product or name}), row, table)
    used = {plain_number(line.part_number) for lines in boms.lines.values() for line in lines}
    for name in boms.products.keys() & used:
        log.warning("%s is a product, and a part of another. Count those in its builds_per_year", quoted(name))
    return boms


def product_messages(source: Source, options: ReadOptions | None) -> list[tuple[bytes, bytes]]:
    """A table with a row for each product. Every part of a product rests on its row, so a bad one stops all."""
    table = read_table(source, "products", options)
    messages: dict[str, tuple[bytes, bytes]] = {}
    for row in table.frame.iter_rows(named=True):
        with naming_row(table, row):
            if row["_problem"]:
                raise InputError(row["_problem"])
            product = Product.model_validate({name: cell for name, cell in row.items() if cell is not None})
            message = product.product.encode(), product.model_dump_json(exclude_unset=True).encode()
            if messages.setdefault(plain_name(product.product), message) != message:
                raise InputError(f"an earlier row has other figures for {quoted(product.product)}")
    return list(messages.values())


def _product_names(sources: Sequence[Source]) -> list[str]:
    """Each file's stem, after its folder where two have the same. Data frames are numbered."""
    paths = [PurePath(source) if isinstance(source, str | PurePath) else None for source in sources]
    if repeated := [path for path, count in Counter(paths).items() if path and count > 1]:
        raise InputError(f"{repeated[0]} is given twice, which would double its demand")
    stems = [path.stem if path else "bom" for path in paths]
    if len(set(map(plain_name, stems))) == len(stems):
        return stems
    return [str(path.with_suffix("")) if path else f"bom {number}" for number, path in enumerate(paths, 1)]


def _own_cells(table: Table, options: ReadOptions | None) -> pl.DataFrame:
    """The table, with each column whose header is not enough to go by put where its cells say that it belongs."""
    frame, named = table.frame, (options or ReadOptions()).for_kind("bom").columns
    note_columns(table, "bom")
    if "stock" in table.found and "stock" not in named and stock_is_a_sellers(table):
        header = table.headers["stock"]
        log.warning(
            "%s: %r is taken for a distributor's stock, and not counted. If it is yours, pass --column bom.stock=%r",
            *(table.name, header, header),
        )
        frame = frame.with_columns(stock=pl.lit(None, pl.Float64))
    frame = frame.with_columns(stock=pl.coalesce("stock", "on_hand"))
    if fold(table.headers.get("fitted", "")) == "fit":
        rates = frame["fitted"].str.replace(r"^(\d+),(\d{1,2})$", "$1.$2").cast(pl.Float64, strict=False)
        if (~rates.is_in([0.0, 1.0])).any():
            unread = frame["fitted"].set(rates.is_not_null(), None)
            frame = frame.with_columns(failure_rate_fit=pl.coalesce("failure_rate_fit", rates), fitted=unread)
    if not tells_fitting(frame["fitted"].drop_nulls().to_list()):
        log.warning(
            "%s: %r does not say whether parts are fitted, and is not used", table.name, table.headers["fitted"]
        )
        frame = frame.with_columns(fitted=pl.lit(None, pl.String))
    if frame["quantity"].count() > 1 and not frame["quantity"].drop_nulls().cast(pl.Boolean).any():
        log.warning("%s: %r is 0 on every row, and is not used", table.name, table.headers["quantity"])
        frame = frame.with_columns(quantity=pl.lit(None, pl.Float64))
    if not frame["level"].count() and is_outline(frame["item"].to_list()):
        frame = frame.with_columns(level="item")
    return frame


def _note_left_out(rows: list[BomRow]) -> None:
    rejected = {plain_number(row.part_number or "") for row in rows if row.outcome == "rejected"}
    for line in (line for row in rows for line in row.lines.values()):
        if plain_number(line.part_number) in rejected:
            line.note = (
                f"{line.note or ''} A BOM row that cannot be used also names this part, and is not counted.".strip()
            )


def _add_figures(product: dict[str, Any], row: BomRow, table: Table) -> None:
    for name in (column.name for column in PRODUCT_FIELDS):
        if (cell := row.cells.get(name)) is not None and product.setdefault(name, cell) != cell:
            raise InputError(
                f"{table.name}, row {row.number}: {name} is {cell}, but {product[name]} on an earlier line of "
                f"{quoted(product['product'])}. A product has one. If these are two, name them in a column used_in"
            )


def _pages(lines: list[BomLine]) -> list[list[BomLine]]:
    pages: list[list[BomLine]] = [[]]
    size = 0
    for line in lines:
        length = len(line.model_dump_json(exclude_unset=True).encode())
        if size + length > PAGE_BYTES:
            pages.append([])
            size = 0
        pages[-1].append(line)
        size += length
    if len(pages) > MOST_PAGES:
        raise InputError(f"a product has {len(lines):,} lines, which is more than {MOST_PAGES:,} messages can hold")
    return pages
