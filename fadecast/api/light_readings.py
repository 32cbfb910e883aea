"""Feed a table of readings to the daemon's engine."""

import copy
import logging
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from fadecast.domain.devices.engine import CHUNK, Engine
from fadecast.domain.devices.model_set import ModelSet
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.devices.records import EVENTS, PART_NUMBER, READING, SIDE_VALUE_LOST, Array
from fadecast.domain.devices.table import DeviceTable
from fadecast.errors import InputError
from fadecast.messages.outputs import Outputs
from fadecast.messages.reading_checks import LAST_MS, LOST
from fadecast.messages.readings import LABELS, NUMBERS
from fadecast.progress import Progress
from fadecast.tables import ReadOptions, Source
from fadecast.tables.readings import read_readings, valid_readings

log = logging.getLogger(__name__)

_UNUSED = {
    "conflicting": "differ from an earlier reading at the same hours, which stands",
    "stale": "are older than their device's recent history, and were left out",
    "held": "have hours or a zero output that count only if the next reading confirms them",
}


class FileReadings:
    """A table's valid readings, as the engine's records. Any number of engines can be run over them."""

    def __init__(self, source: Source, policy: LightPolicy | None, options: ReadOptions | None) -> None:
        self.policy = policy or LightPolicy()
        table = read_readings(source, self.policy, options)
        frame = valid_readings(table, self.policy)
        self.name, self.has_times = table.name, bool(frame["time"].count())
        self.device_ids = frame["device_id"].unique(maintain_order=True).to_list()
        self.labels = pl.concat(frame[name] for name in LABELS).drop_nulls().unique(maintain_order=True).to_list()
        self.columns = _as_columns(frame, self.device_ids, self.labels)
        """Fields of the engine's records. Most files have few, so whole records would take twice the memory."""

    def __len__(self) -> int:
        return len(self.columns["slot"])

    def records(self, rows: slice | Array) -> Array:
        records = np.zeros(len(self.columns["slot"][rows]), READING)
        for name in NUMBERS:
            records[name] = np.nan
        for name, column in self.columns.items():
            records[name] = column[rows]
        return records

    def only(self, slots: Array) -> "FileReadings":
        """The readings of some of the devices."""
        new_slots = np.full(len(self.device_ids), -1)
        new_slots[slots] = np.arange(len(slots))
        chosen = copy.copy(self)
        chosen.device_ids = [self.device_ids[slot] for slot in slots.tolist()]
        kept = np.flatnonzero(new_slots[self.columns["slot"]] >= 0)
        chosen.columns = {name: column[kept] for name, column in self.columns.items()}
        chosen.columns["slot"] = new_slots[chosen.columns["slot"]]
        return chosen

    def new_engine(self, models: ModelSet, follow_all: bool = False, *, by_device: bool = False) -> Engine:
        """One that knows the records' devices and labels, and has had no reading yet.

        It caches every device's filter, unless it is to get one device's readings after another's.
        """
        engine = Engine(self.policy, models, follow_all)
        engine.table.most_filters = 1 if by_device else len(self.device_ids)
        engine.table.add(self.device_ids)
        for label in self.labels:
            engine.table.label(label)
        return engine

    def placed(self, models: ModelSet, progress: Progress | None = None) -> Engine:
        """An engine that has every device's history, and has made no forecast."""
        engine, outputs = self.new_engine(models, by_device=True), Outputs()
        # Each device is then fetched from memory once, and not once for each of its readings.
        by_device = np.argsort(self.columns["slot"], kind="stable").astype(np.int32)
        for chunk in self.chunks(outputs, progress, by_device):
            for _ in engine.place(chunk, outputs):
                pass
        return engine

    def chunks(self, outputs: Outputs, progress: Progress | None = None, order: Array | None = None) -> Iterator[Array]:
        """The records, to give to an engine with these `outputs`. Those that it did not use are logged at the end."""
        for first in range(0, len(self), CHUNK):
            rows = slice(first, first + CHUNK)
            yield self.records(rows if order is None else order[rows])
            if progress:
                progress(min(first + CHUNK, len(self)), len(self))
        for outcome, meaning in _UNUSED.items():
            if count := outputs.counts["readings", outcome]:
                log.warning("%s: %s of the readings %s", self.name, f"{count:,}", meaning)
        if not outputs.counts["readings", "applied"]:
            raise InputError(f"{self.name} has no reading of a device that is switched on")


