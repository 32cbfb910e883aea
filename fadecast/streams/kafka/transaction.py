"""The commit: one turn's outputs, journal, state and position reach Kafka together or not at all."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from itertools import chain

from aiokafka.client import AIOKafkaClient

from fadecast.messages.outputs import Outputs
from fadecast.streams.kafka.clients import DEADLINE_SECONDS, open_producer
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.runner import Role
from fadecast.streams.kafka.topics import Topics
from fadecast.streams.kafka.writer import Writer
from fadecast.streams.state import stored
from fadecast.streams.state.stored import Changes, Checkpoint, Position, Step


@dataclass
class Work:
    """What has happened since the last commit."""

    outputs: Outputs = field(default_factory=Outputs)
    steps: list[Step] = field(default_factory=list)
    changes: Changes | None = None  # given when a checkpoint is due
    thread: Executor | None = None  # in which to make its pieces, if not in the event loop

    @property
    def is_only_input(self) -> bool:
        return all(step.event in ("read", "time") for step in self.steps)

    @property
    def output_count(self) -> int:
        return len(self.outputs.rejections) + sum(map(len, self.outputs.messages.values()))


class Committer:
    def __init__(self, writer: Writer, role: Role, partition: int, durable: bool) -> None:
        self._writer = writer
        self._role = role
        self._partition = partition
        self._durable = durable

    @property
    def client(self) -> AIOKafkaClient:
        return self._writer.producer.client

    def use(self, topics: Topics) -> None:
        self._writer.topics = topics

    async def commit(self, work: Work, position: Position) -> None:
        writer, partition = self._writer, self._partition
        writer.set_aside_oversized(work.outputs, partition)
        async with self._transaction():
            # 1. The outputs.
            await writer.publish(work.outputs.messages, partition, position.partitions)
            await writer.reject(work.outputs.rejections)
            if not self._durable:
                return
            # 2. The steps, so that a recovery repeats them at the same offsets.
            await writer.send(self._role.journal, partition, chain.from_iterable(map(stored.step_records, work.steps)))
            # 3. Now and then, the state.
            if work.changes is not None:
                head = Checkpoint(
                    **position.model_dump(),
                    journal_offset=await writer.settle(),
                    clock=work.changes.clock,
                    written_ms=int(time.time() * 1000),
                )
                await writer.send(self._role.state, partition, work.changes.records(head), work.thread)
            # 4. The input offsets that all this follows from.
            await writer.send(self._role.state, partition, [(stored.key_of(stored.POSITION), stored.encode(position))])
            # 5. Leaving the block awaits every send, and then commits.

    async def claim(self) -> int:
        """Write to the state topic, and give the offset. All that earlier owners committed lies before it."""
        async with self._transaction():
            await self._writer.send(self._role.state, self._partition, [(stored.CLAIM_KEY, b"")])
            return await self._writer.settle()

    @contextlib.asynccontextmanager
    async def _transaction(self) -> AsyncIterator[None]:
        """A transaction that fails is not aborted here: the partition's next producer does that when it starts."""
        if self._durable:
            await self._writer.producer.begin_transaction()
        yield
        await self._writer.settle()
        if self._durable:
            async with asyncio.timeout(DEADLINE_SECONDS):
                await self._writer.producer.commit_transaction()


@contextlib.asynccontextmanager
async def open_committer(options: KafkaOptions, topics: Topics, role: Role, partition: int) -> AsyncIterator[Committer]:
    """Opening it fences the partition's earlier owners, and settles their last transaction."""
    transactional_id = f"{options.prefix}{role.name}-{partition}" if topics.durable else None
    async with open_producer(options, transactional_id) as producer:
        yield Committer(Writer(producer, options, topics), role, partition, topics.durable)
