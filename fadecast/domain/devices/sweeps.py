"""Passes over all the devices of a partition."""

import numpy as np

from fadecast.domain.devices import ring
from fadecast.domain.devices import stamps as clock
from fadecast.domain.devices.alerts import health
from fadecast.domain.devices.records import ALERTS, CHANGED, HEALTHS, HOUR_MS, SILENT, UNSAVED, UNSUMMED, Array
from fadecast.jit import jit
from fadecast.models.light import life, wear
from fadecast.models.light.wear import leaf

SILENCES = 3  # of a device's usual ones, before it counts as silent
WORN_MARGIN = 0.05  # a device replaced this near its threshold was replaced for wear
KINDS, HEALTH_COUNT = len(ALERTS), len(HEALTHS)
WEAR = np.dtype(
    [("part", "i4"), ("age", "f4"), ("remaining", "f4", 3), ("duty", "f4"), ("former", "f4"), ("time", "f8")]
)


@jit
def change_models(devices: Array, changed: Array, old_parts: Array, old: Array, parts: Array, new: Array) -> None:
    """Carry over the devices whose model is no longer the same."""
    differs = np.zeros((len(old), len(new)), np.bool_)
    for before in range(len(old)):
        for after in range(len(new)):
            for index in range(old.shape[1]):
                a, b = old[before, index], new[after, index]
                differs[before, after] |= a != b and not (np.isnan(a) and np.isnan(b))
    for slot in range(len(devices)):
        device = devices[slot]
        before, after = old_parts[device.part].model, parts[device.part].model
        if differs[before, after] and device.size:
            ring.change_model(device, old[before], new[after])
            changed[slot] = CHANGED


@leaf
def judge_silence(
    devices: Array, changed: Array, parts: Array, models: Array, now: float, least_hours: float, slots: Array
) -> int:
    """Open `device_silent` for overdue devices, and close it for those heard from without a forecast.

    Writes as many of their slots as `slots` holds, and returns how many.
    """
    found = 0
    for slot in range(len(devices)):
        device = devices[slot]
        if found == len(slots):
            break
        if device.alerts >> SILENT & 1:
            turns = device.calm[SILENT] > 0
        else:
            usual = device.usual_silence or models[parts[device.part].model].period
            turns = device.size > 0 and (now - device.heard) / HOUR_MS > max(least_hours, SILENCES * usual)
            # Without times, the reports of a device that is off are all alike, and count as repeats.
            turns &= not (device.off and np.isnan(device.time))
        if turns:
            device.alerts ^= 1 << SILENT
            device.episodes[SILENT] += device.alerts >> SILENT & 1
            device.calm[SILENT] = 0
            changed[slot] |= UNSAVED
            slots[found] = slot
            found += 1
    return found


@jit
def census(devices: Array, pc_p_bounds: Array, remaining_bounds: Array) -> tuple[Array, ...]:
    """Counts of devices by health, by open alert, and up to each bound of PC_p and of remaining life."""
    healths, alerts = np.zeros(HEALTH_COUNT), np.zeros(KINDS)
    by_pc_p, by_remaining = np.zeros(len(pc_p_bounds)), np.zeros(len(remaining_bounds))
    for slot in range(len(devices)):
        device = devices[slot]
        if not device.size:
            continue
        healths[health(device.alerts)] += 1
        for kind in range(KINDS):
            alerts[kind] += device.alerts >> kind & 1
        for index in range(len(pc_p_bounds)):
            by_pc_p[index] += device.pc_p <= pc_p_bounds[index]
        for index in range(len(remaining_bounds)):
            by_remaining[index] += device.remaining <= remaining_bounds[index]
    return healths, alerts, by_pc_p, by_remaining


@jit
def measure_wear(devices: Array, changed: Array, parts: Array, packed: Array, wears: Array, moved: Array) -> None:
    """Bring the WEAR records of changed devices up to date, and mark in `moved` the parts that they were and are."""
    state = np.empty(wear.STATE_SIZE)
    for slot in range(len(devices)):
        if not changed[slot] & UNSUMMED:
            continue
        changed[slot] &= UNSAVED
        device, entry = devices[slot], wears[slot]
        moved[entry.part] = moved[device.part] = True
        entry.part = device.part if device.size else 0
        if not entry.part:
            continue
        p, age = packed[parts[device.part].model], device.hours - device.origin
        ring.present(device, p, state)
        for quantile, hours in enumerate(life.raw_life(p, state, parts[device.part].threshold)):
            left = hours - (age - state[wear.HOURS])
            entry.remaining[quantile] = 0.0 if left < 0 else left
        entry.age = device.crossed_age if entry.remaining[1] == 0 and device.crossed_age >= 0 else age
        wore_out = device.former_output <= parts[device.part].threshold + WORN_MARGIN
        entry.former = device.former_age if wore_out else np.nan
        entry.duty, entry.time = clock.duty_cycle(device), device.time
