"""Tell a reading that was sent before from news, in a fixed few bytes a device.

The ring knows the recent readings, and times settle most of the rest. Without times, a history sent again looks like a
reset meter. So a device keeps fingerprints of its landmarks: the readings that opened each life, and the odd ones. When
a whole opening comes again, `resent_hours` follows the second sending until it reaches the newest reading.
"""

import numpy as np

from fadecast.domain.devices.records import LANDMARKS, REPLACED, Device, Reading
from fadecast.models.light.wear import inner

OPENING = 4  # two lives may share their first readings by chance, but hardly this many
NEXT_READING_GAPS = 2  # the next reading comes within this many of the device's usual gaps
# How far behind and ahead of a second sending its next reading may be, in the device's widest gaps.
RESENT_GAPS_BEHIND, RESENT_GAPS_AHEAD = 3, 2.001


@inner
def fingerprint(reading: Reading) -> int:
    """32 bits, never 0. Devices store these, so a change here needs a migration."""
    mixed = np.uint64(reading.event)
    numbers = reading.hours, reading.relative_output, reading.radiant_power_mw, reading.temperature_c, reading.time
    for number in numbers:
        mixed = (mixed ^ np.float64(number).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return int(np.int64(mixed >> np.uint64(32))) | 1


@inner
def reach(device: Device, period: float) -> float:
    """The hours within which the device's next reading is expected."""
    return NEXT_READING_GAPS * max(device.last_gap, period)


@inner
def add_landmark(device: Device, mark: int) -> None:
    if not _is_landmark(device, mark):
        device.landmarks[device.next_landmark] = mark
        # The first life's opening is never overwritten, since a whole history begins with it.
        device.next_landmark = device.next_landmark + 1 if device.next_landmark + 1 < LANDMARKS else OPENING


@inner
def note_news(device: Device, reading: Reading, mark: int) -> None:
    if device.opening_landmarks < OPENING:
        device.opening_landmarks += 1
        add_landmark(device, mark)
    elif reading.event == REPLACED:
        add_landmark(device, mark)
    device.last_fingerprint = mark
    device.resent_hours, device.pending_replacement = np.nan, 0


@inner
def sent_before(device: Device, reading: Reading, mark: int, output: float, period: float) -> bool:
    """Whether the reading is the newest again, a landmark, part of a second sending, or from an earlier life."""
    if mark == device.last_fingerprint:  # this ends any second sending
        device.resent_hours, device.landmarks_in_a_row, device.pending_replacement = np.nan, 0, 0
        return True

    hours = reading.hours
    timed = not np.isnan(reading.time)
    resending = not np.isnan(device.resent_hours)
    comes_next = device.hours < hours <= device.hours + reach(device, period)
    alike_by_chance = comes_next and not (timed or resending or device.landmarks_in_a_row)
    if _is_landmark(device, mark) and not alike_by_chance:
        _meet_landmark(device, reading, resending)
        return True
    device.landmarks_in_a_row = 0
    if reading.time > device.time:
        return False

    nearer_former_output = abs(output - device.former_output) < abs(output - device.output)
    like_former_life = np.float32(hours) <= device.former_hours and nearer_former_output
    if reading.time <= device.former_life_end and (resending or like_former_life or not comes_next):
        device.resent_hours = hours
        return True
    could_be_old = np.float32(hours) <= device.highest_hours and reading.event != REPLACED
    if resending and could_be_old and (_continues_resending(device, hours) or not comes_next):
        _follow_resending(device, hours)
        return True
    if like_former_life and not timed and hours > device.hours and not comes_next:
        device.resent_hours = hours
        return True
    return False


@inner
def _is_landmark(device: Device, mark: int) -> bool:
    found = False
    for index in range(LANDMARKS):
        found |= device.landmarks[index] == mark
    return found


@inner
def _meet_landmark(device: Device, reading: Reading, resending: bool) -> None:
    """A second sending starts at a landmark from an earlier life or, without times, at a whole opening."""
    if not np.isnan(reading.time):
        if reading.time <= device.former_life_end:
            device.resent_hours = reading.hours
        return
    device.landmarks_in_a_row = min(device.landmarks_in_a_row + 1, OPENING)
    if resending or device.landmarks_in_a_row == OPENING:
        device.pending_replacement = 0
        _follow_resending(device, reading.hours)
    elif reading.event == REPLACED:
        device.pending_replacement = 1


@inner
def _continues_resending(device: Device, hours: float) -> bool:
    ahead = hours - device.resent_hours
    return -RESENT_GAPS_BEHIND * device.widest_gap <= ahead <= RESENT_GAPS_AHEAD * device.widest_gap


@inner
def _follow_resending(device: Device, hours: float) -> None:
    if np.float32(hours) <= device.highest_hours:
        device.resent_hours = max(device.resent_hours, hours) if _continues_resending(device, hours) else hours
