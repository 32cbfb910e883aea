"""Running past input again, into another prefix. It only reads the live topics, and joins no group."""

import asyncio
import logging
import time
from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import datetime

from aiokafka import TopicPartition

from fadecast.errors import InputError
from fadecast.messages.outputs import Outputs
from fadecast.streams.kafka.arrivals import dated_by_wall
from fadecast.streams.kafka.clients import explained, open_producer
from fadecast.streams.kafka.comparison import KINDS, Comparison
from fadecast.streams.kafka.cursor import open_cursor
from fadecast.streams.kafka.follow import read_backlog
from fadecast.streams.kafka.history import History, open_history
from fadecast.streams.kafka.layout import Layout, identities, read_layout
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import ConsumerRecord, locate_rejections, located
from fadecast.streams.kafka.recovery import read_state
from fadecast.streams.kafka.relay import Relay
from fadecast.streams.kafka.runner import EQUIPMENT, LIGHT, SUPPLY, Role, Runner
from fadecast.streams.kafka.topics import describe_topics, ensure_topics, existing_topics
from fadecast.streams.kafka.writer import Writer
from fadecast.streams.light.models import LEARNED, SENT
from fadecast.streams.state.stored import Position, Step

log = logging.getLogger(__name__)

# A time, or an offset in every partition of the readings topic, or offsets by partition, or no bound.
Bound = datetime | int | dict[int, int] | None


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
    _relay: Relay = field(init=False)
    _ids: dict[str, str] = field(init=False)  # of the live topics
    _paced_from: tuple[float, int] | None = None

    async def run(self) -> list[dict[str, object]]:
        """Replay, and give a summary for each kind of output."""
        found = identities(await describe_topics(self.live))
        if "state" not in found:
            raise InputError(f"no worker has run under the prefix {self.live.prefix}, so there is nothing to replay")
        target = self.live.model_copy(update={"prefix": self.into, "partitions": found["readings"].partitions})
        if taken := await existing_topics(target):
            raise InputError(
                f"the topic {target.topic(min(taken))} exists already: give --into a prefix that is not in use"
            )
        topics = await ensure_topics(target, ("rejected", *KINDS))
        self._ids = {kind: topic.id for kind, topic in found.items()}
        with explained(self.live):
            layout = await read_layout(self.live, found)
            self._comparison, self._relay = Comparison(layout.counts), Relay(layout.counts)
            assignments = [(LIGHT, number) for number in range(layout.counts[-1])]
            if not isinstance(self.start, int | dict) and not isinstance(self.stop, int | dict):
                assignments += [(role, 0) for role in (SUPPLY, EQUIPMENT) if role.state in found]
            async with open_producer(target) as producer:
                await asyncio.gather(
                    *(self._run_partition(role, n, layout, Writer(producer, target, topics)) for role, n in assignments)
                )
        async for record in read_backlog(self.live, KINDS):
            if record.value:
                self._comparison.add_published(record.topic.removeprefix(self.live.prefix), record)
        return self._comparison.summary(cut_start=self.start is not None, cut_end=self.stop is not None)

    async def _run_partition(self, role: Role, partition: int, layout: Layout, writer: Writer) -> None:
        async with open_cursor(self.live, role.state, partition) as cursor:
            state = await read_state(role, cursor.read(cursor.end), pieces=False)
        async with open_history(self.live, role, partition) as history:
            replaced = history.replaced(state.position, self._ids)
            log.info(
                "%s-%d starts from %s", role.name, partition, _origin(history, [*replaced, *state.position.restarts])
            )
            runner = Runner(role, partition, await _first_count(history, partition, layout))
            if history.journal.first:
                for name, value in state.config.items():
                    await runner.configure(name, self._swapped(name, value))
            begun = self.start is None
            async for item in history.retrace(Position(), state.position, without=replaced):
                if isinstance(item, Step):
                    outputs = await runner.apply(
                        item.model_copy(update={"value": self._swapped(item.name, item.value)})
                    )
                    if begun:
                        await self._publish(outputs, runner, writer)
                    continue
                kind, where = item[0], TopicPartition(self.live.topic(item[0]), partition)
                records = located(where, dated_by_wall(*item, runner.clock))
                last = _index(self.stop, kind, records)
                first = 0 if begun else min(last, _index(self.start, kind, records))
                await self._process(runner, kind, records[:first])  # builds the state that the stretch starts from
                begun = begun or first < last
                while first < last:
                    due = await self._pace(records, first, last)
                    outputs = await self._process(runner, kind, records[first:due])
                    await self._publish(locate_rejections(where, outputs), runner, writer)
                    first = due
                if last < len(records):
                    break
        if role is LIGHT:
            self._relay.ended(partition)

    async def _process(self, runner: Runner, kind: str, records: list[ConsumerRecord]) -> Outputs:
        if self.model and kind == "routed":
            return await self._relay.process(runner, records)
        return await runner.process(kind, records)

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

    async def _publish(self, outputs: Outputs, runner: Runner, writer: Writer) -> None:
        writer.set_aside_oversized(outputs, runner.partition)
        public = {kind: messages for kind, messages in outputs.messages.items() if kind in KINDS}
        await writer.publish(public, runner.partition, runner.processor.spread().partitions)
        await writer.reject(outputs.rejections)
        await writer.settle()
        for kind, messages in public.items():
            for _, value in messages:
                if value:
                    self._comparison.add_replayed(kind, value)


async def _first_count(history: History, partition: int, layout: Layout) -> int:
    """Among how many partitions the devices were shared out where the journal now starts."""
    if not history.journal.first or len(layout.counts) == 1:
        return layout.first_count_of(partition)
    growths = (await history.span()).growths
    return max(count for count in layout.counts if not growths or count < growths[0])


def _index(bound: Bound, kind: str, records: list[ConsumerRecord]) -> int:
    """Of the first record at or past a bound."""
    if isinstance(bound, datetime):
        bound_ms = int(bound.timestamp() * 1000)
        return next((index for index, record in enumerate(records) if record.timestamp >= bound_ms), len(records))
    if bound is None or kind != "readings" or not records:
        return len(records)
    offset = bound.get(records[0].partition, 0) if isinstance(bound, dict) else bound
    return bisect_left(records, offset, key=lambda record: record.offset)


def _origin(history: History, replaced: list[str]) -> str:
    cursors = history.inputs | {"journal": history.journal}
    cut = [f"{kind} before offset {cursor.first}" for kind, cursor in cursors.items() if cursor.first]
    cut += [f"the former {kind} topic" for kind in sorted(set(replaced))]
    if cut:
        return f"an empty state and PART of its history, so expect differences: Kafka no longer has {', '.join(cut)}"
    return "an empty state and its whole history; input before the stretch is run without output"
