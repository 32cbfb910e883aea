"""Reading the page's topics, in a time that follows the size of the fleet and not its history.

The charts and the digests stand in for all but the last stretch of the other topics. Where there are none, as after
release 0.1, those are read from their start.
"""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterable

import msgspec
from aiokafka import TopicPartition

from fadecast.errors import BrokerError
from fadecast.messages.charts import PROGRESS_KEY, Heartbeat, Inherited, ProgressNote, RoundBegan
from fadecast.messages.unreadable import UNREADABLE
from fadecast.streams.kafka import follow
from fadecast.streams.kafka.clients import TRANSIENT, probe
from fadecast.streams.kafka.digests import Digest, read_digests
from fadecast.streams.kafka.follow import Reader, open_reader, with_short_waits
from fadecast.streams.kafka.group import describe_workers
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import ConsumerRecord
from fadecast.view.contents import KINDS
from fadecast.view.devices import INHERITED, Entry
from fadecast.view.pulse import Pulse

NEEDED = ("forecasts", "alerts")
MARGIN_MS = 1000  # for the clocks of two workers that serve a partition in turn
SHORT_TOPIC = 20_000  # forecasts, which are all read, since that takes no time and gives finer charts
LAST_FEW = 10  # offsets of each partition that are always read, to learn how fresh the newest forecast is
QUIET_FETCHES = 15  # after which the broker is asked whether it is there, since a consumer waits for it in silence

_read_note = msgspec.json.Decoder(ProgressNote).decode


class Coverage:
    """What the partitions say of their rounds. See `messages.charts`."""

    def __init__(self) -> None:
        self.inherited_until_ms = 0
        # Both are by the number of partitions first.
        self._finished: defaultdict[int, dict[int, int | None]] = defaultdict(dict)  # then by partition
        self._began_ms: dict[tuple[int, int, int | None], int] = {}  # then by partition and round

    def take(self, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            if record.key and record.key.startswith(PROGRESS_KEY):
                with contextlib.suppress(*UNREADABLE):
                    self._take(_read_note(record.value or b""), record.timestamp)

    def _take(self, note: ProgressNote, timestamp_ms: int) -> None:
        match note:
            case Heartbeat():
                self._finished[note.partitions][note.partition] = note.finished
            case RoundBegan():
                self._began_ms[note.partitions, note.partition, note.round] = timestamp_ms
            case Inherited():
                self.inherited_until_ms = max(self.inherited_until_ms, timestamp_ms)

    def charted_until_ms(self) -> int | None:
        """The charts show every forecast from before this time."""
        times = []
        for partitions, finished in self._finished.items():
            began = [self._began_ms.get((partitions, *last), 0) for last in finished.items()]
            if len(began) == partitions and all(began):
                times.append(min(began) - MARGIN_MS)
        return max(times, default=None)


async def read_topics(options: KafkaOptions, pulse: Pulse) -> AsyncGenerator[list[Entry], None]:
    """Batches of records. An empty one marks the end of the backlog, and then each quiet second. Raises BrokerError."""

    def entries(records: list[ConsumerRecord]) -> list[Entry]:
        for (topic, _), timestamp_ms in {(each.topic, each.partition): each.timestamp for each in records}.items():
            if kinds[topic] != "models":  # which users write
                pulse.hear(timestamp_ms, is_answer=kinds[topic] != "charts")
        return [(kinds[record.topic], record.key, record.value) for record in records]

    pulse.forget()
    options = with_short_waits(options)
    async with open_reader(options, NEEDED, optional=[*KINDS, "charts", "digests"]) as reader:
        kinds = {options.topic(kind): kind for kind in reader.topics}
        digests, coverage = await read_digests(reader), Coverage()
        if "charts" in reader.topics:
            await reader.start("charts")
        async for records in reader.backlog():
            coverage.take(records)
            yield entries(records)

        skipped = await _start_forecasts(reader, coverage.charted_until_ms())
        for kind in (reader.topics.keys() & KINDS) - {"forecasts"}:
            digest = digests.pop(kind, Digest())
            for pairs in filter(None, digest.groups):
                yield [(kind, key, value) for key, value in pairs]
            await reader.start(kind, digest.offsets)
        async for records in reader.backlog():
            yield entries(records)
        yield []

        watches = [asyncio.create_task(one) for one in (_feel(options, reader, pulse), _count_workers(options, pulse))]
        try:
            if skipped and coverage.inherited_until_ms:
                async for older in _inherited(options, coverage.inherited_until_ms, skipped):
                    yield older + entries(await reader.fetch(0))
            quiet = 0
            while True:
                yield (batch := entries(await reader.fetch()))
                quiet = 0 if batch else quiet + 1
                if quiet == QUIET_FETCHES:
                    quiet = 0
                    await probe(options)
        finally:
            for watch in watches:
                watch.cancel()


async def _start_forecasts(reader: Reader, charted_until_ms: int | None) -> follow.Offsets:
    """Gives the offsets before which it skips, or none."""
    starts, ends = {}, await reader.ends(reader.partitions("forecasts"))
    if charted_until_ms and sum(ends.values()) > SHORT_TOPIC:
        uncharted = await reader.offsets_at("forecasts", charted_until_ms)
        starts = {where: min(uncharted[where], end - LAST_FEW) for where, end in ends.items()}
    await reader.start("forecasts", starts)
    return starts


async def _inherited(
    options: KafkaOptions, until_ms: int, skipped: follow.Offsets
) -> AsyncGenerator[list[Entry], None]:
    """The forecasts from before the daemon kept traces. The page is up by now, and its charts gain them."""
    async with open_reader(options, ["forecasts"]) as reader:
        upgraded = await reader.offsets_at("forecasts", until_ms)
        ends = {where.partition: min(upgraded[where], end) for where, end in skipped.items()}
        await reader.start("forecasts", ends={where: ends[where.partition] for where in skipped})
        async for records in reader.backlog():
            yield [(INHERITED, each.key, each.value) for each in records if each.offset < ends.get(each.partition, 0)]


async def _count_workers(options: KafkaOptions, pulse: Pulse) -> None:
    while True:
        with contextlib.suppress(BrokerError, *TRANSIENT):
            if (workers := await describe_workers(options)) is not None:
                pulse.count(len(workers))
        await asyncio.sleep(follow.WATCH_SECONDS)


async def _feel(options: KafkaOptions, reader: Reader, pulse: Pulse) -> None:
    while True:
        with contextlib.suppress(*TRANSIENT):
            if state := (await reader.describe(["state"])).get("state"):
                partitions = [TopicPartition(options.topic("state"), number) for number in range(state.partitions)]
                pulse.feel(await reader.ends(partitions))
        await asyncio.sleep(follow.WATCH_SECONDS)
