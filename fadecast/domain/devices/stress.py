"""The temperature and current to go by: for this reading, and for the rest of the device's life."""

import numpy as np

from fadecast.domain.devices import ring
from fadecast.domain.devices.records import (
    COUNT,
    CURRENT,
    PER_AMPERE,
    SIDE_VALUE_LOST,
    SIDE_VALUE_SUSPECT,
    TEMPERATURE,
    Device,
    Reading,
)
from fadecast.models.light.wear import inner

# A value this far from all recent ones counts only when one of the next few readings has it too.
CONFIRMING_READINGS = 3
ODD_KELVIN = 15.0
ODD_CURRENT_RATIO = 1.5
ODD_CURRENT_RATIO_PER_AMPERE = 1.1  # where the current rescales the output, a smaller error would pass for wear
FOLLOWS_WITHIN = 0.3  # of a change of current, for the output to bear it out

USUAL_MEMORY_HOURS = 8766.0  # a year, for the seasons
# Stress that differs by this much, between this share of the measurements, is no set point.
WANDER_KELVIN, WANDER_CURRENT, WANDER_SHARE = 0.2, 0.01, 0.4


@inner
def believed(device: Device, reading: Reading, output: float) -> tuple[float, float]:
    """The newest reading's temperature and current. One that is absent or odd is taken to be as before."""
    temperature = reading.temperature_c
    current = reading.current_ma if reading.current_ma > 0 else np.nan
    odd_temperature, odd_current = _is_odd_temperature(device, temperature), _is_odd_current(device, current, output)
    temperature_confirmed = abs(temperature - device.unconfirmed_temperature) < ODD_KELVIN
    current_confirmed = abs(current / device.unconfirmed_current - 1) < ODD_CURRENT_RATIO_PER_AMPERE - 1
    if odd_temperature and temperature_confirmed and not device.readings_since_odd:
        _confirm(device, np.int64(TEMPERATURE), temperature)
    if odd_current and current_confirmed and not device.readings_since_odd:
        _confirm(device, np.int64(CURRENT), current)

    doubts_temperature = odd_temperature and not temperature_confirmed
    doubts_current = odd_current and not current_confirmed
    device.readings_since_odd = min(device.readings_since_odd + 1, CONFIRMING_READINGS)
    if doubts_temperature or doubts_current or device.readings_since_odd == CONFIRMING_READINGS:
        device.unconfirmed_temperature = temperature if doubts_temperature else np.nan
        device.unconfirmed_current = current if doubts_current else np.nan
        device.readings_since_odd = 0
    device.flags &= ~SIDE_VALUE_SUSPECT
    if doubts_temperature or doubts_current or reading.doubts & SIDE_VALUE_LOST:
        device.flags |= SIDE_VALUE_SUSPECT
    if doubts_temperature or np.isnan(temperature):
        temperature = np.float64(device.temperature)
    if doubts_current or np.isnan(current):
        current = np.float64(device.current)
    return temperature, current


@inner
def follow_usual(device: Device, hours_run: float, temperature: float, current: float) -> None:
    """Keep the mean stress of about the last year."""
    device.usual_hours = min(device.usual_hours + hours_run, USUAL_MEMORY_HOURS)
    share = min(hours_run / device.usual_hours, 1.0) if device.usual_hours else 1.0
    device.usual_temperature = _moved(device.usual_temperature, temperature, share)
    device.usual_current = _moved(device.usual_current, current, share)


@inner
def _moved(mean: float, value: float, share: float) -> float:
    return value if np.isnan(mean) else mean + share * (value - mean)


@inner
def for_life(device: Device) -> tuple[float, float]:
    """The stress to expect from now on: the usual one where it wanders, and NaN where the last is a set point."""
    entries, size = device.ring, device.ring_size
    temperature_changes = current_changes = 0
    for index in range(1, size):
        before, after = entries[index - 1], entries[index]
        temperature_changes += abs(after[TEMPERATURE] - before[TEMPERATURE]) > WANDER_KELVIN
        current_changes += abs(after[CURRENT] - before[CURRENT]) > WANDER_CURRENT * after[CURRENT]
    # A measurement that is still averaging may have seen only the night, or only the day.
    least = -1.0 if size > 1 and entries[size - 2, COUNT] > 1 else max(WANDER_SHARE * size, 2.0)
    drive_creeps = device.flags & PER_AMPERE and device.largest_current_step < ODD_CURRENT_RATIO_PER_AMPERE - 1
    return (
        device.usual_temperature if temperature_changes > least else np.nan,
        device.usual_current if current_changes > least and not drive_creeps else np.nan,
    )


@inner
def unseen_seasons(device: Device) -> float:
    """The deviation, in kelvin, of the year's mean temperature from that of the part of it that has been seen."""
    if np.isnan(for_life(device)[0]):
        return 0.0
    squares = (device.first_temperature - device.usual_temperature) ** 2
    for index in range(device.ring_size):
        squares += (device.ring[index, TEMPERATURE] - device.usual_temperature) ** 2
    swing = np.sqrt(squares / (device.ring_size + 1))
    # The seasons not yet seen may lie a whole swing to one side of those that were.
    return 2 * swing * (1 - device.usual_hours / USUAL_MEMORY_HOURS) if swing > 0 else 0.0


@inner
def _is_odd_temperature(device: Device, temperature: float) -> bool:
    if not (device.ring_size and abs(temperature - device.temperature) > ODD_KELVIN):
        return False
    for index in range(device.ring_size):  # noqa: SIM110
        if abs(temperature - device.ring[index, TEMPERATURE]) <= ODD_KELVIN:
            return False
    return True


@inner
def _is_odd_current(device: Device, current: float, output: float) -> bool:
    ratio = current / device.current
    most = ODD_CURRENT_RATIO_PER_AMPERE if device.flags & PER_AMPERE else ODD_CURRENT_RATIO
    if not (device.ring_size and max(ratio, 1 / ratio) > most):
        return False
    return not abs(output / device.output - ratio) < FOLLOWS_WITHIN * abs(ratio - 1)


@inner
def _confirm(device: Device, column: int, value: float) -> None:
    """The last reading was right after all. If only one came before it, that one was wrong."""
    only_first_differs = device.readings_seen == 2 and device.ring_size <= 2
    for index in range(0 if only_first_differs else device.ring_size - 1, device.ring_size):
        if only_first_differs or device.ring[index, COUNT] == 1:
            device.ring[index, column] = value
    if only_first_differs and column == TEMPERATURE:
        device.first_temperature = device.temperature = device.usual_temperature = value
    if only_first_differs and column == CURRENT:
        device.first_current = device.current = device.usual_current = value
    ring.note_edit(device)
