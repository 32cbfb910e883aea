"""The first pass: place each reading in its device's history, as `triage` decides, and leave a row for it."""

import numpy as np

from fadecast.domain.devices import (
    alerts,
    baseline,
    condition,
    filter_cache,
    meter,
    news,
    repeats,
    ring,
    stamps,
    stress,
    traces,
)
from fadecast.domain.devices.baseline import DARK, as_ratio
from fadecast.domain.devices.measuring import add_late, add_newest, begin_life, correct
from fadecast.domain.devices.paths import follow
from fadecast.domain.devices.prefetching import prefetch
from fadecast.domain.devices.records import (
    AGE,
    APPLIED,
    AWAITING_READING,
    BASELINE_ESTIMATED,
    CHANGED,
    CONFLICTING,
    CORRECTION,
    COUNT,
    EVENT_ALONE,
    FIRST_AGE,
    HELD,
    HOUR_MS,
    HOURS_SUSPECT,
    LABEL_COUNT,
    LAST_AGE,
    LATE,
    NO_METER,
    OFF,
    OUTPUT,
    PART_NUMBER,
    REPEATED,
    RETIREMENT,
    STALE,
    TIME_SUSPECT,
    UNCHARTED,
    UNSAVED,
    AlertChanges,
    Array,
    Batch,
    CachedFilter,
    Device,
    Partition,
    PathArrays,
    Reading,
    Row,
)
from fadecast.domain.devices.triage import (
    BEGIN_LIFE,
    CONFIRM_HELD,
    END_LIFE,
    METER_LEAP,
    METER_RESET,
    NEW_LED,
    NOTHING_HELD,
    REWIND,
    suspect_new_led,
    triage,
)
from fadecast.models.light import wear
from fadecast.models.light.wear import inner, leaf

ROWS_PER_READING = 2  # at most: its own, and that of a held reading which it confirms
ODD_GAPS = 3  # a reading this many usual gaps after the last is a landmark
GAP_GROWTH = 2  # the usual gap grows by at most this factor a reading
NEAR_THRESHOLD = 0.1  # further above it than this, no alert needs the fitted level
REWOUND_GAPS = 3  # after a rewind, the widest gap starts again as this many of the present one


@leaf
def place(
    readings: Array, partition: Partition, paths: PathArrays, batch: Batch, changes: AlertChanges, outcomes: Array
) -> int:
    """Apply readings in order, and count their `outcomes`. Returns how many entries of `batch` they filled.

    It writes to the readings, whose hours and times it corrects.
    """
    made = 0
    for index in range(len(readings)):
        if index + 1 < len(readings):
            next_slot = readings[index + 1].slot
            prefetch(partition.devices[next_slot])
            prefetch(partition.filters[min(next_slot, len(partition.filters) - 1)])
        reading = readings[index]
        device = partition.devices[reading.slot]
        period = partition.spacings[_model_of(device, partition)].period
        if np.isnan(reading.radiant_power_mw):  # from here on, any sensor's value is measured as power is
            reading.radiant_power_mw = reading.sensor_output
        mark = repeats.fingerprint(reading)
        meter.correct(device, reading, as_ratio(device, reading) < DARK, period)
        memory = _memory_of_repeats(device)
        action = triage(device, reading, mark, period)
        outcomes[_outcome_of(action)] += 1

        if action in (REPEATED, CONFLICTING, STALE):
            if _memory_of_repeats(device) != memory:
                partition.changed[reading.slot] |= UNSAVED
            continue
        partition.changed[reading.slot] |= UNSAVED if action == APPLIED else CHANGED
        if action != LATE:
            _take_labels(device, reading, action == HELD, partition, batch.states[made])
        if action not in (LATE, CORRECTION):
            device.retired = action == RETIREMENT

        if action == CONFIRM_HELD:
            _apply(device, device.held_reading, mark, _release_held(device, reading), partition, batch, made, changes)
            _extend_path(device, batch.rows[made], paths)
            made += 1
        elif action == BEGIN_LIFE:
            device.opening_landmarks = 0
        if action not in (HELD, OFF, EVENT_ALONE) and (device.ring_size or action != RETIREMENT):
            _apply(device, reading, mark, action, partition, batch, made, changes)
            _extend_path(device, batch.rows[made], paths)
            made += 1
        repeats.note_news(device, reading, mark)
    return made


@leaf
def restate(slots: Array, partition: Partition, batch: Batch) -> None:
    """Fill the batch with devices as they stand. It changes none of them."""
    for at in range(len(slots)):
        device, row = partition.devices[slots[at]], batch.rows[at]
        _describe(device, slots[at], partition, row)
        if condition.awaits_first_reading(device):
            _describe_new_led(device.hours, device.stamp, row)
        cached = filter_cache.entry_of(partition.filters, slots[at])
        _leave_history(device, cached, partition.packed[int(row.model)], batch, at)
        row.news, row.open_alerts, row.untrusted = True, device.open_alerts, device.in_doubt


