"""The loop that serves one partition: fetch, process, commit."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiokafka import ConsumerRecord

from fadecast.errors import StateError
from fadecast.messages.outputs import Rejection, Series
from fadecast.streams.kafka.fetcher import ExpiredError, Fetcher, open_fetcher
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.recovery import recover
from fadecast.streams.kafka.runner import Role, Runner
from fadecast.streams.kafka.topics import Topics
from fadecast.streams.kafka.transaction import Committer, Work, open_committer
from fadecast.streams.light.models import LEARNED, SENT
from fadecast.streams.state.stored import Event, Position, Step

log = logging.getLogger(__name__)

LARGE_BATCH = 500
CHEAP_REPLAY = 100_000  # records that replay in about a second are not worth a checkpoint
GAUGE_SECONDS = 5


@dataclass
class Shared:
    """What the lanes of one worker have in common."""

    options: KafkaOptions
    topics: Topics
    config: Callable[[Role], dict[str, str]]
    count: Callable[[Mapping[Series, float]], None]
    observe_latency: Callable[[float], None]
    pace_seconds: float = 0.0
    # These two bound the memory that large batches and restores hold at one time.
    working: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(3))
    restoring: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))


@dataclass
class PoisonRecords:
    """Outlives a lane. After a processor raises, the next lane finds the record, and the one after it rejects it."""

    suspected_until: dict[str, int] = field(default_factory=dict)  # by kind: records before this offset go one by one
    found: dict[tuple[str, int], str] = field(default_factory=dict)  # the fault, by kind and offset


class Lane:
    """One attempt at serving a partition. After any error it is thrown away with its state, and a new one restores."""

    def __init__(self, role: Role, partition: int, shared: Shared, poison: PoisonRecords) -> None:
        self.serving = False
        self.committed: dict[str, int] = {}
        self.committed_at = 0.0
        self.lag: dict[str, int] = {}
        self.gauges: dict[Series, float] = {}
        self._role = role
        self._partition = partition
        self._shared = shared
        self._poison = poison
        self._runner = Runner(role, partition, shared.topics.partitions[role.inputs[0]])
        self._position = Position(offsets=dict.fromkeys(role.inputs, 0))
        self._work = Work()
        self._config: dict[str, str] = {}  # the last that was followed
        self._outdated_keys: list[bytes] = []
        self._unsaved = 0  # records and steps since the last checkpoint
        self._checkpointed = self._ticked = self._measured = -float("inf")

    async def run(self, stopping: asyncio.Event) -> None:
        options, topics = self._shared.options, self._shared.topics
        async with open_committer(options, topics, self._role, self._partition) as committer:
            async with self._shared.restoring:
                if topics.durable:
                    await self._restore(committer)
                await self._prepare()
                await self._commit(committer, checkpoint=True)
            async with open_fetcher(options, self._role.inputs, self._partition, self._position.offsets) as fetcher:
                self.serving, self.lag = True, fetcher.lag
                while not stopping.is_set():
                    await self._turn(fetcher, committer)
                    await self._measure()
            if self._unsaved:
                await self._commit(committer, checkpoint=True)

    async def _turn(self, fetcher: Fetcher, committer: Committer) -> None:
        try:
            batches = await fetcher.fetch(wait_seconds=0.05 if self._runner.job else 0.5)
        except ExpiredError as expired:
            self._report_loss(
                expired.kind, expired.first - self._position.offsets[expired.kind], "they were never read"
            )
            await self._skip(expired.kind, expired.first)
            return
        began = time.monotonic()
        large = sum(map(len, batches.values())) >= LARGE_BATCH
        async with self._shared.working if large else contextlib.nullcontext():
            await self._follow_config()
            for kind, records in batches.items():
                await self._process(kind, records)
            self._position.offsets.update(fetcher.offsets)
            if batches.keys() - {self._role.inputs[0]}:
                await self._happen("read")  # how the inputs interleaved is known only here
            if not fetcher.behind:
                await self._tick_if_due()
            if self._runner.job and self._runner.job.done():
                await self._happen("finish")
            changed = bool(batches or self._work.steps)
            if changed and (self._role.refits or not fetcher.behind):
                await self._start_job()
            if (due := self._checkpoint_is_due()) or changed:
                await self._commit(committer, checkpoint=due)
        if batches:
            oldest_ms = min(records[0].timestamp for records in batches.values())
            self._shared.observe_latency(max(0, time.time() - oldest_ms / 1000))
            if not fetcher.behind:  # let the next batch gather, since a transaction costs as much as 200 readings
                await asyncio.sleep(began + self._shared.pace_seconds - time.monotonic())

    async def _process(self, kind: str, records: list[ConsumerRecord]) -> None:
        poison, end = self._poison, records[-1].offset + 1
        if len(records) > 1 and records[0].offset < poison.suspected_until.get(kind, 0):
            for record in records:
                await self._process(kind, [record])
            return
        if fault := poison.found.get((kind, records[0].offset)):
            self._work.outputs.rejections.append(Rejection(records[0], "internal", fault))
            await self._skip(kind, end)
            return
        try:
            self._work.outputs.extend(await self._runner.process(kind, records))
        except MemoryError:
            raise
        except Exception as error:
            poison.suspected_until[kind] = max(end, poison.suspected_until.get(kind, 0))
            if len(records) == 1:
                poison.found[kind, records[0].offset] = f"fadecast failed on this message: {error!r}"
            raise
        self._position.offsets[kind] = end
        self._unsaved += len(records)
        self._work.outputs.counts["messages_consumed", kind] += len(records)

    async def _commit(self, committer: Committer, *, checkpoint: bool) -> None:
        if checkpoint := checkpoint and self._shared.topics.durable:
            await self._happen("read")  # marks the checkpoint's place in the journal
            self._work.changes = await self._runner.changes(self._outdated_keys)
            self._outdated_keys = []
        work, self._work = self._work, Work()
        await committer.commit(work, self._position)
        self.committed, self.committed_at = dict(self._position.offsets), time.time()
        if checkpoint:
            self._unsaved, self._checkpointed = 0, time.monotonic()
        counts = work.outputs.counts
        counts.update({("messages_published", kind): len(sent) for kind, sent in work.outputs.messages.items()})
        counts.update(("messages_rejected", rejection.reason) for rejection in work.outputs.rejections)
        counts.update({("transactions", "committed"): 1, ("checkpoints", ""): int(checkpoint)})
        self._shared.count(counts)

    def _checkpoint_is_due(self) -> bool:
        if not (self._unsaved and self._shared.topics.durable):
            return False
        size = self._runner.processor.size()
        old = time.monotonic() - self._checkpointed > self._shared.options.checkpoint_seconds
        return size == 0 or old or self._unsaved > max(size, CHEAP_REPLAY)

    async def _restore(self, committer: Committer) -> None:
        began = time.monotonic()
        options = self._shared.options
        try:
            recovered = await recover(self._runner, options, self._partition, await committer.claim())
        except StateError as error:
            where = f"{options.topic(self._role.state)} partition {self._partition}"
            raise StateError(f"cannot load {where}, which is left as it was: {error}") from None
        self._position, self._outdated_keys = recovered.position, recovered.outdated_keys
        if recovered.outdated_keys:
            log.info("%s-%d has state of an earlier release, and upgrades it", self._role.name, self._partition)
        for kind, gone in recovered.expired.items():
            self._report_loss(kind, gone, "a restore needed them, so the state goes on without what they held")
        seconds = time.monotonic() - began
        self._shared.count({("restores", ""): 1, ("restore_seconds", ""): seconds})
        log.info(
            "%s-%d restored in %.1f s, replaying %d", self._role.name, self._partition, seconds, recovered.replayed
        )

    async def _prepare(self) -> None:
        """Configure the processor, and finish the work that it needs before any record."""
        await self._follow_config()
        if self._role.refits:
            await self._tick_if_due()
        while await self._start_job() and self._role.refits:
            await self._happen("finish")

    async def _happen(self, event: Event, name: str = "", value: str = "") -> None:
        """Let something happen that the input does not determine, and write it in the journal."""
        self._position.steps += 1
        self._unsaved += 1
        step = Step(number=self._position.steps, offsets=self._position.offsets, event=event, name=name, value=value)
        self._work.steps.append(step)
        if event != "job":
            self._work.outputs.extend(await self._runner.apply(step))

    async def _skip(self, kind: str, offset: int) -> None:
        await self._happen("skip", kind, str(offset))
        self._position.offsets[kind] = offset

    async def _start_job(self) -> bool:
        if started := not self._runner.job and await self._runner.start_job():
            await self._happen("job")
        return started

    async def _follow_config(self) -> None:
        wanted = self._shared.config(self._role)
        if wanted is self._config:
            return
        self._config = wanted
        unlearned = {name: "" for name in self._runner.config if name.startswith(LEARNED)}  # unless they are wanted
        for name, value in (unlearned | wanted).items():
            if self._runner.config.get(name, "") != value:
                await self._happen("configure", name, value)
                if name.startswith((SENT, LEARNED)):
                    self._position.model_since = time.time()

    async def _tick_if_due(self) -> None:
        if 0 < self._shared.options.tick_seconds < time.monotonic() - self._ticked:
            self._ticked = time.monotonic()
            await self._happen("tick", value=datetime.now(UTC).isoformat())

    async def _measure(self) -> None:
        if self._measured < self.committed_at and time.time() - self._measured > GAUGE_SECONDS:
            self.gauges = await self._runner.call(self._runner.processor.gauges)
            self._measured = time.time()
            if self._position.model_since:
                self.gauges = self.gauges | {("model_timestamp_seconds", "light"): self._position.model_since}

    def _report_loss(self, kind: str, gone: int, consequence: str) -> None:
        topic = self._shared.options.topic(kind)
        detail = f"{gone} offsets of {topic} partition {self._partition} have expired: {consequence}"
        log.error("DATA LOST: %s", detail)
        offset = self._position.offsets.get(kind, 0)
        absent = ConsumerRecord(topic, self._partition, offset, 0, 0, None, b"", None, 0, 0, ())
        self._work.outputs.rejections.append(Rejection(absent, "expired", detail))
        self._work.outputs.counts["messages_lost", ""] += gone
