"""Fetching one partition's live input, a bounded batch at a time."""

import contextlib
from collections.abc import AsyncIterator

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from fadecast.streams.kafka.clients import open_consumer
from fadecast.streams.kafka.cursor import MAX_RECORDS
from fadecast.streams.kafka.options import KafkaOptions


class ExpiredError(Exception):
    """The next record is gone from the broker. The fetcher has moved on to the oldest that is left."""

    def __init__(self, kind: str, first: int) -> None:
        self.kind = kind
        self.first = first


class Fetcher:
    def __init__(
        self, consumer: AIOKafkaConsumer, partitions: dict[str, TopicPartition], offsets: dict[str, int]
    ) -> None:
        self.offsets = dict(offsets)
        """By kind, the offset after the last fetch."""
        self.lag = dict.fromkeys(partitions, 0)
        self._consumer = consumer
        self._partitions = partitions
        consumer.assign(list(partitions.values()))
        for kind, where in partitions.items():
            consumer.seek(where, offsets[kind])

    @property
    def behind(self) -> bool:
        return any(self.lag.values())

    async def fetch(self, wait_seconds: float) -> dict[str, list[ConsumerRecord]]:
        """Records by kind, in the order of the role's inputs."""
        consumer = self._consumer
        consumer.resume(*self._partitions.values())
        try:
            fetched = await consumer.getmany(timeout_ms=wait_seconds * 1000, max_records=MAX_RECORDS)
        except OffsetOutOfRangeError as error:
            await self._pass_over_expired(*error.args[0])
            raise
        for kind, where in self._partitions.items():
            self.offsets[kind] = await consumer.position(where)
            self.lag[kind] = max(0, (consumer.last_stable_offset(where) or 0) - self.offsets[kind])
        if fetched and not self.behind:  # a fetch made now would bring only the first of the next batch's records
            consumer.pause(*self._partitions.values())
        return {kind: fetched[where] for kind, where in self._partitions.items() if where in fetched}

    async def _pass_over_expired(self, where: TopicPartition) -> None:
        kind = next(kind for kind, partition in self._partitions.items() if partition == where)
        first = (await self._consumer.beginning_offsets([where]))[where]
        if first > self.offsets[kind]:
            self.offsets[kind] = first
            self._consumer.seek(where, first)
            raise ExpiredError(kind, first)


@contextlib.asynccontextmanager
async def open_fetcher(
    options: KafkaOptions, kinds: tuple[str, ...], partition: int, offsets: dict[str, int]
) -> AsyncIterator[Fetcher]:
    async with open_consumer(options, max_partition_fetch_bytes=750_000) as consumer:
        yield Fetcher(consumer, {kind: TopicPartition(options.topic(kind), partition) for kind in kinds}, offsets)
