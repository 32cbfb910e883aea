"""Files and data frames of every format, as grids of cells."""

import io
import os
import re
from pathlib import Path
from typing import Any

import polars as pl

from fadecast import limits
from fadecast.errors import InputError
from fadecast.tables.delimited import read_delimited
from fadecast.tables.grid import ROW, Grid, check_bytes, check_size, numbered, refusing_damage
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
        from fadecast.tables.workbooks import read_workbook

        return read_workbook(name, data, options.sheet)
    if data.startswith(_PARQUET):
        return [_read_parquet(name, data)]
    texts = [_decode(name, data, options.encoding)]  # in a list, so that its reader can free it
    del data
    if not texts[0] or texts[0].isspace():
        raise InputError(f"{name} is empty")
    read = read_records if re.match(_JSON, texts[0][:10_000]) else read_delimited
    return [read(name, texts.pop(), matcher)]


def _read_bytes(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        check_bytes(path.name, size)
        with path.open("rb") as file:
            data = file.read((size or limits.FILE_BYTES) + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    check_bytes(path.name, len(data))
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


def _read_parquet(name: str, data: bytes) -> Grid:
    with refusing_damage(f"{name} is a damaged Parquet file", pl.exceptions.PolarsError, OSError):
        scan = pl.scan_parquet(io.BytesIO(data))
        check_size(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return _from_frame(name, scan.collect())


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
        return (column.dt.total_milliseconds() / 3_600_000).round(9).cast(pl.String) + " h"
    return column.cast(pl.String)
