"""When a record arrived. A producer's stamp cannot tell: Telegraf, for one, gives a record its reading's time."""

import time
from collections.abc import Sequence
from operator import attrgetter

from fadecast.streams.kafka.record import FetchedRecord, restamped
from fadecast.streams.state.stored import Clock

STAMPED_BY_WORKERS = ("routed", "demand", "paths", "summaries")
PRECISION_MS = 1000  # of the time that stands in for a producer's stamp

_has_brokers_stamp = attrgetter("timestamp_type")  # it is 1 for LogAppendTime, and else 0


def has_producers_stamps(kind: str, records: Sequence[FetchedRecord]) -> bool:
    return kind not in STAMPED_BY_WORKERS and not all(map(_has_brokers_stamp, records))


def dated_by_wall(kind: str, records: Sequence[FetchedRecord], clock: Clock) -> Sequence[FetchedRecord]:
    """Replace producers' stamps with the time at which they were read. Release 0.1's journal lacks that time."""
    if clock.read_ms is None or not has_producers_stamps(kind, records):
        return records
    return [record if _has_brokers_stamp(record) else restamped(record, clock.read_ms) for record in records]


def dated_by_ticks(kind: str, records: Sequence[FetchedRecord], clock: Clock) -> Sequence[FetchedRecord]:
    """Where the time comes from the topics, a record arrives at the last tick before it.

    One that a worker sent on has no order with this partition's ticks, so it keeps its stamp if that is later.
    """
    if kind in STAMPED_BY_WORKERS:
        return [restamped(record, max(record.timestamp, clock.tick_ms)) for record in records]
    return [restamped(record, clock.tick_ms) for record in records]


def known_arrival_ms(kind: str, record: FetchedRecord) -> float:
    """Of a record that was just fetched: its stamp if that can be believed, and else the present."""
    return time.time() * 1000 if has_producers_stamps(kind, [record]) else record.timestamp
