"""Results on standard output. Text from a user's file stays text, in a terminal and in a spreadsheet."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Control characters, and those that turn the direction of writing. Polars reads this pattern too.
_UNPRINTABLE = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
_FORMULA = r"^\s*[-=+@＝＋－＠]|^[\t\r]"
_NUMBER = r"^[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?$"
_ROWS_AT_ONCE = 2_000  # as text, they can take far more memory than their frame
_TIME = "%Y-%m-%dT%H:%M:%S%.fZ"

# Columns that qualify an answer. Where a terminal has no room for one, it is written under its row.
_REMARKS = {
    "flags",
    "withheld",
    "why",
    "reason",
    "note",
    "message",
    "detail",
    "findings",
    "or_site",
    "replace",
    "differs_in",
}
_is_wide = ContextVar("is_wide", default=False)


def printable(text: str) -> str:
    return re.sub(_UNPRINTABLE, " ", text)


@contextmanager
def wide_tables(is_wide: bool) -> Iterator[None]:
    """Within this, tables have one line a row however narrow the terminal is."""
    token = _is_wide.set(is_wide)
    try:
        yield
    finally:
        _is_wide.reset(token)


def _width() -> int | None:
    """The variable COLUMNS, or the terminal's width, or 80."""
    return None if _is_wide.get() else shutil.get_terminal_size().columns


def print_text(text: str, label: str = "") -> None:
    """Print a sentence that belongs to the results, wrapped like a table, with its lines to the right of `label`."""
    from fadecast.cli.table_layout import wrap

    width = _width()
    lines = [printable(text)] if width is None else wrap(printable(text), width - len(label))
    print(label + f"\n{' ' * len(label)}".join(lines), flush=True)


def print_table(frame: "pl.DataFrame", format: str = "table", columns: Sequence[str] | None = None) -> None:
    """Print in UTF-8 as a table, csv or jsonl, or as a workbook.

    Only a table keeps to `columns`, and to those of them that are not empty. List them by how much a decision needs
    them, since a narrow terminal leaves out the last.
    """
    import polars as pl

    if format == "xlsx":
        return print_workbook({"Results": frame})
    zoned = pl.col(pl.Datetime(time_zone="*")).dt.convert_time_zone("UTC")
    frame = frame.with_columns(zoned).with_columns(pl.col(pl.Datetime).dt.to_string(_TIME))
    if format == "jsonl":
        return _write(rows.write_ndjson() for rows in frame.iter_slices(_ROWS_AT_ONCE))
    if format == "csv":
        return _write(_as_csv(frame))
    return _print_aligned(frame, columns)


def _write(texts: Iterable[str]) -> None:
    try:
        sys.stdout.flush()
        for text in texts:
            if hasattr(sys.stdout, "buffer"):
                sys.stdout.buffer.write(text.encode())
            else:
                sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:  # `head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_workbook(sheets: Mapping[str, "pl.DataFrame"]) -> None:
    from fadecast.cli.workbook import workbook

    sys.stdout.buffer.write(workbook(sheets))


def _flat(column: "pl.Series") -> "pl.Series":
    """A list of texts with semicolons between, and any other nested value as JSON."""
    import polars as pl

    if column.dtype == pl.List(pl.String):
        return column.list.join("; ")
    if column.dtype.is_nested():
        encoded = column.to_frame("v").select(
            pl.when(pl.col("v").is_not_null()).then(pl.struct("v").struct.json_encode())
        )
        return encoded.to_series().str.slice(len('{"v":')).str.head(-1).alias(column.name)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum, pl.Null) else column


def _as_csv(frame: "pl.DataFrame") -> Iterator[str]:
    import polars as pl

    def defused(cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return cells
        runs = (cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)).fill_null(False)
        return ("'" + cells).zip_with(runs, cells).alias(cells.name) if runs.any() else cells

    safe = pl.DataFrame([defused(_flat(column)) for column in frame])
    safe.columns = defused(pl.Series(frame.columns, dtype=pl.String)).to_list()
    # A spreadsheet set to another language splits at semicolons or tabs, unless they are in quotes.
    splits = any(column.dtype == pl.String and column.str.contains("[;\t]").any() for column in safe)
    for first in range(0, safe.height or 1, _ROWS_AT_ONCE):
        rows = safe.slice(first, _ROWS_AT_ONCE)
        yield rows.write_csv(include_header=first == 0, quote_style="non_numeric" if splits else "necessary")


def _print_aligned(frame: "pl.DataFrame", columns: Sequence[str] | None) -> None:
    import polars as pl

    from fadecast.cli.table_layout import lay_out

    chosen = [frame[name] for name in columns or frame.columns if name in frame.columns]
    texts = [_shown(_flat(column)).str.replace_all(_UNPRINTABLE, " ").replace("", None) for column in chosen]
    if columns and frame.height:
        texts = [cells for cells in texts if cells.count()]
    numbers = [column.name for column in chosen if column.dtype.is_numeric()]
    table = pl.DataFrame(texts).rename(lambda name: name if name.isprintable() else ascii(name))
    text, left_out = lay_out(table, numbers, _REMARKS, _width())
    _write([text])
    if left_out and frame.height:
        hint = f"No room for {', '.join(left_out)}. Add --wide to see more, or --format csv for every field."
        print(hint, file=sys.stderr, flush=True)


def _shown(column: "pl.Series") -> "pl.Series":
    """Numbers to about four digits, with one count of decimals for the column."""
    import polars as pl

    if not column.dtype.is_float():
        return column.cast(pl.String)
    sizes = column.filter(column.is_finite() & (column != 0)).abs().sort()
    usual = sizes[len(sizes) // 2] if len(sizes) else 1
    decimals = 0 if usual >= 1000 else 1 if usual >= 100 else 2 if usual >= 10 else 3 if usual >= 0.1 else 4
    decimals = next((fewer for fewer in range(decimals) if (sizes.round(fewer) == sizes).all()), decimals)
    spec = f".{decimals}f" if usual >= 0.001 else ".3g"
    return pl.Series(column.name, [None if value is None else format(value, spec) for value in column], dtype=pl.String)
