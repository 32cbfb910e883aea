"""Following whole topics, for as long as the caller likes."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Iterable, Iterator
from typing import TypeVar

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaTimeoutError

from fadecast.errors import BrokerError
from fadecast.streams.kafka.admin import ANSWER_SECONDS
from fadecast.streams.kafka.clients import TRANSIENT, BrokerAwayError, explained, open_consumer
from fadecast.streams.kafka.cluster import TopicState, describe
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import ConsumerRecord, located
from fadecast.streams.kafka.topics import describe_topics

QUIET_SECONDS = 1.0
BACKLOG_WAIT_SECONDS = 0.02  # transaction markers move the position and give no record
WATCH_SECONDS = 5
SHORT_WAIT_MS = 200

Offsets = dict[TopicPartition, int]
T = TypeVar("T")


class NoTopicError(BrokerError):
    """A topic that is needed does not exist."""


class TopicChangedError(BrokerAwayError):
    """A topic has come, gone or grown, so what was read of it no longer holds."""


async def once_led(ask: Callable[[list[TopicPartition]], Awaitable[T]], partitions: list[TopicPartition]) -> T:
    """A consumer's offsets. Replacing a leader that has just died can take longer than the consumer waits."""
    async with asyncio.timeout(ANSWER_SECONDS):
        while True:
            with contextlib.suppress(KafkaTimeoutError):
                return await ask(partitions)


class Reader:
    """Committed records of some topics, each from where it is started. It waits out a broker that restarts."""

    def __init__(self, consumer: AIOKafkaConsumer, options: KafkaOptions, topics: dict[str, TopicState]) -> None:
        self.topics = topics
        """By kind, those that it can read."""
        self.change: str | None = None
        """Why its offsets no longer cover the topics."""
        self._consumer = consumer
        self._options = options
        self._backlog_ends: Offsets = {}  # of the partitions that have been started
        consumer.assign([where for kind in topics for where in self.partitions(kind)])
        consumer.pause(*consumer.assignment())

    def partitions(self, kind: str) -> list[TopicPartition]:
        return [TopicPartition(self._options.topic(kind), n) for n in range(self.topics[kind].partitions)]

    async def describe(self, kinds: Iterable[str]) -> dict[str, TopicState]:
        """Those of any topics that exist now."""
        return await describe(self._consumer._client, self._options, kinds)

    async def ends(self, partitions: list[TopicPartition]) -> Offsets:
        """It takes the right to describe a topic, and none to read it."""
        return await once_led(self._consumer.end_offsets, partitions)

    async def offsets_at(self, kind: str, timestamp_ms: int) -> Offsets:
        """Those of the first records from this time on."""
        ends = await self.ends(self.partitions(kind))
        found = await once_led(
            lambda wanted: self._consumer.offsets_for_times(dict.fromkeys(wanted, timestamp_ms)), [*ends]
        )
        return {where: found[where].offset if found[where] else end for where, end in ends.items()}

    async def start(self, kind: str, starts: Offsets | None = None, ends: Offsets | None = None) -> None:
        """Read a topic too, by default from its oldest record. Its backlog goes to `ends`, by default its end."""
        partitions = self.partitions(kind)
        ends = ends or await self.ends(partitions)
        for where, oldest in (await once_led(self._consumer.beginning_offsets, partitions)).items():
            self._consumer.seek(where, max(oldest, (starts or {}).get(where, 0)))
        self._backlog_ends |= ends

    def stop(self, kind: str) -> None:
        for where in self.partitions(kind):
            del self._backlog_ends[where]
        self._consumer.pause(*self.partitions(kind))

    async def backlog(self) -> AsyncGenerator[list[ConsumerRecord], None]:
        """Batches, until the topics that were started have been read to their `ends`. The last may go beyond."""
        while any([await self._consumer.position(where) < end for where, end in self._backlog_ends.items()]):
            if records := await self.fetch(BACKLOG_WAIT_SECONDS):
                yield records
        self._consumer.pause(*self._backlog_ends)  # a request for offsets would wait behind each fetch

    async def fetch(self, wait_seconds: float = QUIET_SECONDS) -> list[ConsumerRecord]:
        """Raises TopicChangedError once a topic must be read anew."""
        await asyncio.sleep(0)
        if self.change:
            raise TopicChangedError(self.change)
        self._consumer.resume(*self._backlog_ends)
        fetched = await self._consumer.getmany(timeout_ms=wait_seconds * 1000)
        return [record for where, records in fetched.items() for record in located(where, records)]

    async def watch(self, optional: Collection[str]) -> None:
        while not self.change:
            await asyncio.sleep(WATCH_SECONDS)
            with contextlib.suppress(*TRANSIENT):
                found = await self.describe({*self.topics, *optional})
                self.change = next(self._changes(found, optional), None)

    def _changes(self, found: dict[str, TopicState], optional: Collection[str]) -> Iterator[str]:
        for kind in _readable(found, optional).keys() ^ (self.topics.keys() & optional):
            yield f"{self._options.topic(kind)} has {'gone' if kind in self.topics else 'come'}"
        for kind in found.keys() & self.topics.keys():
            if found[kind].id != self.topics[kind].id:
                yield f"{self._options.topic(kind)} has been deleted and made again"
            if found[kind].partitions > self.topics[kind].partitions:
                yield f"{self._options.topic(kind)} has grown to {found[kind].partitions} partitions"


@contextlib.asynccontextmanager
async def open_reader(
    options: KafkaOptions, kinds: Iterable[str], optional: Collection[str] = ()
) -> AsyncIterator[Reader]:
    """Raises BrokerError for a broker or one of `kinds` that is not there. The `optional` kinds may come and go."""
    kinds, found = list(kinds), await describe_topics(options)
    if missing := [options.topic(kind) for kind in kinds if kind not in found]:
        raise NoTopicError(f"there is no topic {missing[0]} at {options.broker}: `fadecast run` creates it")
    with explained(options):
        async with open_consumer(options, auto_offset_reset="earliest") as consumer:
            reader = Reader(consumer, options, {kind: found[kind] for kind in kinds} | _readable(found, optional))
            watching = asyncio.create_task(reader.watch(optional))
            try:
                yield reader
            finally:
                watching.cancel()


def with_short_waits(options: KafkaOptions) -> KafkaOptions:
    """For a reader that starts topics in turn. Each start waits for a fetch that the broker is holding."""
    return options.model_copy(update={"fetch_wait_ms": min(options.fetch_wait_ms, SHORT_WAIT_MS)})


def _readable(found: dict[str, TopicState], kinds: Collection[str]) -> dict[str, TopicState]:
    return {kind: found[kind] for kind in kinds if kind in found and "Read" not in found[kind].denied}


async def follow_records(
    options: KafkaOptions, kinds: Iterable[str], *, from_start: bool = True
) -> AsyncGenerator[list[ConsumerRecord], None]:
    """Batches of committed records. An empty batch marks the end of the backlog, and then each quiet second.

    It raises BrokerError for a broker that is not there to begin with, and for a topic that is made again or grows,
    which the caller must then read anew.
    """
    async with open_reader(options, kinds) as reader:
        for kind in reader.topics:
            await reader.start(kind, None if from_start else await reader.ends(reader.partitions(kind)))
        async for records in reader.backlog():
            yield records
        yield []
        while True:
            yield await reader.fetch()


async def read_backlog(options: KafkaOptions, kinds: Iterable[str]) -> AsyncIterator[ConsumerRecord]:
    """Every committed record that the topics hold now."""
    async with contextlib.aclosing(follow_records(options, kinds)) as batches:
        async for records in batches:
            if not records:
                return
            for record in records:
                yield record
