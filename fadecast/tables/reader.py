"""From a file or a frame to a typed frame: grids (`sources`), tables (`blocks`, `layouts`), fields (`conversion`)."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from fadecast.errors import InputError
from fadecast.spelling.text import fold, quoted
from fadecast.tables.block import Block, NoTableError
from fadecast.tables.blocks import find_blocks
from fadecast.tables.conversion import Conversion
from fadecast.tables.grid import ROW, Grid, Problem, without_links
from fadecast.tables.headers import ALL, Matcher, lacking
from fadecast.tables.kinds import KINDS
from fadecast.tables.kinds.field import Kind
from fadecast.tables.layouts import one_reading_a_row
from fadecast.tables.nesting import open_objects
from fadecast.tables.options import ReadOptions, Source
from fadecast.tables.ordering import in_order
from fadecast.tables.paired import paired_block
from fadecast.tables.reading_conversion import ReadingConversion
from fadecast.tables.sources import read_grids

log = logging.getLogger(__name__)
ROWS_AT_ONCE = 20_000
_PARTICULARS = re.compile(r"""'.*'|".*"|( down to row )?\d+""")


@dataclass(frozen=True)
class Table:
    name: str
    kind: str
    frame: pl.DataFrame
    """Every field of the kind, then the file's other columns as text, then `_row`: the row's number in the file."""
    found: frozenset[str]
    """The fields that the file has a column for."""
    problems: list[Problem]
    headers: dict[str, str] = field(default_factory=dict)
    """The name in the file of each field's column."""

    @property
    def columns(self) -> list[str]:
        """Which makes a table a `Source` in its turn."""
        return self.frame.columns

    def messages(self) -> Iterator[tuple[bytes, bytes]]:
        """Each row as a topic's key and JSON value. A device's readings come oldest first."""
        for chunk in self.encoded():
            yield from chunk.select("key", "value").iter_rows()

    def encoded(self) -> Iterator[pl.DataFrame]:
        """The messages, some at a time, as the columns `key` and `value`, with `_row`.

        Empty cells are left out, or a refreshed export would erase a notice.
        """
        frame = in_order(self.frame) if self.kind == "readings" else self.frame
        members = [
            pl.when(pl.nth(n).is_not_null()).then(pl.struct(pl.nth(n)).struct.json_encode().str.slice(1).str.head(-1))
            for n, column in enumerate(frame)
            if column.count() and not column.name.startswith("_")
        ]
        key = pl.col(KINDS[self.kind].key).fill_null("")
        inner = pl.concat_str(members, separator=",", ignore_nulls=True) if members else pl.lit("")
        value = pl.concat_str(pl.lit("{"), inner, pl.lit("}"))
        for rows in frame.iter_slices(ROWS_AT_ONCE):
            rows = rows.with_columns(pl.col(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"))
            yield rows.select(ROW, key=key.cast(pl.Binary), value=value.cast(pl.Binary))


def read_table(source: Source, kind: str | Kind, options: ReadOptions | None = None) -> Table:
    """Read readings, points, parts, cases, supply or a bom, from a file or a polars or pandas data frame.

    Rows and cells that cannot be used are logged as warnings, and listed in the result. InputError is raised where
    the table as a whole cannot be read, or reads in two ways. A table that has been read is returned as it is.
    """
    if isinstance(source, Table):
        return source
    if isinstance(kind, str) and kind not in KINDS:
        raise InputError(f"{kind!r} is not a kind of table. The kinds are {', '.join(KINDS)}")
    definition = KINDS[kind] if isinstance(kind, str) else kind
    kind = definition.name
    options = (options or ReadOptions()).for_kind(kind)
    matcher = Matcher(definition, options.columns, options.paths, options.one_of_several)
    grids = read_grids(source, matcher, options)
    if definition.keeps_other_columns:
        for grid in grids:
            grid.cells = without_links(grid.cells)
    blocks = [block for sheet in _sheets(grids, matcher, options) for block in _chosen(sheet, matcher.kind, options)]
    conversion = ReadingConversion if kind == "readings" else Conversion
    frames = [conversion(block, matcher, options).frame() for block in blocks]
    frame = pl.concat(frames, how="diagonal")
    frame = frame.select(pl.exclude(ROW), ROW)
    if frame.is_empty():
        grids[0].report(None, None, "there are no rows under the header")
    problems = [problem for grid in grids for problem in sorted(grid.problems, key=lambda problem: problem.row or 0)]
    headers = {name: block.column_name(name) for block in reversed(blocks) for name in block.matches}
    table = Table(grids[0].name, kind, frame, frozenset(headers), problems, headers)
    _log(table, blocks[0], [note for grid in grids for note in grid.notes], options)
    return table


def _sheets(grids: list[Grid], matcher: Matcher, options: ReadOptions) -> list[list[Block]]:
    """The tables of the one sheet that has any of this kind, or of all sheets where the user asks for that."""
    sheets, errors = [], []
    for grid in grids:
        try:
            sheets.append(_tables(grid, matcher, options))
        except NoTableError as error:
            errors.append(error)
            grid.problems = [Problem(None, None, f"skipped: it holds no {matcher.kind.name} table", True, grid.sheet)]
    if not sheets:
        raise max(errors, key=lambda error: error.fields_found)
    if len(sheets) > 1 and options.sheet != ALL:
        names = [blocks[0].grid.sheet for blocks in sheets]
        raise InputError(
            f"{grids[0].name} has such a table on each of the sheets {', '.join(map(repr, names))}. "
            f"Choose one with --sheet {names[0]!r}, or all with --sheet '*'"
        )
    return sheets


def _tables(grid: Grid, matcher: Matcher, options: ReadOptions) -> list[Block]:
    kind = matcher.kind
    with_sheet = options.sheet == ALL and grid.sheet is not None
    if kind.name == "readings" and (pairs := paired_block(grid, matcher, with_sheet)):
        return [pairs]
    blocks = find_blocks(grid, matcher, with_sheet)
    for block in blocks:
        open_objects(block, matcher)
    if kind.name == "readings":
        blocks = one_reading_a_row(blocks, matcher)
    for block in blocks:
        if kind.name != "readings":
            block.match(matcher)
        found = set(block.matches)
        if lacking(kind, found):
            raise NoTableError(grid, kind, block.header, found)
    return blocks


def _chosen(blocks: list[Block], kind: Kind, options: ReadOptions) -> list[Block]:
    """Tables are joined, unless they may hold the same thing twice. Then the user chooses."""
    grid = blocks[0].grid
    if len(blocks) == 1 or options.table == ALL:
        return blocks
    if isinstance(options.table, int):
        if not 1 <= options.table <= len(blocks):
            raise grid.error(f"there is no table {options.table}, only {len(blocks)}")
        chosen = [blocks[options.table - 1]]
    else:
        chosen = _counted(blocks) if kind.name == "bom" else blocks
        seen: set[tuple[str, ...]] = set()
        for block in chosen:
            keys = _keys(block, kind.key, "hours" if "hours" in block.matches else "time")
            if keys & seen:
                starts = ", ".join(str(block.header_row) for block in blocks[:10])
                raise grid.error(
                    f"there are {len(blocks)} tables, at rows {starts}, and {quoted(min(keys & seen)[0])} is in two. "
                    "Choose one with --table 1, --table 2 and so on, or all with --table '*'"
                )
            seen |= keys
    for block in blocks:
        if not any(block is kept for kept in chosen):
            grid.report(block.header_row, None, f"skipped: another table, of {block.rows.height} rows", dropped=True)
    return chosen


def _counted(blocks: list[Block]) -> list[Block]:
    """KiCad lists each component singly, and then the same parts with their quantities. Keep the latter."""
    counted = [block for block in blocks if "quantity" in block.matches and block.cells("quantity").count()]
    parts = {part for block in counted for part in _keys(block, "part_number")}
    covered = all(_keys(block, "part_number") <= parts for block in blocks)
    return counted if counted and covered else blocks


def _keys(block: Block, *names: str) -> set[tuple[str, ...]]:
    columns = [block.cells(name) for name in names if name in block.matches]
    return set(pl.DataFrame(columns).drop_nulls().iter_rows())


def _log(table: Table, block: Block, notes: list[Problem], options: ReadOptions) -> None:
    guessed = [
        f"{block.column_name(name)!r} as {name}"
        for name in block.matches
        if fold(block.column_name(name)) not in (fold(name), fold({**options.paths, **options.columns}.get(name, "")))
    ]
    if guessed:
        log.info("%s: read %s", table.name, ", ".join(guessed))
    # Problems that differ only in their row and their value take one line.
    alike: dict[object, list[Problem]] = {}
    for n, problem in enumerate(table.problems + notes):
        cause = n if options.all_problems else (problem.column, _PARTICULARS.sub("", problem.reason))
        alike.setdefault(cause, []).append(problem)
    for first, *rest in alike.values():
        more = f" (and {len(rest):,} more like it; --all-problems lists them)" if rest else ""
        log.warning("%s%s", first.describe(table.name), more)
