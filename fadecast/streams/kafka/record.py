"""A record as every consumer gives it."""

from typing import Any

import msgspec


class ConsumerRecord(msgspec.Struct, gc=False):
    """The fields of aiokafka's own that we use, at a tenth of its cost."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    timestamp_type: int
    key: Any  # bytes, or None
    value: Any  # bytes, or None in a tombstone
    headers: list[tuple[str, bytes | None]]
