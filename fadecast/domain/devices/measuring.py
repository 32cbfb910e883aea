"""Turn a reading that counts into a measurement: its baseline, its average, and whether the level jumped."""

import numpy as np

from fadecast.domain.devices import ring
from fadecast.domain.devices import stamps as clock
from fadecast.domain.devices.records import (
    BASELINE_ESTIMATED,
    CLEANED,
    COUNT,
    CURRENT,
    FIRST_AGE,
    LAST_AGE,
    OUTPUT,
    PER_AMPERE,
    RECALIBRATED,
    REPLACED,
    STEP,
    TEMPERATURE,
    Array,
    Struct,
)
from fadecast.models.light import wear
from fadecast.models.light.wear import inner

DROP_SIGMAS = 4.0
JUMP_SIGMAS = 6.0  # among readings that are averaged, of which a year may bring half a million
JUMP_READINGS = 3  # that make a jump a step
BURN_IN_GAP_HOURS = 2.0
SETTLING = 3  # measurements, during which new LEDs may fall fast
SETTLING_DROP = 0.3


@inner
def as_ratio(device: Struct, reading: Struct) -> float:
    """The reading's relative output. Milliwatts that have no baseline yet are 1, or 0 if dark."""
    if not np.isnan(reading.ratio):
        return max(reading.ratio, 0.0)
    if reading.milliwatts <= 0:
        return 0.0
    return 1.0 if np.isnan(device.baseline) else min(reading.milliwatts / device.baseline, 10.0)


@inner
def begin_life(device: Struct, reading: Struct, p: Array, model: Struct) -> None:
    if device.size:
        device.former_hours, device.former_output = device.hours, device.output
        device.former_age = device.crossed_age if device.crossed_age >= 0 else device.hours - device.origin
        meter_ran_on = reading.hours >= device.hours
    else:
        meter_ran_on = REPLACED in (reading.event, device.pending) and reading.hours > model.period
    device.origin = reading.hours if meter_ran_on else 0.0
    device.hours = reading.hours
    device.life += 1
    device.size = device.opening = device.pending = device.adapted = device.jumped = 0
    device.flags &= ~(BASELINE_ESTIMATED | PER_AMPERE)
    device.baseline = device.first_current = device.undropped = device.crossed_age = np.nan
    device.current_step = 0
    device.anchor[wear.COUNT] = 0
    ring.refold(device, p)


@inner
def extend(device: Struct, reading: Struct, p: Array, model: Struct, drop: float, row: Struct, state: Array) -> None:
    """Add the newest reading. Leaves the filter in `state`, and in `row` what was expected and what came."""
    age = reading.hours - device.origin
    temperature = np.float64(device.temperature) if np.isnan(reading.temperature) else reading.temperature
    current = reading.current if reading.current > 0 else np.float64(device.current)
    announced = reading.event in (RECALIBRATED, CLEANED) or device.pending in (RECALIBRATED, CLEANED)
    stepped = announced and device.size > 0
    if _follow_drive(device, as_ratio(device, reading), current):
        ring.refold(device, p)
    ring.present(device, p, state)
    expected, low, high = wear.predict(p, state, age, temperature, current)
    if np.isnan(reading.ratio) and np.isnan(device.baseline) and reading.milliwatts > 0:
        estimated = device.size > 0 or age > model.merge
        device.baseline = reading.milliwatts / (max(expected, 0.05) if estimated else 1.0)
        if estimated:
            device.flags |= BASELINE_ESTIMATED
            stepped = True
    measured = as_ratio(device, reading)
    output = ring.judged(device, measured, current)
    previous = ring.judged(device, device.output, np.float64(device.current))

    # A lab reads new devices a few hours apart, then ever more rarely. Those early points are kept apart.
    close = device.size > 0 and reading.hours - device.hours < min(model.merge, max(age / 4, BURN_IN_GAP_HOURS))
    jumped = close and not stepped and _jumps(device, measured, drop)
    dropped = jumped and output < (1 - drop) * previous
    if device.size and not (stepped or dropped) and (jumped or not close):
        least = drop if state[wear.COUNT] >= SETTLING else max(drop, SETTLING_DROP)
        if output < (1 - least) * min(expected, previous * (1 + drop / 2)):
            dropped = wear.surprise(p, state, age, output, temperature, current) < -DROP_SIGMAS
    row.recovered = stepped or output > device.undropped * (1 - drop / 2)
    if dropped and np.isnan(device.undropped):
        device.undropped = min(expected, previous)

    last = device.size - 1
    if jumped and device.jumped and last > 0 and abs(measured / device.ring[last - 1, OUTPUT] - 1) < 0.8 * drop:
        device.size -= 1  # the jump was a glitch
        ring.refold(device, p)
        ring.present(device, p, state)
        jumped, device.jumped, last = False, 0, last - 1
    opened = not close or stepped or jumped or age - device.ring[last, FIRST_AGE] >= model.period
    if opened:
        ring.copy(state, device.settled)
        last = ring.insert(device, p, last + 1, (age, measured, temperature, current), state)
        device.ring[last, STEP], device.jumped = stepped, jumped
    else:
        ring.average(device, last, age, measured, temperature, current)
        if device.jumped and device.ring[last, COUNT] >= JUMP_READINGS:
            device.ring[last, STEP], device.jumped = 1, 0
    ring.present(device, p, state)

    device.hours, device.output, device.stamp = reading.hours, measured, reading.time
    device.temperature, device.current, device.pending = temperature, current, 0
    row.own_age, row.own_output, row.own_temperature, row.own_current = age, output, temperature, current
    row.opened, row.close, row.stepped, row.dropped = opened, close, stepped, dropped
    row.expected, row.expected_low, row.expected_high = np.nan if row.renewed else expected, low, high


