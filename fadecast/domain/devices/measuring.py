"""Turn a reading that counts into a measurement: what of it is wear, its average, and whether the level jumped."""

import numpy as np

from fadecast.domain.devices import baseline, filter_cache, fouling, reversible, ring, stress
from fadecast.domain.devices.baseline import as_ratio
from fadecast.domain.devices.records import (
    AGE,
    BASELINE_ESTIMATED,
    BASELINE_SUSPECT,
    CHANGE_HOURS,
    CLEANED,
    COUNT,
    CURRENT,
    FIRST_AGE,
    LAST_AGE,
    NO_EVENT,
    NOT_WEAR,
    OUTPUT,
    PASSED_OVER,
    PER_AMPERE,
    RECALIBRATED,
    REPLACED,
    STEP,
    TEMPERATURE,
    UNDECIDED,
    Array,
    CachedFilter,
    Device,
    Reading,
    Row,
    Spacing,
)
from fadecast.models.light import wear
from fadecast.models.light.wear import inner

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
READINGS_COUNTED = 9


@inner
def begin_life(device: Device, reading: Reading, spacing: Spacing) -> None:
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
    device.readings_seen = device.baseline_stated = device.path_outdated = 0
    device.flags &= ~(BASELINE_ESTIMATED | BASELINE_SUSPECT | PER_AMPERE)
    device.baseline = device.first_temperature = device.first_current = np.nan
    device.output_before_drop = device.crossed_age = np.nan
    device.largest_current_step = 0
    if reading.hours < device.meter_offset:
        device.meter_offset = 0
    fouling.begin_life(device)
    device.filter_before_ring[wear.COUNT] = 0
    ring.note_edit(device)


@inner
def add_newest(
    device: Device,
    cached: CachedFilter,
    reading: Reading,
    p: Array,
    spacing: Spacing,
    drop: float,
    row: Row,
    state: Array,
) -> None:
    """Add the newest reading, and leave in `row` what was expected and what came.

    `drop` is the smallest fall that is a sudden drop. `state` is room for one filter.
    """
    # 1. What the reading says of the sensor, the stress and the window.
    age, last_age = reading.hours - device.life_start_hours, device.hours - device.life_start_hours
    stepped = baseline.settle(device, reading, p, spacing, state)
    measured = as_ratio(device, reading)
    temperature, current = stress.believed(device, reading, measured)
    stress.follow_usual(device, age - last_age, temperature, current)
    reversible.learn(device, age - last_age, measured, temperature, current)
    unstressed = measured / ring.stress_factor(device, temperature, current)
    cleaned, level_changed = _follow_window(device, reading, spacing, unstressed)
    stepped |= level_changed

    # 2. What the filter expected, and what came.
    filter_cache.filter_now(cached, device, p, state)
    expected, low, high = wear.predict(p, state, age, temperature, current)
    row.expected, row.expected_low, row.expected_high = np.nan if row.new_life else expected, low, high
    fouled = fouling.share_lost(device, age, last_age, unstressed, low, high)
    row.own_age, row.own_temperature, row.own_current = age, temperature, current
    row.own_output = unstressed / (1 - fouled)

    # 3. How the two differ.
    merge_hours = min(spacing.merge, max(age * BURN_IN_GAP_SHARE, BURN_IN_GAP_HOURS))
    close = device.ring_size > 0 and reading.hours - device.hours < merge_hours
    doubted = device.readings_seen == 1 and (baseline.awaits_third_reading(device) or device.ring[0, NOT_WEAR] != 0)
    stands_apart = stepped or cleaned or doubted
    jumped = close and not stands_apart and _jumps(device, row.own_output, drop)
    row.close, row.stepped = close, stepped
    _judge_drop(device, p, state, row, expected, jumped, drop)

    # 4. Into the ring, as a measurement of its own or as part of the last.
    if jumped and _ends_glitch(device, row.own_output, drop):
        device.ring_size -= 1
        device.began_with_jump, jumped = 0, False
        ring.note_edit(device)
        filter_cache.filter_now(cached, device, p, state)
    last = device.ring_size - 1
    row.opened = not close or stands_apart or jumped or age - device.ring[last, FIRST_AGE] >= spacing.period
    if row.opened:
        filter_cache.keep(cached, device, state)
        last = ring.insert(device, p, last + 1, (age, measured, temperature, current), state)
        device.ring[last, STEP], device.began_with_jump = stepped, jumped
    else:
        ring.average(device, last, (age, measured, temperature, current))
        if device.began_with_jump and device.ring[last, COUNT] >= JUMP_READINGS:
            device.ring[last, STEP], device.began_with_jump = 1, 0
    fouling.mark_last(device, fouled, row.own_output < low - fouling.SLIGHT)

    device.hours, device.output, device.stamp = reading.hours, measured, reading.time
    device.temperature, device.current, device.pending_event = temperature, current, NO_EVENT
    device.readings_seen = min(device.readings_seen + 1, READINGS_COUNTED)


