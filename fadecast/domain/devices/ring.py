"""A device's recent measurements, and the wear filter that follows them.

The filter is stored as it stood before the ring's first measurement, and is run over the ring from there. So the last
measurement can go on averaging, and a late one can be put in its place. Whoever changes what that run reads, other than
in the last measurement, must call `note_edit`.
"""

import numpy as np

from fadecast.domain.devices.records import (
    AGE,
    COUNT,
    CURRENT,
    FIRST_AGE,
    LAST_AGE,
    NOT_WEAR,
    OUTPUT,
    PASSED_OVER,
    PER_AMPERE,
    RING_COLUMNS,
    RING_SIZE,
    STEP,
    TEMPERATURE,
    Array,
    Device,
)
from fadecast.models.light import wear
from fadecast.models.light.wear import inner

SMALLEST_STEP = 1e-6  # a step's ratio is never 0, which stands for no step

# A reading's age, output, temperature and current.
Measurement = tuple[float, float, float, float]


@inner
def copy_filter(source: Array, target: Array) -> None:
    for index in range(wear.STATE_SIZE):
        target[index] = source[index]


@inner
def stress_factor(device: Device, temperature: float, current: float) -> float:
    """The output at this stress, as a share of the output at the life's first, as far as the device has shown."""
    factor = 1.0
    if device.flags & PER_AMPERE and current > 0:
        factor = current / device.first_current
        if device.excess_power:
            factor *= factor**device.excess_power
    if device.heat_effect and not np.isnan(temperature - device.first_temperature):
        factor *= np.exp(device.heat_effect * (temperature - device.first_temperature))
    return factor


@inner
def wear_output(device: Device, index: int) -> float:
    """A measurement's output with fouling, heat and dimming taken out, so that it shows wear alone."""
    measurement = device.ring[index]
    factor = stress_factor(device, np.float64(measurement[TEMPERATURE]), np.float64(measurement[CURRENT]))
    return measurement[OUTPUT] / (factor * (1 - measurement[NOT_WEAR]))


@inner
def newest_output(device: Device) -> float:
    """The newest reading with heat and dimming taken out, and fouling still in."""
    return device.output / stress_factor(device, np.float64(device.temperature), np.float64(device.current))


@inner
def place_of(device: Device, age: float) -> int:
    """The first measurement that ends at this age or later, or else the last."""
    place = 0
    while place < device.ring_size - 1 and device.ring[place, LAST_AGE] < age:
        place += 1
    return place


@inner
def _observe(device: Device, p: Array, state: Array, index: int) -> None:
    """Give the filter one of the ring's measurements."""
    ring = device.ring
    temperature, current = np.float64(ring[index, TEMPERATURE]), np.float64(ring[index, CURRENT])
    age, output = np.float64(ring[index, AGE]), wear_output(device, index)
    if ring[index, STEP]:
        ring[index, STEP] = max(wear.rebase(p, state, age, output, temperature, current), SMALLEST_STEP)
    elif ring[index, PASSED_OVER]:
        wear.advance(p, state, age, temperature, current)
    else:
        wear.observe(p, state, age, output, temperature, current)


@inner
def has_older(device: Device) -> bool:
    """Whether measurements of this life have left the ring."""
    return device.filter_before_ring[wear.COUNT] > 0


@inner
def _round(state: Array) -> None:
    """To the precision in which a filter is kept, so that it does not matter after which measurement that happens."""
    for index in range(wear.STATE_SIZE):
        state[index] = np.float32(state[index])


@inner
def _filter_before(device: Device, p: Array, state: Array, place: int) -> None:
    if has_older(device):
        copy_filter(device.filter_before_ring, state)
    else:  # the ring still holds the whole life
        wear.start(p, state)
        _round(state)
    for index in range(place):
        _observe(device, p, state, index)
        _round(state)


@inner
def filter_before_last(device: Device, p: Array, state: Array) -> None:
    _filter_before(device, p, state, device.ring_size - 1)


@inner
def observe_last(device: Device, p: Array, state: Array) -> None:
    if device.ring_size:
        _observe(device, p, state, device.ring_size - 1)


