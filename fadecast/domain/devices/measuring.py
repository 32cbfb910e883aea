"""Turn a reading that counts into a measurement: its baseline, its average, and whether the level jumped."""

import numpy as np

from fadecast.domain.devices import ring
from fadecast.domain.devices.records import (
    BASELINE_ESTIMATED,
    CLEANED,
    COUNT,
    CURRENT,
    FIRST_AGE,
    LAST_AGE,
    NO_EVENT,
    OUTPUT,
    PER_AMPERE,
    RECALIBRATED,
    REPLACED,
    STEP,
    TEMPERATURE,
    UNDECIDED,
    Array,
    Device,
    Reading,
    Row,
    Spacing,
)
from fadecast.models.light import wear
from fadecast.models.light.wear import inner

BRIGHTEST = 10.0  # times the baseline
DIMMEST_ESTIMATE = 0.05  # of the output from which a baseline is estimated

# A lab reads new devices a few hours apart, then ever more rarely. Gaps of this share of the age are kept apart.
BURN_IN_GAP_SHARE, BURN_IN_GAP_HOURS = 0.25, 2.0

DROP_SIGMAS = 4.0
SETTLING_MEASUREMENTS = 3  # during which new LEDs may fall fast
SETTLING_DROP = 0.3

JUMP_SIGMAS = 6.0  # among readings that are averaged, of which a year may bring half a million
JUMP_READINGS = 3  # that make a jump a step
JUMP_SHARE_OF_DROP = 0.8  # so that a sudden drop is never averaged away
SMALLEST_JUMP = 0.005
SCATTER_MEMORY = 2000  # readings
FEW_READINGS = 20  # the scatter of fewer is itself uncertain, so it takes more to stand out from them

SAME_CURRENT = 1e-6
# A drive creeps when it has risen by this share, and by this many of its largest steps, while the output held.
CREEP, CREEP_STEPS = 0.01, 2.5
CREEP_TO_OUTPUT = 3  # the current has moved this many times as far as the output
# The output follows a change of current of at least this share, to within this share of the change.
DIMMING, DIMMING_TOLERANCE = 0.1, 0.3


@inner
def as_ratio(device: Device, reading: Reading) -> float:
    """The reading's relative output. Milliwatts that have no baseline yet are 1, or 0 if dark."""
    if not np.isnan(reading.relative_output):
        return max(reading.relative_output, 0.0)
    if reading.radiant_power_mw <= 0:
        return 0.0
    return 1.0 if np.isnan(device.baseline_mw) else min(reading.radiant_power_mw / device.baseline_mw, BRIGHTEST)


@inner
def begin_life(device: Device, reading: Reading, p: Array, spacing: Spacing) -> None:
    if device.ring_size:
        device.former_hours, device.former_output = device.hours, device.output
        device.former_age = device.crossed_age if device.crossed_age >= 0 else device.hours - device.life_start_hours
        meter_ran_on = reading.hours >= device.hours
    else:
        meter_ran_on = REPLACED in (reading.event, device.pending_event) and reading.hours > spacing.period
    device.life_start_hours = reading.hours if meter_ran_on else 0.0
    device.hours = reading.hours
    device.life += 1
    device.pending_event, device.path = NO_EVENT, UNDECIDED
    device.ring_size = device.has_own_weights = device.began_with_jump = 0
    device.flags &= ~(BASELINE_ESTIMATED | PER_AMPERE)
    device.baseline_mw = device.first_current = device.output_before_drop = device.crossed_age = np.nan
    device.largest_current_step = 0
    device.filter_before_ring[wear.COUNT] = 0
    ring.refilter(device, p)


