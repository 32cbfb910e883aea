"""Decide what each reading means, and place it in its device's history.

Hours that go backwards may be a reset meter, a late reading or a repeat. The reading's event decides first, then its
time, then whether the next reading confirms it. Failing those the device keeps its age, and is flagged.
"""

import numpy as np

from fadecast.domain.devices import repeats, ring
from fadecast.domain.devices import stamps as clock
from fadecast.domain.devices.measuring import as_ratio, begin_life, describe, extend, place_late
from fadecast.domain.devices.records import (
    APPLIED,
    CHANGED,
    CONFLICTING,
    COUNT,
    FIRST_AGE,
    HELD,
    HOUR_MS,
    HOURS_SUSPECT,
    LAST_AGE,
    LATE,
    NOTED,
    OFF,
    OUTPUT,
    REPEATED,
    REPLACED,
    RING_SIZE,
    STALE,
    SWITCHED_OFF,
    TIME_SUSPECT,
    UNSAVED,
    Array,
    Struct,
)
from fadecast.models.light.wear import inner, leaf

DARK = 0.02  # of the output when new
AS_NEW = 0.95
# What a held reading would mean, if the next one confirms it.
RESET, LEAP, FAILURE, SWAP = range(1, 5)
# What to do with a reading, beyond the outcomes that need nothing more.
RENEW, CONFIRM, REWIND = range(100, 103)


@leaf
def take(
    readings: Array,
    devices: Array,
    changed: Array,
    parts: Array,
    models: Array,
    packed: Array,
    rules: Array,
    rows: Array,
    states: Array,
    windows: Array,
    sizes: Array,
    outcomes: Array,
) -> int:
    """Apply readings in order. Each that counts leaves a row, a filter state and an ASM window. Returns how many.

    A reading may release a held one, so there must be room for two rows each.
    """
    made = 0
    for index in range(len(readings)):
        reading = readings[index]
        device = devices[reading.slot]
        which = parts[device.part].model
        mark = repeats.fingerprint(reading)
        trail = _trail(device)
        action = _triage(device, reading, mark, models[which])
        if action in (REPEATED, CONFLICTING, STALE):
            outcomes[action] += 1
            if _trail(device) != trail:
                changed[reading.slot] |= UNSAVED
            continue
        changed[reading.slot] = CHANGED
        outcomes[action if action < RENEW else APPLIED] += 1
        if action not in (HELD, LATE) and reading.part and reading.part != device.part:
            device.part, before, which = reading.part, which, parts[reading.part].model
            if which != before and device.size:
                ring.change_model(device, packed[before], packed[which])
        if action != LATE and reading.site:
            device.site = reading.site
        if action in (HELD, OFF, NOTED):
            repeats.note_news(device, reading, mark)
            continue

        p, model = packed[which], models[which]
        for turn in range(0 if action == CONFIRM else 1, 2):
            taken, row = reading if turn else device.held, rows[made]
            row.renewed = action == RENEW or (not turn and device.holding in (RESET, SWAP))
            if row.renewed:
                begin_life(device, taken, p, model)
                if not turn:
                    repeats.note_news(device, taken, repeats.fingerprint(taken))
            if action == LATE:
                place_late(device, taken, p, model, row, states[made])
            else:
                _advance(device, taken, mark, action == REWIND, row.renewed > 0, p, model.period)
                extend(device, taken, p, model, rules[0].sudden_drop, row, states[made])
                _suspect_swap(device, taken, row)
            describe(device, reading.slot, which, parts[device.part].threshold, row)
            row.continues = device.adapted
            device.adapted |= row.opened > 0 and rules[0].progressing > 0
            ring.window(device, windows[made])
            sizes[made] = device.size
            made += 1
        repeats.note_news(device, reading, mark)
    return made


@inner
def _trail(device: Struct) -> tuple[float, ...]:
    """All that a reading which does not count may change."""
    return max(-1.0, device.echo), device.streak, device.doubt, device.overtaken, device.next_landmark


@inner
def _triage(device: Struct, reading: Struct, mark: int, model: Struct) -> int:
    output = as_ratio(device, reading)
    if repeats.sent_before(device, reading, mark, output, model.period):
        return REPEATED
    newer, older = reading.time > device.time, reading.time < device.time
    ahead = reading.hours > device.hours or not device.size
    unmeasured = np.isnan(reading.ratio) and np.isnan(reading.milliwatts)
    if unmeasured or reading.event == SWITCHED_OFF or (output < DARK and _unlit(device, reading)):
        announces = reading.event not in (0, SWITCHED_OFF)
        if older or not (newer or announces or reading.hours > device.clock_hours):
            return REPEATED
        if announces:
            device.pending = reading.event if device.pending != REPLACED else REPLACED
            repeats.remember(device, mark)
        device.off = not announces
        device.most_hours = max(device.most_hours, reading.hours)
        clock.advance(device, reading)
        return NOTED if announces else OFF
    if not device.size or (REPLACED in (reading.event, device.pending) and (ahead or not older)):
        return RENEW
    if not (ahead or (newer and reading.hours == device.hours)):
        return _triage_behind(device, reading, mark, output, model)
    if device.doubt and reading.hours > device.hours + 2 * max(device.gap, model.period):
        return RENEW

    if device.holding and reading.hours >= device.held.hours:
        if device.holding == LEAP and not _leaps(reading, device.held.hours, device.held.time, device, model):
            return CONFIRM
        if (device.holding == FAILURE and output < DARK) or (device.holding == SWAP and output > AS_NEW - 0.02):
            return CONFIRM
    if _leaps(reading, device.hours, device.time, device, model):
        return _hold(device, reading, mark, LEAP)
    ran_throughout = reading.hours - device.clock_hours >= 0.99 * (reading.time - device.time) / HOUR_MS
    if output < DARK <= device.output and not (reading.current > 0 or ran_throughout):
        return _hold(device, reading, mark, FAILURE)
    return APPLIED


