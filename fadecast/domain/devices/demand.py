"""Summaries of each part's wear, for the planner."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time

import numpy as np

from fadecast.domain.devices import condition, stamps
from fadecast.domain.devices.engine import Engine
from fadecast.domain.devices.records import HOUR_MS, MEDIAN, PART_NUMBER, UNSAVED, UNSUMMED, Array, Partition
from fadecast.domain.supply.demand import demand_message
from fadecast.jit import jit
from fadecast.models.light import life, wear

WORN_MARGIN = 0.05  # a device replaced this near its threshold was replaced for wear
WEAR = np.dtype(
    [
        ("part", "i4"),
        ("age", "f4"),
        ("remaining", "f4", 3),
        ("shared_error", "f4"),
        ("duty", "f4"),
        ("former", "f4"),  # the life of the device before, if that wore out
        ("overdue", "f4"),  # the hours since this one wore out
        ("time", "f8"),
    ]
)


class WearLedger:
    """Each device's wear, worked out again only when the device has changed. It is no part of the stored state."""

    def __init__(self, engine: Engine, partition: int = 0) -> None:
        self._engine, self._partition = engine, partition
        self._wears = np.zeros(0, WEAR)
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
        _measure_wear(engine.partition(), self._wears, moved)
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
        return demand_message(part_number, self._partition, *arrays, wears["shared_error"], wears["overdue"])


@jit
def _measure_wear(partition: Partition, wears: Array, moved: Array) -> None:
    """Bring the WEAR records of changed devices up to date, and mark in `moved` the parts that they were and are."""
    state = np.empty(wear.STATE_SIZE)
    for slot in range(len(partition.devices)):
        if not partition.changed[slot] & UNSUMMED:
            continue
        partition.changed[slot] &= UNSAVED
        device, entry = partition.devices[slot], wears[slot]
        label = device.labels[PART_NUMBER]
        moved[entry.part] = moved[label] = True
        entry.part = label if condition.in_service(device) else 0
        if not entry.part:
            continue
        part = partition.parts[label]
        p, age = partition.packed[part.model], condition.age(device)
        condition.filter_for_life(device, p, state)
        for quantile, hours in enumerate(life.raw_life(p, state, part.threshold)):
            left = hours - (age - state[wear.HOURS])
            entry.remaining[quantile] = 0.0 if left < 0 else left
        entry.shared_error = life.shared_error(p, state, part.threshold)
        entry.age = device.crossed_age if entry.remaining[MEDIAN] == 0 and device.crossed_age >= 0 else age
        entry.overdue = max(age - entry.age, 0.0)
        wore_out = device.former_output <= part.threshold + WORN_MARGIN
        entry.former = device.former_age if wore_out else np.nan
        entry.duty, entry.time = stamps.duty_cycle(device), device.time
