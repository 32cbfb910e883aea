"""Columns of text as numbers, dates and times.

Polars converts the usual spellings. Each distinct other value goes through `fadecast.spelling` once, with the
decimal mark or the date order that its column proves.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime, time
from typing import Any, NamedTuple

import polars as pl

from fadecast.errors import InputError
from fadecast.spelling import dates
from fadecast.spelling.dates import DateOrder, Epoch, UnknownEpochError
from fadecast.spelling.durations import parse_duration
from fadecast.spelling.numbers import TWO_WAYS, AmbiguousError, Unit, decimal_mark, parse_number
from fadecast.spelling.text import quoted
from fadecast.tables.kinds.field import Field

INSTANT = pl.Datetime("us", "UTC")
_ISO_FORMATS = [  # polars is quickest with a fixed width, so "%+" comes last
    *(
        f"%Y-%m-%d{between}%H:%M:%S{fraction}{zone}"
        for fraction in ("", ".%3f", ".%6f")
        for between, zone in (("T", "Z"), (" ", ""), ("T", ""))
    ),
    "%+",
]
_DECIMAL_REMEDY = "Say which is the decimal mark, with --decimal . or --decimal ,"
_ORDER_REMEDY = "Say which, with --date-order dmy, mdy or ymd"
_EPOCH_REMEDY = "Say which, with --epoch 1900 for a spreadsheet or --epoch 1970 for a database"
_SECONDS_SINCE_1904 = (3e9, 5e9)  # from 1999 to 2062. Counted from 1970, they would be past 2065
_USUAL_SECONDS = (1e9, 7.2e9)  # smaller counts, in milliseconds, look like 202605040600


class Converted(NamedTuple):
    values: pl.Series
    faults: dict[str, str]
    """Why each cell that could not be read could not, by its text."""


class UndecidedError(Exception):
    """The column holds a cell that reads in two ways, and nothing that settles which."""

    def __init__(self, cell: str, reason: str) -> None:
        super().__init__(reason)
        self.cell = cell


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Float64:  # pandas turns whole numbers into floats wherever one is missing
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    return cells


def without(cells: pl.Series, words: Iterable[str]) -> pl.Series:
    unwanted = cells.is_in(list(words))
    return cells.set(unwanted.fill_null(False), None) if unwanted.any() else cells


def proven_mark(columns: Iterable[pl.Series]) -> str | None:
    """The decimal mark of nearly all those cells that can have only one."""
    votes: Counter[str | None] = Counter()
    for cells in columns:
        if cells.dtype == pl.String:
            for sample in (cells.head(500), cells):
                marked = sample.filter(sample.str.contains_any([".", ","]))
                if len(telling := marked.filter(~marked.str.contains(TWO_WAYS)).head(50)) >= 20:
                    break
            votes.update(map(decimal_mark, telling))
    return "." if votes["."] > 4 * votes[","] else "," if votes[","] > 4 * votes["."] else None


def to_numbers(cells: pl.Series, field: Field, unit: Unit | None, decimal: str | None, typed: bool) -> Converted:
    """`typed` says that the format stores numbers as such, so that 1.234 is no thousand whatever the text cells say."""
    if cells.dtype != pl.Float64:
        cells = as_text(cells)
    values = cells.cast(pl.Float64, strict=False)
    if cells.dtype == pl.String and decimal != ".":
        two_ways = cells.str.contains(TWO_WAYS).fill_null(False)
        if decimal is None and (undecided := cells.filter(two_ways & (values.is_null() | (not typed)))).len():
            raise UndecidedError(
                undecided[0], f"{quoted(undecided[0])} can be thousands or a fraction. {_DECIMAL_REMEDY}"
            )
        if decimal == ",":
            commas = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            values = commas if typed else commas.set(two_ways & values.is_not_null(), None)
    values = values.set(~values.is_finite().fill_null(True), None)
    if unit and unit != Unit():
        values = (values * unit.scale + unit.offset).round_sig_figs(14)

    def parse(cell: str) -> float | None:
        hours = parse_duration(cell) if field.name == "hours" else None
        return parse_number(cell, decimal, field.units, unit) if hours is None else hours

    return _fill(values, as_text(cells) if values.has_nulls() else cells, parse)


def to_dates(cells: pl.Series, order: DateOrder | None, epoch: Epoch | None) -> Converted:
    cells = as_text(cells)
    iso = cells.str.extract(r"^((?:19[1-9]|20\d)\d-\d\d-\d\d)(?: 00:00:00)?$").str.to_date("%Y-%m-%d", strict=False)
    others = cells.filter(iso.is_null())
    order = order or _proven_order(others)
    epoch = epoch or _proven_epoch(others)
    return _fill(iso, cells, lambda cell: dates.parse_date(cell, order, epoch))


def to_times(cells: pl.Series, order: DateOrder | None, epoch: Epoch | None) -> Converted:
    if isinstance(cells.dtype, pl.Datetime):
        zoned = cells if cells.dtype.time_zone else cells.dt.replace_time_zone("UTC")
        return Converted(zoned.dt.convert_time_zone("UTC").dt.cast_time_unit("us"), {})
    cells = as_text(cells)
    if epoch is None:
        _refuse_seconds_since_1904(cells)
    values = _usual_times(cells, epoch)
    if values.null_count() == cells.null_count():
        return Converted(values, {})
    # A million stamps hold few days and at most 86,400 times of day, so read the two apart.
    days, clocks = cells.set(values.is_not_null(), None).str.extract_groups(dates.STAMP).struct.unnest()
    order = order or _proven_order(days)

    def midnight(cell: str) -> datetime | None:
        day = dates.parse_date(cell, order)
        return datetime.combine(day, time()) if day else None

    try:
        starts = _fill(days.clear(len(days)).cast(pl.Datetime("us")), days.set(clocks.is_null(), None), midnight).values
    except UndecidedError as error:
        raise UndecidedError(cells.filter(days == error.cell)[0], str(error)) from None
    offsets = _fill(pl.Series(dtype=pl.Duration("us")).clear(len(clocks)), clocks, dates.parse_clock).values
    values = values.fill_null((starts + offsets).dt.replace_time_zone("UTC"))
    return _fill(values, cells, lambda cell: dates.parse_time(cell, order, epoch))


def _refuse_seconds_since_1904(cells: pl.Series) -> None:
    first = cells.drop_nulls().head(20)
    if len(first) and first.cast(pl.Float64, strict=False).is_between(*_SECONDS_SINCE_1904).fill_null(False).all():
        late, early = (dates.parse_time(first[0], epoch=epoch) for epoch in ("1970", "1904"))
        raise UndecidedError(
            first[0],
            f"{quoted(first[0])} can be {late:%Y-%m-%d}, or {early:%Y-%m-%d} as LabVIEW counts seconds. "
            "Say which, with --epoch 1970 or --epoch 1904",
        )


def _usual_times(cells: pl.Series, epoch: Epoch | None) -> pl.Series:
    """ISO 8601 and counts since 1970, in whichever form the first cells have."""
    sample = cells.drop_nulls().head(20)
    for spelling in _ISO_FORMATS:
        if sample.str.to_datetime(spelling, strict=False, time_unit="us", time_zone="UTC").count():
            values = cells.str.to_datetime(spelling, strict=False, time_unit="us", time_zone="UTC", cache=False)
            first, last = datetime(dates.YEARS.start, 1, 1), datetime(dates.YEARS.stop, 1, 1)
            return values.set(~values.dt.replace_time_zone(None).is_between(first, last, "left").fill_null(True), None)
    count = pl.lit(cells.cast(pl.Float64, strict=False))
    microseconds = pl.coalesce(
        pl.when((count / divisor).is_between(*_USUAL_SECONDS, "left") & (epoch != "1904")).then(count * (1e6 / divisor))
        for divisor in dates.EPOCH_DIVISORS
    )
    return pl.select(microseconds.round().cast(pl.Int64).cast(INSTANT)).to_series()


def _proven_order(cells: pl.Series) -> DateOrder | None:
    orders = {dates.date_order(cell) for cell in cells.drop_nulls().unique()} - {None}
    return orders.pop() if len(orders) == 1 else None


def serials(cells: pl.Series) -> pl.Series:
    """The cells that can only be a spreadsheet's count of days."""
    numbers = as_text(cells).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return cells.filter(numbers.is_between(dates.SERIALS.start, dates.SERIALS.stop, "left"))


