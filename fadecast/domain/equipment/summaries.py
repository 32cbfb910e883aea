"""The summaries that a readings partition sends to the work across devices.

Every device of a unit is summarised. Lots and sites need only a sample, so a partition sends the first few devices of
each, and those whose paths it follows. A device that has no unit, lot or site costs nothing.
"""

import math
from collections.abc import Iterator

import numpy as np
from pydantic_core import to_json

from fadecast.domain.devices import condition, filter_cache, stamps
from fadecast.domain.devices.engine import Engine
from fadecast.domain.devices.records import (
    AGE,
    BASELINE_ESTIMATED,
    OUTPUT,
    PART_NUMBER,
    PATH_STEP,
    UNREPORTED,
    UNSAVED,
    Array,
    Device,
    Partition,
)
from fadecast.jit import jit
from fadecast.messages.equipment import SUMMARY_KEY
from fadecast.messages.readings import LABELS
from fadecast.models.constants import NORMAL_90
from fadecast.models.equipment.unit import CENTURY_HOURS, LOSSES, MEDIAN, SHARED
from fadecast.models.light import life, wear
from fadecast.models.light.layout import CLOCK_HOURS
from fadecast.models.light.wear import inner

SITE, UNIT, LOT = (LABELS.index(name) for name in ("site", "unit_id", "lot"))
SAMPLED = 64  # devices of each lot, and of each site
MOST_PER_TICK = 10_000  # so that a backlog does not make one huge transaction
_AT_ONCE = 4096

_NUMBERS = (
    *("time_ms", "duty_cycle", "age", "lag", "level", "delivery", "fouling", "fouling_rate", "baseline"),
    *("temperature_c", "current_ma", "worn_hours", "baseline_estimated", "measurements"),
)
SUMMARY = np.dtype([(name, "f8") for name in _NUMBERS])


class Summariser:
    """Its state is in the devices' records: `summary_sent`, and the bit UNREPORTED."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def changes(self, turn: int) -> list[tuple[bytes, bytes | None]]:
        """The messages for the devices that have changed, with a tombstone for each that is no longer wanted.

        Where there are too many, `turn` decides which go first, so that none waits for ever.
        """
        table = self._engine.table
        if not _drop_unlabelled(table.devices, table.changed):
            return []
        due, gone = _due_and_gone(table.devices, table.changed, _wanted(table.devices, len(table.labels), SAMPLED))
        if len(due) > MOST_PER_TICK:
            due = np.roll(due, -(turn * MOST_PER_TICK % len(due)))[:MOST_PER_TICK]
        _mark_sent(table.devices, table.changed, due)
        tombstones = [(SUMMARY_KEY + table.ids[slot].encode(), None) for slot in gone.tolist()]
        return [*tombstones, *self.messages(due)]

    def sample(self, size: int) -> Array:
        """The slots of every unit's devices, and of so many devices of each lot and site."""
        return np.flatnonzero(_wanted(self._engine.table.devices, len(self._engine.table.labels), size))

    def in_service(self) -> Array:
        return np.flatnonzero(_in_service(self._engine.table.devices))

    def has_sent(self) -> bool:
        return len(self._engine.table.labels) > 1 and _any_sent(self._engine.table.devices)

    def messages(self, slots: Array, all_fades: bool = False) -> Iterator[tuple[bytes, bytes]]:
        """A `DeviceSummary` for each slot. Only a unit's devices get a fade table, unless `all_fades`."""
        table = self._engine.table
        for first in range(0, len(slots), _AT_ONCE):
            chosen = slots[first : first + _AT_ONCE]
            numbers, fades = np.empty(len(chosen), SUMMARY), np.full((len(chosen), len(LOSSES), SHARED + 1), np.nan)
            _summarise(self._engine.partition(), chosen, all_fades, numbers, fades)
            fades[..., :SHARED], fades[..., SHARED] = fades[..., :SHARED].round(1), fades[..., SHARED].round(3)
            labels, paths = table.devices["labels"][chosen].tolist(), table.devices["path"][chosen].tolist()
            for slot, row, fade, own, path in zip(chosen.tolist(), numbers.tolist(), fades, labels, paths, strict=True):
                summary = table.names_of(slot, own) | dict(zip(_NUMBERS, row, strict=True))
                if not math.isnan(fade[0, 0]):
                    summary["fade"] = fade.tolist()
                if path > 0 and (own[LOT] or own[SITE]):
                    summary["path"] = self._path(path)
                yield SUMMARY_KEY + table.ids[slot].encode(), to_json(summary, inf_nan_mode="null")

    def _path(self, number: int) -> list[list[float]]:
        """Ages and outputs, up to the first change of level that is not wear."""
        path = self._engine.paths.paths[number - 1]
        points = path["points"][: path["size"]].astype(np.float64)
        return np.maximum(points[points[:, PATH_STEP].cumsum() == 0][:, [AGE, OUTPUT]], 0).round(4).tolist()


@inner
def _matters(device: Device) -> bool:
    return device.summary_sent + device.labels[UNIT] + device.labels[LOT] + device.labels[SITE] > 0


