"""What a device's time stamps say: its duty cycle, and how long it is usually silent."""

import numpy as np

from fadecast.domain.devices.records import CLOCK_UNSET, HOUR_MS, TIME_SUSPECT, Device, Reading
from fadecast.messages.alerts import DEVICE_ALERTS, DEVICE_SILENT
from fadecast.models.light.wear import inner

SILENT = DEVICE_ALERTS.index(DEVICE_SILENT)
DUTY_MEMORY_HOURS = 90 * 24
DUTY_LEAST_HOURS = 23  # it takes about a day of stamps to tell a duty cycle
SILENCE_MEMORY_HOURS = 30 * 24
# One outage must not hide the next, so it teaches at most this many usual silences, or a day.
OUTAGE_SILENCES, OUTAGE_HOURS = 4, 24.0
LEAP_HOURS = 366 * 24
LOWEST_DUTY = 0.05  # that explains a leap of the clock


@inner
def advance(device: Device, reading: Reading) -> None:
    """Take the stamps of a reading that is news."""
    passed = _follow_clock(device, reading)
    if device.last_heard:  # a collector may upload in bursts
        passed = max(passed, (reading.received - device.last_heard) / HOUR_MS)
    kept = SILENCE_MEMORY_HOURS / (SILENCE_MEMORY_HOURS + passed)
    if device.usual_silence:
        passed = min(passed, max(OUTAGE_SILENCES * device.usual_silence, OUTAGE_HOURS))
    device.usual_silence = max(passed, device.usual_silence * kept)
    device.toward_clearing[SILENT] = 1
    device.last_heard = max(device.last_heard, reading.received, 1.0)


@inner
def _follow_clock(device: Device, reading: Reading) -> float:
    """The hours since the last reading. A stamp that leaps or goes back counts only when the next follows it."""
    run = max(reading.hours - device.hours_at_time, 0.0)
    by_the_meter = run if device.last_heard else 0.0

    if np.isnan(reading.time):
        if reading.doubts & CLOCK_UNSET:
            device.flags |= TIME_SUSPECT
        if not np.isnan(device.time):
            return 0.0
        device.hours_at_time = reading.hours
        return by_the_meter

    if _follows(reading.time, device.time, run):
        passed = (reading.time - device.time) / HOUR_MS
        kept = DUTY_MEMORY_HOURS / (DUTY_MEMORY_HOURS + passed)
        device.hours_run = device.hours_run * kept + min(run, passed + 1)  # a meter may count whole hours
        device.hours_passed = device.hours_passed * kept + passed
        _believe(device, reading)
        return passed

    if np.isnan(device.time) or _follows(reading.time, device.unconfirmed_time, run):  # the clock has been set
        if reading.time < device.time:
            device.former_life_end = np.nan
            device.usual_silence = 0
        device.hours_run = device.hours_passed = 0
        _believe(device, reading)
        return by_the_meter

    device.unconfirmed_time = reading.time
    device.flags |= TIME_SUSPECT
    return 0.0


@inner
def _follows(time: float, earlier: float, hours_run: float) -> bool:
    return 0 <= (time - earlier) / HOUR_MS <= LEAP_HOURS + hours_run / LOWEST_DUTY


@inner
def _believe(device: Device, reading: Reading) -> None:
    device.time, device.hours_at_time, device.unconfirmed_time = reading.time, reading.hours, np.nan
    device.flags &= ~TIME_SUSPECT


@inner
def duty_cycle(device: Device) -> float:
    """The share of the time that the device runs."""
    return min(device.hours_run / device.hours_passed, 1.0) if device.hours_passed >= DUTY_LEAST_HOURS else np.nan
