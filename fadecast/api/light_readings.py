"""Check a table of readings, and feed it to the engine."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from fadecast.domain.devices.checking import LAST_MS, check, conversions
from fadecast.domain.devices.engine import CHUNK, Batch, Engine
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.devices.records import EVENTS, READING, Array
from fadecast.domain.devices.table import DeviceTable
from fadecast.errors import InputError
from fadecast.messages.outputs import Outputs
from fadecast.messages.readings import reading_limits
from fadecast.tables import Table
from fadecast.tables.ordering import in_order

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]
_UNUSED = {
    "conflicting": "differ from an earlier reading at the same hours, which stands",
    "stale": "are older than their device's recent history, and were left out",
    "held": "have hours or a zero output that count only if the next reading confirms them",
}


def batches(table: Table, engine: Engine, outputs: Outputs, progress: Progress | None = None) -> Iterator[Batch]:
    """Check a table's readings and place them in their devices' histories. Rows that cannot be used are logged."""
    readings = _as_records(_usable(table, engine.policy), engine.table)
    for first in range(0, len(readings), CHUNK):
        batch = engine.place(readings[first : first + CHUNK], outputs)
        if len(batch.rows):
            yield batch
        if progress:
            progress(min(first + CHUNK, len(readings)), len(readings))
    for outcome, meaning in _UNUSED.items():
        if count := outputs.counts["readings", outcome]:
            log.warning("%s: %s of the readings %s", table.name, f"{count:,}", meaning)
    if not outputs.counts["readings", "applied"]:
        raise InputError(f"{table.name} has no reading of a device that is switched on")


def in_engine_units(frame: pl.DataFrame, policy: LightPolicy) -> pl.DataFrame:
    """Convert as the settings say. A column that fits as it is was converted by the reader, for its header's unit."""
    limits = reading_limits()
    return frame.with_columns(
        pl.when(pl.col(name).median() > limits[name]["maximum"]).then(convert(pl.col(name))).otherwise(name)
        for name, convert in conversions(policy).items()
        if name in frame
    )


def within_limits(frame: pl.DataFrame) -> pl.Series:
    """Which rows keep to the limits of `Reading`, in those of its fields that the frame has."""
    checks = []
    for name, limits in reading_limits().items():
        column = pl.col(name)
        if name in frame and "maximum" in limits:
            checks.append(column.is_between(limits["minimum"], limits["maximum"]))
        elif name in frame and "maxLength" in limits:
            checks.append(column.str.len_chars() <= limits["maxLength"])
        elif name in frame and "enum" in limits:
            checks.append(column.is_in(limits["enum"]))
    return frame.select(pl.all_horizontal(check.fill_null(True) for check in checks)).to_series()


def _usable(table: Table, policy: LightPolicy) -> pl.DataFrame:
    """The valid rows, in order and in the engine's units."""
    frame = in_engine_units(in_order(table.frame), policy)
    valid, refused = within_limits(frame), defaultdict(list)
    hopeless = 2 * valid.sum() < len(frame)
    for row in frame.filter(~valid).drop("time").head(1 if hopeless else len(frame)).iter_rows(named=True):
        try:
            check(row)
        except InputError as error:
            if hopeless:
                raise InputError(f"{table.name}: most readings cannot be used. Row {row['_row']}: {error}") from None
            refused[str(error)].append(row["_row"])
    for reason, rows in refused.items():
        more = f" (and {len(rows) - 1:,} more like it)" if len(rows) > 1 else ""
        log.warning("%s, row %s left out: %s%s", table.name, rows[0], reason, more)
    return frame.filter(valid)


def _as_records(frame: pl.DataFrame, devices: DeviceTable) -> Array:
    """READING records, for a table that has no devices yet."""
    for device_id in frame["device_id"].unique(maintain_order=True).to_list():
        devices.slot(device_id)
    for label in pl.concat([frame["part_number"], frame["site"]]).drop_nulls().unique(maintain_order=True).to_list():
        devices.label(label)

    def number(name: str, names: Iterable[str | None]) -> pl.Expr:
        """A column's places among the names. A first name of None is the place of null."""
        known = [each for each in names if each is not None]
        return (pl.col(name).cast(pl.Enum(known)).to_physical().cast(pl.Int32) + (name != "device_id")).fill_null(0)

    time = pl.col("time").dt.round("1ms").dt.epoch("ms")
    columns = frame.select(
        hours="hours",
        ratio="relative_output",
        milliwatts="radiant_power_mw",
        temperature="temperature_c",
        current="current_ma",
        time=pl.when(time.is_between(0, LAST_MS, closed="none")).then(time.cast(pl.Float64)),
        slot=number("device_id", devices.ids),
        part=number("part_number", devices.labels),
        site=number("site", devices.labels),
        event=number("event", EVENTS),
    )
    records = np.zeros(len(frame), READING)
    for column in columns:
        records[column.name] = column.to_numpy()
    return records
