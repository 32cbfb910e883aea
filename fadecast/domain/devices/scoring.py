"""Score each device's last forecast by the reading that follows it, for the metrics and the fleet page."""

import numpy as np

from fadecast.domain.devices import traces
from fadecast.domain.devices.outlook import combine
from fadecast.domain.devices.records import MEDIAN, POINT_ASM, POINTS, Array, Device, Partition, Row
from fadecast.models.light.wear import inner, leaf

ERROR_UNITS = 1e6  # errors are summed as integers, so that the sum does not depend on batching


@inner
def score(device: Device, row: Row, partition: Partition) -> None:
    """Compare the reading with what the device's previous forecast said of these hours."""
    row.error = row.covered = np.nan
    if np.isnan(row.expected) or row.stepped:
        return
    p, spacing = partition.packed[int(row.model)], partition.spacings[int(row.model)]
    place = min((row.hours - device.forecast_hours) / spacing.period - 1, POINTS - 1.0)
    point = min(max(int(place), 0), POINTS - 2)
    asm = device.asm_outputs[point] + (place - point) * (device.asm_outputs[point + 1] - device.asm_outputs[point])
    band = row.expected, row.expected_low, row.expected_high
    output, low, high = combine(p, spacing, partition.rules[0], band, asm)
    row.error = int(abs(row.own_output - output) * ERROR_UNITS + 0.5)
    row.covered = low <= row.own_output <= high
    traces.count_score(device.trace, row.covered > 0)


@inner
def keep_forecast(device: Device, row: Row) -> None:
    device.pc_p, device.alert_pc_p = row.pc_p, row.alert_pc_p
    device.remaining, device.forecast_hours = np.rint(row.remaining[MEDIAN]), row.hours
    for point in range(POINTS):
        device.asm_outputs[point] = row.points[point, POINT_ASM]


@leaf
def sum_scores(rows: Array) -> tuple[int, int, int]:
    """How many forecasts the reviewed rows scored, how many covered their reading, and their error in ERROR_UNITS."""
    scored = covered = error = 0
    for row in rows:
        if not np.isnan(row.error):
            scored += 1
            covered += int(row.covered)
            error += int(row.error)
    return scored, covered, error
