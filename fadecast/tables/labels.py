"""Columns that stay text: ids, labels, and features of unknown meaning."""

import re
import unicodedata

import polars as pl

from fadecast import limits
from fadecast.errors import InputError
from fadecast.spelling.numbers import TWO_WAYS, parse_number
from fadecast.spelling.text import BLANKS, is_missing, quoted
from fadecast.tables.cells import Converted, as_text, without

_SHEET_ERRORS = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_NUMERIC = r"^[-−(]?[\d.,][\d.,' ]*([eE][-+]\d+)?[-)]?$"
_PLAIN = r"^-?[0-9]+(\.[0-9]*[1-9])?$"


def to_text(cells: pl.Series) -> pl.Series:
    cells = without(as_text(cells), [*BLANKS, *_SHEET_ERRORS])
    # Exports, fadecast's among them, put an apostrophe before text that a spreadsheet would run as a formula.
    return cells.str.replace("^'([-=+@])", "$1") if cells.str.starts_with("'").any() else cells


def to_ids(cells: pl.Series) -> Converted:
    cells = to_text(cells)
    distinct = cells.unique().drop_nulls()
    if len(distinct) and distinct.str.contains(r"^[0-9]+\.0$").all():  # whole numbers that passed through floats
        cells = cells.str.strip_suffix(".0")
    if len(wide := distinct.filter(distinct.str.contains("[\uff01-\uff5e]"))):
        cells = cells.replace({cell: cell.translate(_FULL_WIDTH) for cell in wide})
    faults = {
        cell: f"{quoted(cell)} is longer than the limit of {limits.ID_LENGTH} characters"
        for cell in distinct.filter(distinct.str.len_chars() > limits.ID_LENGTH)
    }
    for cell in distinct.filter(distinct.str.contains(r"^[0-9][.,][0-9]+[Ee]\+[0-9]+$")):
        faults[cell] = f"{quoted(cell)} is an id that a spreadsheet has turned into a number. Store it as text"
    return Converted(without(cells, faults) if faults else cells, faults)


def respellings(cells: pl.Series) -> dict[str, str]:
    """Labels that differ from a more common one only in case, width, apostrophe or a last period, with that one."""
    distinct = cells.unique(maintain_order=True).drop_nulls()
    keys = distinct.str.normalize("NFKC").str.to_lowercase().str.replace_all("’", "'").str.strip_suffix(".")
    if not (rivals := keys.is_duplicated()).any():
        return {}
    counts = dict(cells.rename("cell").value_counts().iter_rows())

    def merit(cell: str) -> tuple[int, bool, bool, int]:
        return counts[cell], unicodedata.is_normalized("NFKC", cell), not cell.isupper(), -len(cell.encode())

    groups: dict[str, list[str]] = {}
    for key, cell in zip(keys.filter(rivals), distinct.filter(rivals), strict=True):
        groups.setdefault(key, []).append(cell)
    return {cell: best for group in groups.values() for cell in group if cell != (best := max(group, key=merit))}


def is_numeric(cells: pl.Series) -> bool:
    """Whether nearly all of a column of text is bare numbers."""
    return 5 * cells.str.contains(_NUMERIC).sum() >= 4 * cells.count() > 0


def to_plain_numbers(cells: pl.Series, decimal: str | None, typed: bool) -> Converted:
    """Keep a feature as text, but write each number as Python would. Codes keep their leading zeros."""
    odd = ~cells.str.contains(_PLAIN)
    if decimal != "." and not typed:
        odd |= cells.str.contains(TWO_WAYS)
    plain: dict[str, str | None] = {}
    faults = {}
    for cell in cells.filter(odd).unique(maintain_order=True):
        stored = typed and "," not in cell
        if is_missing(cell):
            plain[cell] = None
        elif not re.match(_NUMERIC, cell):
            continue
        elif decimal is None and not stored and re.match(TWO_WAYS, cell):
            faults[cell] = f"{quoted(cell)} can be thousands or a fraction, and is left as it is. --decimal settles it"
        else:
            try:
                plain[cell] = str(parse_number(cell, "." if stored else decimal)).removesuffix(".0")
            except InputError:
                continue
    return Converted(cells.replace(plain) if plain else cells, faults)
