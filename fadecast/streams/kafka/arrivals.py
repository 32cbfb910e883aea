"""When a record arrived. A producer's stamp cannot tell: Telegraf, for one, gives a record its reading's time."""

import time
from collections.abc import Sequence

from fadecast.streams.kafka.record import ConsumerRecord
from fadecast.streams.state.stored import Clock

LOG_APPEND_TIME = 1  # the `timestamp_type` of a record that the broker stamped
STAMPED_BY_WORKERS = ("routed", "demand", "paths", "summaries")
PRECISION_MS = 1000  # of the time that stands in for a producer's stamp


def has_producers_stamps(kind: str, records: Sequence[ConsumerRecord]) -> bool:
    return kind not in STAMPED_BY_WORKERS and any(record.timestamp_type != LOG_APPEND_TIME for record in records)


def date_by_wall(kind: str, records: Sequence[ConsumerRecord], clock: Clock) -> None:
    """Replace producers' stamps with the time at which they were read. Release 0.1's journal lacks that time."""
    if clock.read_ms is None or kind in STAMPED_BY_WORKERS:
        return
    for record in records:
        if record.timestamp_type != LOG_APPEND_TIME:
            record.timestamp = clock.read_ms


def date_by_ticks(kind: str, records: Sequence[ConsumerRecord], clock: Clock) -> None:
    """Where the time comes from the topics, a record arrives at the last tick before it.

    One that a worker sent on has no order with this partition's ticks, so it keeps its stamp if that is later.
    """
    for record in records:
        record.timestamp = max(record.timestamp, clock.tick_ms) if kind in STAMPED_BY_WORKERS else clock.tick_ms


def known_arrival_ms(kind: str, record: ConsumerRecord) -> float:
    """Of a record that was just fetched: its stamp if that can be believed, and else the present."""
    return time.time() * 1000 if has_producers_stamps(kind, [record]) else record.timestamp
