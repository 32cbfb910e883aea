"""Running past input again, into another prefix. It only reads the live topics, and joins no group."""

import asyncio
import logging
import time
from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import datetime

from aiokafka import ConsumerRecord

from fadecast.errors import InputError
from fadecast.messages.outputs import Outputs
from fadecast.streams.kafka.clients import explained, open_producer
from fadecast.streams.kafka.comparison import KINDS, Comparison
from fadecast.streams.kafka.cursor import Cursor, open_cursor
from fadecast.streams.kafka.follow import read_backlog
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.recovery import open_history, read_state, retrace
from fadecast.streams.kafka.runner import EQUIPMENT, LIGHT, SUPPLY, Role, Runner
from fadecast.streams.kafka.topics import ensure_topics, existing_topics
from fadecast.streams.kafka.writer import Writer
from fadecast.streams.light.models import LEARNED, SENT
from fadecast.streams.state.stored import Position, Step

log = logging.getLogger(__name__)

# A time, or an offset in every partition of the readings topic, or offsets by partition, or no bound.
Bound = datetime | int | dict[int, int] | None
NEVER = 2**63


@dataclass
class Replay:
    live: KafkaOptions
    into: str
    start: Bound = None
    stop: Bound = None
    model: str | None = None
    """The JSON of a light model, to use in place of every model that was used."""
    speed: float | None = None
    """How many times faster than it arrived to run the input. None is as fast as possible."""
    _comparison: Comparison = field(init=False)
    _paced_from: tuple[float, int] | None = None

    async def run(self) -> list[dict[str, object]]:
        """Replay, and give a summary for each kind of output."""
        partitions = await existing_topics(self.live)
        if "state" not in partitions:
            raise InputError(f"no worker has run under the prefix {self.live.prefix}, so there is nothing to replay")
        target = self.live.model_copy(update={"prefix": self.into, "partitions": partitions["readings"]})
        if taken := await existing_topics(target):
            raise InputError(
                f"the topic {target.topic(min(taken))} exists already: give --into a prefix that is not in use"
            )
        topics = await ensure_topics(target, ("rejected", *KINDS))
        topics.partitions["readings"] = partitions["readings"]
        self._comparison = Comparison(partitions["readings"])
        assignments = [(LIGHT, number) for number in range(partitions["readings"])]
        if not isinstance(self.start, int | dict) and not isinstance(self.stop, int | dict):
            assignments += [(role, 0) for role in (SUPPLY, EQUIPMENT) if role.state in partitions]
        with explained(self.live):
            async with open_producer(target) as producer:
                runners = {
                    assignment: Runner(*assignment, partitions[assignment[0].inputs[0]]) for assignment in assignments
                }
                await asyncio.gather(
                    *(
                        self._run_partition(*assignment, runner, Writer(producer, target, topics))
                        for assignment, runner in runners.items()
                    )
                )
        async for record in read_backlog(self.live, KINDS):
            if record.value:
                self._comparison.add_published(record.topic.removeprefix(self.live.prefix), record)
        return self._comparison.summary(cut_start=self.start is not None, cut_end=self.stop is not None)

    async def _run_partition(self, role: Role, partition: int, runner: Runner, writer: Writer) -> None:
        async with open_cursor(self.live, role.state, partition) as cursor:
            state = await read_state(role, cursor.read(cursor.end), pieces=False)
        async with open_history(self.live, role, partition) as (inputs, journal):
            starts = {kind: await _offset(self.start, kind, partition, cursor) for kind, cursor in inputs.items()}
            stops = {kind: await _offset(self.stop, kind, partition, cursor) for kind, cursor in inputs.items()}
            log.info("%s-%d starts from %s", role.name, partition, _origin(inputs, journal))
            if journal.first:
                for name, value in state.config.items():
                    await runner.configure(name, self._swapped(name, value))
            begun = self.start is None
            async for item in retrace(role, inputs, journal, Position(), state.position):
                if isinstance(item, Step):
                    outputs = await runner.apply(
                        item.model_copy(update={"value": self._swapped(item.name, item.value)})
                    )
                    if begun:
                        await self._publish(outputs, partition, writer)
                    continue
                kind, records = item
                last = _index(records, stops[kind])
                first = 0 if begun else min(last, _index(records, starts[kind]))
                await runner.process(kind, records[:first])  # builds the state that the stretch starts from
                begun = begun or first < last
                while first < last:
                    due = await self._pace(records, first, last)
                    await self._publish(await runner.process(kind, records[first:due]), partition, writer)
                    first = due
                if last < len(records):
                    return

    def _swapped(self, name: str, value: str) -> str:
        return self.model if self.model and name.startswith((SENT, LEARNED)) and value else value

    async def _pace(self, records: list[ConsumerRecord], first: int, last: int) -> int:
        """Wait until the first record is due, and give the index of the next that is not."""
        if not self.speed:
            return last
        self._paced_from = began, origin_ms = self._paced_from or (time.monotonic(), records[first].timestamp)
        await asyncio.sleep(began + (records[first].timestamp - origin_ms) / 1000 / self.speed - time.monotonic())
        now_ms = origin_ms + (time.monotonic() - began) * 1000 * self.speed
        return next((index for index in range(first + 1, last) if records[index].timestamp > now_ms), last)

    async def _publish(self, outputs: Outputs, partition: int, writer: Writer) -> None:
        public = {kind: messages for kind, messages in outputs.messages.items() if kind in KINDS}
        await writer.publish(public, partition)
        await writer.reject(outputs.rejections)
        await writer.settle()
        for kind, messages in public.items():
            for _, value in messages:
                if value:
                    self._comparison.add_replayed(kind, value)


async def _offset(bound: Bound, kind: str, partition: int, cursor: Cursor) -> int:
    if isinstance(bound, datetime):
        return await cursor.offset_at(int(bound.timestamp() * 1000))
    if bound is None or kind != "readings":
        return NEVER
    return bound.get(partition, 0) if isinstance(bound, dict) else bound


def _index(records: list[ConsumerRecord], offset: int) -> int:
    return bisect_left(records, offset, key=lambda record: record.offset)


def _origin(inputs: dict[str, Cursor], journal: Cursor) -> str:
    cut = [
        f"{kind} before offset {cursor.first}"
        for kind, cursor in (inputs | {"journal": journal}).items()
        if cursor.first
    ]
    if cut:
        return f"an empty state and PART of its history, so expect differences: Kafka no longer has {', '.join(cut)}"
    return "an empty state and its whole history; input before the stretch is run without output"
