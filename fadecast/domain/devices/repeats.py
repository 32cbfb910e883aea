"""Tell a reading that was sent before from news, in a fixed few bytes a device.

The ring knows the recent readings, and times settle most of the rest. Without times, a history sent again looks like a
reset meter. So a device keeps fingerprints of its landmarks: the readings that opened each life, and the odd ones. When
a whole opening comes again, `echo` follows the second sending until it reaches the newest reading.
"""

import numpy as np

from fadecast.domain.devices.records import LANDMARKS, REPLACED, Struct
from fadecast.models.light.wear import inner

OPENING = 4  # two lives may share their first readings by chance, but hardly this many


@inner
def fingerprint(reading: Struct) -> int:
    mixed = np.uint64(reading.event)
    for number in (reading.hours, reading.ratio, reading.milliwatts, reading.temperature, reading.time):
        mixed = (mixed ^ np.float64(number).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return int(np.int64(mixed >> np.uint64(32))) | 1


@inner
def _is_landmark(device: Struct, mark: int) -> bool:
    found = False
    for index in range(LANDMARKS):
        found |= device.landmarks[index] == mark
    return found


@inner
def remember(device: Struct, mark: int) -> None:
    if not _is_landmark(device, mark):
        device.landmarks[device.next_landmark] = mark
        # The first life's opening is never overwritten, since a whole history begins with it.
        device.next_landmark = device.next_landmark + 1 if device.next_landmark + 1 < LANDMARKS else OPENING


@inner
def note_news(device: Struct, reading: Struct, mark: int) -> None:
    if device.opening < OPENING:
        device.opening += 1
        remember(device, mark)
    elif reading.event == REPLACED:
        remember(device, mark)
    device.last_mark, device.echo, device.doubt = mark, np.nan, 0


@inner
def _near_echo(device: Struct, hours: float) -> bool:
    return -3 * device.widest_gap <= hours - device.echo <= 2.001 * device.widest_gap


@inner
def _follow(device: Struct, hours: float) -> None:
    if np.float32(hours) <= device.most_hours:
        device.echo = max(device.echo, hours) if _near_echo(device, hours) else hours


@inner
def sent_before(device: Struct, reading: Struct, mark: int, output: float, period: float) -> bool:
    """Whether the reading is a landmark, part of a second sending, or from an earlier life."""
    if mark == device.last_mark:
        device.echo, device.streak, device.doubt = np.nan, 0, 0
        return True
    hours, timed, echoing = reading.hours, not np.isnan(reading.time), not np.isnan(device.echo)
    continues = device.hours < hours <= device.hours + 2 * max(device.gap, period)
    if _is_landmark(device, mark) and (timed or echoing or device.streak or not continues):
        if timed:
            if reading.time <= device.ended:
                device.echo = hours
            return True
        device.streak = min(device.streak + 1, OPENING)
        if echoing or device.streak == OPENING:
            device.doubt = 0
            _follow(device, hours)
        elif reading.event == REPLACED:
            device.doubt = 1
        return True
    device.streak = 0
    if reading.time > device.time:
        return False
    like_former = np.float32(hours) <= device.former_hours and (
        abs(output - device.former_output) < abs(output - device.output)
    )
    if reading.time <= device.ended and (echoing or like_former or not continues):
        device.echo = hours
        return True
    possible = np.float32(hours) <= device.most_hours and reading.event != REPLACED
    if echoing and possible and (_near_echo(device, hours) or not continues):
        _follow(device, hours)
        return True
    if like_former and not timed and hours > device.hours and not continues:
        device.echo = hours
        return True
    return False
