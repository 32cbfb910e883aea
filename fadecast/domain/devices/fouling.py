"""Tell a fouling window from wear.

Only a cleaning shows how much of a loss was fouling. So once a device is known to foul, its wear is learned from the
measurements just after each cleaning, and the others are passed over. A cleaning is announced by its event, or is seen
as a rise that stands out from the falls between readings, and that the next reading bears out.
"""

import math

import numpy as np

from fadecast.domain.devices import ring
from fadecast.domain.devices.records import AGE, COUNT, LAST_AGE, NOT_WEAR, PASSED_OVER, Device
from fadecast.models.light.wear import inner

SLIGHT = 0.01  # a measurement that is fouled by no more than this still shows the wear
MOST_FOULING = 0.6
NEW_CYCLE_SHARE = 0.35  # the weight of the last cycle in a device's rate of fouling
OVERDUE_CYCLES = 3  # with no cleaning for this long, all further loss counts as wear again
# Fouling is at most this many times the usual, and this much more. The rest of a loss is wear.
FASTEST, MARGIN = 2.0, 0.02
STEP_BEYOND = 0.03  # a cleaning that leaves the output this far above new, or below before, changed something else

# A rise is a cleaning if it is this large, is this many times the device's ordinary rises, and departs from the usual
# fall by this many of the falls' deviations. Less will do where the device is known to foul.
SMALLEST_RISE, ORDINARY_RISES, DEVIATIONS = 0.012, 4.0, 5.0
KNOWN_ORDINARY_RISES, KNOWN_DEVIATIONS, KNOWN_RISE_SHARE = 2.0, 2.5, 0.4  # the share is of the fouling expected
SHORTEST_CYCLE_HOURS = 48
WIDEST_GAP_HOURS = 800  # readings more than a month apart cannot show the saw-tooth of fouling
FALLEN_SHARE = 0.7  # of the rise: the output must have fallen as far since it was last clean
KEPT_SHARE = 0.25  # of the rise: the next reading must still show this much
# The usual fall follows the last few, since new LEDs fall fast and then ever more slowly.
FEWEST_FALLS, FALL_MEMORY, RISE_MEMORY = 2, 3, 200
DOUBTED_SHARE = 0.3  # of a cycle's fouling: the error that it leaves in the wear


@inner
def begin_life(device: Device) -> None:
    """The window stays when the LED is replaced, so its rate of fouling does too."""
    device.cleaned_age = device.clean_output = device.rise_from = device.output_before_last = np.nan
    device.fouling = 0


@inner
def expected(device: Device, age: float) -> float:
    """The share lost to fouling at this age, at the device's usual rate."""
    hours = min(max(age - device.cleaned_age, 0.0), OVERDUE_CYCLES * device.cleaning_hours)
    return min(device.fouling_rate * hours, MOST_FOULING) if device.fouling_rate else 0.0


@inner
def watch(device: Device, age: float, last_age: float, output: float, last_output: float) -> bool:
    """Follow the newest reading of a device that announced no cleaning. Returns whether it may be one.

    Outputs here have heat and dimming taken out, and fouling still in.
    """
    rise_from, device.rise_from = device.rise_from, np.nan
    if output > rise_from + KEPT_SHARE * (last_output - rise_from) and device.ring_size > 1:
        device.ring_size -= 1  # the last measurement is the first clean one
        before_age = np.float64(device.ring[device.ring_size - 1, LAST_AGE])
        _learn_cycle(device, before_age, rise_from, (before_age + last_age) / 2, last_age, last_output)
        device.ring[device.ring_size, NOT_WEAR] = device.fouling = 1 - last_output / device.clean_output
        device.ring[device.ring_size, PASSED_OVER] = device.began_with_jump = 0
        device.ring_size += 1
        ring.note_edit(device)
    elif not np.isnan(rise_from):
        _follow_rises(device, last_output - rise_from)

    if age - last_age <= WIDEST_GAP_HOURS and _is_rise(device, age, output, last_output):
        device.rise_from = last_output
    elif device.readings_seen > 1:  # the first change is the early drop, or an early rise
        if output > last_output:
            _follow_rises(device, output - last_output)
        else:
            _follow_falls(device, last_output - output)
    device.output_before_last = last_output
    return not np.isnan(device.rise_from)


@inner
def take_cleaning(device: Device, age: float, last_age: float, output: float, last_output: float) -> bool:
    """Take a cleaning that was announced just before the newest reading. Returns whether it must count as a step."""
    device.rise_from = device.output_before_last = np.nan
    explained = last_output - STEP_BEYOND < output and not output > device.clean_output + STEP_BEYOND
    if not np.isnan(device.output_before_drop):
        explained = explained and _pass_over_drop(device, output)
    elif explained:
        _learn_cycle(device, last_age, last_output, age, age, output)
    device.cleaned_age, device.clean_output = age, output
    ring.note_edit(device)
    return not explained


@inner
def share_lost(device: Device, age: float, last_age: float, output: float, low: float, high: float) -> float:
    """How fouled the newest reading is: as expected, as far as the filter's interval from `low` to `high` allows."""
    usual = expected(device, age)
    if not usual:
        return 0.0
    if _is_overdue(device, age):
        return device.fouling
    if usual <= SLIGHT or device.cleaned_age >= last_age:
        return usual
    most = min(FASTEST * usual, device.fouling + FASTEST * device.fouling_rate * (age - last_age)) + MARGIN
    share = min(max(usual, 1 - output / low), 1 - output / high)
    return min(max(share, 0.0), most, MOST_FOULING)


