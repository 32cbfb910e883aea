"""Passes over all the devices of a partition."""

import numpy as np

from fadecast.domain.devices import news, ring
from fadecast.domain.devices.alerts import KINDS, health, is_open, toggle
from fadecast.domain.devices.condition import in_service
from fadecast.domain.devices.records import CHANGED, HOUR_MS, PART_NUMBER, UNSAVED, Array, Device, Partition
from fadecast.domain.devices.stamps import SILENT
from fadecast.jit import jit
from fadecast.messages.alerts import HEALTHS
from fadecast.models.light.wear import STATE_SIZE, inner, leaf

SILENCES = 3  # of a device's usual ones, before it counts as silent
HEALTH_COUNT = len(HEALTHS)


@jit
def change_models(before: Partition, after: Partition, changed_parts: Array) -> None:
    """Carry over the devices of the parts whose model has changed."""
    scratch = np.empty(STATE_SIZE)
    for slot in range(len(after.devices)):
        device = after.devices[slot]
        part = device.labels[PART_NUMBER]
        if changed_parts[part] and device.ring_size:
            old, new = before.packed[before.parts[part].model], after.packed[after.parts[part].model]
            ring.change_model(device, old, new, scratch)
            news.outdate(device)
            after.changed[slot] |= CHANGED


@leaf
def change_policy(devices: Array, changed: Array) -> None:
    for slot in range(len(devices)):
        news.outdate(devices[slot])
        changed[slot] |= CHANGED


@leaf
def judge_silence(partition: Partition, now: float, least_hours: float, slots: Array) -> int:
    """Open `device_silent` for overdue devices, and close it for those heard from without a forecast.

    Writes as many of their slots as `slots` holds, and returns how many.
    """
    found = 0
    for slot in range(len(partition.devices)):
        if found == len(slots):
            break
        device = partition.devices[slot]
        if is_open(device, SILENT):
            changes = device.toward_clearing[SILENT] > 0
        else:
            changes = _is_overdue(device, partition, now, least_hours)
        if changes:
            toggle(device, np.int64(SILENT))
            device.toward_clearing[SILENT] = 0
            partition.changed[slot] |= UNSAVED
            slots[found] = slot
            found += 1
    return found


@inner
def _is_overdue(device: Device, partition: Partition, now: float, least_hours: float) -> bool:
    if not in_service(device):
        return False
    if device.switched_off and np.isnan(device.time):  # without times its reports are all alike, and count as repeats
        return False
    usual = device.usual_silence or partition.spacings[partition.parts[device.labels[PART_NUMBER]].model].period
    return (now - device.last_heard) / HOUR_MS > max(least_hours, SILENCES * usual)


@jit
def census(devices: Array, pc_p_bounds: Array, remaining_bounds: Array) -> tuple[Array, ...]:
    """Counts of devices by health, by open alert, and up to each bound of PC_p and of remaining life."""
    by_health, by_alert = np.zeros(HEALTH_COUNT), np.zeros(KINDS)
    by_pc_p, by_remaining = np.zeros(len(pc_p_bounds)), np.zeros(len(remaining_bounds))
    for slot in range(len(devices)):
        device = devices[slot]
        if not in_service(device):
            continue
        by_health[health(np.int64(device.open_alerts), device.in_doubt > 0)] += 1
        for kind in range(KINDS):
            by_alert[kind] += is_open(device, kind)
        for index in range(len(pc_p_bounds)):
            by_pc_p[index] += device.pc_p <= pc_p_bounds[index]
        for index in range(len(remaining_bounds)):
            by_remaining[index] += device.remaining <= remaining_bounds[index]
    return by_health, by_alert, by_pc_p, by_remaining
