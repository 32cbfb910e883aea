"""The pieces in which a partition's devices and their paths are stored."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from fadecast.domain.devices.paths import PathTable
from fadecast.domain.devices.records import CHANGED, DEVICE, PATH, UNSAVED, Array, blank_device
from fadecast.domain.devices.table import ASM_WEIGHTS, BLOCK, WHOLE_DEVICE, DeviceTable
from fadecast.streams.state.arrays import head_of, packed, unpacked

MOST_DIFFERING = 1 / 3  # of a block's devices. Beyond that the block is written again


class DevicePieces:
    """`labels/<block>`, `paths/<block>`, `devices/<block>`, and `changes/<block>`.

    The last holds the devices that differ from their block as it is stored, for as long as those are few.
    """

    def __init__(self, table: DeviceTable, paths: PathTable) -> None:
        self._table, self._paths = table, paths
        self._loaded_ids: list[Any] = []
        self._loaded_paths = np.zeros(0, PATH)
        self._loaded_changes: dict[int, bytes] = {}
        self._differing: dict[int, Array] = {}  # by block: the places of the devices that its changes hold
        self._note_stored()

    def changed(self, whole: bool) -> Iterator[tuple[str, bytes | None]]:
        """The pieces that changed since the last call, or else all of them."""
        table, paths = self._table, self._paths.paths
        if whole:
            paths["changed"] |= UNSAVED
            self._labels_stored = 0
            table.changed[: len(table)] |= UNSAVED
        if self._labels_stored < len(table.labels):
            for first in range(self._labels_stored // BLOCK * BLOCK, len(table.labels), BLOCK):
                yield f"labels/{first // BLOCK}", to_json(table.labels[first : first + BLOCK])
        for block in np.flatnonzero((table.changed & UNSAVED).reshape(-1, BLOCK).any(axis=1)).tolist():
            yield from self._pieces_of(block)
        for block in np.unique(np.flatnonzero(paths["changed"] & UNSAVED) // BLOCK).tolist():
            records = paths[block * BLOCK : (block + 1) * BLOCK]
            records["changed"] &= ~UNSAVED
            yield f"paths/{block}", packed({"count": len(records)}, records)
        for block in range(_blocks(len(table)), _blocks(self._devices_stored)):
            yield f"devices/{block}", None
            yield from self._without_changes(block)
        for block in range(_blocks(len(paths)), _blocks(self._paths_stored)):
            yield f"paths/{block}", None
        self._note_stored()

    def _note_stored(self) -> None:
        table = self._table
        self._labels_stored, self._devices_stored, self._generation = len(table.labels), len(table), table.generation
        self._paths_stored = len(self._paths.paths)

    def _pieces_of(self, block: int) -> Iterator[tuple[str, bytes | None]]:
        table = self._table
        slots = np.arange(block * BLOCK, min((block + 1) * BLOCK, len(table)))
        differs = table.changed[slots] & UNSAVED > 0
        differs[[place for place in self._differing.get(block, ()) if place < len(slots)]] = True
        table.changed[slots] &= ~np.uint8(UNSAVED)
        has_same_devices = table.generation == self._generation and slots[-1] < self._devices_stored
        if has_same_devices and differs.mean() <= MOST_DIFFERING:
            places = self._differing[block] = np.flatnonzero(differs)
            yield f"changes/{block}", self._piece({"places": places.tolist()}, slots[places])
        else:
            yield f"devices/{block}", self._piece({"ids": list(map(bytes.decode, table.ids.encoded(slots)))}, slots)
            yield from self._without_changes(block)

    def _without_changes(self, block: int) -> Iterator[tuple[str, None]]:
        if self._differing.pop(block, None) is not None:
            yield f"changes/{block}", None

    def _piece(self, head: dict[str, Any], slots: Array) -> bytes:
        table = self._table
        head |= {"due": table.changed[slots].tolist(), "weights": table.weights is not None}
        weights = b"" if table.weights is None else table.weights[slots].astype("<f4").tobytes()
        return packed(head, table.records.view(WHOLE_DEVICE)[slots].view(DEVICE), weights)

    def load(self, name: str, value: bytes) -> None:
        match name.split("/"):
            case "devices", block:
                self._load_devices(int(block), value)
            case "changes", block:
                self._loaded_changes[int(block)] = value  # until its block is there
            case "paths", block:
                self._load_paths(int(block), value)
            case "labels", block:
                self._load_labels(int(block), value)
            case _:
                raise ValueError("this release knows no such piece")

    def _load_labels(self, block: int, value: bytes) -> None:
        _put(self._table.labels, block * BLOCK, from_json(value))

    def _load_devices(self, block: int, value: bytes) -> None:
        head = head_of(value)
        _put(self._loaded_ids, block * BLOCK, head["ids"])
        self._table.reserve(block * BLOCK + len(head["ids"]))
        self._fill(block * BLOCK + np.arange(len(head["ids"])), head, value)

    def _load_changes(self, block: int, value: bytes) -> None:
        head = head_of(value)
        self._differing[block] = np.array(head["places"], np.int64)
        self._fill(block * BLOCK + self._differing[block], head, value)

    def _fill(self, slots: Array, head: dict[str, Any], value: bytes) -> None:
        table = self._table
        devices, weights = unpacked(head, value, len(slots), blank_device())
        if head["weights"] and table.weights is not None:
            table.weights[slots] = np.frombuffer(weights, "<f4").reshape(-1, *ASM_WEIGHTS)
        else:
            devices["has_own_weights"] = 0
        table.records.view(WHOLE_DEVICE)[slots] = devices.view(WHOLE_DEVICE)
        table.changed[slots] = head.get("due", CHANGED)

    def _load_paths(self, block: int, value: bytes) -> None:
        head = head_of(value)
        span = slice(block * BLOCK, block * BLOCK + head["count"])
        self._loaded_paths.resize(max(span.stop, len(self._loaded_paths)), refcheck=False)
        self._loaded_paths[span] = unpacked(head, value, head["count"], np.zeros((), PATH))[0]

    def loaded(self) -> None:
        table = self._table
        ids, self._loaded_ids = self._loaded_ids, []
        table.ids.extend(device_id.encode() for device_id in ids if device_id is not None)
        table.label_numbers.update(zip(table.labels, range(len(table.labels)), strict=True))
        lacks_block = len(table) < len(ids) or max(self._loaded_changes, default=-1) >= _blocks(len(table))
        if lacks_block or table.ids.repeats or len(table.label_numbers) < len(table.labels):
            raise ValueError("a block of devices or labels is missing")
        while self._loaded_changes:
            self._load_changes(*self._loaded_changes.popitem())
        if table.devices["path"].max(initial=0) > len(self._loaded_paths) or not self._loaded_paths["life"].all():
            raise ValueError("a block of paths is missing")
        self._paths.restored(self._loaded_paths)
        self._note_stored()


def _blocks(count: int) -> int:
    return -(-count // BLOCK)


def _put(target: list[Any], first: int, items: list[Any]) -> None:
    target.extend([None] * (first + len(items) - len(target)))
    target[first : first + len(items)] = items
