"""Where a record says which schema wrote it: before its bytes, or in a header."""

from collections.abc import Iterable
from uuid import UUID

from fadecast.streams.kafka.record import FetchedRecord

SCHEMA = "schema/"
"""Starts the name of a schema in a runner's configuration. The registry's id or GUID follows."""
FRAME_BYTES = {0: 5, 1: 17}  # by the first byte: an id follows, or a GUID
KEY_HEADER, VALUE_HEADER = "__key_schema_id", "__value_schema_id"


def framed(data: bytes | None, record: FetchedRecord, header: str) -> bytes | None:
    """A key or a value with its frame in front, or None if it has none."""
    if data is None:
        return None
    for name, frame in record.headers:
        if name == header and frame:
            data = frame + data
    return data if data and len(data) >= FRAME_BYTES.get(data[0], len(data) + 1) else None


def frame_of(data: bytes) -> bytes:
    return data[: FRAME_BYTES[data[0]]]


def name_of(frame: bytes) -> str:
    return f"{SCHEMA}{UUID(bytes=frame[1:]) if frame[0] else int.from_bytes(frame[1:])}"


def has_named_keys(kind: str) -> bool:
    """The key of a reading means nothing to us, so its schema is not needed."""
    return kind != "readings"


def names_in(kind: str, records: Iterable[FetchedRecord]) -> set[str]:
    """The schemas that these records need."""
    frames, with_keys = set(), has_named_keys(kind)
    for record in records:
        if data := framed(record.value, record, VALUE_HEADER):
            frames.add(frame_of(data))
        if with_keys and (data := framed(record.key, record, KEY_HEADER)):
            frames.add(frame_of(data))
    return set(map(name_of, frames))
