"""An array of records as a stored piece: one line of JSON that describes them, and then the records themselves.

Records are read by field name, so a field, an alert or a filter number that was added since starts blank.
Where the head says `planes`, the first bytes of all the records come first, then their second bytes and so on, packed
with zstd. Like bytes then lie together, and a field that is the same in every record takes next to no room.
"""

from functools import cache
from typing import Any

import numpy as np
import zstandard
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from pydantic_core import from_json, to_json

from fadecast.domain.devices.records import Array

ZSTD_LEVEL = -1  # the next takes half as long again, and saves 2%


@cache
def layout_of(dtype: np.dtype) -> Any:
    return from_json(to_json(dtype_to_descr(dtype)))


def packed(head: dict[str, Any], records: Array, tail: bytes = b"") -> bytes:
    planes = records.view(np.uint8).reshape(len(records), records.itemsize).T
    body = zstandard.compress(planes.tobytes() + tail, ZSTD_LEVEL)
    return to_json(head | {"layout": layout_of(records.dtype), "planes": True}) + b"\n" + body


def head_of(piece: bytes) -> dict[str, Any]:
    return from_json(piece[: piece.index(b"\n")], cache_strings="keys")


def unpacked(head: dict[str, Any], piece: bytes, count: int, blank: Array) -> tuple[Array, bytes]:
    """The records, of the type of `blank`, and the tail."""
    body = piece[piece.index(b"\n") + 1 :]
    is_todays = head["layout"] == layout_of(blank.dtype)
    dtype = blank.dtype if is_todays else descr_to_dtype(_as_tuples(head["layout"]))
    if head.get("planes"):
        body = zstandard.decompress(body)
    stored = np.frombuffer(body, np.uint8, count * dtype.itemsize)
    if head.get("planes"):
        stored = stored.reshape(dtype.itemsize, count).T
    records = stored.copy().reshape(-1).view(dtype)
    if not is_todays:
        records, earlier = np.full(count, blank), records
        _copy_by_name(earlier, records)
    return records, body[stored.nbytes :]


def _copy_by_name(stored: Array, target: Array) -> None:
    """Arrays may have grown at their ends. What has no place any more is an error: only a migration may drop it."""
    for name in stored.dtype.names:
        if name not in target.dtype.names:
            raise ValueError(f"the records have the field {name!r}, which this release does not know")
        if stored[name].dtype.names:
            _copy_by_name(stored[name], target[name])
        else:
            target[name][tuple(map(slice, stored[name].shape))] = stored[name]


def _as_tuples(layout: Any) -> Any:
    """A dtype's description as numpy gave it, from its JSON."""
    if isinstance(layout, str):
        return layout
    return [(name, _as_tuples(kind), *map(tuple, shape)) for name, kind, *shape in layout]
