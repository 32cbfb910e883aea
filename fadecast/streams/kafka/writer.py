"""Sending messages in batches, and knowing that every one arrived."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import islice

from aiokafka import AIOKafkaProducer, ConsumerRecord

from fadecast.messages.outputs import Rejection
from fadecast.streams.kafka.clients import DEADLINE_SECONDS, explained, open_producer
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.partitioning import partition_for
from fadecast.streams.kafka.topics import Topics

Pair = tuple[bytes | None, bytes | None]
HEADER_ROOM = 10_000


class Writer:
    """Sends return once a batch is queued. Nothing is known to have arrived until `settle` returns."""

    def __init__(self, producer: AIOKafkaProducer, options: KafkaOptions, topics: Topics) -> None:
        self.producer = producer
        self._options = options
        self._topics = topics
        self._unsettled: list[asyncio.Future] = []
        self._timestamp = 0  # of all that is sent before the next `settle`

    async def send(self, kind: str, partition: int, messages: Iterable[Pair]) -> None:
        now = self._timestamp = self._timestamp or int(time.time() * 1000)
        batch = self.producer.create_batch()
        for key, value in messages:
            if batch.append(timestamp=now, key=key, value=value) is None:
                await self._queue(batch, kind, partition)
                batch = self.producer.create_batch()
                batch.append(timestamp=now, key=key, value=value)  # a first record always fits
        if batch.record_count():
            await self._queue(batch, kind, partition)

    async def publish(self, messages: Mapping[str, list[tuple[bytes, bytes | None]]], partition: int) -> None:
        """Send what the processor of one input partition gave, by kind of topic."""
        counts = self._topics.partitions
        for kind, pairs in messages.items():
            if kind == "forecasts" and counts[kind] == counts["readings"]:  # its devices' keys all belong there
                await self.send(kind, partition, pairs)
            else:
                await self.send_by_key(kind, pairs)

    async def send_by_key(self, kind: str, messages: Iterable[tuple[bytes, bytes | None]]) -> None:
        partitions = self._topics.partitions[kind]
        if partitions == 1:
            return await self.send(kind, 0, messages)
        by_partition = defaultdict(list)
        for message in messages:
            by_partition[partition_for(message[0], partitions)].append(message)
        for partition, group in by_partition.items():
            await self.send(kind, partition, group)
        return None

    async def reject(self, rejections: Iterable[Rejection]) -> None:
        """Send each record's own bytes to the rejected topic, with where it came from and why in headers."""
        topic, room = self._options.topic("rejected"), self._topics.rejected_bytes - HEADER_ROOM
        for rejection in rejections:
            record: ConsumerRecord = rejection.record
            key = record.key and record.key[: room // 2]
            value = record.value and record.value[: room - len(key or b"")]
            headers = {
                "id": f"{record.topic}:{record.partition}:{record.offset}",
                "topic": record.topic,
                "partition": record.partition,
                "offset": record.offset,
                "reason": rejection.reason,
                "detail": rejection.detail[:1000],
            }
            if (key, value) != (record.key, record.value):
                headers["truncated"] = "true"
            encoded = [(name, str(text).encode(errors="replace")) for name, text in headers.items()]
            async with asyncio.timeout(DEADLINE_SECONDS):
                self._unsettled.append(await self.producer.send(topic, value or b"", key, partition=0, headers=encoded))

    async def _queue(self, batch: object, kind: str, partition: int) -> None:
        async with asyncio.timeout(DEADLINE_SECONDS):
            self._unsettled.append(
                await self.producer.send_batch(batch, self._options.topic(kind), partition=partition)
            )

    async def settle(self) -> int:
        """Raise unless every send arrived: aiokafka's own flush and commit do not. Gives the last batch's offset."""
        unsettled, self._unsettled, self._timestamp = self._unsettled, [], 0
        async with asyncio.timeout(DEADLINE_SECONDS):
            arrived = await asyncio.gather(*unsettled)
        return arrived[-1].offset if arrived else -1


async def send_messages(
    options: KafkaOptions,
    topics: Topics,
    kind: str,
    messages: Iterable[tuple[bytes, bytes | None]],
    on_sent: Callable[[int], object] = int,
) -> int:
    """Put messages on a topic in order, and give their number once the broker has them all."""
    remaining, sent = iter(messages), 0
    with explained(options):
        async with open_producer(options) as producer:
            writer = Writer(producer, options, topics)
            while chunk := list(islice(remaining, 20_000)):
                await writer.send_by_key(kind, chunk)
                await writer.settle()
                on_sent(sent := sent + len(chunk))
    return sent
