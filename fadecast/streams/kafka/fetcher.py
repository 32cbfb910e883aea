"""Fetching one partition's live input, a bounded batch at a time."""

import contextlib
from collections.abc import AsyncIterator, Iterable

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from fadecast.streams.kafka.clients import open_consumer
from fadecast.streams.kafka.follow import once_led
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import FetchedRecord


class Fetcher:
    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        partitions: dict[str, TopicPartition],
        offsets: dict[str, int],
        ends: dict[str, int],
    ) -> None:
        self.offsets = {kind: offsets[kind] for kind in partitions}
        """By kind, the offset after the last fetch."""
        self.lag = {kind: max(0, ends[kind] - offsets[kind]) for kind in partitions}
        self.out_of_range: str | None = None
        """The kind of input whose next offset the broker does not have. The fetcher cannot go on then."""
        self._consumer = consumer
        self._partitions = partitions
        self._ends = ends  # when it was opened

    @property
    def behind(self) -> bool:
        return any(self.lag.values())

    @property
    def has_read_backlog(self) -> bool:
        """Whether it has passed all that was there when it was opened."""
        return all(self.offsets[kind] >= end for kind, end in self._ends.items())

    async def fetch(self, wait_seconds: float) -> dict[str, list[FetchedRecord]]:
        """Records by kind, in the order of the role's inputs."""
        consumer = self._consumer
        consumer.resume(*self._partitions.values())
        try:
            fetched = await consumer.getmany(timeout_ms=wait_seconds * 1000)
        except OffsetOutOfRangeError as error:
            self.out_of_range = next(kind for kind, where in self._partitions.items() if where in error.args[0])
            return {}
        for kind, where in self._partitions.items():
            self.offsets[kind] = await consumer.position(where)
            end = max(consumer.last_stable_offset(where) or 0, self._ends[kind])
            self.lag[kind] = max(0, end - self.offsets[kind])
        if fetched and not self.behind:  # a fetch made now would bring only the first of the next batch's records
            consumer.pause(*self._partitions.values())
        return {kind: fetched[where] for kind, where in self._partitions.items() if where in fetched}

    async def oldest_offset(self, kind: str) -> int:
        where = self._partitions[kind]
        return (await once_led(self._consumer.beginning_offsets, [where]))[where]


@contextlib.asynccontextmanager
async def open_fetcher(
    options: KafkaOptions, kinds: Iterable[str], partition: int, offsets: dict[str, int]
) -> AsyncIterator[Fetcher]:
    partitions = {kind: TopicPartition(options.topic(kind), partition) for kind in kinds}
    async with open_consumer(options, max_partition_fetch_bytes=750_000) as consumer:
        consumer.assign(list(partitions.values()))
        consumer.pause(*partitions.values())
        for kind, where in partitions.items():
            consumer.seek(where, offsets[kind])
        ends = await once_led(consumer.end_offsets, list(partitions.values()))
        yield Fetcher(consumer, partitions, offsets, {kind: ends[where] for kind, where in partitions.items()})