@inner
def _outcome_of(action: int) -> int:
    if action == END_LIFE:
        return EVENT_ALONE
    return APPLIED if action in (BEGIN_LIFE, CONFIRM_HELD, REWIND) else action


@inner
def _release_held(device: Device, reading: Reading) -> int:
    """What to do with the held reading, now that this one has confirmed it."""
    held = device.held_reading
    if device.held_meaning == METER_RESET:
        offset = meter.offset_after_restart(device, held, as_ratio(device, held))
        if not np.isnan(offset):
            held.hours += offset
            reading.hours += offset
            device.meter_offset, device.meter_restarted, device.held_meaning = offset, held.time, NOTHING_HELD
    if device.held_meaning not in (METER_RESET, NEW_LED):
        return APPLIED
    device.opening_landmarks = 0
    repeats.note_news(device, held, repeats.fingerprint(held))
    return BEGIN_LIFE


@inner
def _model_of(device: Device, partition: Partition) -> int:
    return partition.parts[device.labels[PART_NUMBER]].model


@inner
def _memory_of_repeats(device: Device) -> tuple[float, ...]:
    """All that a reading which does not count may change."""
    resent_hours = -1.0 if np.isnan(device.resent_hours) else device.resent_hours
    counts = device.landmarks_in_a_row, device.pending_replacement, device.readings_behind, device.next_landmark
    return (resent_hours, *counts)


@inner
def _take_labels(device: Device, reading: Reading, held: bool, partition: Partition, scratch: Array) -> None:
    """A part number brings its model, so a reading that is only held does not change it."""
    before = _model_of(device, partition)
    for label in range(LABEL_COUNT):
        is_new = reading.labels[label] and reading.labels[label] != device.labels[label]
        if is_new and not (held and label == PART_NUMBER):
            device.labels[label] = reading.labels[label]
            news.outdate(device)
    after = _model_of(device, partition)
    if after != before and device.ring_size:
        ring.change_model(device, partition.packed[before], partition.packed[after], scratch)


@inner
def _apply(
    device: Device,
    reading: Reading,
    mark: int,
    action: int,
    partition: Partition,
    batch: Batch,
    at: int,
    changes: AlertChanges,
) -> None:
    """Make a measurement of the reading, and fill entry `at` of the batch."""
    slot, model = np.int64(reading.slot), _model_of(device, partition)
    flags, jump_is_undecided, last_cleaned_age = device.flags, device.began_with_jump, device.cleaned_age
    p, spacing, rules = partition.packed[model], partition.spacings[model], partition.rules[0]
    row, state, cached = batch.rows[at], batch.states[at], filter_cache.entry_of(partition.filters, slot)

    # 1. The device's history.
    row.new_life, row.retired, row.corrected = action == BEGIN_LIFE, action == RETIREMENT, action == CORRECTION
    if action == BEGIN_LIFE:
        begin_life(device, reading, spacing)
    if action == REWIND:
        _rewind(device, reading)
    if action == LATE:
        add_late(device, reading, p, spacing, row, state)
    elif action == CORRECTION:
        correct(device, reading, rules.sudden_drop, row)
    elif action in (RETIREMENT, END_LIFE):
        row.opened = row.close = row.stepped = row.dropped = row.recovered = 0
        row.expected = row.own_age = row.own_output = row.own_temperature = row.own_current = np.nan
    else:
        _advance_meter(device, reading, mark, action, spacing.period)
        _advance_clock(device, reading, mark, action)
        add_newest(device, cached, reading, p, spacing, rules.sudden_drop, row, state)
        suspect_new_led(device, reading, row)
    if row.recovered:
        device.output_before_drop = np.nan

    # 2. The device as the reading has left it.
    device.forecast_count += 1
    _describe(device, slot, partition, row)
    device.has_own_weights |= row.opened > 0 and rules.progressing > 0
    if row.measured >= row.threshold:
        device.crossed_age = np.nan
    elif np.isnan(device.crossed_age):
        device.crossed_age = row.age
    if action == END_LIFE:
        _describe_new_led(reading.hours, reading.time, row)

    # 3. Its limits. Most readings are no news and far from the threshold, and are spared a second run of the filter.
    news.judge(device, row, rules, action == APPLIED and device.flags == flags and not jump_is_undecided)
    is_near = row.measured < row.threshold + NEAR_THRESHOLD
    needs_history = row.news or is_near
    if needs_history:
        _leave_history(device, cached, p, batch, at)
    if rules.asm_alone:
        row.level = row.measured
    else:
        row.level = wear.predict(p, state, row.age, np.nan, np.nan)[0] if is_near else 1.0
    alerts.review_reading(device, row, at, changes)
    if row.news and not needs_history:
        _leave_history(device, cached, p, batch, at)
    if row.news:
        partition.changed[slot] |= CHANGED

    # 4. Its chart.
    cleaned_age = np.float64(device.cleaned_age) if device.cleaned_age > last_cleaned_age else np.nan
    if action not in (RETIREMENT, END_LIFE) and traces.note(device.trace, row, action == LATE, cleaned_age):
        partition.changed[slot] |= UNCHARTED


