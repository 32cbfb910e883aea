"""A partition's devices, in arrays, and the pieces in which they are stored.

A piece is one line of JSON, which names the devices and describes their records, and then the records themselves.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from pydantic_core import from_json, to_json

from fadecast.domain.devices.records import DEVICE, UNSAVED, UNSUMMED, Array, blank_device
from fadecast.messages.json_template import Texts

BLOCK = 256  # devices or labels in a piece
WEIGHTS = (4, 28)
_BLANK = blank_device()
_RAW = np.dtype((np.void, DEVICE.itemsize))  # copies whole records, padding included, and far faster than by field
_LAYOUT = from_json(to_json(dtype_to_descr(DEVICE)))


class DeviceTable:
    def __init__(self) -> None:
        self.slots: dict[str, int] = {}
        self.ids: list[str] = []
        self.records: Array = np.zeros(0, DEVICE)
        self.weights: Array = None  # each device's ASM, kept in progressing mode only
        # Part numbers and sites, by number. Number 0 is none.
        self.numbers: dict[str | None, int] = {None: 0}
        self.labels: list[str | None] = [None]
        self.label_texts = Texts([b""])
        self._labels_stored = 1
        self.changed = np.zeros(0, np.uint8)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def devices(self) -> Array:
        """A view, which must not be kept while devices are added."""
        return self.records[: len(self.ids)]

    def slot(self, device_id: str) -> int:
        """A device's place, which is made if it is new."""
        if (slot := self.slots.get(device_id)) is not None:
            return slot
        slot = self.slots[device_id] = len(self.ids)
        self.ids.append(device_id)
        if slot == len(self.records):
            self._reserve(slot + 1)
        self.changed[slot] = UNSAVED
        return slot

    def label(self, text: str | None) -> int:
        """A part number's or site's number, which is made if it is new."""
        if (number := self.numbers.get(text)) is not None:
            return number
        number = self.numbers[text] = self.label_texts.add(to_json(text))
        self.labels.append(text)
        return number

    def keep_weights(self, keep: bool) -> None:
        if keep and self.weights is None:
            self.weights = np.zeros((len(self.records), *WEIGHTS), np.float32)
        elif not keep and self.weights is not None:
            self.weights = None
            self.records["adapted"] = 0
            self.changed[: len(self)] |= UNSAVED

    def _reserve(self, count: int) -> None:
        """Grow in place, a little at a time. A copy would double the memory of a large fleet for a moment."""
        if count > (before := len(self.records)):
            blocks = -(-(count + min(count // 8, 16 * BLOCK)) // BLOCK)
            self.records.resize(blocks * BLOCK, refcheck=False)
            self.records.view(_RAW)[before:] = _BLANK.view(_RAW)
            self.changed.resize(blocks * BLOCK, refcheck=False)
            if self.weights is not None:
                self.weights.resize((blocks * BLOCK, *WEIGHTS), refcheck=False)

    def pieces(self) -> Iterator[tuple[str, bytes]]:
        """Those that changed since the last call."""
        if self._labels_stored < len(self.labels):
            for block in range(self._labels_stored // BLOCK, -(-len(self.labels) // BLOCK)):
                yield f"labels/{block}", to_json(self.labels[block * BLOCK : (block + 1) * BLOCK])
            self._labels_stored = len(self.labels)
        for block in np.flatnonzero((self.changed & UNSAVED).reshape(-1, BLOCK).any(axis=1)).tolist():
            span = slice(block * BLOCK, min((block + 1) * BLOCK, len(self)))
            head = to_json({"ids": self.ids[span], "layout": _LAYOUT, "weights": self.weights is not None})
            weights = b"" if self.weights is None else self.weights[span].astype("<f4").tobytes()
            self.changed[span] &= UNSUMMED
            yield f"devices/{block}", b"".join([head, b"\n", self.records[span].view(_RAW).tobytes(), weights])

    def load(self, name: str, value: bytes) -> None:
        kind, block = name.split("/")
        first = int(block) * BLOCK
        if kind == "labels":
            _put(self.labels, first, from_json(value))
            return
        end = value.index(b"\n")
        head = from_json(value[:end], cache_strings="keys")
        span = slice(first, first + len(head["ids"]))
        _put(self.ids, first, head["ids"])
        self._reserve(span.stop)
        layout = DEVICE if head["layout"] == _LAYOUT else descr_to_dtype(_tuples(head["layout"]))
        stored = np.frombuffer(value, layout, len(head["ids"]), end + 1)
        if layout is DEVICE:
            self.records.view(_RAW)[span] = stored.view(_RAW)
        else:  # written by another release: fields are matched by name, and new ones stay blank
            for field in set(layout.names or ()) & set(DEVICE.names or ()):
                self.records[field][span] = stored[field]
        if head["weights"] and self.weights is not None:
            self.weights[span] = np.frombuffer(value, "<f4", offset=end + 1 + stored.nbytes).reshape(-1, *WEIGHTS)
        else:
            self.records["adapted"][span] = 0

    def loaded(self) -> None:
        self.slots = dict(zip(self.ids, range(len(self.ids)), strict=True))
        self.changed[: len(self)] = UNSUMMED
        labels, self.labels = self.labels[1:], [None]
        for text in labels:
            self.label(text)
        self._labels_stored = len(self.labels)


def _put(target: list[Any], first: int, items: list[Any]) -> None:
    target.extend([None] * (first + len(items) - len(target)))
    target[first : first + len(items)] = items


def _tuples(layout: Any) -> Any:
    """A dtype's description as numpy gave it, from its JSON."""
    if isinstance(layout, str):
        return layout
    return [(name, _tuples(kind), *map(tuple, shape)) for name, kind, *shape in layout]