@inner
def _unlit(device: Struct, reading: Struct) -> bool:
    """Whether a dark device is merely switched off: it draws no current, or its meter stands still."""
    stood = device.held.hours if device.holding == FAILURE else device.hours
    return reading.current <= 0 or reading.current < 0.02 * device.current or reading.hours <= stood or not device.size


@inner
def _leaps(reading: Struct, hours: float, time: float, device: Struct, model: Struct) -> bool:
    """Whether the meter has run further from `hours` than it could have."""
    run, passed = reading.hours - hours, (reading.time - time) / HOUR_MS
    if run <= passed + model.period:
        return False
    usual = max(device.widest_gap, model.period)
    return run > 4 * usual if passed > 0 and clock.duty_cycle(device) > 0 else run > max(60 * usual, 3 * hours)


@inner
def _hold(device: Struct, reading: Struct, mark: int, meaning: int) -> int:
    device.held, device.holding = reading, meaning
    if meaning in (RESET, LEAP):
        device.flags |= HOURS_SUSPECT
    repeats.remember(device, mark)
    return HELD


@inner
def _triage_behind(device: Struct, reading: Struct, mark: int, output: float, model: Struct) -> int:
    """A reading whose hours are no further than the newest."""
    entries, age = device.ring, np.float32(reading.hours - device.origin)
    newer, older = reading.time > device.time, reading.time < device.time
    reach = 2 * max(device.gap, model.period)
    after = 0
    while after < device.size - 1 and entries[after, LAST_AGE] < age:
        after += 1
    taken = entries[after, FIRST_AGE] <= age
    averaged = taken and entries[after, COUNT] > 1
    same = taken and abs(entries[after, OUTPUT] - output) < 1e-6
    if (same and not (newer and age == 0)) or (averaged and not newer):
        device.doubt = 0
        return REPEATED
    if device.doubt:
        return RENEW

    if after:
        step, rest = age - entries[after - 1, LAST_AGE], entries[after, FIRST_AGE] - age
        placeable = not taken
        missed = placeable and bool(step + rest > 1.5 * device.gap)
    else:
        step, rest = max(device.gap, model.period), entries[0, FIRST_AGE] - age
        placeable = not taken and bool(age >= 0) and device.size < RING_SIZE
        missed = placeable and bool(rest <= reach or device.size == 1)
    if missed and not older and rest > 3 * step:
        # Readings that keep falling far short of the newest show that its hours were wrong.
        device.overtaken += 1
        if device.overtaken >= (2 if newer else 3):
            return REWIND
    elif not (missed or older):
        if device.holding == RESET and 0 <= reading.hours - device.held.hours <= reach:
            return CONFIRM if newer or reading.hours > device.held.hours else CONFLICTING
        restarted = reading.hours <= min(reach, device.hours / 2)
        if restarted and newer and output >= max(AS_NEW, device.output + 0.05):
            return RENEW
        if restarted or (newer and not (after or taken)):
            return _hold(device, reading, mark, RESET)
    if reading.time - device.time > clock.LEAP_HOURS * HOUR_MS:  # or it would pass for news whenever it came again
        repeats.remember(device, mark)
    if placeable:
        return LATE
    return REPEATED if averaged else CONFLICTING if taken else STALE


@inner
def _advance(device: Struct, reading: Struct, mark: int, rewind: bool, renewed: bool, p: Array, period: float) -> None:
    """Move the meter and the clock on to a reading that is the newest."""
    if rewind:
        while device.size and device.ring[device.size - 1, FIRST_AGE] > reading.hours - device.origin:
            device.size -= 1
        ring.refold(device, p)
        device.hours = device.origin + device.ring[device.size - 1, LAST_AGE] if device.size else reading.hours
        device.widest_gap, device.clock_hours = 3 * (reading.hours - device.hours), device.hours
        device.most_hours = device.former_hours if device.life > 1 else 0
    gap, usual = reading.hours - device.hours, max(device.gap, period)
    if gap > 3 * usual:
        repeats.remember(device, mark)
    if gap > 0:
        device.gap, device.widest_gap = min(gap, 2 * usual), max(device.widest_gap, gap)
    device.most_hours = max(device.most_hours, reading.hours)
    if not (rewind or device.holding in (RESET, LEAP)) or renewed:
        device.flags &= ~HOURS_SUSPECT
    else:
        device.flags |= HOURS_SUSPECT
    device.holding = device.overtaken = device.off = 0

    before = device.time
    clock.advance(device, reading)
    if device.flags & TIME_SUSPECT:
        repeats.remember(device, mark)
        if reading.time < before:  # then the stamp before may be the wrong one
            repeats.remember(device, np.int64(device.last_mark))
    if renewed and device.life > 1:
        device.ended = max(before, device.time - 1)


@inner
def _suspect_swap(device: Struct, reading: Struct, row: Struct) -> None:
    """A worn device that is suddenly as good as new, and not just clean again, may have a new LED."""
    level = device.undropped if device.undropped > row.expected else row.expected
    if not row.stepped and row.own_output >= max(AS_NEW, level + 0.1, row.expected_high + 0.05):
        device.held, device.holding = reading, SWAP
    if row.recovered:
        device.undropped = np.nan
