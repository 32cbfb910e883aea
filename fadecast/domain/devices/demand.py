"""Summaries of each part's wear, for the planner."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time

import numpy as np

from fadecast.domain.devices import condition, filter_cache, stamps
from fadecast.domain.devices.engine import Engine
from fadecast.domain.devices.records import (
    HOUR_MS,
    MEDIAN,
    PART_NUMBER,
    UNSAVED,
    UNSUMMED,
    WEAR,
    Array,
    Device,
    Partition,
)
from fadecast.domain.supply.demand import demand_message
from fadecast.jit import jit
from fadecast.models.light import life, wear
from fadecast.models.light.wear import inner

WORN_MARGIN = 0.05  # a device replaced this near its threshold was replaced for wear
LONG_SILENCE_HOURS, LONG_SILENCES = 90 * 24, 3  # the second is in the device's usual silences
# A tick must be short, and demand changes slowly. So devices that have only worn further take turns.
MOST_PER_TICK = 10_000


class WearLedger:
    """Each device's `wear` is worked out again only when the device has changed."""

    def __init__(self, engine: Engine, partition: int = 0) -> None:
        self._engine, self._partition = engine, partition
        self._day: date | None = None
        self._silent = np.zeros(0, np.int64)  # how many, by part
        self._expected: list[int] = []

    def expect(self, labels: Iterable[int]) -> None:
        """Have the next summaries cover these parts, even if they have no devices any more."""
        self._expected = list(labels)

    def summaries(self, day: date, turn: int = 0) -> Iterator[tuple[int, bytes, bytes]]:
        """The label, key and `Demand` message of each part that may have changed since the last call.

        Where too many devices have changed, `turn` decides which go first, so that none waits for ever.
        """
        engine, table = self._engine, self._engine.table
        if not len(table) and not self._expected:
            return
        moved = np.zeros(len(table.labels), bool)
        all_wears = _measure_changed(engine.partition(), turn, moved)
        parts, silent = all_wears["part"], _is_silent(all_wears, day)
        silent_before, self._silent = self._silent, np.bincount(parts[silent], minlength=len(moved))
        moved |= self._silent != np.pad(silent_before, (0, len(moved) - len(silent_before)))
        moved[self._expected], self._expected = True, []
        if day != self._day:
            self._day, moved[parts] = day, True
        moved[0] = False
        if not moved.any():
            return
        chosen = np.flatnonzero(moved[parts] & ~silent)
        wears = all_wears.take(chosen[np.argsort(parts[chosen], kind="stable")])
        labels = np.flatnonzero(moved)
        for label, group in zip(
            labels.tolist(), np.split(wears, np.searchsorted(wears["part"], labels[1:])), strict=True
        ):
            yield label, *self._message(label, group, day)

    def _message(self, label: int, wears: np.ndarray, day: date) -> tuple[bytes, bytes]:
        unseen, silent = _start_of(day) - wears["time"], int(self._silent[label])
        part_number = self._engine.table.labels[label] or ""
        arrays = wears["age"], wears["remaining"], wears["duty"], unseen, wears["former"]
        return demand_message(
            part_number, self._partition, *arrays, wears["shared_error"], wears["overdue"], silent=silent
        )


def _is_silent(wears: Array, day: date) -> Array:
    """Stamps are compared with the fleet's newest, so that an old file or a backfill is not silent as a whole."""
    newest = min(np.fmax.reduce(wears["time"][wears["part"] > 0], initial=0), _start_of(day))
    return np.fmax(newest - wears["time"], _start_of(day) - wears["heard"]) > wears["longest_silence"]


def _start_of(day: date) -> float:
    """In hours since 1970."""
    return datetime.combine(day, time(), UTC).timestamp() / 3600


@jit
def _measure_changed(partition: Partition, turn: int, moved: Array) -> Array:
    """Bring changed devices up to date, and mark in `moved` the parts that they were and are. Gives every `wear`."""
    devices, state = partition.devices, np.empty(wear.STATE_SIZE)
    due = np.flatnonzero(partition.changed[: len(devices)] & UNSUMMED)
    first = turn * MOST_PER_TICK % max(len(due), 1)
    for place in range(len(due)):
        slot = int(due[place])
        device = devices[slot]
        part = device.labels[PART_NUMBER] if condition.in_service(device) else 0
        if part == device.wear.part and (place - first) % len(due) >= MOST_PER_TICK:
            continue
        partition.changed[slot] = partition.changed[slot] & ~UNSUMMED | UNSAVED
        moved[device.wear.part] = moved[device.labels[PART_NUMBER]] = True
        device.wear.part = part
        if part:
            _measure(device, slot, partition, state)
    wears = np.empty(len(devices), WEAR)
    for slot in range(len(devices)):
        wears[slot] = devices[slot].wear
    return wears


@inner
def _measure(device: Device, slot: int, partition: Partition, state: Array) -> None:
    entry, part = device.wear, partition.parts[device.labels[PART_NUMBER]]
    p, age = partition.packed[part.model], condition.age(device)
    condition.filter_for_life(filter_cache.entry_of(partition.filters, slot), device, p, state)
    lives = life.raw_life(p, state, part.threshold)
    for quantile in range(len(lives)):
        left = lives[quantile] - (age - state[wear.HOURS])
        entry.remaining[quantile] = 0.0 if left < 0 else left
    entry.shared_error = life.shared_error(p, state, lives[0], lives[MEDIAN])
    entry.age = device.crossed_age if entry.remaining[MEDIAN] == 0 and device.crossed_age >= 0 else age
    entry.overdue = max(age - entry.age, 0.0)
    wore_out = device.former_output <= part.threshold + WORN_MARGIN
    entry.former = device.former_age if wore_out else np.nan
    entry.duty, entry.time = stamps.duty_cycle(device), device.time / HOUR_MS
    entry.heard = device.last_heard / HOUR_MS if device.last_heard > 1 else np.nan
    entry.longest_silence = max(LONG_SILENCE_HOURS, LONG_SILENCES * device.usual_silence)
