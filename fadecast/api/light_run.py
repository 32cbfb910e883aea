"""Run a file of readings through the daemon's engine, and keep what the commands ask about afterwards."""

import numpy as np
import polars as pl

from fadecast.api.light_readings import Progress, batches
from fadecast.domain.devices import outlook
from fadecast.domain.devices.engine import CHUNK, Batch, Engine
from fadecast.domain.devices.records import ROW, Array, numbers
from fadecast.domain.devices.table import WEIGHTS
from fadecast.messages.alerts import Alert
from fadecast.messages.forecasts import Forecast
from fadecast.messages.frames import message_frame
from fadecast.messages.outputs import Outputs
from fadecast.models.light import asm, wear
from fadecast.tables import Table

_HISTORY = [
    "slot",
    "life",
    "part",
    "hours",
    "age",
    "own_age",
    "own_output",
    "own_temperature",
    "own_current",
    "stepped",
]


class History:
    """The readings that counted, as the engine understood them."""

    def __init__(self, engine: Engine) -> None:
        self._table = engine.table
        self._pieces: list[Array] = []

    def add(self, batch: Batch) -> None:
        self._pieces.append(np.array([batch.rows[name] for name in _HISTORY]))

    def frame(self) -> pl.DataFrame:
        """`hours` counts from the start of each life, and `meter_hours` is as it was read."""
        rows = pl.DataFrame(dict(zip(_HISTORY, np.concatenate(self._pieces, axis=1), strict=True)), nan_to_null=True)
        rows = rows.filter(pl.col("own_age") <= pl.col("age").last().over("slot", "life"))  # but hours found wrong
        rows = rows.sort("slot", "life", "own_age", maintain_order=True)
        return rows.select(
            device_id=pl.Series(self._table.ids, dtype=pl.String).gather(rows["slot"].cast(pl.Int64)),
            life=pl.col("life").cast(pl.Int64),
            hours="own_age",
            relative_output="own_output",
            temperature_c="own_temperature",
            current_ma="own_current",
            part_number=pl.Series(self._table.labels, dtype=pl.String).gather(rows["part"].cast(pl.Int64)),
            step=pl.col("stepped") > 0,
            meter_hours=pl.col("own_age") + (pl.col("hours") - pl.col("age")),
        )


class Fleet:
    """Every device after its last reading."""

    def __init__(self, table: Table, engine: Engine, progress: Progress | None = None, keep_history: bool = False):
        self._engine, self._outputs = engine, Outputs()
        self.history = History(engine)
        count = table.frame["device_id"].n_unique()
        self._rows, self._states = np.zeros(count, ROW), np.zeros((count, wear.STATE_SIZE))
        self._adapted = asm.Adapted(np.zeros((count, *WEIGHTS), np.float32), np.zeros((count, 4)), np.zeros(count))
        for batch in batches(table, engine, self._outputs, progress):
            adapted = engine.forecast(batch, self._outputs)
            slots, from_end = np.unique(batch.rows["slot"][::-1].astype(np.int64), return_index=True)
            kept: tuple[Array, ...] = numbers(self._rows), self._states, *self._adapted
            made: tuple[Array, ...] = numbers(batch.rows), batch.states, *adapted
            for target, source in zip(kept, made, strict=True):
                target[slots] = source[-1 - from_end]
            if keep_history:
                self.history.add(batch)

    def latest(self) -> pl.DataFrame:
        """The last `Forecast` of each device, in the order of their first readings."""
        slots, step = np.flatnonzero(self._rows["life"]), 16 * CHUNK
        chunks = (self._rows.take(slots[first : first + step]) for first in range(0, len(slots), step))
        return pl.concat(message_frame(Forecast, self._engine.encode(rows)[1]) for rows in chunks)

    def alerts(self) -> pl.DataFrame:
        return message_frame(Alert, (value or b"" for _, value in self._outputs.messages["alerts"]))

    def at(self, points: pl.DataFrame) -> pl.DataFrame:
        """A forecast for each point, with the point's stress from the device's last reading on."""
        engine, known = self._engine, self._engine.table.slots
        slots = np.array([known.get(device_id, -1) for device_id in points["device_id"].to_list()], np.int64)
        asked = points.select("hours", "temperature_c", "current_ma").to_numpy(order="c", writable=True)
        asked[:, 0] -= (self._rows["hours"] - self._rows["age"])[slots]
        found = (slots >= 0) & (self._rows["life"][slots] > 0)
        answered = found & (asked[:, 0] >= 0)
        answers = np.full((len(points), 4), np.nan)
        for which, p in enumerate(engine.packed):
            indexes = np.flatnonzero(answered & (self._rows["model"][slots] == which))
            for first in range(0, len(indexes), 16 * CHUNK):
                group = indexes[first : first + 16 * CHUNK]
                owners, places = slots[group], asked[group]
                last = np.column_stack([engine.table.records[name][owners] for name in ("temperature", "current")])
                filled = np.column_stack([places[:, 0], np.where(np.isnan(places[:, 1:]), last, places[:, 1:])])
                published = asm.outputs(p, self._adapted, filled[:, None, :].copy(), owners)[:, 0].copy()
                shared = p, engine.figures[which : which + 1], engine.rules
                answers[group, :3] = outlook.answer(self._states[owners], *shared, places, published)
                answers[group, 3] = published
        reasons = pl.Series([None, "these hours are before the device's present life", "the device has no readings"])
        names = ["relative_output", "low", "high", "asm_output"]
        return points.select("device_id", "hours", "temperature_c", "current_ma").with_columns(
            *pl.DataFrame(answers, schema=names, orient="row").select(pl.all().round(5).fill_nan(None)),
            withheld=reasons.gather(2 - found.astype(int) - answered),
        )
