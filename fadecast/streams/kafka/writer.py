"""Sending messages in batches, and knowing that every one arrived."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial
from itertools import chain, islice
from typing import cast

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder

from fadecast.messages.outputs import Outputs, Rejection
from fadecast.streams.kafka.clients import DEADLINE_SECONDS, explained, open_producer
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.partitioning import destination_of, partition_for
from fadecast.streams.kafka.record import ConsumerRecord
from fadecast.streams.kafka.topics import Topics

log = logging.getLogger(__name__)

Pair = tuple[bytes | None, bytes | None]
Keyed = tuple[bytes, bytes | None]
HEADER_ROOM = 10_000
LARGEST_OUTPUT = 990_000  # just under the least `max.message.bytes` that a worker accepts


def stand_in(
    topic: str, partition: int, offset: int, key: bytes | None = None, value: bytes | None = b""
) -> ConsumerRecord:
    """A record for a rejection that is not of an input record."""
    return ConsumerRecord(offset, 0, 0, key, value, [], topic, partition)


def _fill(batch: BatchBuilder, messages: Iterator[Pair], timestamp: int) -> Pair | None:
    """Add messages, and give the first that does not fit. A batch's first record always fits.

    It goes straight to aiokafka's compiled builder, since the Python around that takes most of the time.
    """
    append = batch._builder.append
    no_headers: list[tuple[str, bytes]] = []
    for offset, (key, value) in enumerate(messages):
        if append(offset, timestamp, key, value, no_headers) is None:
            batch._relative_offset = offset
            return key, value
    batch._relative_offset = offset + 1
    return None


class Writer:
    """Sends return once a batch is queued. Nothing is known to have arrived until `settle` returns."""

    def __init__(self, producer: AIOKafkaProducer, options: KafkaOptions, topics: Topics) -> None:
        self.producer = producer
        self._options = options
        self.topics = topics
        self._unsettled: list[asyncio.Future] = []
        self._timestamp = 0  # of all that is sent before the next `settle`

    async def send(self, kind: str, partition: int, messages: Iterable[Pair], thread: Executor | None = None) -> None:
        """`thread` is for messages that are slow to make."""
        now = self._timestamp = self._timestamp or int(time.time() * 1000)
        remaining = iter(messages)
        first = next(remaining, None)
        while first is not None:
            batch = self.producer.create_batch()
            fill = partial(_fill, batch, chain([first], remaining), now)
            first = await asyncio.wrap_future(thread.submit(fill)) if thread else fill()
            await self._queue(batch, kind, partition)

    def set_aside_oversized(self, outputs: Outputs, partition: int) -> None:
        """Turn each output that no topic is sure to take into a rejection."""
        for kind, pairs in outputs.messages.items():
            if oversized := [pair for pair in pairs if len(pair[0]) + len(pair[1] or b"") > LARGEST_OUTPUT]:
                pairs[:] = [pair for pair in pairs if pair not in oversized]
            for key, value in oversized:
                topic = self._options.topic(kind)
                detail = f"the message for {key[:100]!r} on {topic} is over {LARGEST_OUTPUT:,} bytes, and is withheld"
                log.error("%s", detail)
                outputs.rejections.append(Rejection(stand_in(topic, partition, -1, key, value), "too_large", detail))

    async def publish(self, messages: Mapping[str, list[Keyed]], partition: int, homes: int | None = None) -> None:
        """Send what the processor of one partition gave, by kind of topic. Devices are shared out among `homes`."""
        widths = self.topics.partitions
        homes = homes or widths["readings"]
        for kind, pairs in messages.items():
            if kind == "forecasts" and homes % widths[kind] == 0:  # its devices' keys all lead to one partition
                await self.send(kind, partition % widths[kind], pairs)
            elif kind == "routed":
                await self._send_by(lambda key: destination_of(key, homes), kind, pairs)
            else:
                await self.send_by_key(kind, pairs)

    async def send_by_key(self, kind: str, messages: Iterable[Keyed]) -> None:
        partitions = self.topics.partitions[kind]
        if partitions == 1:
            await self.send(kind, 0, messages)
        else:
            await self._send_by(lambda key: partition_for(key, partitions), kind, messages)

    async def _send_by(self, partition_of: Callable[[bytes], int], kind: str, messages: Iterable[Keyed]) -> None:
        by_partition = defaultdict(list)
        for message in messages:
            by_partition[partition_of(message[0])].append(message)
        for partition, group in by_partition.items():
            await self.send(kind, partition, group)

    async def reject(self, rejections: Iterable[Rejection]) -> None:
        """Send each record's own bytes to the rejected topic, with where it came from and why in headers."""
        topic, room = self._options.topic("rejected"), self.topics.rejected_bytes - HEADER_ROOM
        for rejection in rejections:
            record = cast(ConsumerRecord, rejection.record)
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
        topic = self._options.topic(kind)
        async with asyncio.timeout(DEADLINE_SECONDS):
            while partition not in await self.producer.partitions_for(topic):  # it has just been added
                await self.producer.client.force_metadata_update()
            self._unsettled.append(await self.producer.send_batch(batch, topic, partition=partition))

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