@inner
def filter_now(device: Device, p: Array, state: Array) -> None:
    """Fill `state` with the filter after every measurement."""
    filter_before_last(device, p, state)
    observe_last(device, p, state)


@inner
def note_edit(device: Device) -> None:
    device.ring_edits += 1
    if device.ring_size:
        device.mean_age = device.ring[device.ring_size - 1, AGE]
        device.mean_output = device.ring[device.ring_size - 1, OUTPUT]


@inner
def forget_older(device: Device) -> None:
    """Go by the ring alone, since the measurements that have left it were wrongly understood."""
    device.path_outdated |= has_older(device)
    device.filter_before_ring[wear.COUNT] = 0
    note_edit(device)


@inner
def insert(device: Device, p: Array, index: int, measurement: Measurement, scratch: Array) -> int:
    """Add a measurement before the one at `index`, and return its place. A full ring lets go of its first."""
    ring, (age, output, temperature, current) = device.ring, measurement
    if device.ring_size == RING_SIZE:
        _filter_before(device, p, scratch, np.int64(1))
        copy_filter(scratch, device.filter_before_ring)
        device.ring_edits += not has_older(device)  # one that was passed over is forgotten, if none came before it
        index -= 1
        for row in range(index):
            for column in range(RING_COLUMNS):
                ring[row, column] = ring[row + 1, column]
    else:
        for row in range(device.ring_size, index, -1):
            for column in range(RING_COLUMNS):
                ring[row, column] = ring[row - 1, column]
        device.ring_size += 1
    ring[index, AGE] = ring[index, FIRST_AGE] = ring[index, LAST_AGE] = age
    ring[index, OUTPUT], ring[index, TEMPERATURE], ring[index, CURRENT] = output, temperature, current
    ring[index, COUNT] = 1
    ring[index, STEP] = ring[index, NOT_WEAR] = ring[index, PASSED_OVER] = 0
    if index == device.ring_size - 1:
        device.mean_age, device.mean_output = age, output
    return index


@inner
def average(device: Device, index: int, measurement: Measurement) -> None:
    """Take one more reading into the measurement at `index`."""
    ring, (age, output, temperature, current) = device.ring, measurement
    ring[index, COUNT] += 1
    share = 1.0 / ring[index, COUNT]
    if index == device.ring_size - 1:  # thousands of readings would stall a mean kept in single precision
        device.mean_age += (age - device.mean_age) * share
        device.mean_output += (output - device.mean_output) * share
        ring[index, AGE], ring[index, OUTPUT] = device.mean_age, device.mean_output
    else:
        ring[index, AGE] += (age - ring[index, AGE]) * share
        ring[index, OUTPUT] += (output - ring[index, OUTPUT]) * share
    for column, stress in ((TEMPERATURE, temperature), (CURRENT, current)):
        mean = ring[index, column]
        if not np.isnan(stress):
            ring[index, column] = stress if np.isnan(mean) else mean + (stress - mean) * share
    ring[index, FIRST_AGE] = min(ring[index, FIRST_AGE], age)
    ring[index, LAST_AGE] = max(ring[index, LAST_AGE], age)


@inner
def write_window(device: Device, window: Array) -> None:
    """Write the ring as the ASM takes it, with the outputs before each step brought to the present level.

    The filter must just have been run, since that works out the steps' ratios.
    """
    ring, scale = device.ring, 1.0
    for row in range(RING_SIZE - 1, -1, -1):
        index = min(row, device.ring_size - 1)
        for column in range(OUTPUT):
            window[row, column] = ring[index, column]
        window[row, OUTPUT] = scale * wear_output(device, index)
        if row == index and ring[index, STEP]:
            scale *= ring[index, STEP]


@inner
def change_model(device: Device, old: Array, new: Array, scratch: Array) -> None:
    if has_older(device):
        copy_filter(device.filter_before_ring, scratch)
        wear.carry_over(old, new, scratch)
        copy_filter(scratch, device.filter_before_ring)
    note_edit(device)
    device.has_own_weights = 0
