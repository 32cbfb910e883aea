"""A device's recent measurements, and the filter that follows them.

The filter is stored twice: as `anchor`, before the ring's first measurement, and as `settled`, before its last. So the
last measurement can go on averaging, and a late one can be put in its place and the ring folded again.
"""

import numpy as np

from fadecast.domain.devices.records import (
    AGE,
    COUNT,
    CURRENT,
    FIRST_AGE,
    LAST_AGE,
    OUTPUT,
    PER_AMPERE,
    RING_SIZE,
    STEP,
    TEMPERATURE,
    Array,
    Struct,
)
from fadecast.models.light import wear
from fadecast.models.light.wear import inner


@inner
def copy(source: Array, target: Array) -> None:
    for index in range(wear.STATE_SIZE):
        target[index] = source[index]


@inner
def judged(device: Struct, output: float, current: float) -> float:
    """The output that shows wear: as measured, or at the first current where the drive moves the output."""
    if device.flags & PER_AMPERE and current > 0:
        return output * device.first_current / current
    return output


@inner
def _fold(device: Struct, p: Array, state: Array, index: int) -> None:
    ring = device.ring
    temperature, current = np.float64(ring[index, TEMPERATURE]), np.float64(ring[index, CURRENT])
    output = judged(device, np.float64(ring[index, OUTPUT]), current)
    age = np.float64(ring[index, AGE])
    if ring[index, STEP]:
        ring[index, STEP] = max(wear.rebase(p, state, age, output, temperature, current), 1e-6)
    else:
        wear.observe(p, state, age, output, temperature, current)


@inner
def _anchored(device: Struct, p: Array, state: Array) -> None:
    if device.anchor[wear.COUNT]:
        copy(device.anchor, state)
    else:  # the ring still holds the whole life
        wear.start(p, state)


@inner
def present(device: Struct, p: Array, state: Array) -> None:
    """Fill `state` with the filter after every measurement."""
    copy(device.settled, state)
    if device.size:
        _fold(device, p, state, device.size - 1)


@inner
def refold(device: Struct, p: Array) -> None:
    """Bring `settled` and the running means up to date, after any change but to the last measurement."""
    settled = device.settled[:]  # as a plain array, or the filter would be compiled once more for a record's field
    _anchored(device, p, settled)
    for index in range(device.size - 1):
        _fold(device, p, settled, index)
    if device.size:
        device.mean_age = device.ring[device.size - 1, AGE]
        device.mean_output = device.ring[device.size - 1, OUTPUT]


@inner
def insert(device: Struct, p: Array, index: int, measurement: tuple[float, ...], scratch: Array) -> int:
    """Add a measurement before the one at `index`, and return its place. A full ring gives its first to the anchor."""
    ring, (age, output, temperature, current) = device.ring, measurement
    if device.size == RING_SIZE:
        _anchored(device, p, scratch)
        _fold(device, p, scratch, np.int64(0))
        copy(scratch, device.anchor)
        index -= 1
        for row in range(index):
            for column in range(8):
                ring[row, column] = ring[row + 1, column]
    else:
        for row in range(device.size, index, -1):
            for column in range(8):
                ring[row, column] = ring[row - 1, column]
        device.size += 1
    ring[index, AGE] = ring[index, FIRST_AGE] = ring[index, LAST_AGE] = age
    ring[index, OUTPUT], ring[index, TEMPERATURE], ring[index, CURRENT] = output, temperature, current
    ring[index, COUNT], ring[index, STEP] = 1, 0
    if index == device.size - 1:
        device.mean_age, device.mean_output = age, output
    return index


@inner
def average(device: Struct, index: int, age: float, output: float, temperature: float, current: float) -> None:
    """Take one more reading into the measurement at `index`."""
    ring = device.ring
    ring[index, COUNT] += 1
    share = 1.0 / ring[index, COUNT]
    if index == device.size - 1:  # thousands of readings would stall a mean kept in single precision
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
def window(device: Struct, target: Array) -> None:
    """Write the ring as the ASM takes it, with the outputs before each step brought to the present level."""
    ring, scale = device.ring, 1.0
    for row in range(RING_SIZE - 1, -1, -1):
        index = min(row, device.size - 1)
        for column in (AGE, TEMPERATURE, CURRENT):
            target[row, column] = ring[index, column]
        target[row, OUTPUT] = scale * judged(device, np.float64(ring[index, OUTPUT]), target[row, CURRENT])
        if row == index and ring[index, STEP]:
            scale *= ring[index, STEP]


@inner
def change_model(device: Struct, old: Array, new: Array) -> None:
    if device.anchor[wear.COUNT]:
        copy(device.anchor, device.settled)
        wear.carry_over(old, new, device.settled[:])
        copy(device.settled, device.anchor)
    refold(device, new)
    device.adapted = 0