@jit
def _drop_unlabelled(devices: Array, changed: Array) -> bool:
    """Pass over the changed devices that belong to nothing. Returns whether any other has changed."""
    found = False
    for slot in range(len(devices)):
        if changed[slot] & UNREPORTED:
            if _matters(devices[slot]):
                found = True
            else:
                _settle(devices[slot], changed, slot, False)
    return found


@jit
def _wanted(devices: Array, labels: int, sampled: int) -> Array:
    wanted, of_lot, of_site = np.zeros(len(devices), np.bool_), np.zeros(labels, np.int64), np.zeros(labels, np.int64)
    for slot in range(len(devices)):
        device = devices[slot]
        if not condition.in_service(device):
            continue
        lot, site = device.labels[LOT], device.labels[SITE]
        of_lot[lot] += 1
        of_site[site] += 1
        for_lot = lot > 0 and (of_lot[lot] <= sampled or device.path > 0)
        for_site = site > 0 and (of_site[site] <= sampled or device.path > 0)
        wanted[slot] = device.labels[UNIT] > 0 or for_lot or for_site
    return wanted


@jit
def _due_and_gone(devices: Array, changed: Array, wanted: Array) -> tuple[Array, Array]:
    """The slots that need a summary, and those whose summary is now withdrawn."""
    due, gone = np.zeros(len(devices), np.bool_), np.zeros(len(devices), np.bool_)
    for slot in range(len(devices)):
        device = devices[slot]
        if wanted[slot]:
            if not device.summary_sent:
                changed[slot] |= UNREPORTED | UNSAVED
            due[slot] = changed[slot] & UNREPORTED
        else:
            gone[slot] = device.summary_sent
            _settle(device, changed, slot, False)
    return np.flatnonzero(due), np.flatnonzero(gone)


@jit
def _mark_sent(devices: Array, changed: Array, slots: Array) -> None:
    for slot in slots:
        _settle(devices[slot], changed, slot, True)


@inner
def _settle(device: Device, changed: Array, slot: int, sent: bool) -> None:
    """Nothing more is due of this device."""
    if changed[slot] & UNREPORTED or device.summary_sent != sent:
        device.summary_sent = sent
        changed[slot] = changed[slot] & ~UNREPORTED | UNSAVED


@jit
def _in_service(devices: Array) -> Array:
    return np.array([condition.in_service(devices[slot]) for slot in range(len(devices))])


@jit
def _any_sent(devices: Array) -> bool:
    for slot in range(len(devices)):  # noqa: SIM110, since numba compiles no generator
        if devices[slot].summary_sent:
            return True
    return False


@jit
def _summarise(partition: Partition, slots: Array, all_fades: bool, summaries: Array, fades: Array) -> None:
    state = np.empty(wear.STATE_SIZE)
    for index, slot in enumerate(slots):
        device, summary = partition.devices[slot], summaries[index]
        p = partition.packed[partition.parts[device.labels[PART_NUMBER]].model]
        condition.filter_for_life(filter_cache.entry_of(partition.filters, slot), device, p, state)
        summary.time_ms, summary.duty_cycle = device.time, stamps.duty_cycle(device)
        summary.age = max(condition.age(device), 0.0)
        summary.measurements = state[wear.COUNT]
        summary.lag = max(summary.age - state[wear.HOURS], 0.0)
        summary.level = max(wear.predict(p, state, state[wear.HOURS], np.nan, np.nan)[0], 0.0)
        summary.fouling, summary.fouling_rate = condition.fouling_now(device), max(device.fouling_rate, 0.0)
        summary.delivery = condition.delivery(device) / (1 - summary.fouling)
        summary.baseline, summary.baseline_estimated = device.baseline, device.flags & BASELINE_ESTIMATED > 0
        summary.temperature_c, summary.current_ma = state[wear.TEMPERATURE], state[wear.CURRENT]
        summary.worn_hours = min(state[wear.CLOCK] * p[CLOCK_HOURS] / state[wear.SPEED], CENTURY_HOURS)
        if all_fades or device.labels[UNIT]:
            _fade(p, state, summary.level, condition.life_widening(device, summary.level), fades[index])


@inner
def _fade(p: Array, state: Array, level: float, widening: float, fade: Array) -> None:
    """Fill in a fade table, or leave NaN in it where the measurements are too few.

    `widening` is for what fouling and heat leave uncertain.
    A unit's LEDs have one window and one cooling, so it counts as shared.
    """
    for row in range(len(LOSSES)):
        threshold = level * math.exp(-LOSSES[row])
        hours = life.raw_life(p, state, threshold)
        if math.isnan(hours[0]):
            fade[0, 0] = np.nan
            return
        for quantile in range(SHARED):
            fade[row, quantile] = min(hours[quantile] * widening ** float(quantile - MEDIAN), CENTURY_HOURS)
        fade[row, SHARED] = life.shared_error(p, state, hours[0], hours[MEDIAN]) + math.log(widening) / NORMAL_90
