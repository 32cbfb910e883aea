"""Whole-life paths, from which a fleet's model is learned. The ring forgets all but a device's recent measurements.

A path holds one life's measurements from its start, thinned to a fixed number. A partition follows every life of a
part at first, and ever fewer as it holds more. So its paths grow with the logarithm of the fleet, and the oldest
devices, which teach the most, are never displaced.
"""

import math
from collections.abc import Iterator

import numpy as np

from fadecast.domain.devices import ring
from fadecast.domain.devices.records import (
    AGE,
    BASELINE_ESTIMATED,
    CURRENT,
    FIRST_AGE,
    OUTPUT,
    PART_NUMBER,
    PASSED_OVER,
    PATH,
    PATH_POINTS,
    PATH_STEP,
    STEP,
    TEMPERATURE,
    UNDECIDED,
    UNSAVED,
    UNSENT,
    Array,
    Device,
    PathArrays,
)
from fadecast.domain.devices.table import DeviceTable
from fadecast.messages.paths import LifePath
from fadecast.models.light.wear import inner

NOT_FOLLOWED = -1
FEWEST_MEASUREMENTS = 3  # until then a life teaches nothing, and the ring holds it whole
ALL_FOLLOWED_UP_TO = 64  # paths of one part. With each as many more, the chance of being followed falls by e
_GOLDEN_RATIO = 0.6180339887498949  # its multiples spread evenly between 0 and 1


class PathTable:
    def __init__(self, follow_all: bool = False) -> None:
        self._all_followed_up_to = math.inf if follow_all else float(ALL_FOLLOWED_UP_TO)
        self._records = np.zeros(0, PATH)
        self._count = np.zeros(1, np.int64)
        self._count_by_part = np.zeros(0, np.int64)

    @property
    def paths(self) -> Array:
        """A view, which must not be kept while readings are placed."""
        return self._records[: self._count[0]]

    def arrays(self, new_paths: int, labels: int) -> PathArrays:
        """For the compiled pass, with room for so many more paths and for this many labels."""
        if (wanted := int(self._count[0]) + new_paths) > len(self._records):
            self._records.resize(wanted + wanted // 4, refcheck=False)
        if labels > len(self._count_by_part):
            self._count_by_part.resize(2 * labels, refcheck=False)
        return PathArrays(self._records, self._count, self._count_by_part, self._all_followed_up_to)

    def restored(self, paths: Array) -> None:
        self._records, self._count[0] = paths, len(paths)
        self._count_by_part = np.bincount(paths["part"])

    def take_unsent(self, devices: DeviceTable) -> Iterator[LifePath]:
        """The paths that have changed since the last call."""
        paths = self.paths
        unsent = np.flatnonzero(paths["changed"] & UNSENT)
        paths["changed"][unsent] = UNSAVED
        for index in unsent.tolist():
            slot, life, part, size = (int(paths[name][index]) for name in ("slot", "life", "part", "size"))
            points, gap = paths["points"][index, :size], float(paths["gap"][index])
            yield LifePath(devices.ids[slot], life, devices.labels[part] or "", points, gap)

    def renumber(self, new_slots: Array, devices: DeviceTable) -> None:
        """Follow the devices to their new slots, and drop the paths of those whose new slot is -1."""
        slots = new_slots[self.paths["slot"]]
        kept = slots >= 0
        self.paths["changed"][slots != self.paths["slot"]] |= UNSAVED
        self.paths["slot"] = slots
        if kept.all():
            return
        numbers = devices.devices["path"]
        followed = np.flatnonzero(numbers > 0)
        numbers[followed] = np.cumsum(kept)[numbers[followed] - 1]
        devices.changed[followed] |= UNSAVED
        self.restored(self.paths[kept])
        self.paths["changed"] |= UNSAVED


@inner
def follow(device: Device, slot: int, complete: int, paths: PathArrays) -> None:
    """Bring the device's path up to date with the first `complete` measurements of its ring."""
    part = device.labels[PART_NUMBER]
    if device.path == UNDECIDED and complete >= FEWEST_MEASUREMENTS:
        device.path = _begin_path(device, slot, part, paths)
    if device.path in (UNDECIDED, NOT_FOLLOWED):
        return
    path = paths.records[device.path - 1]
    paths.count_by_part[path.part] -= 1
    paths.count_by_part[part] += 1
    path.part, path.changed = part, UNSAVED | UNSENT
    path.gap = _usual_gap(device, complete)

    size = 0  # of the points that are older than the ring
    while size < path.size and path.points[size, AGE] < device.ring[0, FIRST_AGE]:
        size += 1
    if device.path_outdated:
        size, device.path_outdated = min(size, 1), 0
    while size + complete > PATH_POINTS:
        _thin(path.points, size)
        size -= 1
    for index in range(complete):
        point, measurement = path.points[size], device.ring[index]
        if not measurement[PASSED_OVER]:
            for column in range(OUTPUT):
                point[column] = measurement[column]
            point[OUTPUT], point[PATH_STEP] = ring.wear_output(device, index), measurement[STEP] > 0
            size += 1
    path.size = size


@inner
def _usual_gap(device: Device, complete: int) -> float:
    """The median of the gaps between the ring's first `complete` measurements."""
    ages, median = device.ring[:, AGE], np.inf
    for index in range(1, complete):
        gap, no_wider = ages[index] - ages[index - 1], 0
        for other in range(1, complete):
            no_wider += ages[other] - ages[other - 1] <= gap
        if 2 * no_wider > complete - 1:
            median = min(median, gap)
    return median if complete > 1 else 0.0


@inner
def _begin_path(device: Device, slot: int, part: int, paths: PathArrays) -> int:
    """The new path's number, from 1, or NOT_FOLLOWED."""
    chance = math.exp(1 - paths.count_by_part[part] / paths.all_followed_up_to)
    level_is_a_guess = device.flags & BASELINE_ESTIMATED
    if level_is_a_guess or (slot + device.life**2) * _GOLDEN_RATIO % 1 >= chance:
        return NOT_FOLLOWED
    path = paths.records[paths.count[0]]
    path.slot, path.life, path.part = slot, device.life, part
    paths.count_by_part[part] += 1
    paths.count[0] += 1
    return paths.count[0]


@inner
def _thin(points: Array, count: int) -> None:
    """Remove one of the first `count` points, where they lie closest by the root of age: young LEDs change fast."""
    removed, narrowest = 1, math.inf
    for index in range(1, count - 1):
        width = math.sqrt(points[index + 1, AGE]) - math.sqrt(points[index - 1, AGE])
        if width < narrowest:
            removed, narrowest = index, width

    # The next point now stands for both stretches, so it takes their mean stress, and any step.
    before, gone, after = points[removed - 1], points[removed], points[removed + 1]
    share = (gone[AGE] - before[AGE]) / (after[AGE] - before[AGE])
    for column in (TEMPERATURE, CURRENT):
        if not np.isnan(share * gone[column]):
            after[column] += share * (gone[column] - after[column])
    after[PATH_STEP] = max(after[PATH_STEP], gone[PATH_STEP])
    for index in range(removed, count - 1):
        for column in range(points.shape[1]):
            points[index, column] = points[index + 1, column]