def measurements(source: Source, options: ReadOptions | None = None, policy: LightPolicy | None = None) -> pl.DataFrame:
    """A history as the engine reads it, before averaging: one row for each reading that counts.

    `hours` is the age in the device's `life`, and `step` marks a change of level that is not wear.
    """
    readings = FileReadings(source, policy, options)
    engine, outputs = readings.new_engine(ModelSet()), Outputs()
    counted = CountedReadings(engine.table)
    for chunk in readings.chunks(outputs):
        for batch, _ in engine.place(chunk, outputs):
            counted.add(batch.rows)
    return counted.frame()


class CountedReadings:
    """The readings that counted, as the engine understood them."""

    FIELDS = (
        "slot",
        "life",
        "age",
        "own_age",
        "own_output",
        "own_temperature",
        "own_current",
        "stepped",
        "corrected",
    )

    def __init__(self, table: DeviceTable) -> None:
        self._table = table
        self._pieces: list[Array] = []

    def add(self, rows: Array) -> None:
        self._pieces.append(np.array([*(rows[name] for name in self.FIELDS), rows["labels"][:, PART_NUMBER]]))

    def frame(self) -> pl.DataFrame:
        """`hours` counts from the start of each life."""
        columns = zip((*self.FIELDS, "part"), np.concatenate(self._pieces, axis=1), strict=True)
        rows = pl.DataFrame(dict(columns), nan_to_null=True)
        rows = rows.drop_nulls("own_age")  # events that came with no output
        rows = rows.filter(pl.col("own_age") <= pl.col("age").last().over("slot", "life"))  # but hours found wrong
        if rows["corrected"].sum():
            place = pl.int_range(pl.len())
            last_correction = pl.when(pl.col("corrected") > 0).then(place).max()
            rows = rows.filter((place >= last_correction.fill_null(0)).over("slot", "life", "own_age"))
        rows = rows.sort("slot", "life", "own_age", maintain_order=True)
        return rows.select(
            device_id=pl.Series(list(self._table.ids), dtype=pl.String).gather(rows["slot"].cast(pl.Int64)),
            life=pl.col("life").cast(pl.Int64),
            hours="own_age",
            relative_output="own_output",
            temperature_c="own_temperature",
            current_ma="own_current",
            part_number=pl.Series(self._table.labels, dtype=pl.String).gather(rows["part"].cast(pl.Int64)),
            step=pl.col("stepped") > 0,
        )


def _as_columns(frame: pl.DataFrame, device_ids: list[str], labels: list[str]) -> dict[str, Array]:
    """The numbers that no reading has are left out, but for the hours."""
    columns = {name: frame[name].to_numpy() for name in NUMBERS if frame[name].count() or name == "hours"}
    time = frame["time"].dt.round("1ms").dt.epoch("ms")
    columns["time"] = time.set(~time.is_between(0, LAST_MS, closed="none").fill_null(False), None).to_numpy()
    columns["slot"] = _places(frame["device_id"], device_ids) - 1
    columns["labels"] = np.column_stack([_places(frame[name], labels) for name in LABELS])
    columns["doubts"] = np.uint8(SIDE_VALUE_LOST) * frame[LOST].to_numpy()
    columns["event"] = _places(frame["event"], EVENTS)
    return columns


def _places(column: pl.Series, names: Iterable[str | None]) -> Array:
    """Each cell's place among the names that are not None, from 1. An empty cell is 0."""
    known = [name for name in names if name is not None]
    places = (column.cast(pl.Enum(known)).to_physical().cast(pl.Int32) + 1).fill_null(0)
    return places.to_numpy().astype(np.min_scalar_type(len(known)))
