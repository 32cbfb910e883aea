"""JSON Lines, and JSON that is one array of objects."""

import json
from collections.abc import Iterable
from typing import Any

import polars as pl
from pydantic_core import from_json

from fadecast.errors import InputError
from fadecast.messages.envelopes import unwrap
from fadecast.messages.reading_checks import value_at
from fadecast.tables.cells import as_text
from fadecast.tables.grid import ROW, Grid, check_size, numbered

_ENVELOPE_KEYS = frozenset({"fields", "metrics", "payload"})
_CHUNK = 5_000  # records held as Python objects at one time


def read_records(name: str, text: str) -> Grid:
    """A line that holds no object costs only itself."""
    grid = Grid(name, pl.DataFrame())
    is_array = text.lstrip().startswith("[")
    try:
        items = from_json(text) if is_array else text.split("\n")
    except ValueError as error:
        raise grid.error(f"not valid JSON: {error}") from None
    frames, rows = [], []
    # Records from different writers may spell a key differently. The first spelling names the column.
    headers: dict[str, str] = {}
    for start in range(0, len(items), _CHUNK):
        chunk = items[start : start + _CHUNK]
        records: list[dict[str, Any]] = []
        for row, item in enumerate(chunk if is_array else map(_parsed, chunk), start + 1):
            if isinstance(item, dict) and item:
                inner = [item] if _ENVELOPE_KEYS.isdisjoint(item) else _unwrapped(item)
                records += inner
                rows += [row] * len(inner)
            elif item != "":
                grid.report(row, None, "row left out: not a JSON object on one line", dropped=True)
        spellings: dict[str, list[str]] = {}
        for key in {key: None for keys in dict.fromkeys(map(tuple, records)) for key in keys}:
            spellings.setdefault(headers.setdefault(key.strip().lower(), key), []).append(key)
        check_size(name, len(items), len(headers))
        if records:
            frames.append(pl.DataFrame({header: _column(records, keys) for header, keys in spellings.items()}))
    if not frames:
        raise grid.error("no line holds a whole JSON object. Write one object a line, or one array of objects")
    frame = pl.concat(frames, how="diagonal", rechunk=True)
    grid.header, grid.cells = [*frame.columns], numbered(frame).with_columns(pl.Series(ROW, rows))
    return grid


def add_nested(grid: Grid, paths: Iterable[str]) -> None:
    """Give the grid a column for each path, such as `lamp.hours`, that leads into one of its columns of objects."""
    header = grid.header or []
    nested = [path for path in dict.fromkeys(paths) if path not in header and path.partition(".")[0] in header]
    for outer in dict.fromkeys(path.partition(".")[0] for path in nested):
        position = header.index(outer)
        objects = [{outer: _parsed(cell or "")} for cell in as_text(grid.cells[str(position)])]
        for path in nested:
            cells = pl.Series(str(len(header)), [as_cell(value_at(each, path)) for each in objects], pl.String)
            if cells.count():
                grid.cells = grid.cells.insert_column(len(header), cells)
                header.append(path)
                header[position] = None  # or it could pass for a field, as `lamp` would for the device's id
        if header[position] is None:
            grid.cells = grid.cells.with_columns(pl.lit(None, pl.String).alias(str(position)))


def _parsed(line: str) -> Any:
    try:
        return from_json(line.removesuffix(","))
    except ValueError:
        return line.strip()


def _unwrapped(record: dict[str, Any]) -> list[dict[str, Any]]:
    """A file that Telegraf wrote, or a dump of a topic, has the envelopes that messages have."""
    try:
        return unwrap(json.dumps(record).encode())
    except InputError:
        return [record]


def as_cell(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).removesuffix(".0")


def _column(records: list[dict[str, Any]], keys: list[str]) -> pl.Series:
    values = [record.get(keys[0]) for record in records]
    if set(map(type, values)) <= {float, type(None)}:
        cells = pl.Series(values, dtype=pl.Float64).cast(pl.String).str.strip_suffix(".0")
    else:
        cells = pl.Series([value if type(value) is str else as_cell(value) for value in values], dtype=pl.String)
    return cells.fill_null(_column(records, keys[1:])) if len(keys) > 1 else cells