def _proven_epoch(cells: pl.Series) -> Epoch | None:
    """A spreadsheet's, if most bare numbers prove it. One need not: a database may say 2099 for "never"."""
    numbers = cells.cast(pl.Float64, strict=False).drop_nulls().unique()
    is_year = numbers.is_between(dates.YEARS.start, dates.YEARS.stop)
    return "1900" if 2 * len(serials(numbers)) > (~is_year).sum() else None


def _fill(values: pl.Series, cells: pl.Series, parse: Callable[[str], Any]) -> Converted:
    """Fill the gaps in `values` by parsing the cells that stand there."""
    if values.null_count() == cells.null_count():
        return Converted(values, {})
    parsed, faults = {}, {}
    for cell in cells.filter(values.is_null()).drop_nulls().unique(maintain_order=True):
        try:
            parsed[cell] = parse(cell)
        except AmbiguousError as error:
            remedy = _DECIMAL_REMEDY if values.dtype == pl.Float64 else _ORDER_REMEDY
            remedy = _EPOCH_REMEDY if isinstance(error, UnknownEpochError) else remedy
            raise UndecidedError(cell, f"{error}, and its column does not settle it. {remedy}") from None
        except InputError as error:
            faults[cell] = str(error)
    if parsed:
        found = pl.Series(list(parsed.values()), dtype=values.dtype)
        values = values.fill_null(cells.replace_strict(list(parsed), found, default=None, return_dtype=values.dtype))
    return Converted(values, faults)
