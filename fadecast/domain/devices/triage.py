"""Decide what a reading means.

Hours that go backwards may be a reset meter, a late reading or a repeat. The reading's event decides first, then its
time, then whether the next reading confirms it. Failing those the device keeps its age, and is flagged.
"""

import numpy as np

from fadecast.domain.devices import meter, repeats, ring, stamps
from fadecast.domain.devices.baseline import DARK, as_ratio, awaits_third_reading
from fadecast.domain.devices.records import (
    APPLIED,
    CONFLICTING,
    CORRECTED,
    CORRECTION,
    COUNT,
    EVENT_ALONE,
    FIRST_AGE,
    HELD,
    HOUR_MS,
    HOURS_SUSPECT,
    LAST_AGE,
    LATE,
    NO_EVENT,
    NO_METER,
    OFF,
    OUTCOMES,
    OUTPUT,
    REPEATED,
    REPLACED,
    RETIRED,
    RETIREMENT,
    RING_SIZE,
    STALE,
    SWITCHED_OFF,
    Device,
    Reading,
    Row,
)
from fadecast.models.light.wear import inner

# Beyond the OUTCOMES, a reading may be applied after something else is done first.
BEGIN_LIFE, CONFIRM_HELD, REWIND = range(len(OUTCOMES), len(OUTCOMES) + 3)
END_LIFE = REWIND + 1  # a replacement that is announced with no output
# What a held reading would mean, if the next one confirms it.
NOTHING_HELD, METER_RESET, METER_LEAP, FAILURE, NEW_LED = range(5)

NO_CURRENT = 0.02  # of the last current
SAME_OUTPUT = 1e-6
WHOLE_TIME = 0.99  # of the time since the last reading
AS_NEW = 0.95
STILL_AS_NEW = AS_NEW - 0.02  # the second reading of a new LED may have faded a little
BRIGHTER = 0.05
FAR_BRIGHTER = 0.1

# A meter leaps when it runs further than the clock allows, and this many of its widest gaps.
LEAP_GAPS = 4
# With no clock to go by, it takes far more of them, and a multiple of all its hours.
UNTIMED_LEAP_GAPS, UNTIMED_LEAP_TIMES = 60, 3
MISSED_READING_GAPS = 1.5  # a hole this wide in the ring lacks a reading
FAR_BEHIND_GAPS = 3
# So many readings in a row that fall far behind the newest show that its hours were wrong.
REWIND_AFTER_TIMED, REWIND_AFTER_UNTIMED = 2, 3


@inner
def triage(device: Device, reading: Reading, mark: int, period: float) -> int:
    """One of the OUTCOMES, or one of the four actions above. `mark` is the reading's fingerprint."""
    output = as_ratio(device, reading)
    if repeats.sent_before(device, reading, mark, output, period):
        return REPEATED
    if meter.is_too_old_to_place(device, reading):
        return REPEATED
    if reading.event == RETIRED:
        return REPEATED if device.retired or reading.time < device.time else RETIREMENT
    unmeasured = np.isnan(reading.relative_output) and np.isnan(reading.radiant_power_mw)
    if unmeasured or reading.event == SWITCHED_OFF or (output < DARK and _is_switched_off(device, reading)):
        return _triage_unmeasured(device, reading, mark)
    if not device.ring_size:
        return BEGIN_LIFE
    if reading.event == CORRECTED:
        outcome = _triage_correction(device, reading, mark)
        if outcome != APPLIED:
            return outcome

    newer, older = reading.time > device.time, reading.time < device.time
    ahead = reading.hours > device.hours
    if REPLACED in (reading.event, device.pending_event) and (ahead or not older):
        return BEGIN_LIFE
    if ahead or (newer and reading.hours == device.hours):
        return _triage_ahead(device, reading, mark, output, period)
    return _triage_behind(device, reading, mark, output, period)


@inner
def suspect_new_led(device: Device, reading: Reading, row: Row) -> None:
    """A worn device that is suddenly as good as new, and not just clean again, may have a new LED."""
    if awaits_third_reading(device):
        return
    level = device.output_before_drop if device.output_before_drop > row.expected else row.expected
    if not row.stepped and row.own_output >= max(AS_NEW, level + FAR_BRIGHTER, row.expected_high + BRIGHTER):
        device.held_reading, device.held_meaning = reading, NEW_LED


@inner
def _is_switched_off(device: Device, reading: Reading) -> bool:
    """Whether a dark device is merely switched off: it draws no current, or its meter stands still."""
    last_hours = device.held_reading.hours if device.held_meaning == FAILURE else device.hours
    no_current = reading.current_ma <= 0 or reading.current_ma < NO_CURRENT * device.current
    return no_current or reading.hours <= last_hours or not device.ring_size


@inner
def _triage_unmeasured(device: Device, reading: Reading, mark: int) -> int:
    """An event alone, or a device that is off."""
    newer, older = reading.time > device.time, reading.time < device.time
    announces = reading.event not in (NO_EVENT, SWITCHED_OFF, CORRECTED)
    if older or not (newer or announces or reading.hours > device.hours_at_time):
        return REPEATED
    ends_life = reading.event == REPLACED and device.pending_event != REPLACED and device.ring_size > 0
    if announces:
        if device.pending_event != REPLACED:
            device.pending_event = reading.event
        repeats.add_landmark(device, mark)
    device.switched_off = not announces
    device.highest_hours = max(device.highest_hours, reading.hours)
    stamps.advance(device, reading)
    if ends_life:
        return END_LIFE
    return EVENT_ALONE if announces else OFF


