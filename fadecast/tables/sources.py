"""Files and data frames of every format, as grids of cells."""

import io
import json
import os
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

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"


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
    start = text[:1000].lstrip()
    if not start:
        raise InputError(f"{name} is empty")
    if "".join(start.split()).startswith(('{"', '[{"')):
        return [_read_json(name, text)]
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
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Examples are utf-8, cp1252 and utf-16") from None
    except UnicodeDecodeError as error:
        row = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, row {row}: the text is not {encoding}. Name its encoding, such as --encoding cp1252 "
            "(Excel's CSV on Windows) or --encoding utf-16 (its Unicode text)"
        ) from None


def _read_workbook(name: str, data: bytes, wanted: str | None) -> list[Grid]:
    import fastexcel

    grids = []
    try:
        if data.startswith(_ZIP):
            _check_bytes(
                f"{name}, unpacked,", sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
            )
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
                grids.append(Grid(name, numbered(sheet.to_polars()), sheet=sheet_name))
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name} is damaged, locked with a password, or not a workbook ({cause})") from None
    if not grids:
        raise InputError(f"{name} is empty")
    return grids


def _read_parquet(name: str, data: bytes) -> Grid:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        check_size(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return _from_frame(name, scan.collect())
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{name} is a damaged Parquet file ({str(error).splitlines()[0]})") from None


def _read_json(name: str, text: str) -> Grid:
    """JSON Lines, or one array of objects. A line that is no object costs only itself."""
    from pydantic_core import from_json

    grid = Grid(name, pl.DataFrame())
    is_array = text.lstrip().startswith("[")
    try:
        items = from_json(text) if is_array else text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    except ValueError as error:
        raise grid.error(f"not valid JSON: {error}") from None
    rows: list[int] = []
    columns: dict[str, list[str | None]] = {}
    for row, item in enumerate(items, 1):
        if not is_array and not item.strip():
            continue
        try:
            record = item if is_array else from_json(item)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            grid.report(row, None, "not a JSON object on one line", dropped=True)
            continue
        for key, value in record.items():
            if key not in columns:
                check_size(name, len(items), len(columns) + 1)
                columns[key] = []
            if len(cells := columns[key]) < len(rows):
                cells.extend([None] * (len(rows) - len(cells)))
            cells.append(_as_text(value))
        rows.append(row)
    if not columns:
        raise grid.error("no line holds a whole JSON object. Write one object a line, or one array of objects")
    # Records from different writers may spell a key differently.
    spellings: dict[str, list[pl.Series]] = {}
    for key, cells in columns.items():
        padded = pl.Series(key, cells, pl.String).extend_constant(None, len(rows) - len(cells))
        spellings.setdefault(key.strip().lower(), []).append(padded)
    frame = pl.select(pl.coalesce(namesakes) for namesakes in spellings.values())
    grid.header, grid.cells = [*frame.columns], numbered(frame).with_columns(pl.Series(ROW, rows))
    return grid


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).removesuffix(".0")


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
        raise InputError(f"expected a path, or a polars or pandas data frame, not {type(frame).__name__}")
    if not frame.columns.is_unique:
        raise InputError("the data frame has two columns of one name")
    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    # Column by column, since `pl.from_pandas` needs pyarrow and refuses columns of mixed types.
    return pl.DataFrame(
        pl.Series(str(name), values, nan_to_null=True)
        if (values := column.to_numpy()).dtype.kind in "iufM"
        else pl.Series(str(name), map(_as_text, column.astype(object).where(column.notna(), None)), pl.String)
        for name, column in frame.items()
    )


def _from_frame(name: str, frame: pl.DataFrame) -> Grid:
    check_size(name, *frame.shape)
    frame = frame.select(pl.exclude(ROW, "_problem"))
    return Grid(name, numbered(pl.DataFrame([_plain(column) for column in frame])), header=[*frame.columns])


def _plain(column: pl.Series) -> pl.Series:
    """Keep floats and instants, which are costly to read back from text. All else becomes text."""
    if column.dtype in (pl.Float64, pl.Datetime):
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return pl.Series(column.name, map(_as_text, column.to_list()), pl.String)
    if column.dtype == pl.Duration:
        return (column.dt.total_milliseconds() / 3_600_000).cast(pl.String) + " h"
    return column.cast(pl.String)
