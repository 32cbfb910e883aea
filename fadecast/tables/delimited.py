"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest

import polars as pl

from fadecast import limits
from fadecast.errors import InputError
from fadecast.tables.cut_lines import CUT
from fadecast.tables.grid import ROW, WIDTH, Grid, check_size
from fadecast.tables.headers import Matcher

SEPARATORS = ",;\t|"
PIECE_LENGTH = 2**25  # of text that is split at once, and then freed. The C library gives back no smaller block


def read_delimited(name: str, text: str, matcher: Matcher) -> Grid:
    text = text.replace("\0", "").removesuffix("\x1a")  # fixed-width and DOS exports leave these
    if not text.strip():
        raise InputError(f"{name} is empty")
    if stated := re.match(r'"?sep=([,;\t|:~^])"?\n', text, re.IGNORECASE):
        separator, text = stated[1], text[stated.end() - 1 :]
    else:
        lines = text[:1_000_000].split("\n", 100)[:100]
        separator = max(SEPARATORS, key=lambda separator: _fit(lines, separator, matcher))
    grid = Grid(name, pl.DataFrame(), separator=separator)
    last_line = text[text.rfind("\n") + 1 :]
    if matcher.kind.name == "readings" and _ends_within_quotes(last_line, separator) and text.count('"') % 2:
        text, last_line = text.removesuffix(last_line) or "\n", ""
        grid.report(text.count("\n") + 1, None, CUT, dropped=True)
    pieces = list(_pieces(text))
    del text  # a large file must not be held beside its cells
    cells = _split_regular(name, pieces, separator)
    cells = _split_loose(name, b"".join(pieces).decode(), separator) if cells is None else cells
    del pieces
    # Polars would otherwise copy all the columns at each step, to line up their chunks.
    grid.cells = pl.DataFrame([cells.drop_in_place(column).rechunk() for column in cells.columns])
    grid.unended_row = grid.cells[ROW][-1] if last_line else None
    return grid


def _pieces(text: str) -> Iterator[bytes]:
    """Each has whole lines."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + PIECE_LENGTH) + 1 or len(text)
        yield text[start:end].encode()
        start = end


def _ends_within_quotes(line: str, separator: str) -> bool:
    before, quote, _ = line.rpartition('"')
    return bool(quote) and line.count('"') % 2 == 1 and (not before or before.endswith(separator))


def _fit(lines: list[str], separator: str, matcher: Matcher) -> tuple[int, int]:
    """How well a separator explains the first lines: by the column names it lays bare, then by equal widths."""
    rows = [line.split(separator) for line in lines]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(matcher.count(row) for row in rows), max(widths.values(), default=0)


def _split_regular(name: str, pieces: list[bytes], separator: str) -> pl.DataFrame | None:
    """Split with polars, which is ten times faster, if each line is one row and quotes stand only around cells.

    It then empties `pieces`.
    """
    widths = pl.concat(_widths(piece, separator) for piece in pieces)
    if widths.has_nulls():
        return None
    width = widths.top_k(1).item()
    check_size(name, len(widths), width)
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    read = partial(pl.read_csv, has_header=False, separator=separator, schema=schema, missing_columns="insert")
    cells = pl.concat([read(_after_blank_line(pieces.pop(0)))[1:] for _ in range(len(pieces))])
    return cells.hstack([pl.int_range(1, len(widths) + 1, eager=True).alias(ROW), widths.alias(WIDTH)])


def _after_blank_line(data: bytes) -> bytes:
    """Polars looks at the first bytes for the mark of a compressed file."""
    return b"\n" + data


def _widths(data: bytes, separator: str) -> pl.Series:
    """The number of cells in each line, or null if it has a quote that is not around a cell."""
    line, is_regular = pl.first(), pl.lit(True)
    if b'"' in data:
        mark = rf"\x{ord(separator):02x}"
        cell = f'("([^"]|"")*"|[^"{mark}]*)'
        is_regular = line.str.contains(f"^{cell}({mark}{cell})*$")
        line = line.str.replace_all('"[^"]*"', "")
    counted = pl.when(is_regular).then(line.str.count_matches(separator, literal=True) + 1)
    return pl.scan_lines(_after_blank_line(data)).select(counted).collect(engine="streaming").to_series()[1:]


def _split_loose(name: str, text: str, separator: str) -> pl.DataFrame:
    """Split text that has line breaks in cells, inch marks, or spaces before quotes."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MESSAGE_BYTES))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, starts = [], [1]
    try:
        for row in reader:
            rows.append(tuple(row))
            starts.append(reader.line_num + 1)
    except csv.Error as error:
        raise InputError(
            f"{name}, row {starts[-1]}: a cell opens a quote and does not end with one ({error}). "
            'Put the whole cell in quotes, and write each quote inside it as ""'
        ) from None
    widths = pl.Series(WIDTH, map(len, rows), pl.UInt32)
    check_size(name, len(rows), max(widths, default=0))
    columns = [pl.Series(str(position), cells, pl.String) for position, cells in enumerate(zip_longest(*rows))]
    return pl.DataFrame([*columns, pl.Series(ROW, starts[:-1], pl.Int64), widths])