@inner
def _triage_correction(device: Device, reading: Reading, mark: int) -> int:
    """APPLIED where the device has no reading at these hours, so that this is a reading like any other."""
    if device.held_reading.hours == reading.hours:
        device.held_meaning = NOTHING_HELD
    age = np.float32(reading.hours - device.life_start_hours)
    entry = device.ring[ring.place_of(device, age)]
    if not entry[FIRST_AGE] <= age <= entry[LAST_AGE]:
        return APPLIED
    if entry[COUNT] > 1 and reading.hours != device.hours:  # the wrong value is lost in a mean
        return STALE
    repeats.add_landmark(device, mark)
    return CORRECTION


@inner
def _triage_ahead(device: Device, reading: Reading, mark: int, output: float, period: float) -> int:
    """A reading that would be the newest."""
    if device.pending_replacement and reading.hours > device.hours + repeats.reach(device, period):
        return BEGIN_LIFE
    if _confirms_held(device, reading, output, period):
        return CONFIRM_HELD
    if _leaps(device, reading, device.hours, device.time, period):
        return _hold(device, reading, mark, METER_LEAP)
    hours_run = reading.hours - device.hours_at_time
    ran_throughout = hours_run >= WHOLE_TIME * (reading.time - device.time) / HOUR_MS
    surely_on = reading.current_ma > 0 or ran_throughout
    if output < DARK <= device.output and not surely_on:
        return _hold(device, reading, mark, FAILURE)
    return APPLIED


@inner
def _confirms_held(device: Device, reading: Reading, output: float, period: float) -> bool:
    held = device.held_reading
    if reading.hours < held.hours:
        return False
    if device.held_meaning == METER_LEAP:
        return not _leaps(device, reading, held.hours, held.time, period)
    if device.held_meaning == FAILURE:
        return output < DARK
    return device.held_meaning == NEW_LED and output > STILL_AS_NEW


@inner
def _leaps(device: Device, reading: Reading, hours: float, time: float, period: float) -> bool:
    """Whether the meter has run further from `hours` at `time` than it could have."""
    run, passed = reading.hours - hours, (reading.time - time) / HOUR_MS
    gap = max(device.widest_gap, period)
    if reading.doubts & NO_METER:  # its hours are the clock's, which cannot vouch for itself
        return run > LEAP_GAPS * gap
    if run <= passed + period:
        return False
    if passed > 0 and stamps.duty_cycle(device) > 0:
        return run > LEAP_GAPS * gap
    return run > UNTIMED_LEAP_GAPS * gap and run > UNTIMED_LEAP_TIMES * hours


@inner
def _hold(device: Device, reading: Reading, mark: int, meaning: int) -> int:
    device.held_reading, device.held_meaning = reading, meaning
    if meaning in (METER_RESET, METER_LEAP):
        device.flags |= HOURS_SUSPECT
    repeats.add_landmark(device, mark)
    return HELD


@inner
def _triage_behind(device: Device, reading: Reading, mark: int, output: float, period: float) -> int:
    """A reading whose hours are no further than the newest."""
    age = np.float32(reading.hours - device.life_start_hours)
    newer, older = reading.time > device.time, reading.time < device.time
    place = ring.place_of(device, age)
    occupied = device.ring[place, FIRST_AGE] <= age  # a measurement covers this age already
    averaged = occupied and device.ring[place, COUNT] > 1
    same_value = occupied and abs(device.ring[place, OUTPUT] - output) < SAME_OUTPUT
    may_be_new_led = newer and age == 0
    if (same_value and not may_be_new_led) or (averaged and not newer):
        device.pending_replacement = 0
        return REPEATED
    if device.pending_replacement:
        return BEGIN_LIFE

    before_ring = place == 0 and not occupied
    placeable = not occupied and (place > 0 or (bool(age >= 0) and device.ring_size < RING_SIZE))
    fills_hole, far_behind = _hole_at(device, place, age, period)
    if placeable and fills_hole:
        if far_behind and not older:
            device.readings_behind += 1
            if device.readings_behind >= (REWIND_AFTER_TIMED if newer else REWIND_AFTER_UNTIMED):
                return REWIND
    elif not older:
        reach = repeats.reach(device, period)
        held_hours = device.held_reading.hours
        if device.held_meaning == METER_RESET and 0 <= reading.hours - held_hours <= reach:
            return CONFIRM_HELD if newer or reading.hours > held_hours else CONFLICTING
        restarted = reading.hours <= min(reach, device.hours / 2)
        if restarted and newer and output >= max(AS_NEW, device.output + BRIGHTER):
            return BEGIN_LIFE
        if restarted or (newer and before_ring):
            return _hold(device, reading, mark, METER_RESET)

    if reading.time - device.time > stamps.LEAP_HOURS * HOUR_MS:  # or it would pass for news whenever it came again
        repeats.add_landmark(device, mark)
    if placeable:
        return LATE
    if averaged:
        return REPEATED
    return CONFLICTING if occupied else STALE


@inner
def _hole_at(device: Device, place: int, age: float, period: float) -> tuple[bool, bool]:
    """Whether a reading is missing at this age, and whether the next measurement lies suspiciously far beyond it."""
    to_next = device.ring[place, FIRST_AGE] - age
    if place == 0:
        missing = to_next <= repeats.reach(device, period) or device.ring_size == 1
        return missing, to_next > FAR_BEHIND_GAPS * max(device.last_gap, period)
    from_last = np.float64(age - device.ring[place - 1, LAST_AGE])
    return from_last + to_next > MISSED_READING_GAPS * device.last_gap, to_next > FAR_BEHIND_GAPS * from_last
