"""A reading's hours and time as they really are, where the device has no meter, or its meter or clock has restarted."""

import numpy as np

from fadecast.domain.devices import repeats
from fadecast.domain.devices.records import CLOCK_UNSET, HOUR_MS, NO_METER, REPLACED, Device, Reading
from fadecast.domain.devices.stamps import LEAP_HOURS
from fadecast.models.light.wear import inner

MOST_HOURS = 1e6
# A clock that has lost its setting starts again in 1970, or in 2000.
NEVER_SET_BEFORE, RESTARTS_BEFORE = 315_532_800_000.0, 1_104_537_600_000.0  # 1980 and 2005
OFF_FOR_AT_MOST_HOURS = 14 * 24  # with no meter and no current to go by, longer darkness is a failure

# The hours at which counters wrap: 16 bits of seconds, minutes, tenths and hours; 31 and 32 bits of ms; full displays.
WRAPS = np.array([2**16 / 3600, 2**16 / 60, 6553.6, 2**15, 2**16, 2**31 / HOUR_MS, 2**32 / HOUR_MS, 1e3, 1e4, 1e5])
SAME_LEVEL = 0.03  # within this share, the output has gone on as before
WORN = 0.92  # under this, a new LED would have been plainly brighter


@inner
def correct(device: Device, reading: Reading, dark: bool, period: float) -> None:
    """Set the reading's `hours` to the device's whole count, and its `time` to NaN if no working clock wrote it."""
    went_far_back = reading.time < RESTARTS_BEFORE and device.time - reading.time > LEAP_HOURS * HOUR_MS
    if reading.time < NEVER_SET_BEFORE or went_far_back:
        reading.time = np.nan
        reading.doubts |= CLOCK_UNSET
    if np.isnan(reading.hours):
        reading.doubts |= NO_METER
        reading.hours = _hours_by_clock(device, reading)
        if dark and np.isnan(reading.current_ma) and not reading.time - device.stamp > OFF_FOR_AT_MOST_HOURS * HOUR_MS:
            reading.current_ma = 0
    elif device.meter_offset and _counts_on(device, reading, period):
        reading.hours += device.meter_offset


@inner
def is_too_old_to_place(device: Device, reading: Reading) -> bool:
    """Whether its hours cannot be worked out: the meter has restarted since, or there is none and it has been off."""
    has_been_off = device.switched_off or device.hours_run < device.hours_passed - 1
    if reading.doubts & NO_METER and has_been_off:
        return reading.time < device.time
    return device.meter_offset > 0 and reading.time < device.meter_restarted <= device.time


@inner
def offset_after_restart(device: Device, reading: Reading, output: float) -> float:
    """What to add to the hours from this reading on, if its meter restarted with the same LED. NaN for a new LED."""
    if not abs(output / device.output - 1) < SAME_LEVEL:
        return np.nan
    last_count = device.hours - device.meter_offset
    passed = (reading.time - device.time) / HOUR_MS
    gap = passed * device.hours_run / device.hours_passed if passed > 0 and device.hours_passed else device.last_gap
    for wrap in WRAPS:
        if last_count <= wrap and 0 < wrap + reading.hours - last_count <= repeats.NEXT_READING_GAPS * gap:
            return device.meter_offset + wrap
    if device.output < WORN:
        return device.hours + max(gap - reading.hours, 0.0)
    return np.nan


@inner
def _counts_on(device: Device, reading: Reading, period: float) -> bool:
    """Whether a meter that restarted once is still on that count: neither restarted again, nor sent from before."""
    hours = reading.hours + device.meter_offset
    if hours > device.hours:
        return not reading.time <= device.time and (np.isnan(device.resent_hours) or reading.time > device.time)
    near_zero = reading.hours <= min(2 * repeats.reach(device, period), (device.hours - device.meter_offset) / 2)
    return reading.time <= device.time or not (near_zero or reading.event == REPLACED)


@inner
def _hours_by_clock(device: Device, reading: Reading) -> float:
    """A device with no meter runs from its first reading on, except while it is known to be off."""
    if np.isnan(reading.relative_output) and np.isnan(reading.radiant_power_mw) and np.isnan(reading.time):
        return device.hours  # an event alone
    if not device.ring_size:
        return 0.0
    passed = reading.time - device.time
    first_stamp_was_wrong = passed < 0 and not device.hours_passed
    if np.isnan(passed) or first_stamp_was_wrong:
        return device.hours + max(device.last_gap, 1.0)
    if device.switched_off:
        return device.hours_at_time
    if device.has_meter and device.hours_passed:  # this reading alone lacks its hours
        passed *= min(device.hours_run / device.hours_passed, 1.0)
    # In whole milliseconds, so that a reading sent again gets the very same hours.
    return min(max(np.rint(device.hours_at_time * HOUR_MS) + passed, 0.0) / HOUR_MS, MOST_HOURS)