@inner
def _jumps(device: Struct, measured: float, drop: float) -> bool:
    """Whether a reading is too far from its measurement's mean to be averaged in. Learns their scatter if not."""
    departure = measured - device.mean_output
    # The scatter of a few readings is itself uncertain, so it takes more to stand out from them.
    noise = JUMP_SIGMAS * np.sqrt(device.scatter * (1 + 20 / max(device.scatter_count, 1)))
    least = 0.8 * drop * device.mean_output if device.scatter_count >= JUMP_READINGS else SETTLING_DROP
    if abs(departure) > max(noise, least, 0.005):
        return True
    device.scatter_count = min(device.scatter_count + 1, 2000)
    device.scatter += (departure**2 - device.scatter) / device.scatter_count
    return False


@inner
def _follow_drive(device: Struct, measured: float, current: float) -> bool:
    """Begin to judge output per ampere once the drive is seen to move it. Returns whether that begins now.

    Either the current creeps up while the output holds, or the output follows a change of current. A stress test, whose
    current rises in a few large steps while its output falls, is neither.
    """
    if np.isnan(device.first_current):
        device.first_current = current
        return False
    change = current / device.current - 1
    if device.flags & PER_AMPERE or not abs(change) > 1e-6:
        return False
    device.current_step = max(device.current_step, abs(current - device.current) / device.first_current)
    rise = current / device.first_current - 1
    held_up = rise > max(0.01, 2.5 * device.current_step) and abs(measured / device.ring[0, OUTPUT] - 1) < rise / 3
    followed = abs(change) > 0.1 and abs(measured / device.output - 1 - change) < 0.3 * abs(change)
    if held_up or followed:
        device.flags |= PER_AMPERE
    return held_up or followed


@inner
def place_late(device: Struct, reading: Struct, p: Array, model: Struct, row: Struct, state: Array) -> None:
    """Put a reading between the measurements, or into the one that it is close to."""
    entries, age, measured = device.ring, reading.hours - device.origin, as_ratio(device, reading)
    after = 0
    while after < device.size - 1 and entries[after, LAST_AGE] < age:
        after += 1
    beside = max(after - 1, 0)
    temperature = np.float64(entries[beside, TEMPERATURE]) if np.isnan(reading.temperature) else reading.temperature
    current = reading.current if reading.current > 0 else np.float64(entries[beside, CURRENT])
    stepped = reading.event in (RECALIBRATED, CLEANED)
    joins = -1
    if entries[after, FIRST_AGE] - age < model.merge and entries[after, LAST_AGE] - age < model.period:
        joins = after
    if after and age - entries[beside, LAST_AGE] < model.merge and age - entries[beside, FIRST_AGE] < model.period:
        joins = beside
    if joins >= 0 and not stepped:
        ring.average(device, joins, age, measured, temperature, current)
    else:
        entries[ring.insert(device, p, after, (age, measured, temperature, current), state), STEP] = stepped
    ring.refold(device, p)
    ring.present(device, p, state)
    row.own_age, row.own_output = age, ring.judged(device, measured, current)
    row.own_temperature, row.own_current = temperature, current
    row.opened = row.close = row.dropped = row.recovered = 0
    row.stepped, row.expected = stepped, np.nan


@inner
def describe(device: Struct, slot: int, model: int, threshold: float, row: Struct) -> None:
    """Copy what later passes need of the device, which may have moved on by then."""
    device.forecasts += 1
    row.slot, row.model, row.threshold, row.number = slot, model, threshold, device.forecasts
    row.part, row.site, row.life, row.flags = device.part, device.site, device.life, device.flags
    row.hours, row.age, row.stamp = device.hours, device.hours - device.origin, device.stamp
    row.measured = ring.judged(device, device.output, np.float64(device.current))
    if row.measured >= threshold:
        device.crossed_age = np.nan
    elif np.isnan(device.crossed_age):
        device.crossed_age = row.age
    row.duty = clock.duty_cycle(device)
    row.time = device.time + max(device.hours - device.clock_hours, 0.0) / row.duty * clock.HOUR_MS