@inner
def mark_last(device: Device, share: float, beyond_fouling: bool) -> None:
    """Record the newest reading's fouling in the ring's last measurement, which has just taken that reading."""
    last = device.ring[device.ring_size - 1]
    last[NOT_WEAR] += (share - last[NOT_WEAR]) / last[COUNT]
    device.fouling = share
    first_clean = device.ring_size < 2 or device.ring[device.ring_size - 2, LAST_AGE] < device.cleaned_age
    shows_wear = first_clean or beyond_fouling or _is_overdue(device, np.float64(last[AGE]))
    last[PASSED_OVER] = not shows_wear and expected(device, np.float64(last[AGE])) > SLIGHT


@inner
def doubt(device: Device) -> float:
    """The standard deviation that fouling leaves in the output that shows wear."""
    return DOUBTED_SHARE * device.fouling_rate * device.cleaning_hours


@inner
def _is_overdue(device: Device, age: float) -> bool:
    return age - device.cleaned_age > OVERDUE_CYCLES * device.cleaning_hours


@inner
def _is_rise(device: Device, age: float, output: float, last_output: float) -> bool:
    if device.falls < FEWEST_FALLS or not np.isnan(device.output_before_drop):  # the end of a drop is no cleaning
        return False
    if age - device.cleaned_age < SHORTEST_CYCLE_HOURS:
        return False
    rise = output - last_output
    for_chance = math.log1p(device.rises)  # the more readings, the larger the largest rise that noise gives
    departure, usual = rise + device.usual_fall, expected(device, age)
    if usual > SLIGHT:
        stands_out = departure > max(KNOWN_DEVIATIONS * device.fall_deviation, KNOWN_RISE_SHARE * usual)
        stands_out &= rise > max((KNOWN_ORDINARY_RISES + for_chance) * device.usual_rise, SLIGHT / 2)
    else:
        stands_out = departure > DEVIATIONS * device.fall_deviation
        stands_out &= rise > max((ORDINARY_RISES + for_chance) * device.usual_rise, SMALLEST_RISE)
    last_was_no_glitch = not device.output_before_last > output - rise / 3
    had_fallen = not device.clean_output - last_output < FALLEN_SHARE * rise
    return stands_out and last_was_no_glitch and had_fallen


@inner
def _follow_falls(device: Device, fall: float) -> None:
    """Keep the usual fall between two readings, and how much one differs from the next."""
    if device.usual_fall:
        device.falls = min(device.falls + 1, FALL_MEMORY)
        difference = abs(fall - device.last_fall) * math.sqrt(math.pi) / 2  # as a standard deviation
        device.fall_deviation += (difference - device.fall_deviation) / device.falls
    device.usual_fall += (fall - device.usual_fall) / max(device.falls, 1)
    device.last_fall = fall


@inner
def _follow_rises(device: Device, rise: float) -> None:
    """Keep the size of the rises that were no cleaning. A sensor's noise shows in these, and wear does not."""
    device.rises = min(device.rises + 1, RISE_MEMORY)
    if device.rises > 1:  # a cleaning that went unnoticed must not hide the next
        rise = min(rise, max(ORDINARY_RISES * device.usual_rise, SMALLEST_RISE))
    device.usual_rise += (rise - device.usual_rise) / (device.rises + 1)


@inner
def _learn_cycle(
    device: Device, fouled_age: float, fouled: float, cleaned_age: float, clean_age: float, clean: float
) -> None:
    """A cycle has ended, between a `fouled` and a `clean` reading. The ring's last measurement is the fouled one."""
    began, recovered = np.float64(device.cleaned_age), max(1 - fouled / clean, 0.0)
    fouled_hours = (fouled_age - began) - (clean_age - cleaned_age)
    if fouled_hours > 0:
        rate = recovered / fouled_hours
        share = NEW_CYCLE_SHARE if device.cleaning_hours else 1.0
        device.fouling_rate += share * (rate - device.fouling_rate)
        device.cleaning_hours += share * (cleaned_age - began - device.cleaning_hours)
        last = device.ring[device.ring_size - 1]
        if not last[PASSED_OVER] and recovered - last[NOT_WEAR] > SLIGHT:
            _unlearn(device, began, rate)
    device.cleaned_age = cleaned_age
    # It has fouled a little since, but was no brighter than after the cleaning before.
    just_cleaned = clean / (1 - expected(device, clean_age))
    device.clean_output = max(device.clean_output, clean) if just_cleaned > device.clean_output else just_cleaned


@inner
def _unlearn(device: Device, began: float, rate: float) -> None:
    """The filter took this cycle's fouling for wear. Take it out of the ring, and forget what has left the ring."""
    for index in range(device.ring_size):
        if device.ring[index, AGE] > began:
            device.ring[index, NOT_WEAR] = min(rate * (device.ring[index, AGE] - began), MOST_FOULING)
    if rate * (device.ring[0, AGE] - began) > SLIGHT:
        ring.forget_older(device)


@inner
def _pass_over_drop(device: Device, output: float) -> bool:
    """A sudden drop that a cleaning undoes was dirt. Returns whether the ring holds all of it."""
    halfway = (device.output_before_drop + ring.wear_output(device, device.ring_size - 1)) / 2
    if output < halfway:
        return False
    for index in range(device.ring_size - 1, -1, -1):
        dirty = ring.wear_output(device, index)
        if dirty > halfway:
            return True
        device.ring[index, NOT_WEAR] = 1 - (1 - device.ring[index, NOT_WEAR]) * dirty / output
        device.ring[index, PASSED_OVER] = 1
    return False
