"""Score each forecast, and raise and clear the device alerts."""

import numpy as np

from fadecast.domain.devices.outlook import combine
from fadecast.domain.devices.records import (
    ALERTS,
    COLLAPSE,
    CROSSED,
    DROP,
    NEAR,
    OVERTAKEN,
    POINTS,
    RAISED,
    RECOVERED,
    RENEWED,
    SILENT,
    Array,
    Struct,
)
from fadecast.models.light.wear import inner, leaf

KINDS = len(ALERTS)
CROSSED_MARGIN = 0.02
NEAR_MARGIN = 2.0
CALM_MEASUREMENTS = 2
DROP_MEASUREMENTS = 3  # after which a level that has not recovered is the device's level


@leaf
def review(rows: Array, devices: Array, models: Array, packed: Array, rules: Array, changes: Array) -> tuple[int, ...]:
    """Go through the forecasts in order. Returns the alerts written to `changes`, and the forecasts scored, the
    forecasts that covered their reading, and their summed error in millionths."""
    made = scored = covered = error = 0
    for index in range(len(rows)):
        row = rows[index]
        device, model = devices[int(row.slot)], models[int(row.model)]
        if not (np.isnan(row.expected) or row.stepped):
            band = row.expected, row.expected_low, row.expected_high
            mid, low, high = combine(packed[int(row.model)], model, rules[0], band, _last_asm(device, row, model))
            scored += 1
            covered += low <= row.own_output <= high
            error += int(abs(row.own_output - mid) * 1e6 + 0.5)

        if row.renewed:
            device.armed = 0
            if device.alerts:
                for kind in range(KINDS):
                    made = _change(device, kind, np.int64(RENEWED), index, changes, made)
        for kind, cause in enumerate(_causes(device, row, model, rules[0])):
            if cause >= 0:
                made = _change(device, kind, cause, index, changes, made)

        row.health = health(device.alerts)
        if device.alerts >> CROSSED & 1 and not rules[0].asm_alone:  # even where the filter lags, or output hovers
            row.withheld = 0
            for quantile in range(3):
                row.remaining[quantile], row.dates[quantile] = 0, row.time
        device.pc_p, device.alert_pc_p, device.remaining = row.pc_p, row.alert_pc_p, np.rint(row.remaining[1])
        device.asm_hours = row.hours
        for point in range(POINTS):
            device.asm[point] = row.points[point, 4]
    return made, scored, covered, error


@inner
def _last_asm(device: Struct, row: Struct, model: Struct) -> float:
    """What the device's previous forecast had from the ASM for this reading's hours."""
    place = min((row.hours - device.asm_hours) / model.period - 1, POINTS - 1.0)
    point = min(max(int(place), 0), POINTS - 2)
    return device.asm[point] + (place - point) * (device.asm[point + 1] - device.asm[point])


@inner
def _causes(device: Struct, row: Struct, model: Struct, rules: Struct) -> tuple[int, ...]:
    """For each alert, RAISED or why it would clear, or -1 to leave it as it is."""
    collapse = near = crossed = drop = -1

    if row.opened:
        # A measurement that is being averaged is judged when it is complete.
        pc_p = device.alert_pc_p if row.close else row.alert_pc_p
        periods = pc_p / model.period + 0.01
        # Two measurements far apart span many periods, and show no fit that could collapse.
        device.armed |= periods >= rules.pc_p_good and pc_p > (rules.pc_p_good - 1) * (row.hours - device.asm_hours)
        if device.armed and periods < rules.pc_p_low and row.measured < 1:  # one brighter than new is not wearing
            collapse = RAISED
        if _calm(device, COLLAPSE, periods >= rules.pc_p_good) >= CALM_MEASUREMENTS:
            collapse = RECOVERED

    if row.measured < row.threshold and (row.level < row.threshold or row.dropped):
        crossed = RAISED
    elif min(row.measured, row.level) > row.threshold + CROSSED_MARGIN:
        crossed = RECOVERED

    far = not row.remaining[1] <= NEAR_MARGIN * rules.near_hours
    if crossed == RAISED or (crossed < 0 and device.alerts >> CROSSED & 1):
        near = OVERTAKEN
    elif row.remaining[1] <= rules.near_hours:
        near, device.calm[NEAR] = RAISED, 0
    elif row.opened and _calm(device, NEAR, far) >= CALM_MEASUREMENTS:
        near = RECOVERED

    if row.dropped and not device.alerts >> CROSSED & 1:  # a device that is worn out needs no second alarm
        drop, device.calm[DROP] = RAISED, 0
    elif row.recovered:
        drop = RECOVERED
    elif row.opened and _calm(device, DROP, row.opened > 0) >= DROP_MEASUREMENTS:
        drop = OVERTAKEN
    return collapse, near, crossed, drop, int(RECOVERED)  # a reading ends any silence


@inner
def _calm(device: Struct, kind: int, calm: bool) -> int:
    device.calm[kind] = min(device.calm[kind] + 1, 100) if calm else 0
    return device.calm[kind]


@inner
def _change(device: Struct, kind: int, cause: int, row: int, changes: Array, made: int) -> int:
    """Raise or clear an alert, unless it is so already."""
    if (cause == RAISED) == bool(device.alerts >> kind & 1):
        return made
    device.alerts ^= 1 << kind
    device.episodes[kind] += cause == RAISED
    change = changes[made]
    change.row, change.kind, change.cause, change.episode = row, kind, cause, device.episodes[kind]
    return made + 1


@inner
def health(alerts: int) -> int:
    """The place in HEALTHS of a device with these alerts open."""
    if alerts >> SILENT & 1:
        return 4
    if alerts >> CROSSED & 1:
        return 3
    if alerts >> NEAR & 1:
        return 2
    return 1 if alerts else 0
