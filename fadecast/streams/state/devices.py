"""The pieces in which a partition's devices are stored.

A piece of devices is one line of JSON, which names them and describes their records, and then the records themselves.
Records are read by field name, so a field, an alert or a filter number that was added since starts blank.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from pydantic_core import from_json, to_json

from fadecast.domain.devices.records import DEVICE, UNSAVED, UNSUMMED, Array
from fadecast.domain.devices.table import ASM_WEIGHTS, BLOCK, WHOLE_DEVICE, DeviceTable

LAYOUT = from_json(to_json(dtype_to_descr(DEVICE)))


class DevicePieces:
    """`labels/<block>` and `devices/<block>`."""

    def __init__(self, table: DeviceTable) -> None:
        self._table = table
        self._labels_stored = len(table.labels)

    def changed(self, whole: bool) -> Iterator[tuple[str, bytes]]:
        """The pieces that changed since the last call, or else all of them."""
        table = self._table
        if whole:
            self._labels_stored = 0
            table.changed[: len(table)] |= UNSAVED
        if self._labels_stored < len(table.labels):
            for first in range(self._labels_stored // BLOCK * BLOCK, len(table.labels), BLOCK):
                yield f"labels/{first // BLOCK}", to_json(table.labels[first : first + BLOCK])
            self._labels_stored = len(table.labels)
        for block in np.flatnonzero((table.changed & UNSAVED).reshape(-1, BLOCK).any(axis=1)).tolist():
            span = slice(block * BLOCK, min((block + 1) * BLOCK, len(table)))
            head = to_json({"ids": table.ids[span], "layout": LAYOUT, "weights": table.weights is not None})
            weights = b"" if table.weights is None else table.weights[span].astype("<f4").tobytes()
            table.changed[span] &= UNSUMMED
            yield f"devices/{block}", b"".join([head, b"\n", table.records[span].view(WHOLE_DEVICE).tobytes(), weights])

    def load_labels(self, block: int, value: bytes) -> None:
        _put(self._table.labels, block * BLOCK, from_json(value))

    def load_devices(self, block: int, value: bytes) -> None:
        table, end = self._table, value.index(b"\n")
        head = from_json(value[:end], cache_strings="keys")
        span = slice(block * BLOCK, block * BLOCK + len(head["ids"]))
        _put(table.ids, span.start, head["ids"])
        table.reserve(span.stop)
        if head["layout"] == LAYOUT:
            stored = np.frombuffer(value, WHOLE_DEVICE, len(head["ids"]), end + 1)
            table.records.view(WHOLE_DEVICE)[span] = stored
        else:
            stored = np.frombuffer(value, descr_to_dtype(_as_tuples(head["layout"])), len(head["ids"]), end + 1)
            _copy_by_name(stored, table.records[span])
        if head["weights"] and table.weights is not None:
            table.weights[span] = np.frombuffer(value, "<f4", offset=end + 1 + stored.nbytes).reshape(-1, *ASM_WEIGHTS)
        else:
            table.records["has_own_weights"][span] = 0

    def loaded(self) -> None:
        table = self._table
        table.slots.update(zip(table.ids, range(len(table)), strict=True))
        table.label_numbers.update(zip(table.labels, range(len(table.labels)), strict=True))
        if len(table.slots) < len(table) or len(table.label_numbers) < len(table.labels):
            raise ValueError("a block of devices or labels is missing")
        table.changed[: len(table)] = UNSUMMED
        self._labels_stored = len(table.labels)


def _copy_by_name(stored: Array, target: Array) -> None:
    """Arrays may have grown at their ends. What has no place any more is an error: only a migration may drop it."""
    for name in stored.dtype.names:
        if name not in target.dtype.names:
            raise ValueError(f"devices have the field {name!r}, which this release does not know")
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