@inner
def add_late(device: Device, reading: Reading, p: Array, spacing: Spacing, row: Row, scratch: Array) -> None:
    """Put a reading between the measurements, or into the one that it is close to."""
    entries, age, measured = device.ring, reading.hours - device.life_start_hours, as_ratio(device, reading)
    after = ring.place_of(device, age)
    before = max(after - 1, 0)
    temperature = np.float64(entries[before, TEMPERATURE]) if np.isnan(reading.temperature_c) else reading.temperature_c
    current = reading.current_ma if reading.current_ma > 0 else np.float64(entries[before, CURRENT])
    measurement, stepped = (age, measured, temperature, current), reading.event == RECALIBRATED

    joins_before = age - entries[before, LAST_AGE] < spacing.merge and age - entries[before, FIRST_AGE] < spacing.period
    joins_after = entries[after, FIRST_AGE] - age < spacing.merge and entries[after, LAST_AGE] - age < spacing.period
    if after and joins_before and not stepped:
        ring.average(device, before, measurement)
    elif joins_after and not stepped:
        ring.average(device, after, measurement)
    else:
        share = (entries[before, NOT_WEAR] + entries[after, NOT_WEAR]) / 2 if device.fouling_rate else 0.0
        added = entries[ring.insert(device, p, after, measurement, scratch)]
        added[STEP], added[NOT_WEAR], added[PASSED_OVER] = stepped, share, share > fouling.SLIGHT
    ring.note_edit(device)

    row.own_age, row.own_temperature, row.own_current = age, temperature, current
    row.own_output = measured / ring.stress_factor(device, temperature, current)
    row.opened = row.close = row.dropped = row.recovered = 0
    row.stepped, row.expected = stepped, np.nan


@inner
def correct(device: Device, reading: Reading, drop: float, row: Row) -> None:
    """Put a reading in place of the one at the same hours: a measurement of its own, or else the newest reading."""
    age = reading.hours - device.life_start_hours
    index = ring.place_of(device, np.float32(age))
    entry = device.ring[index]
    is_first = index == 0 and not ring.has_older(device)
    gave_baseline = is_first and not (device.baseline_stated or device.flags & BASELINE_ESTIMATED)
    if gave_baseline and np.isnan(reading.relative_output) and reading.radiant_power_mw > 0:
        baseline.rescale(device, reading.radiant_power_mw)
        device.flags &= ~BASELINE_SUSPECT
    measured, is_newest = as_ratio(device, reading), reading.hours == device.hours
    entry[OUTPUT] = measured if entry[COUNT] == 1 else entry[OUTPUT] + (measured - device.output) / entry[COUNT]
    if is_first:
        entry[NOT_WEAR] = 0
    if entry[AGE] == device.cleaned_age:
        device.clean_output = measured
    if entry[COUNT] == 1 and not np.isnan(reading.temperature_c):
        entry[TEMPERATURE] = reading.temperature_c
    if entry[COUNT] == 1 and reading.current_ma > 0:
        entry[CURRENT] = reading.current_ma
    if is_newest:
        device.output, device.rise_from, device.last_change[CHANGE_HOURS] = measured, np.nan, 0
    if is_newest and entry[COUNT] == 1:
        device.temperature, device.current = entry[TEMPERATURE], entry[CURRENT]
    ring.note_edit(device)

    row.own_age, row.own_temperature, row.own_current = age, entry[TEMPERATURE], entry[CURRENT]
    row.own_output = measured * ring.wear_output(device, index) / entry[OUTPUT] if entry[OUTPUT] else 0.0
    row.opened = row.close = row.dropped = row.stepped = 0
    row.expected = np.nan
    row.recovered = ring.newest_output(device) > device.output_before_drop * (1 - drop / 2)


