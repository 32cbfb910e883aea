"""Files and data frames of every format, as grids of cells."""

import io
import os
import re
import zipfile
from pathlib import Path
from typing import Any

import polars as pl

from fadecast import limits
from fadecast.errors import InputError
from fadecast.spelling.text import fold
from fadecast.tables.delimited import read_delimited
from fadecast.tables.grid import ROW, Grid, check_size, numbered
from fadecast.tables.headers import Matcher
from fadecast.tables.options import ReadOptions, Source
from fadecast.tables.records import as_cell, read_records

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_JSON = r'((#|//|```).*\n|\s)*(\[\s*)?\{\s*"'


def read_grids(source: Source, matcher: Matcher, options: ReadOptions) -> list[Grid]:
    """One grid, or one for each of a workbook's sheets. The content tells the format, whatever the file's name."""
    if not isinstance(source, str | os.PathLike):
        return [_from_frame(f"the {matcher.kind.name} frame", _as_polars(source))]
    name = Path(source).name
    data = _read_bytes(Path(source))
    if data.startswith((_ZIP, _OLD_EXCEL)):
        return _read_workbook(name, data, options.sheet)
    if data.startswith(_PARQUET):
        return [_read_parquet(name, data)]
    text = _decode(name, data, options.encoding)
    if not text or text.isspace():
        raise InputError(f"{name} is empty")
    if re.match(_JSON, text[:10_000]):
        return [read_records(name, text)]
    return [read_delimited(name, text, matcher)]


def _check_bytes(name: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(f"{name} holds more than the limit of {limits.FILE_BYTES / 1024**3:g} GiB. Split it")


def _read_bytes(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        _check_bytes(path.name, size)
        with path.open("rb") as file:
            data = file.read((size or limits.FILE_BYTES) + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    _check_bytes(path.name, len(data))
    return data


def _decode(name: str, data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Examples are utf-8, cp1252 and utf-16") from None
    except UnicodeDecodeError as error:
        row = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, row {row}: the text is not {encoding}. Name its encoding, such as --encoding cp1252 "
            "(Excel's CSV on Windows) or --encoding utf-16 (its Unicode text)"
        ) from None
    except UnicodeError as error:
        raise InputError(f"{name} is not {encoding}: {error}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _read_workbook(name: str, data: bytes, wanted: str | None) -> list[Grid]:
    import fastexcel

    grids = []
    try:
        if data.startswith(_ZIP):
            _check_bytes(
                f"{name}, unpacked,", sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
            )
            data = _with_errors_as_text(data)
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        if wanted not in (None, "*"):
            names = [wanted] if wanted in names else [sheet for sheet in names if fold(sheet) == fold(wanted)]
            if not names:
                raise InputError(f"{name} has no sheet {wanted!r}, only {', '.join(map(repr, book.sheet_names))}")
        for sheet_name in names:
            sheet = book.load_sheet(sheet_name, header_row=None, skip_rows=0, dtypes="string")
            check_size(name, sheet.height, sheet.width)
            if sheet.width and (sheet.visible == "visible" or len(names) == 1):
                grids.append(
                    Grid(name, numbered(_with_small_numbers(sheet.to_polars(), book, sheet_name)), sheet=sheet_name)
                )
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name} is damaged, locked with a password, or not a workbook ({cause})") from None
    if not grids:
        raise InputError(f"{name} is empty")
    return grids


def _with_errors_as_text(data: bytes) -> bytes:
    """fastexcel reads a cell such as #REF! as empty, and a broken formula would pass for no stock."""
    book, mark = zipfile.ZipFile(io.BytesIO(data)), b' t="e"'
    if not any(mark in book.read(name) for name in book.namelist() if name.startswith("xl/worksheets/")):
        return data
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as marked:
        for name in book.namelist():
            part = book.read(name)
            marked.writestr(name, part.replace(mark, b' t="str"') if name.startswith("xl/worksheets/") else part)
    return copy.getvalue()


def _with_small_numbers(cells: pl.DataFrame, book: Any, sheet: str) -> pl.DataFrame:
    """fastexcel writes a number with nine decimals, which makes 0 of a capacitance in farads."""
    small = {column.name: column.str.contains(r"^-?0(\.0000[0-9]*)?$") for column in cells}
    if not any(mask.any() for mask in small.values()):
        return cells
    numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    return cells.with_columns(
        numbers[name].cast(pl.String).zip_with((mask & (numbers[name] != 0)).fill_null(False), cells[name])
        for name, mask in small.items()
    )


def _read_parquet(name: str, data: bytes) -> Grid:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        check_size(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return _from_frame(name, scan.collect())
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{name} is a damaged Parquet file ({str(error).splitlines()[0]})") from None


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
        raise InputError(f"expected a path, or a polars or pandas data frame, not {type(frame).__name__}")
    if not frame.columns.is_unique:
        raise InputError("the data frame has two columns of one name")
    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    return pl.DataFrame([_from_pandas(column).alias(str(name)) for name, column in frame.items()])


def _from_pandas(column: Any) -> pl.Series:
    """`pl.from_pandas` needs pyarrow, and refuses a column of mixed types."""
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))  # in UTC, if it has a zone
    if column.dtype.kind == "m":
        return pl.Series(column.to_numpy("timedelta64[us]"))
    if (values := column.to_numpy()).dtype.kind in "iuf":
        return pl.Series(values, nan_to_null=True)
    return pl.Series(map(as_cell, column.astype(object).where(column.notna(), None)), dtype=pl.String)


def _from_frame(name: str, frame: pl.DataFrame) -> Grid:
    check_size(name, *frame.shape)
    frame = frame.select(pl.exclude(ROW, "_problem"))
    return Grid(name, numbered(pl.DataFrame([_plain(column) for column in frame])), header=[*frame.columns])


def _plain(column: pl.Series) -> pl.Series:
    """Keep floats and instants, which are costly to read back from text. All else becomes text."""
    if column.dtype in (pl.Float64, pl.Datetime):
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return pl.Series(column.name, map(as_cell, column.to_list()), pl.String)
    if column.dtype == pl.Duration:
        return (column.dt.total_milliseconds() / 3_600_000).cast(pl.String) + " h"
    return column.cast(pl.String)
