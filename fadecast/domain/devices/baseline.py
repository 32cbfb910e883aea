"""What a device gave when new, in its sensor's own unit: as stated, as first read, or else as estimated."""

import numpy as np

from fadecast.domain.devices import ring
from fadecast.domain.devices.records import (
    AGE,
    BASELINE_ESTIMATED,
    BASELINE_SUSPECT,
    NOT_WEAR,
    OUTPUT,
    STEP,
    Array,
    Device,
    Reading,
    Spacing,
)
from fadecast.models.light import wear
from fadecast.models.light.wear import inner

BRIGHTEST = 10.0  # times the baseline
DIMMEST_ESTIMATE = 0.05  # of the output from which a baseline is estimated
DARK = 0.02  # of the output when new
SAME_BASELINE = 1e-6
# The first reading was a spike if the second lies this far from it, and the third is this many times closer.
SPIKE, SPIKE_TO_NEXT = 0.15, 12


@inner
def as_ratio(device: Device, reading: Reading) -> float:
    """The reading's relative output. A sensor's value that has no baseline yet is 1, or 0 if dark."""
    if not np.isnan(reading.relative_output):
        return max(reading.relative_output, 0.0)
    if reading.radiant_power_mw <= 0:
        return 0.0
    baseline = reading.output_when_new if reading.output_when_new > 0 else device.baseline
    return 1.0 if np.isnan(baseline) else min(reading.radiant_power_mw / baseline, BRIGHTEST)


@inner
def settle(device: Device, reading: Reading, p: Array, spacing: Spacing, scratch: Array) -> bool:
    """Set or mend the baseline by the newest reading. Returns whether the reading must then be taken as a step."""
    if not np.isnan(reading.relative_output):
        _pass_over_first_ratio(device, reading, spacing)
        return False
    if reading.output_when_new > 0:
        _take_stated(device, reading.output_when_new)
        return False
    if np.isnan(device.baseline):
        return reading.radiant_power_mw > 0 and _take_first(device, reading, p, spacing, scratch)
    if not device.baseline_stated and device.ring_size <= 2:
        _judge_first(device, reading)
    return False


@inner
def awaits_third_reading(device: Device) -> bool:
    """Whether the first two readings disagree, so that neither can be believed yet."""
    return device.flags & BASELINE_SUSPECT > 0 and device.readings_seen <= 2


@inner
def rescale(device: Device, baseline: float) -> None:
    """Measure the ring against another baseline. Older measurements can only be forgotten."""
    factor = device.baseline / baseline
    for index in range(device.ring_size):
        device.ring[index, OUTPUT] *= factor
    device.output *= factor
    device.clean_output *= factor
    device.baseline, device.output_before_drop = baseline, np.nan
    ring.forget_older(device)


@inner
def _take_stated(device: Device, baseline: float) -> None:
    if abs(device.baseline / baseline - 1) > SAME_BASELINE:
        if device.flags & BASELINE_ESTIMATED:
            device.ring[0, STEP] = 0
        rescale(device, baseline)
    device.baseline, device.baseline_stated = baseline, 1
    device.flags &= ~(BASELINE_ESTIMATED | BASELINE_SUSPECT)


@inner
def _take_first(device: Device, reading: Reading, p: Array, spacing: Spacing, scratch: Array) -> bool:
    """A device that is first seen in mid-life is taken to be as worn as the model expects, within its interval."""
    age = reading.hours - device.life_start_hours
    if not device.ring_size and age <= spacing.merge:
        device.baseline = reading.radiant_power_mw
        return False
    ring.filter_now(device, p, scratch)
    expected, low, high = wear.predict(p, scratch, age, reading.temperature_c, reading.current_ma)
    expected = max(expected, DIMMEST_ESTIMATE)
    device.baseline = reading.radiant_power_mw / expected
    device.baseline_doubt[0], device.baseline_doubt[1] = low / expected, min(high, 1.0) / min(expected, 1.0)
    device.flags |= BASELINE_ESTIMATED
    return True


@inner
def _judge_first(device: Device, reading: Reading) -> None:
    """All later readings are measured against the first, so the next two must bear it out."""
    output, first = as_ratio(device, reading), np.float64(device.ring[0, OUTPUT])
    if device.readings_seen == 1 and device.ring_size == 1:
        dimmed = abs(reading.current_ma / device.current - 1) > SPIKE
        if abs(output / first - 1) > SPIKE and output > DARK and not dimmed:
            device.flags |= BASELINE_SUSPECT
    elif awaits_third_reading(device):
        second = device.output
        if abs(output / second - 1) * SPIKE_TO_NEXT > abs(second / first - 1):
            device.flags &= ~BASELINE_SUSPECT  # it is still falling, so the fall was real
            return
        # The first reading should have been as far above the second as the third is below it.
        rescale(device, device.baseline * second / first * max(second / output, 1.0))
        device.ring[0, NOT_WEAR] = 1 - device.ring[0, OUTPUT] / first
        device.clean_output = first
        ring.note_edit(device)


@inner
def _pass_over_first_ratio(device: Device, reading: Reading, spacing: Spacing) -> None:
    """A new device gives 1. A first ratio that is far from that, and that the second does not bear out, was a spike."""
    if device.readings_seen == 1 and device.ring_size == 1 and device.ring[0, AGE] <= spacing.merge:
        spike = abs(device.output - 1)
        if spike > SPIKE and abs(reading.relative_output - 1) < spike / 2 and device.output > DARK:
            device.ring[0, NOT_WEAR] = device.fouling = 1 - device.output
            device.clean_output = 1.0
            ring.note_edit(device)