@inner
def add_newest(
    device: Device, reading: Reading, p: Array, spacing: Spacing, drop: float, row: Row, state: Array
) -> None:
    """Add the newest reading. Leaves the filter in `state`, and in `row` what was expected and what came.

    `drop` is the smallest fall that is a sudden drop.
    """
    # 1. What was expected, at this reading's stress.
    age = reading.hours - device.life_start_hours
    temperature = np.float64(device.temperature) if np.isnan(reading.temperature_c) else reading.temperature_c
    current = reading.current_ma if reading.current_ma > 0 else np.float64(device.current)
    if _drive_moves_output(device, as_ratio(device, reading), current):
        device.flags |= PER_AMPERE
        ring.refilter(device, p)
    ring.filter_now(device, p, state)
    expected, row.expected_low, row.expected_high = wear.predict(p, state, age, temperature, current)
    row.expected = np.nan if row.new_life else expected

    # 2. What came.
    stepped = device.ring_size > 0 and (_is_step(reading.event) or _is_step(device.pending_event))
    if _lacks_baseline(device, reading):
        in_mid_life = device.ring_size > 0 or age > spacing.merge
        device.baseline_mw = reading.radiant_power_mw / (max(expected, DIMMEST_ESTIMATE) if in_mid_life else 1.0)
        if in_mid_life:
            device.flags |= BASELINE_ESTIMATED
            stepped = True
    measured = as_ratio(device, reading)
    row.own_age, row.own_temperature, row.own_current = age, temperature, current
    row.own_output = ring.wear_output(device, measured, current)

    # 3. How the two differ.
    merge_hours = min(spacing.merge, max(age * BURN_IN_GAP_SHARE, BURN_IN_GAP_HOURS))
    close = device.ring_size > 0 and reading.hours - device.hours < merge_hours
    jumped = close and not stepped and _jumps(device, measured, drop)
    row.close, row.stepped = close, stepped
    _judge_drop(device, p, state, row, expected, jumped, drop)

    # 4. Into the ring, as a measurement of its own or as part of the last.
    if jumped and _ends_glitch(device, measured, drop):
        device.ring_size -= 1
        device.began_with_jump, jumped = 0, False
        ring.refilter(device, p)
        ring.filter_now(device, p, state)
    last = device.ring_size - 1
    row.opened = not close or stepped or jumped or age - device.ring[last, FIRST_AGE] >= spacing.period
    if row.opened:
        ring.copy_filter(state, device.filter_before_last)
        last = ring.insert(device, p, last + 1, (age, measured, temperature, current), state)
        device.ring[last, STEP], device.began_with_jump = stepped, jumped
    else:
        ring.average(device, last, (age, measured, temperature, current))
        if device.began_with_jump and device.ring[last, COUNT] >= JUMP_READINGS:
            device.ring[last, STEP], device.began_with_jump = 1, 0
    ring.filter_now(device, p, state)

    device.hours, device.output, device.stamp = reading.hours, measured, reading.time
    device.temperature, device.current, device.pending_event = temperature, current, NO_EVENT


@inner
def add_late(device: Device, reading: Reading, p: Array, spacing: Spacing, row: Row, state: Array) -> None:
    """Put a reading between the measurements, or into the one that it is close to."""
    entries, age, measured = device.ring, reading.hours - device.life_start_hours, as_ratio(device, reading)
    after = ring.place_of(device, age)
    before = max(after - 1, 0)
    temperature = np.float64(entries[before, TEMPERATURE]) if np.isnan(reading.temperature_c) else reading.temperature_c
    current = reading.current_ma if reading.current_ma > 0 else np.float64(entries[before, CURRENT])
    measurement, stepped = (age, measured, temperature, current), _is_step(reading.event)

    joins_before = age - entries[before, LAST_AGE] < spacing.merge and age - entries[before, FIRST_AGE] < spacing.period
    joins_after = entries[after, FIRST_AGE] - age < spacing.merge and entries[after, LAST_AGE] - age < spacing.period
    if after and joins_before and not stepped:
        ring.average(device, before, measurement)
    elif joins_after and not stepped:
        ring.average(device, after, measurement)
    else:
        entries[ring.insert(device, p, after, measurement, state), STEP] = stepped
    ring.refilter(device, p)
    ring.filter_now(device, p, state)

    row.own_age, row.own_temperature, row.own_current = age, temperature, current
    row.own_output = ring.wear_output(device, measured, current)
    row.opened = row.close = row.dropped = row.recovered = 0
    row.stepped, row.expected = stepped, np.nan


