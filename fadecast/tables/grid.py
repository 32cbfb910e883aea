"""Cells as a file holds them, before anything is known of their meaning."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from fadecast import limits
from fadecast.errors import InputError
from fadecast.spelling import links

ROW = "_row"
WIDTH = "_width"
CELLS = pl.exclude(ROW, WIDTH)


class Problem(NamedTuple):
    """Something in a file that was not used."""

    row: int | None
    column: str | None
    reason: str
    dropped: bool = False
    """Whether the whole row is left out, rather than the one cell."""
    sheet: str | None = None

    def describe(self, name: str) -> str:
        places = [name, self.sheet and f"sheet {self.sheet!r}", self.row and f"row {self.row}"]
        places.append(self.column and f"column {self.column!r}")
        return f"{', '.join(str(place) for place in places if place)}: {self.reason}"


@dataclass
class Grid:
    name: str
    cells: pl.DataFrame
    """The file's columns, with `_row` and, for delimited text, `_width`: how many cells the line has."""
    header: list[str | None] | None = None
    """The column names, where the format keeps them apart from the rows."""
    separator: str | None = None
    sheet: str | None = None
    counts_from_1904: bool = False
    """Whether the workbook has the date system of old Macs."""
    unended_row: int | None = None
    """The last row, if no line break follows it."""
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)

    def report(self, row: int | None, column: str | None, reason: str, dropped: bool = False) -> None:
        self.problems.append(Problem(row, column, reason, dropped, self.sheet))

    def note(self, row: int | None, column: str | None, remark: str) -> None:
        """Say how something was read. It was used, so it is no problem."""
        self.notes.append(Problem(row, column, remark, sheet=self.sheet))

    def error(self, reason: str, row: int | None = None, column: str | None = None) -> InputError:
        return InputError(Problem(row, column, reason, sheet=self.sheet).describe(self.name))


@contextmanager
def refusing_damage(complaint: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's errors into an InputError. One in Rust may also panic, with a class that cannot be imported."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, InputError) or not (isinstance(error, errors) or type(error).__name__ == "PanicException"):
            raise
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{complaint} ({cause})") from None


def check_bytes(name: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(f"{name} holds more than the limit of {limits.FILE_BYTES / 1024**3:g} GiB. Split it")


def check_size(name: str, rows: int, columns: int) -> None:
    if columns > limits.COLUMNS:
        raise InputError(f"{name} has {columns:,} columns, and the limit is {limits.COLUMNS:,}")
    if rows * columns > limits.CELLS:
        raise InputError(
            f"{name} has {rows:,} rows of up to {columns:,} cells, and the limit is {limits.CELLS:,} cells"
        )


def numbered(cells: pl.DataFrame, first_row: int = 1) -> pl.DataFrame:
    """Name the columns by their position, and number the rows."""
    cells = cells.rename({name: str(position) for position, name in enumerate(cells.columns)})
    return cells.with_columns(pl.int_range(first_row, first_row + cells.height, eager=True).alias(ROW))


def tidied(cells: pl.DataFrame) -> pl.DataFrame:
    """Remove what cannot be seen: padding, no-break spaces, and the two ways to store an accent. Empty is null."""
    text = pl.col(pl.String)
    foreign = cells.select((text.str.len_bytes() != text.str.len_chars()).any())
    unusual = pl.col([column.name for column in foreign if column.item()])
    spaces = {"\u00a0": " ", "\u202f": " ", "\u200b": "", "\ufeff": ""}
    cells = cells.with_columns(unusual.str.normalize("NFC").str.replace_many(spaces))
    is_padded = cells.select((text.str.strip_chars().str.len_bytes() != text.str.len_bytes()).any())
    cells = cells.with_columns(pl.col([column.name for column in is_padded if column.item()]).str.strip_chars())
    has_empty = cells.select((text.str.len_bytes() == 0).any())
    empty = pl.col([column.name for column in has_empty if column.item()])
    return cells.with_columns(pl.when(empty != "").then(empty))


def without_links(cells: pl.DataFrame) -> pl.DataFrame:
    """Each link as the text that it shows. A bare address stays."""
    for column in cells.select(pl.col(pl.String)):
        marked = column.str.contains_any(list(links.MARKS), ascii_case_insensitive=True)
        linked = column.filter(marked & ~column.str.contains(r"^https?://\S*$")).unique()
        if len(linked):
            cells = cells.with_columns(column.replace({cell: links.shown_text(cell.strip()) for cell in linked}))
    return cells