@inner
def _leave_history(device: Device, cached: CachedFilter, p: Array, batch: Batch, at: int) -> None:
    """Give an entry what only a forecast needs. Later passes read the batch alone, as the device may have moved on."""
    row, state, window = batch.rows[at], batch.states[at], batch.windows[at]
    filter_cache.filter_now(cached, device, p, state)
    ring.write_window(device, window)
    batch.sizes[at] = device.ring_size
    row.life_temperature, row.life_current = stress.for_life(device)
    row.life_widening = condition.life_widening(device, row.measured)
    for end in range(len(row.baseline_doubt)):
        row.baseline_doubt[end] = device.baseline_doubt[end] if int(row.flags) & BASELINE_ESTIMATED else 0.0
    if row.flags == AWAITING_READING:  # of the old LED, only the stress counts
        wear.start(p, state)
        batch.sizes[at], row.life_widening = 1, 1.0
        for index in range(len(window)):
            window[index, AGE], window[index, OUTPUT] = 0.0, 1.0


@inner
def _extend_path(device: Device, row: Row, paths: PathArrays) -> None:
    """A measurement that is still averaging waits until the next one opens. A late reading may have changed any."""
    if row.opened or row.corrected or row.own_age < row.age:
        averaging = row.close > 0 or device.ring[device.ring_size - 1, COUNT] > 1
        follow(device, int(row.slot), device.ring_size - averaging, paths)


@inner
def _describe(device: Device, slot: int, partition: Partition, row: Row) -> None:
    part = partition.parts[device.labels[PART_NUMBER]]
    row.slot, row.number, row.model, row.threshold = slot, device.forecast_count, part.model, part.threshold
    for label in range(LABEL_COUNT):
        row.labels[label] = device.labels[label]
    row.life, row.flags, row.has_own_weights = device.life, device.flags, device.has_own_weights
    row.hours, row.age, row.stamp = device.hours, device.hours - device.life_start_hours, device.stamp
    row.delivered, row.fouling = device.output, max(device.fouling, 0.0)
    row.measured = ring.newest_output(device) / (1 - device.fouling)
    row.in_doubt = baseline.awaits_third_reading(device)
    row.duty_cycle = stamps.duty_cycle(device)
    row.time = device.time + max(device.hours - device.hours_at_time, 0.0) / row.duty_cycle * HOUR_MS


@inner
def _describe_new_led(hours: float, stamp: float, row: Row) -> None:
    """Make the row that of a new LED, of which nothing is known yet. The device waits for its first reading."""
    row.new_life, row.life, row.flags = True, row.life + 1, AWAITING_READING
    row.hours, row.age, row.stamp = hours, 0.0, stamp
    row.measured = row.delivered = 1.0
    row.fouling = row.in_doubt = row.has_own_weights = 0


@inner
def _rewind(device: Device, reading: Reading) -> None:
    """Forget the measurements beyond the reading, whose hours were wrong."""
    age = reading.hours - device.life_start_hours
    while device.ring_size and device.ring[device.ring_size - 1, FIRST_AGE] > age:
        device.ring_size -= 1
    ring.note_edit(device)
    if device.ring_size:
        device.hours = device.life_start_hours + device.ring[device.ring_size - 1, LAST_AGE]
    else:
        device.hours = reading.hours
    device.hours_at_time = device.hours
    device.widest_gap = REWOUND_GAPS * (reading.hours - device.hours)
    device.highest_hours = device.former_hours if device.life > 1 else 0


@inner
def _advance_meter(device: Device, reading: Reading, mark: int, action: int, period: float) -> None:
    device.has_meter |= not reading.doubts & NO_METER
    gap, usual = reading.hours - device.hours, max(device.last_gap, period)
    if gap > ODD_GAPS * usual:
        repeats.add_landmark(device, mark)
    if gap > 0:
        device.last_gap = min(gap, GAP_GROWTH * usual)
        device.widest_gap = max(device.widest_gap, gap)
    device.highest_hours = max(device.highest_hours, reading.hours)
    if action != BEGIN_LIFE and (action == REWIND or device.held_meaning in (METER_RESET, METER_LEAP)):
        device.flags |= HOURS_SUSPECT
    else:
        device.flags &= ~HOURS_SUSPECT
    device.held_meaning = NOTHING_HELD
    device.readings_behind = device.switched_off = 0


@inner
def _advance_clock(device: Device, reading: Reading, mark: int, action: int) -> None:
    before = device.time
    stamps.advance(device, reading)
    if device.flags & TIME_SUSPECT:
        repeats.add_landmark(device, mark)
        if reading.time < before:  # then the stamp before may be the wrong one
            repeats.add_landmark(device, np.int64(device.last_fingerprint))
    if action == BEGIN_LIFE and device.life > 1:
        device.former_life_end = max(before, device.time - 1)
