"""The one reader of files and data frames. Polars is imported when `read_table` or `Table` is first asked for."""

import importlib
from typing import TYPE_CHECKING, Any

from fadecast.tables.options import ReadOptions, Source

if TYPE_CHECKING:
    from fadecast.tables.grid import Problem
    from fadecast.tables.reader import Table, read_table

__all__ = ["Problem", "ReadOptions", "Source", "Table", "read_table"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("fadecast.tables.reader"), name)
