"""Laying a table of texts out in a given width, without cutting any text.

A table that fits has one line a row. Otherwise its headings are wrapped, and its columns are taken from the left while
there is room. Of those that find none, a remark is written under its row, and the others are left out.
"""

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

GAP = "  "
INDENT = "    "
EMPTY = "-"
PADDED_UP_TO = 60  # where width is no object, a longer cell pushes its own row's later cells along
LONGEST_ID = 28  # a longer id ends its line, and its row goes on in the next
_DOUBLE_WIDTH = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\u{FF01}-\u{FF60}]"

# What says which row this is. These, and the first column, are never left out.
_IDS = {"device_id", "unit_id", "case_id", "part_number", "product", "name", "id"}
# The headings of fields whose names are much wider than their values.
_HEADINGS = {
    "cost_part_by_part": "part-by-part cost",
    "measured_output": "output",
    "manufacturer": "maker",
    "remaining_hours_p10": "hours left p10",
    "remaining_hours_p50": "hours left p50",
    "remaining_hours_p90": "hours left p90",
    "threshold_date_p10": "threshold date p10",
    "threshold_date_p50": "threshold date p50",
    "replace_count": "to replace",
    "temperature_c": "temp c",
}


class Layout(NamedTuple):
    text: str
    left_out: list[str]


@dataclass(frozen=True)
class _Column:
    cells: pl.Series
    heading: list[str]
    width: int
    is_number: bool


def lay_out(texts: pl.DataFrame, numbers: Collection[str], remarks: Collection[str], width: int | None) -> Layout:
    """`numbers` names the columns to align on the right. A `width` of None sets no limit."""
    if not texts.width:
        return Layout("", [])
    whole = [_whole(cells, cells.name in numbers) for cells in texts]
    if width is None or _span([max(len(cells.name), _longest(cells)) for cells in texts]) <= width:
        return Layout(_text(whole, _rows(whole, break_long_cells=False)), [])

    ids = _IDS | {texts.columns[0]}
    narrow = [_narrow(cells, cells.name in numbers, cells.name in ids) for cells in texts]
    kept = {column.cells.name: column.width for column in narrow if column.cells.name in ids}
    for column in narrow:
        if column.cells.name not in kept and _span([*kept.values(), column.width]) <= width:
            kept[column.cells.name] = column.width
    beside = _unwrapped([column for column in narrow if column.cells.name in kept], width)
    others = [name for name in texts.columns if name not in kept]
    under = [_remark_lines(texts[name], width) for name in others if name in remarks]
    rows = pl.select(pl.concat_str(_rows(beside, break_long_cells=True), *under, separator="\n", ignore_nulls=True))
    return Layout(_text(beside, rows.to_series()), [name for name in others if name not in remarks])


def wrap(text: str, width: int) -> list[str]:
    """Break at spaces only, so that an id in a sentence stays whole."""
    return re.findall(rf"\S(?:.{{0,{max(width - 2, 0)}}}\S)?(?= |$)|\S+", text)


def _widths(cells: pl.Series) -> pl.Series:
    return (cells.str.len_chars() + cells.str.count_matches(_DOUBLE_WIDTH)).cast(pl.Int64)


def _longest(cells: pl.Series) -> int:
    return max(_widths(cells).drop_nulls().unique(), default=len(EMPTY))


def _span(widths: list[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _whole(cells: pl.Series, is_number: bool) -> _Column:
    return _Column(cells, [cells.name], max(len(cells.name), min(_longest(cells), PADDED_UP_TO)), is_number)


def _narrow(cells: pl.Series, is_number: bool, is_id: bool) -> _Column:
    heading = _HEADINGS.get(cells.name, cells.name).replace("_", " ")
    aligned = cells.filter(_widths(cells) <= LONGEST_ID) if is_id else cells
    width = max([_longest(aligned), *map(len, heading.split())])
    return _Column(cells, [cells.name] if len(cells.name) <= width else wrap(heading, width), width, is_number)


def _unwrapped(columns: list[_Column], width: int) -> list[_Column]:
    """Spend the room that is left on giving the columns their field names back, from the left."""
    room, result = width - _span([column.width for column in columns]), []
    for column in columns:
        name = column.cells.name
        needed = len(name) - column.width
        if 0 < needed <= room and name not in _HEADINGS:
            room -= needed
            column = replace(column, heading=[name], width=len(name))
        result.append(column)
    return result


def _rows(columns: list[_Column], *, break_long_cells: bool) -> pl.Series:
    padded = []
    for place, column in enumerate(columns):
        cells = column.cells.fill_null(EMPTY)
        room = column.width - _widths(cells)
        length = cells.str.len_chars().cast(pl.Int64) + room.clip(0)
        aligned = pl.lit(cells).str.pad_start(length) if column.is_number else pl.lit(cells).str.pad_end(length)
        if break_long_cells:
            next_line = "\n" + " " * _span([each.width for each in columns[: place + 1]])
            aligned = pl.when(room < 0).then(aligned + next_line).otherwise(aligned)
        padded.append(aligned)
    return pl.select(pl.concat_str(padded, separator=GAP).str.strip_chars_end()).to_series()


def _remark_lines(cells: pl.Series, width: int) -> pl.Series:
    """A remark of several lines that repeats the row before's is not written out again."""

    @functools.cache
    def wrapped(text: str) -> str:
        return "\n".join(INDENT + line for line in wrap(f"{cells.name}: {text}", width - len(INDENT)))

    lines = pl.Series([wrapped(text) if text else None for text in cells], dtype=pl.String)
    repeats = (lines == lines.shift()) & lines.str.contains("\n", literal=True)
    return lines.set(repeats.fill_null(False), wrapped("as above"))


def _text(columns: list[_Column], rows: pl.Series) -> str:
    height = max(len(column.heading) for column in columns)
    headings = []
    for column in columns:
        lines = [*[""] * (height - len(column.heading)), *column.heading, "-" * column.width]
        headings.append([line.rjust(column.width) if column.is_number else line.ljust(column.width) for line in lines])
    header = pl.Series([GAP.join(line).rstrip() for line in zip(*headings, strict=True)])
    return str(pl.concat([header, rows]).str.join("\n").item()) + "\n"
