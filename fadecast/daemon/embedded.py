"""The real daemon on an embedded broker, for the demo.

The broker is librdkafka's mock cluster. It has no transactions, and silently drops all but the last few megabytes of a
partition, so each chunk of input is sent only after the outputs of the one before have been read.
"""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from itertools import islice

from aiokafka import AIOKafkaConsumer, TopicPartition
from confluent_kafka import Producer

from fadecast.daemon.app import Daemon, open_daemon
from fadecast.daemon.run import publish_model
from fadecast.settings import Settings
from fadecast.streams.kafka.clients import open_consumer, open_producer
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import ConsumerRecord, located
from fadecast.streams.kafka.topics import TOPICS, Topics
from fadecast.streams.kafka.writer import Writer

CHUNK = 1000
WATCHED = ("forecasts", "units", "alerts", "rejected", "ltb", "resolutions", "plans", "redesigns")


class Embedded:
    def __init__(self, daemon: Daemon, writer: Writer, consumer: AIOKafkaConsumer) -> None:
        self.daemon = daemon
        self._writer = writer
        self._consumer = consumer
        self._sent: Counter[str] = Counter()

    async def feed(self, kind: str, messages: Iterable[tuple[bytes, bytes | None]]) -> AsyncIterator[ConsumerRecord]:
        """Send messages, and give what the daemon has published by the time that it has processed them."""
        remaining = iter(messages)
        while chunk := list(islice(remaining, CHUNK)):
            await self._writer.send_by_key(kind, chunk)
            await self._writer.settle()
            self._sent[kind] += len(chunk)
            while self.daemon.worker.committed(kind) < self._sent[kind]:
                await self.pause(0.01)
            for record in await self.published():
                yield record

    async def published(self) -> list[ConsumerRecord]:
        """The outputs since the last call."""
        records: list[ConsumerRecord] = []
        ends = await self._consumer.end_offsets(list(self._consumer.assignment()))
        while any([await self._consumer.position(where) < end for where, end in ends.items()]):
            for where, fetched in (await self._consumer.getmany(timeout_ms=20)).items():
                records += located(where, fetched)
        return records

    async def pause(self, seconds: float) -> None:
        """Wait, and raise if the daemon fails."""
        for task in (await asyncio.wait([self.daemon.running], timeout=seconds))[0]:
            task.result()


@contextlib.asynccontextmanager
async def open_embedded(settings: Settings) -> AsyncIterator[Embedded]:
    cluster = Producer({"test.mock.num.brokers": 1, "log_level": 0})  # the broker lives as long as this client
    own = KafkaOptions(prefix=settings.prefix, tick_seconds=2, fetch_wait_ms=50)  # it never answers a fetch early
    made = {kind: cluster.list_topics(own.topic(kind), timeout=30) for kind in TOPICS}  # asking creates a topic
    [broker] = made["readings"].brokers.values()
    # None of the user's own connection settings may reach it, and none of its alerts their Alertmanager.
    settings = settings.model_copy(
        update=dict(own) | {"broker": f"{broker.host}:{broker.port}", "alertmanager_url": None}
    )
    wide = len(made["readings"].topics[own.topic("readings")].partitions)
    topics = Topics({kind: wide if topic.wide else 1 for kind, topic in TOPICS.items()}, durable=False)
    watched = [TopicPartition(own.topic(kind), n) for kind in WATCHED for n in range(topics.partitions[kind])]
    await publish_model(settings, topics)
    async with (
        open_daemon(settings, topics) as daemon,
        open_producer(settings) as producer,
        open_consumer(settings) as consumer,
    ):
        consumer.assign(watched)
        for where in watched:
            consumer.seek(where, 0)
        yield Embedded(daemon, Writer(producer, settings, topics), consumer)
