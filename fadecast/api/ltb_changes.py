"""What changed between two exports of a catalog."""

from datetime import UTC, date, datetime
from typing import Any

import polars as pl

from fadecast.api.catalog_files import lay_over
from fadecast.domain.catalog.changes import CHANGES, change_between
from fadecast.domain.catalog.identity import Namesakes, Revision, parts_named
from fadecast.models.ltb.parts import Part
from fadecast.spelling.dates import parse_date
from fadecast.tables import ReadOptions, Source
from fadecast.tables.parts import read_several

_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(["part_number", "manufacturer", "change", "old_status", "new_status"], pl.String),
    **dict.fromkeys(["old_ltb_date", "new_ltb_date"], pl.Date),
    "description": pl.String,
}


def ltb_changes(
    old: Source, new: Source, *, as_of: date | str | None = None, options: ReadOptions | None = None
) -> pl.DataFrame:
    """A row for each part whose status or LTB date `new` changes, or that only one of them lists, urgent ones first.

    `new` is laid over `old`, so an empty cell changes nothing. Dates before `as_of`, or today, have passed.
    """
    today = parse_date(as_of) or datetime.now(UTC).date()
    old_table, new_table = read_several([old, new], options)
    before = Revision({})
    lay_over(before, old_table)
    after = Revision(before.namesakes)
    listed = {key for name in lay_over(after, new_table) for key in parts_named(after.namesakes, *name)}
    rows = []
    for key, part in after.parts().items():
        was = _earlier_self(before.namesakes, part)
        if key not in listed:
            rows.append((part.part_number, part.manufacturer, "missing", *_facts(part, None), part.description))
        elif change := change_between(was, part, today):
            rows.append((part.part_number, part.manufacturer, change, *_facts(was, part), part.description))
    frame = pl.DataFrame(rows, _SCHEMA, orient="row")
    return frame.sort(pl.col("change").cast(pl.Enum(CHANGES)), "new_ltb_date", "part_number", "manufacturer")


def _earlier_self(namesakes: Namesakes, part: Part) -> Part | None:
    candidates = parts_named(namesakes, part.part_number, part.manufacturer).values()
    return next((one for one in candidates if one.part_number == part.part_number), None)


def _facts(old: Part | None, new: Part | None) -> tuple[str | date | None, ...]:
    old, new = old or Part(""), new or Part("")
    return old.status, new.status, old.ltb_date, new.ltb_date
