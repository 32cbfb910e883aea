"""Summaries of each part's wear, for the planner."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time

import numpy as np

from fadecast.domain.devices import sweeps as fleet
from fadecast.domain.devices.engine import Engine
from fadecast.domain.devices.records import HOUR_MS
from fadecast.domain.supply.demand import demand_message


class WearLedger:
    """Each device's wear, worked out again only when the device has changed. It is no part of the stored state."""

    def __init__(self, engine: Engine, partition: int = 0) -> None:
        self._engine, self._partition = engine, partition
        self._wears = np.zeros(0, fleet.WEAR)
        self._day: date | None = None
        self._expected: list[int] = []

    def expect(self, labels: Iterable[int]) -> None:
        """Have the next summaries cover these parts, even if they have no devices any more."""
        self._expected = list(labels)

    def summaries(self, day: date) -> Iterator[tuple[int, bytes, bytes]]:
        """The label, key and `Demand` message of each part that may have changed since the last call."""
        engine, table = self._engine, self._engine.table
        if not len(table):
            return
        self._wears.resize(len(table), refcheck=False)
        moved = np.zeros(len(table.labels), bool)
        fleet.measure_wear(table.devices, table.changed, engine.parts(), engine.packed, self._wears, moved)
        moved[self._expected], self._expected = True, []
        if day != self._day:
            self._day, moved[self._wears["part"]] = day, True
        moved[0] = False
        if not moved.any():
            return
        chosen = np.flatnonzero(moved[self._wears["part"]])
        wears = self._wears.take(chosen[np.argsort(self._wears["part"][chosen], kind="stable")])
        labels = np.flatnonzero(moved)
        for label, group in zip(
            labels.tolist(), np.split(wears, np.searchsorted(wears["part"], labels[1:])), strict=True
        ):
            yield label, *self._message(label, group, day)

    def _message(self, label: int, wears: np.ndarray, day: date) -> tuple[bytes, bytes]:
        unseen = (datetime.combine(day, time(), UTC).timestamp() * 1000 - wears["time"]) / HOUR_MS
        part_number = self._engine.table.labels[label] or ""
        arrays = wears["age"], wears["remaining"], wears["duty"], unseen, wears["former"]
        return demand_message(part_number, self._partition, *arrays)
