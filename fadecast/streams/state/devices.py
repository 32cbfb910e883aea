"""The pieces in which a partition's devices and their paths are stored.

A piece is one line of JSON, which names any devices and describes the records, and then the records themselves.
Records are read by field name, so a field, an alert or a filter number that was added since starts blank.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from pydantic_core import from_json, to_json

from fadecast.domain.devices.paths import PathTable
from fadecast.domain.devices.records import CHANGED, DEVICE, PATH, UNSAVED, Array
from fadecast.domain.devices.table import ASM_WEIGHTS, BLOCK, WHOLE_DEVICE, DeviceTable

LAYOUTS = {dtype: from_json(to_json(dtype_to_descr(dtype))) for dtype in (DEVICE, PATH)}


class DevicePieces:
    """`labels/<block>`, `devices/<block>` and `paths/<block>`."""

    def __init__(self, table: DeviceTable, paths: PathTable) -> None:
        self._table, self._paths = table, paths
        self._loaded_paths = np.zeros(0, PATH)
        self._labels_stored = len(table.labels)
        self._blocks_stored = self._blocks()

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
            self._labels_stored = len(table.labels)
        for block in np.flatnonzero((table.changed & UNSAVED).reshape(-1, BLOCK).any(axis=1)).tolist():
            span = slice(block * BLOCK, min((block + 1) * BLOCK, len(table)))
            table.changed[span] &= ~np.uint8(UNSAVED)
            described = {"ids": table.ids[span], "due": table.changed[span].tolist(), "layout": LAYOUTS[DEVICE]}
            head = to_json(described | {"weights": table.weights is not None})
            weights = b"" if table.weights is None else table.weights[span].astype("<f4").tobytes()
            yield f"devices/{block}", b"".join([head, b"\n", table.records[span].view(WHOLE_DEVICE).tobytes(), weights])
        for block in np.unique(np.flatnonzero(paths["changed"] & UNSAVED) // BLOCK).tolist():
            records = paths[block * BLOCK : (block + 1) * BLOCK]
            records["changed"] &= ~UNSAVED
            yield (
                f"paths/{block}",
                to_json({"count": len(records), "layout": LAYOUTS[PATH]}) + b"\n" + records.tobytes(),
            )
        stored, self._blocks_stored = self._blocks_stored, self._blocks()
        for kind, blocks in self._blocks_stored.items():
            for block in range(blocks, stored[kind]):
                yield f"{kind}/{block}", None

    def _blocks(self) -> dict[str, int]:
        return {"devices": -(-len(self._table) // BLOCK), "paths": -(-len(self._paths.paths) // BLOCK)}

    def load(self, name: str, value: bytes) -> None:
        match name.split("/"):
            case "devices", block:
                self._load_devices(int(block), value)
            case "paths", block:
                self._load_paths(int(block), value)
            case "labels", block:
                self._load_labels(int(block), value)
            case _:
                raise ValueError("this release knows no such piece")

    def _load_labels(self, block: int, value: bytes) -> None:
        _put(self._table.labels, block * BLOCK, from_json(value))

    def _load_devices(self, block: int, value: bytes) -> None:
        table, (head, body) = self._table, _split(value)
        span = slice(block * BLOCK, block * BLOCK + len(head["ids"]))
        _put(table.ids, span.start, head["ids"])
        table.reserve(span.stop)
        table.changed[span] = head.get("due", CHANGED)
        used = _load_records(head["layout"], body, table.records[span])
        if head["weights"] and table.weights is not None:
            table.weights[span] = np.frombuffer(body, "<f4", offset=used).reshape(-1, *ASM_WEIGHTS)
        else:
            table.records["has_own_weights"][span] = 0

    def _load_paths(self, block: int, value: bytes) -> None:
        head, body = _split(value)
        span = slice(block * BLOCK, block * BLOCK + head["count"])
        self._loaded_paths.resize(max(span.stop, len(self._loaded_paths)), refcheck=False)
        _load_records(head["layout"], body, self._loaded_paths[span])

    def loaded(self) -> None:
        table = self._table
        table.slots.update(zip(table.ids, range(len(table)), strict=True))
        table.label_numbers.update(zip(table.labels, range(len(table.labels)), strict=True))
        if len(table.slots) < len(table) or len(table.label_numbers) < len(table.labels):
            raise ValueError("a block of devices or labels is missing")
        if table.devices["path"].max(initial=0) > len(self._loaded_paths) or not self._loaded_paths["life"].all():
            raise ValueError("a block of paths is missing")
        self._paths.restored(self._loaded_paths)
        self._blocks_stored = self._blocks()
        self._labels_stored = len(table.labels)


def _split(piece: bytes) -> tuple[dict[str, Any], memoryview]:
    end = piece.index(b"\n")
    return from_json(piece[:end], cache_strings="keys"), memoryview(piece)[end + 1 :]


def _load_records(layout: Any, body: memoryview, target: Array) -> int:
    """Fill `target`, and return how many bytes that took."""
    if layout == LAYOUTS[target.dtype]:
        stored = target.view(np.uint8)[:] = np.frombuffer(body, np.uint8, target.nbytes)
    else:
        stored = np.frombuffer(body, descr_to_dtype(_as_tuples(layout)), len(target))
        _copy_by_name(stored, target)
    return stored.nbytes


def _copy_by_name(stored: Array, target: Array) -> None:
    """Arrays may have grown at their ends. What has no place any more is an error: only a migration may drop it."""
    for name in stored.dtype.names:
        if name not in target.dtype.names:
            raise ValueError(f"the records have the field {name!r}, which this release does not know")
        if stored[name].dtype.names:
            _copy_by_name(stored[name], target[name])
        else:
            target[name][tuple(map(slice, stored[name].shape))] = stored[name]


def _put(target: list[Any], first: int, items: list[Any]) -> None:
    target.extend([None] * (first + len(items) - len(target)))
    target[first : first + len(items)] = items


def _as_tuples(layout: Any) -> Any:
    """A dtype's description as numpy gave it, from its JSON."""
    if isinstance(layout, str):
        return layout
    return [(name, _as_tuples(kind), *map(tuple, shape)) for name, kind, *shape in layout]
