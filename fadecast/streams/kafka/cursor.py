"""Reading one partition forward to a given offset, as recovery and replay do."""

import asyncio
import contextlib
from bisect import bisect_left
from collections.abc import AsyncIterator

from aiokafka import AIOKafkaConsumer, TopicPartition

from fadecast.streams.kafka.clients import DEADLINE_SECONDS, open_consumer
from fadecast.streams.kafka.follow import once_led
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import ConsumerRecord, located


class Cursor:
    def __init__(self, consumer: AIOKafkaConsumer, partition: TopicPartition, first: int, end: int) -> None:
        self.first = first
        """The oldest offset that the broker still has."""
        self.end = end
        """Where the committed records ended when the cursor was opened."""
        self._consumer = consumer
        self._partition = partition
        self._ahead: list[ConsumerRecord] = []
        self.seek(first)

    def seek(self, offset: int) -> None:
        self._fetched = max(offset, self.first)
        self._ahead = []
        self._consumer.seek(self._partition, self._fetched)

    async def offset_at(self, timestamp_ms: int) -> int:
        found = (await self._consumer.offsets_for_times({self._partition: timestamp_ms}))[self._partition]
        return found.offset if found else self.end

    async def read(self, stop: int) -> AsyncIterator[list[ConsumerRecord]]:
        """Batches of the records from here to just before `stop`."""
        while True:
            cut = bisect_left(self._ahead, stop, key=lambda record: record.offset)
            batch, self._ahead = self._ahead[:cut], self._ahead[cut:]
            if batch:
                yield batch
            if self._fetched >= stop:
                return
            await self._fetch()

    async def _fetch(self) -> None:
        # Transaction markers move the position and give no record, so poll briefly.
        before = self._fetched
        self._consumer.resume(self._partition)
        async with asyncio.timeout(2 * DEADLINE_SECONDS):
            while self._fetched == before:
                fetched = await self._consumer.getmany(timeout_ms=10)
                self._ahead = located(self._partition, fetched.get(self._partition, []))
                self._fetched = await self._consumer.position(self._partition)


@contextlib.asynccontextmanager
async def open_cursor(options: KafkaOptions, kind: str, partition: int) -> AsyncIterator[Cursor]:
    """A cursor at the oldest record."""
    where = TopicPartition(options.topic(kind), partition)
    async with open_consumer(options, fetch_max_wait_ms=200, max_partition_fetch_bytes=2**21) as consumer:
        consumer.assign([where])
        consumer.pause(where)
        consumer.seek(where, 0)
        first, end = await once_led(consumer.beginning_offsets, [where]), await once_led(consumer.end_offsets, [where])
        yield Cursor(consumer, where, first[where], end[where])