@inner
def _follow_window(device: Device, reading: Reading, spacing: Spacing, output: float) -> tuple[bool, bool]:
    """Whether the window may just have been cleaned, and whether the level changed in a way that is not wear."""
    age, last_age = reading.hours - device.life_start_hours, device.hours - device.life_start_hours
    if not device.ring_size or np.isnan(device.cleaned_age):
        device.cleaned_age = age
        device.clean_output = output if age <= spacing.merge else np.nan
    if not device.ring_size:
        return False, False
    last_output = ring.newest_output(device)
    if RECALIBRATED in (reading.event, device.pending_event):
        device.clean_output *= output / last_output
        device.rise_from = device.output_before_last = np.nan
        return False, True
    if CLEANED in (reading.event, device.pending_event):
        return True, fouling.take_cleaning(device, age, last_age, output, last_output)
    return fouling.watch(device, age, last_age, output, last_output), False


@inner
def _judge_drop(device: Device, p: Array, state: Array, row: Row, expected: float, jumped: bool, drop: float) -> None:
    """Set whether the row's reading is a sudden drop, and whether it recovers from one."""
    output, previous = row.own_output, ring.newest_output(device) / (1 - device.fouling)
    row.dropped = jumped and output < (1 - drop) * previous
    stands_alone = jumped or not row.close
    if device.ring_size and stands_alone and not (row.stepped or row.dropped):
        least = drop if state[wear.COUNT] >= SETTLING_MEASUREMENTS else max(drop, SETTLING_DROP)
        if output < (1 - least) * min(expected, previous * (1 + drop / 2)):
            sigmas = wear.surprise(p, state, row.own_age, output, row.own_temperature, row.own_current)
            row.dropped = sigmas < -DROP_SIGMAS
    if baseline.awaits_third_reading(device) and device.readings_seen == 1:
        row.dropped = False
    row.recovered = row.stepped > 0 or output > device.output_before_drop * (1 - drop / 2)
    if row.dropped and np.isnan(device.output_before_drop):
        device.output_before_drop = min(expected, previous)


@inner
def _jumps(device: Device, output: float, drop: float) -> bool:
    """Whether a reading is too far from its measurement's mean to be averaged in. Learns their scatter if not."""
    mean = ring.wear_output(device, device.ring_size - 1)
    departure = output - mean
    noise = JUMP_SIGMAS * np.sqrt(device.scatter * (1 + FEW_READINGS / max(device.scatter_count, 1)))
    least = JUMP_SHARE_OF_DROP * drop * mean if device.scatter_count >= JUMP_READINGS else SETTLING_DROP
    if abs(departure) > max(noise, least, SMALLEST_JUMP):
        return True
    device.scatter_count = min(device.scatter_count + 1, SCATTER_MEMORY)
    device.scatter += (departure**2 - device.scatter) / device.scatter_count
    return False


@inner
def _ends_glitch(device: Device, output: float, drop: float) -> bool:
    """Whether a reading jumps back to the level from which the last measurement had only just jumped away."""
    if not device.began_with_jump or device.ring_size < 2:
        return False
    return abs(output / ring.wear_output(device, device.ring_size - 2) - 1) < JUMP_SHARE_OF_DROP * drop
