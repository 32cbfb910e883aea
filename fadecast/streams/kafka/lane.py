"""The loop that serves one partition: fetch, process, commit."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from aiokafka.errors import MessageSizeTooLargeError, OffsetOutOfRangeError, RecordListTooLargeError

from fadecast.errors import StateError
from fadecast.messages.outputs import Series
from fadecast.streams.kafka import arrivals
from fadecast.streams.kafka.fetcher import Fetcher, open_fetcher
from fadecast.streams.kafka.growth import GrowthGuide
from fadecast.streams.kafka.layout import LayoutKeeper
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.pauses import LONG_START_SECONDS, LONG_TICK_SECONDS, Pauses
from fadecast.streams.kafka.poison import PoisonRecords
from fadecast.streams.kafka.record import FetchedRecord
from fadecast.streams.kafka.recorder import Recorder
from fadecast.streams.kafka.recovery import Recovered, Recovery
from fadecast.streams.kafka.runner import Role, Runner
from fadecast.streams.kafka.topics import Topics, ensure_topics
from fadecast.streams.kafka.transaction import Committer, open_committer
from fadecast.streams.kafka.watch import TopicWatch
from fadecast.streams.registry.client import Registry
from fadecast.streams.state.stored import Position

log = logging.getLogger(__name__)

LARGE_BATCH = 500
GAUGE_SECONDS = 5
PROGRESS_SECONDS = 2  # between commits that would publish nothing, or only a few outputs of a backlog
FEW_OUTPUTS = 2000
# Only a commit tells a lane that it was fenced, perhaps by one that left a transaction open and holds up every reader.
LONGEST_SILENCE_SECONDS = 15
LONG_AGO = -float("inf")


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
    pauses: Pauses = field(default_factory=Pauses)
    keeper: LayoutKeeper = field(init=False)
    registry: Registry = field(init=False)

    def __post_init__(self) -> None:
        self.keeper = LayoutKeeper(self.options, self.topics)
        self.registry = Registry(self.options)


class Lane:
    """One attempt at serving a partition. After any error it is thrown away with its state, and a new one restores."""

    _committer: Committer
    _watch: TopicWatch
    _recorder: Recorder
    _growth: GrowthGuide

    def __init__(self, role: Role, partition: int, shared: Shared, poison: PoisonRecords) -> None:
        self.serving = False
        self.committed: dict[str, int] = {}
        self.committed_at = 0.0
        self.lag: dict[str, int] = {}
        self.gauges: dict[Series, float] = {}
        self._role = role
        self._partition = partition
        self._name = f"{role.name}-{partition}"
        self._shared = shared
        self._poison = poison
        self._longest_tick_seconds = 0.0
        self._job_due_since: float | None = None  # when something happened that may call for a job
        self._checkpointed = self._ticked = self._wrote = self._measured = LONG_AGO

    async def run(self, stopping: asyncio.Event) -> None:
        shared = self._shared
        async with open_committer(shared.options, shared.topics, self._role, self._partition) as self._committer:
            self._watch = TopicWatch(self._committer.client, shared.options, shared.keeper, self._role)
            self._committer.use((await self._watch.settle()).topics)
            async with shared.restoring:
                await self._restore()
                await self._prepare()
                await self._commit(checkpoint=True)
            with shared.pauses.including(self._recorder):
                while not stopping.is_set():
                    await self._serve(stopping)
            if self._recorder.unsaved:
                await self._commit(checkpoint=True)

    async def _serve(self, stopping: asyncio.Event) -> None:
        """Fetch, process and commit, until the topics or the choice of inputs change."""
        recorder, growth = self._recorder, self._growth
        kinds = growth.inputs()
        async with open_fetcher(self._shared.options, kinds, self._partition, recorder.position.offsets) as fetcher:
            self.serving, self.lag = True, fetcher.lag
            while not stopping.is_set() and growth.inputs() == kinds:
                if await growth.advance(fetcher):
                    self._ticked = LONG_AGO  # so that each part's demand is put right as soon as the handover ends
                    return await self._commit(checkpoint=False)
                batches = await fetcher.fetch(wait_seconds=0.05 if recorder.runner.job else 0.5)
                schemas = await self._shared.registry.schemas_for(batches, recorder.runner.config, stopping)
                if schemas is None:  # the worker was stopped while it waited for the registry
                    return None
                urgent = bool(batches or fetcher.out_of_range) or self._has_work_due()
                if changed := await self._watch.changed(urgent=urgent):
                    return await self._follow_topics(changed)
                if fetcher.out_of_range:
                    return await self._pass_over_expired(fetcher.out_of_range, fetcher)
                for name, value in schemas.items():
                    await recorder.happen("configure", name, value)
                await self._turn(batches, fetcher)
                await self._measure()
        return None

    async def _turn(self, batches: dict[str, list[FetchedRecord]], fetcher: Fetcher) -> None:
        recorder, began = self._recorder, time.monotonic()
        oldest_ms = min((arrivals.known_arrival_ms(kind, records[0]) for kind, records in batches.items()), default=0)
        large = sum(map(len, batches.values())) >= LARGE_BATCH
        async with self._shared.working if large else contextlib.nullcontext():
            if not recorder.follows(config := self._shared.config(self._role)) and self._may_pause():
                with self._pausing():
                    await recorder.follow_config(config)
            await recorder.take(batches, fetcher.offsets)
            may_tick = not fetcher.behind and fetcher.offsets.keys() == set(self._role.inputs)
            if self._is_large and self._commit_is_due():  # so that these readings do not wait for a pause
                await self._commit(checkpoint=False)
            if self._may_pause():
                await self._do_chores(may_tick=may_tick)
        if batches:
            self._shared.observe_latency(max(0, time.time() - oldest_ms / 1000))
            if not fetcher.behind:  # let the next batch gather, since a transaction costs as much as 200 readings
                await asyncio.sleep(began + self._shared.pace_seconds - time.monotonic())

    async def _do_chores(self, *, may_tick: bool) -> None:
        """The pause lasts until they are committed, so that a worker holds one large partition's outputs at a time."""
        recorder = self._recorder
        ticks = may_tick and self._tick_is_due()
        with self._pausing() if ticks or self._checkpoint_is_due() else contextlib.nullcontext():
            if ticks:
                await self._tick()
            if recorder.job_is_done:
                await recorder.finish_job()
            if recorder.work.steps:
                self._job_due_since = self._job_due_since or time.monotonic()
            if self._may_start_job():
                self._job_due_since = None
                await recorder.start_job()
            if (due := self._checkpoint_is_due()) or self._commit_is_due():
                await self._commit(checkpoint=due)
            elif self._claim_is_due():
                await self._committer.claim()
                self._wrote = time.monotonic()

    async def _commit(self, *, checkpoint: bool) -> None:
        recorder = self._recorder
        checkpoint = checkpoint and self._shared.topics.durable and recorder.can_checkpoint
        work = await recorder.take_work(checkpoint=checkpoint)
        try:
            await self._committer.commit(work, recorder.position)
        except (MessageSizeTooLargeError, RecordListTooLargeError):
            await ensure_topics(self._shared.options)  # our records are bounded, so this names the setting at fault
            raise
        self.committed, self.committed_at = dict(recorder.position.offsets), time.time()
        self._wrote = time.monotonic()
        self._poison.unreported.clear()
        if checkpoint:
            self._checkpointed = time.monotonic()
        counts = work.outputs.counts
        counts.update({("messages_published", kind): len(sent) for kind, sent in work.outputs.messages.items()})
        counts.update(("messages_rejected", rejection.reason) for rejection in work.outputs.rejections)
        counts.update({("transactions", "committed"): 1, ("checkpoints", ""): int(checkpoint)})
        self._shared.count(counts)

    def _checkpoint_is_due(self) -> bool:
        recorder = self._recorder
        if not (recorder.unsaved and self._shared.topics.durable and recorder.can_checkpoint):
            return False
        old = time.monotonic() - self._checkpointed > self._shared.options.checkpoint_seconds
        return not self._role.replays or old or self._shared.pauses.needs_checkpoint(recorder)

    def _commit_is_due(self) -> bool:
        work = self._recorder.work
        has_little = work.output_count <= (FEW_OUTPUTS if self._is_behind and self._role.replays else 0)
        can_wait = self._shared.topics.durable and work.is_only_input and has_little
        return bool(work.steps) and not (can_wait and time.monotonic() - self._wrote < PROGRESS_SECONDS)

    def _claim_is_due(self) -> bool:
        return self._shared.topics.durable and time.monotonic() - self._wrote > LONGEST_SILENCE_SECONDS

    def _tick_is_due(self) -> bool:
        return 0 < self._shared.options.tick_seconds < time.monotonic() - self._ticked

    def _may_start_job(self) -> bool:
        if self._job_due_since is None:
            return False
        return self._role.refits or (not self._is_behind and self._shared.pauses.allows_training(self._job_due_since))

    @property
    def _is_behind(self) -> bool:
        return any(self.lag.values())

    @property
    def _is_large(self) -> bool:
        """Whether its pauses would hold up the event loop."""
        if self._role.threaded:
            return False
        if self._longest_tick_seconds:
            return self._longest_tick_seconds > LONG_TICK_SECONDS
        return self._recorder.runner.busy_seconds > LONG_START_SECONDS

    def _may_pause(self) -> bool:
        return not (self._is_large and self._shared.pauses.is_taken)

    def _pausing(self) -> AbstractContextManager[None]:
        return self._shared.pauses.taking(self._recorder) if self._is_large else contextlib.nullcontext()

    def _has_work_due(self) -> bool:
        """Whether a turn would write even without input."""
        writes = self._commit_is_due() or self._checkpoint_is_due() or self._claim_is_due()
        return writes or self._tick_is_due() or self._recorder.job_is_done or self._may_start_job()

    async def _tick(self) -> None:
        self._ticked, before = time.monotonic(), self._recorder.runner.busy_seconds
        await self._recorder.tick()
        self._longest_tick_seconds = max(self._longest_tick_seconds, self._recorder.runner.busy_seconds - before)

    async def _measure(self) -> None:
        runner, model_since = self._recorder.runner, self._recorder.position.model_since
        if self._measured < self.committed_at and time.time() - self._measured > GAUGE_SECONDS:
            self._measured = time.time()
            try:
                self.gauges = await runner.call(runner.processor.gauges)
            except Exception:
                log.exception("%s cannot work out its metrics", self._name)
            if model_since:
                self.gauges = self.gauges | {("model_timestamp_seconds", "light"): model_since}

    # The start.

    async def _restore(self) -> None:
        recovered = await self._recover()
        recorder = self._recorder = Recorder(recovered.runner, recovered.position, self._shared.options, self._poison)
        self._growth = GrowthGuide(recorder, self._watch)
        for kind, gone in recovered.lost.items():
            recorder.report_loss(kind, gone, "a restore needed them, so the state goes on without what they held")
        if recovered.started_over:
            detail = f"DATA LOST: {self._name} starts with no state, and publishes anew for the input that is left"
            recorder.report(self._role.state, "expired", detail)
        await recorder.adopt_topics(self._watch.standing, recovered.replaced)

    async def _recover(self) -> Recovered:
        role, shared, began = self._role, self._shared, time.monotonic()
        if not shared.topics.durable:
            runner = Runner(role, self._partition, shared.topics.partitions[role.inputs[0]])
            return Recovered(runner, Position(offsets=dict.fromkeys(role.inputs, 0)))
        recovery = Recovery(shared.options, self._watch.standing, role, self._partition)
        try:
            recovered = await recovery.run(await self._committer.claim(), shared.config(role))
        except StateError as error:
            where = f"{shared.options.topic(role.state)} partition {self._partition}"
            raise StateError(f"cannot load {where}, which is left as it was: {error}") from None
        seconds = time.monotonic() - began
        shared.count({("restores", ""): 1, ("restore_seconds", ""): seconds})
        log.info("%s restored in %.1f s, replaying %d", self._name, seconds, recovered.replayed)
        return recovered

    async def _prepare(self) -> None:
        """Configure the processor, and finish the work that it needs before any record."""
        await self._recorder.follow_config(self._shared.config(self._role))
        if self._role.refits and self._tick_is_due():
            await self._tick()
        while await self._recorder.start_job() and self._role.refits:
            await self._recorder.finish_job()

    # Topics that change under it.

    async def _follow_topics(self, changed: list[str]) -> None:
        """What is in memory may now be the only copy, so it is stored as soon as there is a place for it."""
        role, recorder, before = self._role, self._recorder, self._watch.standing
        if role.state not in changed and role.journal not in changed:
            await self._commit(checkpoint=True)
        await self._watch.wait_for_missing()
        now = await self._watch.settle()
        self._committer.use(now.topics)
        await self._committer.client.force_metadata_update()
        if now.id_of(role.state) != before.id_of(role.state):
            where = f"{self._shared.options.topic(role.state)} partition {self._partition}"
            log.warning("the state in %s is gone, and is being written again from memory", where)
            recorder.runner.forget_stored()
        await recorder.adopt_topics(now, [kind for kind in role.inputs if now.id_of(kind) != before.id_of(kind)])
        await self._commit(checkpoint=True)

    async def _pass_over_expired(self, kind: str, fetcher: Fetcher) -> None:
        oldest, offset = await fetcher.oldest_offset(kind), self._recorder.position.offsets[kind]
        if oldest <= offset:  # it was cut short, which a restore deals with
            await self._commit(checkpoint=True)
            raise OffsetOutOfRangeError(f"{self._shared.options.topic(kind)} no longer reaches offset {offset}")
        await self._recorder.skip_expired(kind, oldest)
        await self._commit(checkpoint=True)
