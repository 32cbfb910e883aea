"""A partition's devices, in arrays, and the names that they are known by."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fadecast.domain.devices.records import CACHED_FILTER, CHANGED, DEVICE, UNSAVED, Array, blank_device
from fadecast.messages.readings import LABELS
from fadecast.messages.texts import UNKNOWN, Names
from fadecast.models.light.layout import ROOTS, WEIGHTS

BLOCK = 256  # devices for which room is made together, and which are stored together
MOST_SPARE_DEVICES = 4 * BLOCK
MOST_CACHED_FILTERS = 80 * BLOCK
ASM_WEIGHTS = (ROOTS, WEIGHTS)
WHOLE_DEVICE = np.dtype((np.void, DEVICE.itemsize))  # copies padding too, and far faster than by field
_BLANK = blank_device()


class DeviceTable:
    def __init__(self) -> None:
        self.ids = Names()  # by slot
        self.records: Array = np.zeros(0, DEVICE)
        self.changed = np.zeros(0, np.uint8)
        self.filters = np.zeros(0, CACHED_FILTER)
        self.most_filters = MOST_CACHED_FILTERS
        self.weights: Array = None  # each device's ASM, kept in progressing mode only
        self.generation = 0  # rises whenever slots are renumbered
        # Part numbers and sites, by number. Number 0 is none.
        self.label_numbers: dict[str | None, int] = {None: 0}
        self.labels: list[str | None] = [None]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def devices(self) -> Array:
        """A view, which must not be kept while devices are added."""
        return self.records[: len(self.ids)]

    def slot(self, device_id: str) -> int:
        """A device's place, which is made if it is new."""
        if (slot := self.ids.find(device_id)) != UNKNOWN:
            return slot
        self.add([device_id])
        return len(self) - 1

    def add(self, device_ids: Iterable[str]) -> None:
        """Give the next slots to devices that are new."""
        first = len(self)
        self.ids.extend(map(str.encode, device_ids))
        self.reserve(len(self))
        self.changed[first : len(self)] = CHANGED

    def label(self, text: str | None) -> int:
        """A label's number, which is made if it is new."""
        if (number := self.label_numbers.get(text)) is not None:
            return number
        number = self.label_numbers[text] = len(self.labels)
        self.labels.append(text)
        return number

    def names_of(self, slot: int, labels: Iterable[float]) -> dict[str, Any]:
        """A device's id and labels, as the fields of a message."""
        texts = (self.labels[int(number)] for number in labels)
        return {"device_id": self.ids[slot], **dict(zip(LABELS, texts, strict=True))}

    def keep_weights(self, keep: bool) -> None:
        if keep and self.weights is None:
            self.weights = np.zeros((len(self.records), *ASM_WEIGHTS), np.float32)
        elif not keep and self.weights is not None:
            self.weights = None
            self.records["has_own_weights"] = 0
            self.changed[: len(self)] |= UNSAVED

    def remove(self, gone: Array) -> Array:
        """Remove the devices marked, and give back their memory. Returns each old slot's new one, or -1.

        The last devices move into the holes, so that few blocks change.
        """
        count = len(self) - int(gone.sum())
        holes, moved = np.flatnonzero(gone[:count]), count + np.flatnonzero(~gone[count:])
        new_slots = np.where(gone, -1, np.arange(len(self)))
        new_slots[moved] = holes
        old_slots = np.arange(count)
        old_slots[holes] = moved
        self.ids = Names(self.ids.encoded(old_slots))

        whole_devices = self.records.view(WHOLE_DEVICE)
        whole_devices[holes] = whole_devices[moved]
        self.records["held_reading"]["slot"][holes] = holes
        if self.weights is not None:
            self.weights[holes] = self.weights[moved]
        self.changed[holes] = self.changed[moved] | CHANGED
        self.changed[count - 1 : count] |= UNSAVED  # the last block has become shorter
        self.filters["is_filled"] = False
        self._resize(count, count)
        self.generation += 1
        return new_slots

    def reserve(self, count: int) -> None:
        """Grow in place, a little at a time. A copy would double the memory of a large fleet for a moment."""
        if count > len(self.records):
            self._resize(len(self.records), count + min(count // 8, MOST_SPARE_DEVICES))

    def _resize(self, kept: int, wanted: int) -> None:
        """Keep the first so many devices, and have blank ones after them, to a whole number of blocks."""
        size = BLOCK * -(-wanted // BLOCK)
        self.records.resize(size, refcheck=False)
        self.records.view(WHOLE_DEVICE)[kept:] = _BLANK.view(WHOLE_DEVICE)
        self.changed.resize(size, refcheck=False)
        self.changed[kept:] = 0
        self.filters.resize(min(size, self.most_filters), refcheck=False)
        if self.weights is not None:
            self.weights.resize((size, *ASM_WEIGHTS), refcheck=False)
