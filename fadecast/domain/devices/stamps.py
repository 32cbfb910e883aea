"""What a device's time stamps say: its duty cycle, and how long it is usually silent."""

import numpy as np

from fadecast.domain.devices.records import HOUR_MS, SILENT, TIME_SUSPECT, Struct
from fadecast.models.light.wear import inner

DUTY_MEMORY_HOURS = 90 * 24
SILENCE_MEMORY_HOURS = 30 * 24
LEAP_HOURS = 366 * 24
LOWEST_DUTY = 0.05  # that explains a leap of the clock


@inner
def _follows(time: float, earlier: float, hours_run: float) -> bool:
    return 0 <= (time - earlier) / HOUR_MS <= LEAP_HOURS + hours_run / LOWEST_DUTY


@inner
def advance(device: Struct, reading: Struct) -> None:
    """Take the stamps of a reading that is news. One that leaps or goes back counts only when the next follows it."""
    run = max(reading.hours - device.clock_hours, 0.0)
    passed = run if device.heard else 0.0
    if np.isnan(reading.time):
        if np.isnan(device.time):
            device.clock_hours = reading.hours
        else:
            passed = 0.0
    elif _follows(reading.time, device.time, run):
        passed = (reading.time - device.time) / HOUR_MS
        kept = DUTY_MEMORY_HOURS / (DUTY_MEMORY_HOURS + passed)
        device.hours_run = device.hours_run * kept + min(run, passed + 1)  # a meter may count whole hours
        device.hours_passed = device.hours_passed * kept + passed
        _believe(device, reading)
    elif np.isnan(device.time) or _follows(reading.time, device.odd_time, run):
        if reading.time < device.time:
            device.ended = np.nan
            device.usual_silence = 0
        device.hours_run = device.hours_passed = 0
        _believe(device, reading)
    else:
        passed = 0.0
        device.odd_time = reading.time
        device.flags |= TIME_SUSPECT
    if device.heard:  # a collector may upload in bursts
        passed = max(passed, (reading.received - device.heard) / HOUR_MS)
    kept = SILENCE_MEMORY_HOURS / (SILENCE_MEMORY_HOURS + passed)
    if device.usual_silence:  # one outage must not hide the next
        passed = min(passed, max(4 * device.usual_silence, 24.0))
    device.usual_silence = max(passed, device.usual_silence * kept)
    device.calm[SILENT] = 1
    device.heard = max(device.heard, reading.received, 1.0)


@inner
def _believe(device: Struct, reading: Struct) -> None:
    device.time, device.clock_hours, device.odd_time = reading.time, reading.hours, np.nan
    device.flags &= ~TIME_SUSPECT


@inner
def duty_cycle(device: Struct) -> float:
    """The share of the time that the device runs. It takes a day of stamps to tell."""
    return min(device.hours_run / device.hours_passed, 1.0) if device.hours_passed >= 23 else np.nan
