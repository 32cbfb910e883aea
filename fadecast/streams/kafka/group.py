"""Sharing the partitions among workers. The consumer group decides who serves what, and carries no data."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor

from fadecast.streams.kafka.clients import open_consumer
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.runner import ROLES, Role

Assignment = tuple[Role, int]  # a role, and one of its partitions


class Group(ConsumerRebalanceListener):
    def __init__(
        self, consumer: AIOKafkaConsumer, options: KafkaOptions, on_change: Callable[[set[Assignment]], None]
    ) -> None:
        self._consumer = consumer
        self._options = options
        self._on_change = on_change
        consumer.subscribe(sorted({options.topic(role.assigned_by) for role in ROLES}), listener=self)

    def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        """Keep serving: most partitions come back, and one that moves is fenced by its new owner."""

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        # aiokafka swallows what a listener raises, so this does nothing that can fail.
        self._consumer.pause(*assigned)
        candidates = {(role, where.partition) for role in ROLES for where in assigned}
        self._on_change({assignment for assignment in candidates if self._where(assignment) in assigned})

    async def poll(self, seconds: float) -> None:
        """Stay in the group, and raise what has gone wrong with it."""
        await self._consumer.getmany(timeout_ms=seconds * 1000)

    async def report(self, offsets: Mapping[Assignment, int]) -> None:
        """Commit offsets for the tools that watch lag. It raises unless this worker still holds the assignments."""
        await self._consumer.commit({self._where(assignment): offset for assignment, offset in offsets.items()})

    async def confirm(self, assignment: Assignment) -> None:
        """Raise unless the group's current generation gives this worker the assignment."""
        await self.report({assignment: await self._consumer.committed(self._where(assignment)) or 0})

    def _where(self, assignment: Assignment) -> TopicPartition:
        role, partition = assignment
        return TopicPartition(self._options.topic(role.assigned_by), partition)


@contextlib.asynccontextmanager
async def open_group(options: KafkaOptions, on_change: Callable[[set[Assignment]], None]) -> AsyncIterator[Group]:
    session_ms = int(options.session_seconds * 1000)
    async with open_consumer(
        options,
        group_id=options.prefix + "workers",
        auto_offset_reset="latest",
        partition_assignment_strategy=[StickyPartitionAssignor],
        session_timeout_ms=session_ms,
        heartbeat_interval_ms=min(2000, session_ms // 6),
        request_timeout_ms=session_ms + 10_000,
    ) as consumer:
        yield Group(consumer, options, on_change)
