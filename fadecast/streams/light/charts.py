"""What a readings partition writes to the charts topic at each tick. `messages.charts` describes that topic.

The fleet page must read every forecast since the last whole round began. So a round is due when those come to about
one for each device, and the charts never cost more than the forecasts that they stand in for.
"""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta

import msgspec
import numpy as np
from pydantic import BaseModel

from fadecast.domain.devices import traces
from fadecast.domain.devices.engine import Engine
from fadecast.domain.devices.records import UNCHARTED, UNSAVED, Array
from fadecast.messages.charts import Chart, Heartbeat, Inherited, ProgressNote, RoundBegan
from fadecast.streams.light.encoding import ForecastEncoder

# A round is due when there have been so many forecasts for each device, and so much time has passed.
ROUNDS_DUE = ((4.0, timedelta(0)), (0.5, timedelta(hours=1)), (0.0, timedelta(days=1)))
# A tick holds up the readings, so it charts only a share of a large fleet.
LEAST_PER_TICK, MOST_TICKS_PER_ROUND = 2048, 48
# After a burst, such as a fleet's history, it finishes the round at once, if that is a small share of the work.
FORECASTS_PER_CHART, MOST_AFTER_BURST = 40, 20_000
MOST_OUT_OF_TURN = 1024  # new devices, and those with a newly marked point

_encode = msgspec.json.Encoder().encode


class Progress(BaseModel):
    """It is stored, so a renamed field needs a migration."""

    round: int = 0
    began: datetime | None = None
    left: int = 0
    """The round has yet to chart the slots under this. It goes downward, since a removal moves devices only down."""
    finished: int | None = None  # the last whole round
    forecasts: int = 0  # published since the round began
    recent_forecasts: int = 0  # since the last tick
    inherited: bool = False  # it has yet to say that traces were seeded


class Charter:
    def __init__(self, engine: Engine, partition: int) -> None:
        self.progress = Progress()
        self._engine = engine
        self._partition = partition
        self._encoder = ForecastEncoder(engine)

    def count_forecasts(self, count: int) -> None:
        self.progress.forecasts += count
        self.progress.recent_forecasts += count

    def restored(self) -> None:
        table = self._engine.table
        if traces.seed(table.devices, table.changed):
            self.progress.inherited = True

    def start_over(self) -> None:
        """Devices have come from another partition, whose rounds no longer cover them."""
        self.progress.began, self.progress.left, self.progress.finished = None, 0, None

    def tick(self, now: datetime, partitions: int) -> list[tuple[bytes, bytes | None]]:
        """It must come before the retired devices are removed."""
        table, progress = self._engine.table, self.progress
        notes: list[ProgressNote] = [Inherited(self._partition, partitions)] if progress.inherited else []
        progress.inherited = False
        if not progress.left and self._round_is_due(now):
            progress.round += 1
            progress.began, progress.left, progress.forecasts = now, len(table), 0
            notes.append(RoundBegan(self._partition, partitions, progress.round))
        slots = self._take_due()
        if not progress.left:
            progress.finished = progress.round
        heartbeat = Heartbeat(self._partition, partitions, progress.finished)
        return [
            *((note.key, _encode(note)) for note in notes),
            *self._charts(slots),
            *((table.ids[slot].encode(), None) for slot in np.flatnonzero(table.devices["retired"]).tolist()),
            (heartbeat.key, _encode(heartbeat)),
        ]

    def _round_is_due(self, now: datetime) -> bool:
        progress, devices = self.progress, len(self._engine.table)
        if progress.began is None:
            return True
        passed = abs(now - progress.began)
        return any(progress.forecasts >= each * devices and passed >= wait for each, wait in ROUNDS_DUE)

    def _take_due(self) -> Array:
        """The slots to chart now: the round's next, and those that must not wait for it."""
        table, progress = self._engine.table, self.progress
        top = min(progress.left, len(table))
        after_burst = min(progress.recent_forecasts // FORECASTS_PER_CHART, MOST_AFTER_BURST)
        share = top if top <= after_burst else max(LEAST_PER_TICK, math.ceil(len(table) / MOST_TICKS_PER_ROUND))
        progress.left, progress.recent_forecasts = max(top - share, 0), 0
        uncharted = np.flatnonzero(table.changed[: len(table)] & UNCHARTED)
        slots = np.union1d(np.arange(progress.left, top), uncharted[:MOST_OUT_OF_TURN])
        charted = np.intersect1d(slots, uncharted, assume_unique=True)
        table.changed[charted] = table.changed[charted] & ~np.uint8(UNCHARTED) | UNSAVED
        return slots[(table.devices["ring_size"][slots] > 0) & (table.devices["retired"][slots] == 0)]

    def _charts(self, slots: Array) -> Iterator[tuple[bytes, bytes]]:
        for rows, *_ in self._engine.restate(slots):
            keys, forecasts = self._encoder.encode(rows)
            numbers = rows["number"].astype(np.int64).tolist()
            stored = traces.stored(self._engine.table.devices, rows["slot"].astype(np.int64))
            yield from zip(keys, map(_encode, map(Chart, numbers, stored, map(msgspec.Raw, forecasts))), strict=True)
