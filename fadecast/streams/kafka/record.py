"""A record as a consumer gives it, and with the place that it came from."""

from collections.abc import Iterable
from typing import Any, Protocol, cast

import msgspec
from aiokafka import TopicPartition

from fadecast.messages.outputs import Outputs, Record

Headers = list[tuple[str, bytes | None]]


class FetchedRecord(Record, Protocol):
    """Straight from aiokafka's parser. Readings go on like this, since a copy costs as much as decoding one."""

    @property
    def offset(self) -> int: ...
    @property
    def timestamp_type(self) -> int: ...
    @property
    def headers(self) -> Headers: ...


class PlainRecord(msgspec.Struct, gc=False):
    """A FetchedRecord of our own making."""

    offset: int
    timestamp: int
    timestamp_type: int
    key: Any  # bytes, or None
    value: Any  # bytes, or None in a tombstone
    headers: Headers


class ConsumerRecord(PlainRecord, gc=False):
    topic: str
    partition: int


def restamped(record: FetchedRecord, timestamp: int) -> PlainRecord:
    return PlainRecord(record.offset, timestamp, record.timestamp_type, record.key, record.value, record.headers)


def located(where: TopicPartition, records: Iterable[FetchedRecord]) -> list[ConsumerRecord]:
    topic, partition = where
    return [
        ConsumerRecord(
            each.offset, each.timestamp, each.timestamp_type, each.key, each.value, each.headers, topic, partition
        )
        for each in records
    ]


def locate_rejections(where: TopicPartition, outputs: Outputs) -> Outputs:
    """Have the rejections among the outputs of one partition's records say where they came from."""
    records = located(where, (cast(FetchedRecord, rejection.record) for rejection in outputs.rejections))
    outputs.rejections = [old._replace(record=record) for old, record in zip(outputs.rejections, records, strict=True)]
    return outputs
