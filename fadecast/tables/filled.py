"""A frame's rows as dictionaries. A table has a column for every field of its kind, and most are empty."""

from collections.abc import Iterator
from typing import Any

import polars as pl


class Cells(dict[str, Any]):
    """The cells of a row that hold something. Any other reads as None."""

    __slots__ = ()

    def __missing__(self, name: str) -> None:
        return None


def filled_rows(frame: pl.DataFrame) -> Iterator[Cells]:
    names = [column.name for column in frame if column.count()]
    gaps = [name for name in names if frame[name].has_nulls()]
    for row in frame[names].iter_rows():
        cells = Cells(zip(names, row, strict=True))
        for name in gaps:
            if cells[name] is None:
                del cells[name]
        yield cells