@inner
def _is_step(event: int) -> bool:
    return event in (RECALIBRATED, CLEANED)


@inner
def _lacks_baseline(device: Device, reading: Reading) -> bool:
    return np.isnan(reading.relative_output) and np.isnan(device.baseline_mw) and reading.radiant_power_mw > 0


@inner
def _judge_drop(device: Device, p: Array, state: Array, row: Row, expected: float, jumped: bool, drop: float) -> None:
    """Set whether the row's reading is a sudden drop, and whether it recovers from one."""
    output, previous = row.own_output, ring.wear_output(device, device.output, np.float64(device.current))
    row.dropped = jumped and output < (1 - drop) * previous
    stands_alone = jumped or not row.close
    if device.ring_size and stands_alone and not (row.stepped or row.dropped):
        least = drop if state[wear.COUNT] >= SETTLING_MEASUREMENTS else max(drop, SETTLING_DROP)
        if output < (1 - least) * min(expected, previous * (1 + drop / 2)):
            sigmas = wear.surprise(p, state, row.own_age, output, row.own_temperature, row.own_current)
            row.dropped = sigmas < -DROP_SIGMAS
    row.recovered = row.stepped > 0 or output > device.output_before_drop * (1 - drop / 2)
    if row.dropped and np.isnan(device.output_before_drop):
        device.output_before_drop = min(expected, previous)


@inner
def _jumps(device: Device, measured: float, drop: float) -> bool:
    """Whether a reading is too far from its measurement's mean to be averaged in. Learns their scatter if not."""
    departure = measured - device.mean_output
    noise = JUMP_SIGMAS * np.sqrt(device.scatter * (1 + FEW_READINGS / max(device.scatter_count, 1)))
    least = JUMP_SHARE_OF_DROP * drop * device.mean_output if device.scatter_count >= JUMP_READINGS else SETTLING_DROP
    if abs(departure) > max(noise, least, SMALLEST_JUMP):
        return True
    device.scatter_count = min(device.scatter_count + 1, SCATTER_MEMORY)
    device.scatter += (departure**2 - device.scatter) / device.scatter_count
    return False


@inner
def _ends_glitch(device: Device, measured: float, drop: float) -> bool:
    """Whether a reading jumps back to the level from which the last measurement had only just jumped away."""
    if not device.began_with_jump or device.ring_size < 2:
        return False
    return abs(measured / device.ring[device.ring_size - 2, OUTPUT] - 1) < JUMP_SHARE_OF_DROP * drop


@inner
def _drive_moves_output(device: Device, measured: float, current: float) -> bool:
    """Whether this reading is the first to show that output must be judged per ampere.

    Either the current creeps up while the output holds, or the output follows a change of current. A stress test, whose
    current rises in a few large steps while its output falls, is neither.
    """
    if np.isnan(device.first_current):
        device.first_current = current
        return False
    change = current / device.current - 1
    if device.flags & PER_AMPERE or not abs(change) > SAME_CURRENT:
        return False
    step = abs(current - device.current) / device.first_current
    device.largest_current_step = max(device.largest_current_step, step)
    rise = current / device.first_current - 1
    creeps = rise > max(CREEP, CREEP_STEPS * device.largest_current_step)
    output_holds = abs(measured / device.ring[0, OUTPUT] - 1) < rise / CREEP_TO_OUTPUT
    output_follows = abs(measured / device.output - 1 - change) < DIMMING_TOLERANCE * abs(change)
    return (creeps and output_holds) or (abs(change) > DIMMING and output_follows)
